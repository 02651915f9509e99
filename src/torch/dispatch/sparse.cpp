#include "torch/aten.h"

// Without these, PyTorch would answer a sparse layout with a page of its dispatch table.
namespace ocl::aten {
namespace {

void refuse(const c10::OperatorHandle& op, torch::jit::Stack* /*stack*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, op.schema().name(),
                              ": ocl devices do not support sparse layouts. Keep sparse tensors on "
                              "the CPU, or call to_dense() before moving them.");
}

}  // namespace

TORCH_LIBRARY_IMPL(_, SparsePrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<refuse>());
}

TORCH_LIBRARY_IMPL(_, SparseCsrPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<refuse>());
}

}  // namespace ocl::aten
