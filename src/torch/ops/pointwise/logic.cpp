#include "ir/math.h"
#include "torch/dispatch/pointwise_table.h"

// Comparisons, predicates, and logical and bitwise operators.
namespace ocl::aten {
namespace {

using namespace at::meta;
namespace math = ir::math;

struct PredicateMeta : at::TensorIteratorBase {
  void meta(const Tensor& self) { build_borrowing_comparison_op(maybe_get_output(), self, self); }
};

struct LogicalMeta : at::TensorIteratorBase {
  void meta(const Tensor& self, const Tensor& other) {
    build_borrowing_comparison_op(maybe_get_output(), self, other);
  }
};

Value truth(Value x) { return cast(x, DType::Bool); }

template <class TensorMeta, class ScalarMeta>
void add_comparison(PointwiseTable& table, const char* with_tensor, const char* with_scalar,
                    kernels::ScalarFunction compare) {
  table.row<TensorMeta>(with_tensor, compare, Scalars::Rounded);
  table.row<ScalarMeta>(with_scalar, compare, Scalars::Rounded);
}

// The operators << and >> are other names of the bitwise shifts.
template <class Count>
void add_shifts(Table& table, const std::string& overload) {
  using In = const Tensor&;
  using By = const Count&;
  table.add(("__lshift__." + overload).c_str(), [](In x, By n) { return x.bitwise_left_shift(n); });
  table.add(("__rshift__." + overload).c_str(),
            [](In x, By n) { return x.bitwise_right_shift(n); });
  table.add(("__ilshift__." + overload).c_str(),
            [](Tensor& x, By n) -> Tensor& { return x.bitwise_left_shift_(n); });
  table.add(("__irshift__." + overload).c_str(),
            [](Tensor& x, By n) -> Tensor& { return x.bitwise_right_shift_(n); });
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  PointwiseTable table(library);
  add_comparison<structured_eq_Tensor, structured_eq_Scalar>(
      table, "eq.Tensor", "eq.Scalar", [](Value a, Value b) { return eq(a, b); });
  add_comparison<structured_ne_Tensor, structured_ne_Scalar>(
      table, "ne.Tensor", "ne.Scalar", [](Value a, Value b) { return ne(a, b); });
  add_comparison<structured_lt_Tensor, structured_lt_Scalar>(
      table, "lt.Tensor", "lt.Scalar", [](Value a, Value b) { return a < b; });
  add_comparison<structured_le_Tensor, structured_le_Scalar>(
      table, "le.Tensor", "le.Scalar", [](Value a, Value b) { return a <= b; });
  add_comparison<structured_gt_Tensor, structured_gt_Scalar>(
      table, "gt.Tensor", "gt.Scalar", [](Value a, Value b) { return a > b; });
  add_comparison<structured_ge_Tensor, structured_ge_Scalar>(
      table, "ge.Tensor", "ge.Scalar", [](Value a, Value b) { return a >= b; });

  table.row<PredicateMeta>("isnan", math::is_nan);
  table.row<structured_signbit>("signbit", math::sign_bit);
  table.row<structured_isposinf>("isposinf", [](Value x) { return math::is_inf(x) & (x > 0); });
  table.row<structured_isneginf>("isneginf", [](Value x) { return math::is_inf(x) & (x < 0); });

  table.row<PredicateMeta>("logical_not", [](Value x) { return ~truth(x); });
  table.row<LogicalMeta>("logical_and", [](Value a, Value b) { return truth(a) & truth(b); });
  table.row<LogicalMeta>("logical_or", [](Value a, Value b) { return truth(a) | truth(b); });
  table.row<LogicalMeta>("logical_xor", [](Value a, Value b) { return truth(a) ^ truth(b); });

  table.row<structured_bitwise_and_Tensor>("bitwise_and.Tensor",
                                           [](Value a, Value b) { return a & b; });
  table.row<structured_bitwise_or_Tensor>("bitwise_or.Tensor",
                                          [](Value a, Value b) { return a | b; });
  table.row<structured_bitwise_xor_Tensor>("bitwise_xor.Tensor",
                                           [](Value a, Value b) { return a ^ b; });
  table.row<structured_bitwise_left_shift_Tensor>("bitwise_left_shift.Tensor", math::shift_left);
  table.row<structured_bitwise_right_shift_Tensor>("bitwise_right_shift.Tensor", math::shift_right);
  add_shifts<Tensor>(table, "Tensor");
  add_shifts<Scalar>(table, "Scalar");
}

}  // namespace ocl::aten
