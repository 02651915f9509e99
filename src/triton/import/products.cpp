#include "ir/small_floats.h"
#include "ir/special/series.h"
#include "mlir/text/float_format.h"
#include "triton/import/importer.h"

namespace ocl::mlir::triton {
namespace {

using ir::Value;
using X = const ir::Values&;
using Specials = FloatFormat::Specials;

// 2 to the power of bits - 127, or NaN.
Value power_of_two(Value bits) {
  const Value exponent = cast(bits, DType::U32);
  const Value scale = bitcast(select(eq(exponent, 0), 1 << 22, exponent << 23), DType::F32);
  return select(eq(exponent, 255), ir::math::kNotANumber, scale);
}

}  // namespace

void Importer::emit_dot(const Node* a, const Node* b) {
  const Node* sums = operand(2);
  const size_t rank = sums->shape.size();
  require(rank >= 2 && a->shape.size() == rank && b->shape.size() == rank, "the ranks do not fit");
  Shape expected_a = sums->shape;
  Shape expected_b = sums->shape;
  expected_a[rank - 1] = expected_b[rank - 2] = a->shape[rank - 1];
  require(a->shape == expected_a && b->shape == expected_b, "the shapes do not fit");
  // The plan may keep these copies in the form that its schedule wants.
  const auto copy = [&](const Node* factor) {
    return graph_.map([](X x) { return x[0]; }, {factor}, Algebra::Copy);
  };
  append_with_results(
      {Action::Dot, {copy(a), copy(b), sums}, {graph_.stored(sums->dtype, sums->shape)}});
}

void Importer::dot() {
  const auto factor = [&](size_t i) {
    const std::optional<FloatFormat> format = float8_format(operand_type(i));
    if (!format) return operand(i);
    return graph_.map([=](X x) { return cast(from_small_float(x[0], *format), DType::F16); },
                      {operand(i)});
  };
  const Node* a = factor(0);
  emit_dot(a, factor(1));
}

// In float32.
const Node* Importer::scaled_factor(size_t which) {
  const Node* factor = operand(which);
  const size_t rank = factor->shape.size();
  require(rank >= 2, "a factor must be a matrix");
  const std::string_view type = choice(*op_, which == 0 ? "a_elem_type" : "b_elem_type",
                                       {"e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "bf16", "fp16"});
  if (type == "e2m1") {
    const Attribute* packs_depth = op_->find(which == 0 ? "lhs_k_pack" : "rhs_k_pack");
    const bool is_along_depth = packs_depth == nullptr || packs_depth->integer != 0;
    const size_t dim = rank - (is_along_depth == (which == 0) ? 1 : 2);
    Shape shape = factor->shape;
    ++shape[dim];
    const auto unpack = [](X x) {
      const Value code = cast(x[0], DType::U32) >> ((x[1] & 1) * 4);
      return from_small_float(code & 15, {2, 1, 1, Specials::None});
    };
    const Node* place = graph_.along(graph_.index({shape[dim]}), shape, dim);
    factor = graph_.map(unpack, {graph_.broadcast(factor, shape), place});
  } else if (type[0] == 'e') {
    require<Unsupported>(type == "e4m3" || type == "e5m2", "the format {} is not supported", type);
    const auto format = float_format(Type{type == "e4m3" ? "f8E4M3FN" : "f8E5M2"});
    factor = graph_.map([=](X x) { return from_small_float(x[0], format.value_or(FloatFormat{})); },
                        {factor});
  } else {
    const DType dtype = type == "bf16" ? DType::BF16 : DType::F16;
    factor = graph_.map([=](X x) { return widen(bitcast(x[0], dtype)); }, {factor});
  }

  const std::vector<int64_t> counts = integers(*op_, "operandSegmentSizes");
  require(counts.size() == 5, "'operandSegmentSizes' must have five numbers");
  if (counts[3 + which] == 0) return factor;
  const size_t place = which == 1 && counts[3] != 0 ? 4 : 3;
  const std::optional<FloatFormat> format = float8_format(operand_type(place));
  const Node* scale =
      graph_.map([=](X x) { return format ? from_small_float(x[0], *format) : power_of_two(x[0]); },
                 {operand(place)});
  if (which == 1) {  // its scales have the depth last, like the first factor's
    std::vector<int64_t> order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[rank - 2], order[rank - 1]);
    scale = graph_.transpose(scale, order);
  }
  return graph_.arith("arith.mulf", {factor, graph_.broadcast(scale, factor->shape)});
}

void Importer::scaled_dot() {
  const Node* a = scaled_factor(0);
  emit_dot(a, scaled_factor(1));
}

}  // namespace ocl::mlir::triton
