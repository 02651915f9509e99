#include "ir/math.h"
#include "torch/dispatch/pointwise_table.h"

namespace ocl::aten {

using namespace at::meta;
namespace math = ir::math;

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  PointwiseTable table(library);
  table.row<structured_neg>("neg", [](Value x) { return -x; });
  table.row<structured_sign>("sign", math::sign);
  table.row<structured_sgn>("sgn", math::sign);
  table.row<structured_reciprocal>("reciprocal", [](Value x) { return 1 / x; });
  table.row<structured_bitwise_not>("bitwise_not", [](Value x) { return ~x; });

  table.row<structured_floor>("floor", math::floor);
  table.row<structured_ceil>("ceil", math::ceil);
  table.row<structured_trunc>("trunc", math::trunc);
  table.row<structured_round>("round", math::round);
  table.row<structured_frac>("frac", [](Value x) { return x - trunc(x); });

  table.row<structured_sqrt>("sqrt", ir::sqrt);
  table.row<structured_rsqrt>("rsqrt", ir::rsqrt);
  table.row<structured_exp>("exp", ir::exp);
  table.row<structured_exp2>("exp2", ir::exp2);
  table.row<structured_expm1>("expm1", ir::expm1);
  table.row<structured_log>("log", ir::log);
  table.row<structured_log2>("log2", ir::log2);
  table.row<structured_log10>("log10", ir::log10);
  table.row<structured_log1p>("log1p", ir::log1p);
  table.row<structured_erf>("erf", ir::erf);
  table.row<structured_erfc>("erfc", ir::erfc);

  table.row<structured_sin>("sin", ir::sin);
  table.row<structured_cos>("cos", ir::cos);
  table.row<structured_tan>("tan", ir::tan);
  table.row<structured_asin>("asin", ir::asin);
  table.row<structured_acos>("acos", ir::acos);
  table.row<structured_atan>("atan", ir::atan);
  table.row<structured_sinh>("sinh", ir::sinh);
  table.row<structured_cosh>("cosh", ir::cosh);
  table.row<structured_tanh>("tanh", ir::tanh);
  table.row<structured_asinh>("asinh", ir::asinh);
  table.row<structured_acosh>("acosh", ir::acosh);
  table.row<structured_atanh>("atanh", ir::atanh);
}

}  // namespace ocl::aten
