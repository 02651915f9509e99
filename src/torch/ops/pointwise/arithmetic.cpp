#include <ATen/ScalarOps.h>

#include "ir/math.h"
#include "ir/special/elementary.h"
#include "torch/dispatch/pointwise_table.h"

namespace ocl::aten {
namespace {

using namespace at::meta;
namespace math = ir::math;

void divide_with_mode(const Pointwise& run, const Tensor& a, const Tensor& b,
                      std::optional<std::string_view> mode) {
  if (!mode) return run(math::divide, a, b);
  run(*mode == "floor" ? math::floor_divide : math::trunc_divide, a, b);
}

// The common exponents avoid pow(), which is slow and, on many drivers, several units off.
void power_by_scalar(const Pointwise& run, const Tensor& base, const Scalar& exponent) {
  const Number power = number(exponent);
  if (power.equals(0) && is_complex(run.dtype()))
    return run([](Value x) { return like(x, 1); }, base);
  if (power.equals(1)) return run([](Value x) { return x; }, base);
  if (power.equals(2)) return run(ir::square, base);
  if (power.equals(3)) return run([](Value x) { return x * x * x; }, base);
  if (power.equals(0.5)) return run(ir::sqrt, base);
  if (power.equals(-0.5)) return run(ir::rsqrt, base);
  if (power.equals(-1)) return run([](Value x) { return 1.0 / x; }, base);
  if (power.equals(-2)) return run([](Value x) { return 1.0 / (x * x); }, base);
  run(math::power, base, exponent);
}

void power_of_scalar(const Tensor& out, const Scalar& base, const Tensor& exponent) {
  const DType dtype = dtype_of(out.scalar_type());
  if (is_complex(dtype) && number(base).equals(1)) return kernels::fill(view(out), 1);
  kernels::elementwise("pow", math::power, dtype, view(out),
                       {operand(base, dtype), operand(exponent, dtype)});
}

Tensor reverse_subtract(const Tensor& self, const Tensor& other, const Scalar& alpha) {
  return at::sub(other, self, alpha);
}

Tensor remainder_of_scalar(const Scalar& self, const Tensor& other) {
  return at::remainder(at::native::wrapped_scalar_tensor(self), other);
}

Value heaviside(Value x, Value at_zero) { return select(eq(x, 0), at_zero, cast_like(x > 0, x)); }

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  PointwiseTable table(library);
  table.row<structured_add_Tensor>("add.Tensor", math::add_scaled);
  table.row<structured_sub_Tensor>("sub.Tensor", math::subtract_scaled);
  table.add("rsub.Tensor", reverse_subtract);
  table.row<structured_mul_Tensor>("mul.Tensor", math::multiply);
  table.row<structured_div_Tensor>("div.Tensor", math::divide);
  table.choice<structured_div_Tensor_mode>("div.Tensor_mode", divide_with_mode);
  table.row<BinaryMeta<>>("floor_divide", math::floor_divide);
  table.row<structured_remainder_Tensor>("remainder.Tensor", math::remainder, Scalars::Rounded);
  table.add("remainder.Scalar_Tensor", remainder_of_scalar);
  table.row<structured_gcd>("gcd", math::greatest_common_divisor);
  table.row<structured_lcm>("lcm", math::least_common_multiple);
  table.row<structured_fmod_Tensor>("fmod.Tensor", math::fmod, Scalars::Rounded);

  table.row<structured_pow_Tensor_Tensor>("pow.Tensor_Tensor", math::power);
  table.choice<structured_pow_Tensor_Scalar>("pow.Tensor_Scalar", power_by_scalar);
  table.structured<structured_pow_Scalar>("pow.Scalar", power_of_scalar);

  table.row<structured_atan2>("atan2", ir::atan2);
  table.row<structured_hypot>("hypot", ir::hypot);
  table.row<structured_copysign_Tensor>("copysign.Tensor", ir::copysign);
  table.row<structured_logaddexp>("logaddexp", math::log_add_exp);
  table.row<structured_logaddexp2>("logaddexp2", math::log2_add_exp2);
  table.row<structured_heaviside>("heaviside", heaviside);
  table.row<structured_xlogy_Tensor>("xlogy.Tensor", math::xlogy);

  table.row<structured_lerp_Scalar>("lerp.Scalar", math::lerp);
  table.row<structured_lerp_Tensor>("lerp.Tensor", math::lerp);
  table.row<structured_addcmul>("addcmul", math::add_product);
  table.row<structured_addcdiv>("addcdiv", math::add_quotient);
}

}  // namespace ocl::aten
