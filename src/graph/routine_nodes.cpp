#include "graph/routine_nodes.h"

#include <bit>

namespace ocl::graph {

Expr routine(std::string_view name, DType result, Exprs operands) {
  return ExpressionPool::keep(
      {Op::Routine, compute_type(result), false, name, 0, std::move(operands)});
}

Expr float_setting(double value) { return index(std::bit_cast<int64_t>(value)); }

Expr along(std::string_view name, DType result, const Tensor& source, size_t dim) {
  const Shape& shape = source.shape;
  const Expr length = shape.at(dim);
  const auto middle = shape.begin() + static_cast<ptrdiff_t>(dim);
  return routine(
      name, result,
      {source.buffer(), count({shape.begin(), middle}), length, count({middle + 1, shape.end()})});
}

Expr first_sorted(bool descends, const Tensor& source, size_t dim, Expr kept) {
  const std::string_view name = descends ? "sort_descending" : "sort_ascending";
  Exprs operands = along(name, DType::I64, source, dim)->operands;
  operands.push_back(kept);
  return routine(name, DType::I64, operands);
}

Expr scattered(const Tensor& original, const Tensor& places, const Tensor& updates, bool adds) {
  return routine(adds ? "scatter_add" : "scatter", original.node->dtype,
                 {original.buffer(), places.buffer(), updates.buffer()});
}

Expr attention(const Tensor& query, const Tensor& key, const Tensor& value,
               const std::optional<Tensor>& mask, double scale, bool is_causal) {
  Exprs operands = {query.buffer(), key.buffer(), value.buffer()};
  if (mask) operands.push_back(mask->buffer());
  operands.insert(operands.end(), {float_setting(scale), index(is_causal ? 1 : 0)});
  for (const Tensor& it : {query, key, value}) {
    operands.insert(operands.end(), it.shape.begin(), it.shape.end());
  }
  if (mask) operands.insert(operands.end(), mask->shape.begin(), mask->shape.end());
  return routine("attention", query.node->dtype, operands);
}

bool can_fuse_attention(DType dtype, Expr key_width, Expr value_width) {
  static constexpr int64_t kWidest = 512;
  const auto fits = [](Expr width) { return known(width) > 0 && known(width) <= kWidest; };
  return is_float(dtype) && dtype != DType::F64 && fits(key_width) && fits(value_width);
}

}  // namespace ocl::graph
