#pragma once

#include <cstdint>

namespace ocl::ir {

// Which element types a lane-wise operation takes. Numbers and Floats include the complex types,
// as far as lower_complex has a meaning for the operation.
enum class Domain : uint8_t { Any, Numbers, Floats, Integers, Bits };

// Operations whose operands and result share one type: name, operand count, domain, OpenCL C.
// Min and Max ignore NaN, as C's do. Div, Rem and the shifts need a valid right operand.
// ir/math.h builds the total functions on top.
#define OCL_IR_ARITHMETIC_OPS(X)              \
  X(Neg, 1, Numbers, "-{0}")                  \
  X(Not, 1, Bits, "~{0}")                     \
  X(Add, 2, Numbers, "{0} + {1}")             \
  X(Sub, 2, Numbers, "{0} - {1}")             \
  X(Mul, 2, Numbers, "{0} * {1}")             \
  X(Div, 2, Numbers, "{0} / {1}")             \
  X(Rem, 2, Numbers, "{0} % {1}")             \
  X(MulAdd, 3, Numbers, "{0} * {1} + {2}")    \
  X(MulHigh, 2, Integers, "mul_hi({0}, {1})") \
  X(And, 2, Bits, "{0} & {1}")                \
  X(Or, 2, Bits, "{0} | {1}")                 \
  X(Xor, 2, Bits, "{0} ^ {1}")                \
  X(Shl, 2, Integers, "{0} << {1}")           \
  X(Shr, 2, Integers, "{0} >> {1}")           \
  X(Min, 2, Numbers, "min({0}, {1})")         \
  X(Max, 2, Numbers, "max({0}, {1})")

// clang-format off
// OpenCL C's built-in functions of floats: operation, function name.
#define OCL_IR_UNARY_FUNCTIONS(X) \
  X(Fabs, fabs) X(Floor, floor) X(Ceil, ceil) X(Trunc, trunc) X(Rint, rint) X(Sqrt, sqrt) \
  X(Rsqrt, rsqrt) X(Exp, exp) X(Exp2, exp2) X(Expm1, expm1) X(Log, log) X(Log2, log2) \
  X(Log10, log10) X(Log1p, log1p) X(Sin, sin) X(Cos, cos) X(Tan, tan) X(Asin, asin) \
  X(Acos, acos) X(Atan, atan) X(Sinh, sinh) X(Cosh, cosh) X(Tanh, tanh) X(Asinh, asinh) \
  X(Acosh, acosh) X(Atanh, atanh) X(Erf, erf) X(Erfc, erfc) X(NativeExp2, native_exp2)
#define OCL_IR_BINARY_FUNCTIONS(X) X(Pow, pow) X(Atan2, atan2) X(Hypot, hypot) X(Copysign, copysign)

// Everything else. verifier.cpp has the rules of each.
#define OCL_IR_OTHER_OPS(X) \
  X(Constant) X(Eq) X(Ne) X(Lt) X(Le) X(Select) X(Cast) X(Bitcast) X(Complex) X(RealPart) \
  X(ImaginaryPart) X(HalfToFloat) X(FloatToHalf) X(Splat) X(Ramp) X(Pack) X(Lane) X(Permute) \
  X(LocalId) X(GroupId) X(Dot) X(Allocate) X(LoadMatrices) X(ShuffleXor) X(MatrixMultiply) X(Load) \
  X(Store) X(Prefetch) X(AtomicAdd) X(AtomicSwapIf) X(Barrier) X(Report) X(For) X(If) X(DoWhile)

enum class Op : uint8_t {
#define OCL_IR_ENUMERATOR(name, ...) name,
  OCL_IR_ARITHMETIC_OPS(OCL_IR_ENUMERATOR)
  OCL_IR_UNARY_FUNCTIONS(OCL_IR_ENUMERATOR)
  OCL_IR_BINARY_FUNCTIONS(OCL_IR_ENUMERATOR)
  OCL_IR_OTHER_OPS(OCL_IR_ENUMERATOR)
#undef OCL_IR_ENUMERATOR
};
// clang-format on

struct OpInfo {
  const char* name;
  int arity = 0;  // 0 unless operands and result share one type
  Domain domain = Domain::Any;
  const char* spelling = nullptr;
};

const OpInfo& info(Op op);

inline bool is_arithmetic(Op op) { return info(op).arity > 0; }
constexpr bool is_comparison(Op op) { return op >= Op::Eq && op <= Op::Le; }
// Each lane of the result depends on that lane of the operands alone.
constexpr bool is_lanewise(Op op) { return op <= Op::FloatToHalf && op != Op::Constant; }
// The result depends on the operands alone.
constexpr bool is_pure(Op op) { return op <= Op::Dot; }
constexpr bool has_effect(Op op) { return op >= Op::Store && op <= Op::Report; }
constexpr bool is_loop(Op op) { return op == Op::For || op == Op::DoWhile; }

// What a kernel can tell the host with Report.
enum class Problem : uint8_t { None, IndexOutOfRange, DivisionByZero, InvalidValue, LoopCutShort };

}  // namespace ocl::ir
