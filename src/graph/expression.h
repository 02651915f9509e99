#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "ir/number.h"

// What one element of a tensor is. Equal expressions are one object, so pointers compare them.
namespace ocl::graph {

using ir::DType;

struct Node;
struct Expression;
using Expr = const Expression*;
using Exprs = std::vector<Expr>;

enum class Op : uint8_t {
  Constant,
  Symbol,   // a size that a call gives, or a register of the host if it has a name
  Axis,     // a position below its operand
  Unknown,  // stands for any value while a region is being recognised
  Call,     // of a function that fused kernels have
  Convert,  // the same, if its result is of another type
  Check,    // a condition that the kernel reports if it is false, and what the report shows
  Cast,
  Bitcast,
  AsIndex,      // an integer that is not negative, and below the second operand
  Load,         // row-major position, mask; any value where the mask is false
  Buffer,       // a whole tensor, which must be in memory
  Reduce,       // over the inner axis: its extent, and the element
  Product,      // the same with two factors, summed
  Convolution,  // the result's position, and then as in kernels/fused/schedule.h
  Routine,      // of buffers and sizes; only a whole body can be one
};

// The name of a symbol that may be negative.
constexpr std::string_view kSigned = "signed";

constexpr int kMostAxes = 32;
constexpr int kUnknownAxis = 62;
constexpr int kInnerAxis = 63;
constexpr uint64_t bit(size_t axis) { return uint64_t{1} << axis; }

struct Expression {
  Op op = Op::Constant;
  DType dtype = DType::I64;  // never a narrow float, but in the cast that rounds to one
  bool is_index = false;
  std::string_view name = {};
  int64_t number = 0;  // a constant's bits, or which symbol or axis
  Exprs operands = {};
  Node* node = nullptr;

  size_t id = 0;
  uint64_t axes = 0;     // that it varies with
  bool is_size = false;  // it follows from the symbols alone, so the host computes it
  bool loads = false;
  bool reduces = false;
  bool moves = false;  // it only rearranges elements and constants
  int depth = 0;       // its longest chain of operations; a size is an end of one, unless it is one
  int64_t guess = 0;   // a size's value, if its symbols were of a common length
  double magnitude = 0;                         // roughly how far from 0 an index gets
  mutable std::optional<bool> is_natural = {};  // what is_never_negative found

  bool is_call(std::string_view function) const { return op == Op::Call && name == function; }
  bool is_reduction() const { return op >= Op::Reduce; }
  bool is_scatter() const { return op == Op::Routine && name.starts_with("scatter"); }
  bool uses(size_t axis) const { return (axes & bit(axis)) != 0; }
  ir::Number value() const { return ir::Number::from_bits(dtype, number); }
};

// Owns the expressions that its thread makes while it lives.
class ExpressionPool {
 public:
  ExpressionPool();
  ~ExpressionPool();
  ExpressionPool(const ExpressionPool&) = delete;
  ExpressionPool& operator=(const ExpressionPool&) = delete;

  // Simplifies nothing.
  static Expr keep(Expression expression);

 private:
  struct Identity {
    size_t operator()(const Expression& it) const;
    bool operator()(const Expression& a, const Expression& b) const;
  };

  std::unordered_set<Expression, Identity, Identity> kept_;
  ExpressionPool* outer_;
};

Expr index(int64_t value);
Expr literal(DType dtype, ir::Number value);
inline Expr truth(bool value) { return literal(DType::Bool, value); }
Expr axis(size_t which, Expr extent);
// Of a constant that is no float.
std::optional<int64_t> known(Expr x);

// These fold integers, and leave floats to the device.
Expr call(std::string_view function, Exprs operands);
// An index that meets another integer is converted by `call`.
Expr cast(Expr x, DType dtype);
Expr bitcast(Expr x, DType dtype);
Expr converted(std::string_view function, Expr x, DType result);
inline Expr select(Expr condition, Expr a, Expr b) { return call("select", {condition, a, b}); }
inline Expr both(Expr a, Expr b) { return call("and", {a, b}); }
// To the precision of `stored`, and back to the type that it is computed in.
Expr rounded(Expr x, DType stored);
Expr unrounded(Expr x);

// Each once, operands first. Like `find` and `rewrite`, it looks into sizes only if told to: each
// layer's may be made from those of all before it.
Exprs subexpressions(Expr root, bool opens_sizes = false);
Exprs find(Expr root, const std::function<bool(Expr)>& matches);
// `replace` sees each expression with its operands rewritten, and may return null to keep it.
Expr rewrite(Expr root, const std::function<Expr(Expr)>& replace);
// Axis i becomes positions[i].
Expr substitute(Expr root, const Exprs& positions);

}  // namespace ocl::graph
