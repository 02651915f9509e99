#include <ATen/native/DispatchStub.h>

#include "torch/dispatch/fallback.h"
#include "torch/dispatch/fallback_log.h"
#include "torch/dispatch/shared_kernels.h"
#include "torch/dispatch/values.h"
#include "torch/errors.h"
#include "torch/sparse/entries.h"

// PyTorch exports this, but does not install its header.
namespace at::native {
DECLARE_DISPATCH(Tensor (*)(const Tensor&, IntArrayRef), flatten_indices_stub)
}  // namespace at::native

// Most of PyTorch's sparse kernels only call other operators, and so serve every device. They are
// listed here. What has no kernel runs on the CPU, and is counted.
namespace ocl::aten::sparse {
namespace {

using c10::DispatchKey;

// A name stands for each of its overloads that has a sparse kernel, in place too.
// clang-format off
constexpr std::string_view kShared[] = {
    // Structure
    "_coalesced", "_dimI", "_dimV", "_indices", "_nnz", "_sparse_broadcast_to",
    "_sparse_coo_tensor_with_dims", "_sparse_coo_tensor_with_dims_and_tensors", "_values", "cat",
    "ccol_indices", "clone", "col_indices", "copy", "copy_sparse_to_sparse", "crow_indices",
    "dense_dim", "empty", "empty_like", "fill", "indices", "is_coalesced", "narrow_copy", "normal",
    "permute", "resize", "resize_as_sparse", "row_indices", "select", "select_copy", "sparse_dim",
    "sparse_resize", "sparse_resize_and_clear", "unsqueeze", "values", "view_as_complex",
    "view_as_real", "zero", "zeros",
    // Conversions
    "_to_dense",
    // Pointwise
    "_conj_physical", "abs", "add", "angle", "asin", "asinh", "atan", "atanh", "ceil",
    "conj_physical", "deg2rad", "div", "erf", "erfinv", "expm1", "floor", "floor_divide", "frac",
    "isinf", "isnan", "isneginf", "isposinf", "log1p", "mul", "nan_to_num", "neg", "pow", "rad2deg",
    "relu", "round", "sgn", "sign", "signbit", "sin", "sinh", "sqrt", "sub", "tan", "tanh",
    "threshold_backward", "trunc",
    // Reductions and products
    "any", "linalg_vector_norm", "mm", "mv", "native_norm", "norm", "sparse_mask", "sum",
};
// clang-format on

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) try {
  const c10::FunctionSchema& schema = op.schema();
  const bool gives_view = std::ranges::any_of(schema.returns(), [](const c10::Argument& it) {
    return it.alias_info() != nullptr && !it.alias_info()->isWrite();
  });
  TORCH_CHECK_NOT_IMPLEMENTED(
      !gives_view && (op.hasKernelForDispatchKey(DispatchKey::SparseCPU) ||
                      op.hasKernelForDispatchKey(DispatchKey::SparseCsrCPU)),
      schema.name(), " does not support sparse layouts. Call to_dense() first.");
  record_fallback(schema.name(), "it has no ocl kernel for sparse layouts");
  const std::vector<c10::IValue> arguments = torch::jit::pop(*stack, schema.arguments().size());
  c10::Device device = kOcl;
  std::vector<Tensor> written;
  for (size_t i = 0; i < arguments.size(); ++i) {
    stack->push_back(map_tensors(arguments[i], [&](const Tensor& tensor) {
      if (tensor.is_privateuseone()) device = tensor.device();
      if (is_written(schema.arguments()[i])) written.push_back(tensor);
      return tensor.cpu();
    }));
  }
  op.callBoxed(stack);
  // An operator that writes to arguments returns just those.
  const std::span results = std::span(*stack).last(schema.returns().size());
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = map_tensors(results[i], [&](const Tensor& result) {
      return written.empty() ? result.to(device) : assign(written.at(i), result.to(device));
    });
  }
} catch (const Error& error) {
  throw_for_torch(error, op.schema().name());
}

// Where a compressed tensor is made of its parts, and where another layout is converted.
template <DispatchKey kKey>
void refuse_blocks(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  const auto given = [&](const char* name) {
    const std::optional<int> place = schema.argumentIndexWithName(name);
    return place ? torch::jit::peek(*stack, *place, schema.arguments().size()) : c10::IValue();
  };
  const c10::IValue layout = given("layout");
  TORCH_CHECK_NOT_IMPLEMENTED(
      given("blocksize").isNone() && (layout.isNone() || (layout.toLayout() != at::kSparseBsr &&
                                                          layout.toLayout() != at::kSparseBsc)),
      "ocl has no sparse layouts with blocks (BSR and BSC). Use COO, CSR or CSC.");
  op.callBoxedForDispatchKey(kKey, *stack);
}

template <DispatchKey kKey>
void share_without_blocks(torch::Library& library, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<refuse_blocks<kKey>>());
  }
}

template <DispatchKey kKey>
void share_conversions(torch::Library& library) {
  share_without_blocks<kKey>(library, {"_to_sparse", "_to_sparse.sparse_dim", "_to_sparse_csr",
                                       "_to_sparse_csc", "_to_sparse_bsr", "_to_sparse_bsc"});
}

constexpr const char* kUncheckedConstructor = "_sparse_compressed_tensor_unsafe";

void share_constructors(torch::Library& library) {
  share_without_blocks<DispatchKey::CompositeImplicitAutograd>(library, {kUncheckedConstructor});
  share_without_blocks<DispatchKey::CompositeExplicitAutograd>(
      library, {"sparse_compressed_tensor.comp_plain_value",
                "sparse_compressed_tensor.comp_plain_value_size"});
}

}  // namespace

// The exceptions differ between devices, and have kernels in this folder.
TORCH_LIBRARY_IMPL(aten, SparsePrivateUse1, library) {
  share_listed<DispatchKey::SparseCPU>(library, kShared,
                                       {"aten::add.out", "aten::mul.out", "aten::sparse_mask"});
  share_conversions<DispatchKey::SparseCPU>(library);
  at::native::flatten_indices_stub.set_privateuse1_dispatch_ptr(keys_of);
}

TORCH_LIBRARY_IMPL(aten, SparseCsrPrivateUse1, library) {
  share_listed<DispatchKey::SparseCsrCPU>(library, kShared, {"aten::add.out"});
  share_conversions<DispatchKey::SparseCsrCPU>(library);
  share_constructors(library);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  share_conversions<DispatchKey::CPU>(library);
  share_constructors(library);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  share_without_blocks<DispatchKey::CompositeImplicitAutograd>(library, {kUncheckedConstructor});
}

TORCH_LIBRARY_IMPL(_, SparsePrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<run_on_host>());
}

TORCH_LIBRARY_IMPL(_, SparseCsrPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<run_on_host>());
}

}  // namespace ocl::aten::sparse
