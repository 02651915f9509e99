#include <ATen/Dispatch.h>

#include "ir/math.h"
#include "kernels/pointwise/float_bits.h"
#include "torch/dispatch/pointwise_table.h"

// Operators on how a float is represented.
namespace ocl::aten {
namespace {

using namespace at::meta;
namespace math = ir::math;
using Replacement = std::optional<double>;

void next_after(const Tensor& out, const Tensor& self, const Tensor& toward) {
  require<Unsupported>(out.scalar_type() == at::result_type(self, toward),
                       "its kernel steps in the result's type");
  kernels::next_after(view(out), view(self.to(out.options())), view(toward.to(out.options())));
}

std::tuple<Tensor&, Tensor&> split_exponent(const Tensor& self, Tensor& mantissa,
                                            Tensor& exponent) {
  TORCH_CHECK(self.is_floating_point(), "torch.frexp() only supports floating-point dtypes");
  TORCH_CHECK(mantissa.dtype() == self.dtype(), "torch.frexp() expects mantissa to have dtype ",
              self.dtype(), " but got ", mantissa.dtype());
  TORCH_CHECK(exponent.scalar_type() == at::kInt,
              "torch.frexp() expects exponent to have int dtype but got ", exponent.dtype());
  at::TensorIteratorConfig config;  // resizes the results, and looks for overlap
  config.add_output(mantissa).add_output(exponent).add_const_input(self);
  config.check_all_same_dtype(false).build();
  kernels::split_exponent(view(mantissa), view(exponent), view(self));
  return {mantissa, exponent};
}

void replace_specials(const Pointwise& run, const Tensor& x, Replacement nan, Replacement above,
                      Replacement below) {
  if (!is_inexact(run.dtype())) return run([](Value x) { return x; }, x);
  const double largest = AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, c10::toRealValueType(x.scalar_type()), "nan_to_num",
      [] { return static_cast<double>(std::numeric_limits<scalar_t>::max()); });
  run(
      [](Value z, Value nan, Value above, Value below) {
        return math::each_part(z, [&](Value x) {
          return select(
              math::is_nan(x), real_part(nan),
              select(math::is_inf(x), select(x > 0, real_part(above), real_part(below)), x));
        });
      },
      x, Scalar(nan.value_or(0)), Scalar(above.value_or(largest)),
      Scalar(below.value_or(-largest)));
}

void round_to(const Pointwise& run, const Tensor& x, int64_t decimals) {
  if (decimals == 0) return run(math::round, x);
  const Scalar scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  if (decimals > 0)
    return run([](Value x, Value scale) { return rint(x * scale) / scale; }, x, scale);
  run([](Value x, Value scale) { return rint(x / scale) * scale; }, x, scale);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  PointwiseTable table(library);
  table.structured<structured_nextafter>("nextafter", next_after);
  table.add("frexp.Tensor_out", split_exponent);
  table.choice<UnaryMeta<Replacement, Replacement, Replacement>>("nan_to_num", replace_specials);
  table.choice<structured_round_decimals>("round.decimals", round_to);
}

}  // namespace ocl::aten
