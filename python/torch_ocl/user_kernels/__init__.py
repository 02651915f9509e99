"""torch_ocl.Kernel: a user's own OpenCL C, launched on tensors."""
