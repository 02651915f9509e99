#pragma once

// Autograd's thread wakes its caller before it drops a pass's tensors, which takes Python's lock.
// If Python shuts down in between, the process aborts.
namespace ocl::aten {

// Notes whether the calling thread is working for a backward pass.
void watch_for_autograd();

// Returns once the threads have dropped every finished pass. The caller must not hold Python's
// lock.
void let_autograd_leave();

}  // namespace ocl::aten
