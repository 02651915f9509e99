#include "torch/ops/linalg/common.h"

#include "kernels/loops/rows.h"

namespace ocl::aten {
namespace {

at::DimVector flattened(const Tensor& a, IntArrayRef batch) {
  return {c10::multiply_integers(batch), a.size(-2), a.size(-1)};
}

}  // namespace

void check_type(const char* name, const Tensor& tensor) {
  const View seen = stored_view(tensor);
  at::native::checkFloatingOrComplex(tensor, name, /*allow_low_precision_dtypes=*/false);
  require<Unsupported>(part_type(seen.dtype) != DType::F64 || seen.target().fp64,
                       "the device has no float64");
}

at::DimVector shape_of(IntArrayRef batch, IntArrayRef rest) {
  at::DimVector shape(batch);
  shape.append(rest.begin(), rest.end());
  return shape;
}

Tensor new_matrices(IntArrayRef batch, int64_t rows, int64_t columns, const Tensor& model) {
  const at::DimVector shape = shape_of(batch, {rows, columns});
  return at::empty_strided(shape,
                           at::native::batched_matrix_contiguous_strides(shape, /*f_contig=*/true),
                           model.options());
}

Tensor copy_of_matrices(const Tensor& a, IntArrayRef batch) {
  stored_view(a);  // a copy would take a tensor from any device
  return new_matrices(batch, a.size(-2), a.size(-1), a).copy_(a);
}

View matrices(const Tensor& tensor) {
  return view(tensor.view(flattened(tensor, batch_shape(tensor))));
}

Input::Input(const Tensor& tensor, IntArrayRef batch)
    : kept_(tensor.resolve_neg()
                .resolve_conj()
                .expand(shape_of(batch, {tensor.size(-2), tensor.size(-1)}))
                .reshape(flattened(tensor, batch))) {
  View::operator=(view(kept_));
}

Tensor find_zero_on_diagonal(const Tensor& a) {
  const Tensor info = at::empty(batch_shape(a), a.options().dtype(at::kInt));
  const Input diagonal(a.diagonal(0, -2, -1).unsqueeze(-1));
  kernels::rows(
      "zero_on_diagonal", DimSet().set(1),
      [](kernels::Row& row, kernels::Access info, kernels::Access x, kernels::Access i,
         Value size) {
        const Value first =
            row.reduce(kernels::kMin, [&] { return select(eq(x.load(), 0), i.load(), size); });
        info.store(select(first < size, first + 1, 0));
      },
      kernels::write(scalars(info)), kernels::read(diagonal),
      kernels::coordinate(diagonal.sizes, 1), linalg::row_count(diagonal));
  return info;
}

}  // namespace ocl::aten
