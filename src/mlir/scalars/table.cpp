#include "mlir/scalars/table.h"

#include <unordered_map>

namespace ocl::mlir {

const ScalarOperation* find_scalar_operation(std::string_view name) {
  using enum Reads;
  // clang-format off
#define SAME(name) {"math." #name, {1, Floats, #name}}
  static const std::unordered_map<std::string_view, ScalarOperation> table = {
      {"arith.addi", {2, Signed, "add"}},             {"arith.addf", {2, Floats, "add"}},
      {"arith.subi", {2, Signed, "subtract"}},        {"arith.subf", {2, Floats, "subtract"}},
      {"arith.muli", {2, Signed, "multiply"}},        {"arith.mulf", {2, Floats, "multiply"}},
      {"arith.divsi", {2, Signed, "quotient"}},       {"arith.divui", {2, Unsigned, "quotient"}},
      {"arith.remsi", {2, Signed, "rest"}},           {"arith.remui", {2, Unsigned, "rest"}},
      {"arith.divf", {2, Floats, "divide"}},          {"arith.remf", {2, Floats, "fmod"}},
      {"arith.ceildivsi", {2, Signed, "quotient_up"}},
      {"arith.ceildivui", {2, Unsigned, "quotient_up"}},
      {"arith.floordivsi", {2, Signed, "quotient_down"}},
      {"arith.mulsi_extended", {2, Signed, "multiply_high"}},
      {"arith.mului_extended", {2, Unsigned, "multiply_high"}},
      {"arith.andi", {2, Bits, "and"}},               {"arith.ori", {2, Bits, "or"}},
      {"arith.xori", {2, Bits, "xor"}},               {"arith.shli", {2, Unsigned, "shift_left"}},
      {"arith.shrsi", {2, Signed, "shift_right"}},    {"arith.shrui", {2, Unsigned, "shift_right"}},
      {"arith.minsi", {2, Signed, "minimum"}},        {"arith.minui", {2, Unsigned, "minimum"}},
      {"arith.maxsi", {2, Signed, "maximum"}},        {"arith.maxui", {2, Unsigned, "maximum"}},
      {"arith.minimumf", {2, Floats, "minimumf"}},    {"arith.maximumf", {2, Floats, "maximumf"}},
      {"arith.minf", {2, Floats, "minimumf"}},        {"arith.maxf", {2, Floats, "maximumf"}},
      {"arith.minnumf", {2, Floats, "fmin"}},         {"arith.maxnumf", {2, Floats, "fmax"}},
      {"arith.negf", {1, Floats, "negate"}},          {"math.copysign", {2, Floats, "copysign"}},
      {"math.absf", {1, Floats, "abs"}},              {"math.absi", {1, Signed, "wrapping_abs"}},
      {"math.powf", {2, Floats, "pow"}},              {"math.ipowi", {2, Signed, "pow"}},
      {"math.roundeven", {1, Floats, "round"}},       {"math.round", {1, Floats, "round_half_away"}},
      {"math.atan2", {2, Floats, "atan2"}},           {"math.fma", {3, Floats, "fma"}},
      {"math.ctlz", {1, Unsigned, "leading_zeros"}},  {"math.cttz", {1, Unsigned, "trailing_zeros"}},
      {"math.ctpop", {1, Unsigned, "count_ones"}},
      {"arith.extsi", {1, Signed}},                   {"arith.extui", {1, Unsigned}},
      {"arith.index_cast", {1, Signed}},              {"arith.index_castui", {1, Unsigned}},
      {"arith.sitofp", {1, Signed}},                  {"arith.uitofp", {1, Unsigned}},
      {"arith.extf", {1, Floats}},                    {"arith.truncf", {1, Floats}},
      {"arith.trunci", {1, Signed}},
      SAME(acos), SAME(acosh), SAME(asin), SAME(asinh), SAME(atan), SAME(atanh), SAME(cbrt),
      SAME(ceil), SAME(cos), SAME(cosh), SAME(erf), SAME(erfc), SAME(exp), SAME(exp2), SAME(expm1),
      SAME(floor), SAME(isfinite), SAME(isinf), SAME(isnan), SAME(log), SAME(log10), SAME(log1p),
      SAME(log2), SAME(rsqrt), SAME(sin), SAME(sinh), SAME(sqrt), SAME(tan), SAME(tanh), SAME(trunc)};
#undef SAME
  // clang-format on
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace ocl::mlir
