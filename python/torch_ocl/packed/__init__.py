"""Weights that stay quantized in blocks. src/kernels/packed has the formats and the kernels."""
