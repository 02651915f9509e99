#pragma once

#include <numeric>

#include "mlir/scalars/arithmetic.h"

// A Triton kernel in few terms: calls are inlined, branches are structured, pointers are integers.
//
// All of a block's sizes are powers of two, so an element's row-major index is a string of bits,
// and each reshape, transposition or broadcast only moves bits about.
namespace ocl::mlir::triton {

using ir::DType;

// The logarithms of the sizes, outermost first.
using Shape = SmallVector<int, 8>;

inline int bits_of(const Shape& shape) { return std::accumulate(shape.begin(), shape.end(), 0); }
inline int lowest_bit(const Shape& shape, size_t dim) {
  return std::accumulate(shape.begin() + dim + 1, shape.end(), 0);
}

// What pointer analysis may know of an integer function.
enum class Algebra : uint8_t {
  None,
  Copy,
  Resize,
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  Below,  // a < b, or its opposite
  Above,
  Select,
  Extreme,
};

struct Node;
using Nodes = std::vector<const Node*>;

// A scalar or a block. Only a Stored node must be materialized somewhere; the others are formulas.
struct Node {
  enum class Kind : uint8_t { Constant, Index, Input, Stored, Map, View, Gather };
  // In `sources`, a bit that is fixed.
  static constexpr int kZero = -1;
  static constexpr int kOne = -2;

  Kind kind;
  DType dtype;
  Shape shape;
  // Map: of this shape, or scalars. Gather: the source and the indices. Stored: values of which it
  // is a sum or a choice, if that is known.
  Nodes operands;
  ir::Number number;         // Constant
  int which = 0;             // Input: see Program. Gather: the axis
  std::vector<int> sources;  // View: for each bit of the operand's index, the bit of this one's
  ScalarFunction function;
  Algebra algebra = Algebra::None;
  bool is_signed = false;  // how the algebra reads its operands
  int cost = 0;            // of the function, in simple instructions
  int promised_zeros = 0;  // low bits, by tl.multiple_of
  size_t id = 0;           // its place in Program::nodes

  int bits() const { return bits_of(shape); }
  bool is_constant(int64_t value) const { return kind == Kind::Constant && number.bits() == value; }
};

// A pointer's integer counts elements from a parameter, or else is an absolute address.
struct Origin {
  static constexpr int kAny = -1;

  int parameter = kAny;  // whose memory it points into
  bool is_absolute = true;

  bool operator==(const Origin&) const = default;
};

struct Statement;

struct Body {
  Nodes arguments;
  std::vector<Statement> statements;
  Nodes yields;
};

// The outputs of For, While and If are variables, which their bodies' last yields are assigned to.
// Store, Assert and Print have one output that only gives their shape.
enum class Action : uint8_t {
  Compute,  // where the Map that is its output is first known
  Load,     // pointer, mask, other
  Store,    // pointer, mask, value
  Atomic,   // pointer, mask, the operands of `update`
  Apply,    // the body's arguments, element by element
  Reduce,
  Scan,
  Dot,     // a, b, the sums to start from
  Assert,  // condition
  Print,   // value
  Fence,
  For,    // begin, end, step, the variables' first values
  While,  // the variables' first values; the body first yields whether to go on
  If,     // condition
};

struct Statement {
  Action action;
  Nodes inputs;
  Nodes outputs;
  std::vector<Body> bodies;
  const Operation* operation = nullptr;
  Origin origin;
  ScalarFunction update;     // Atomic: the new element, from the old one and the operands
  bool only_adds = false;    // Atomic
  bool is_ordered = false;   // Atomic: it acquires or releases
  bool is_reversed = false;  // Scan
  bool is_unsigned = false;  // For
  int which = 0;  // Reduce, Scan: the axis. Assert, Print: the place in Program::messages

  bool is_access() const { return action >= Action::Load && action <= Action::Atomic; }
  bool is_control() const { return action >= Action::For; }
  bool is_loop() const { return action == Action::For || action == Action::While; }
};

struct Parameter {
  DType dtype;  // of a pointer's elements
  bool is_pointer = false;
  bool may_be_specialized = true;  // for being a multiple of 16
};

struct Message {
  std::string text;
  // Of a printed value.
  Shape shape;
  DType dtype = DType::Bool;
  bool has_value = false;
  bool is_hex = false;
};

struct Program {
  // Inputs are the program's three ids, the grid's three sizes, and then the parameters.
  static constexpr int kGridSizes = 3;
  static constexpr int kParameters = 6;

  std::string name;
  std::vector<Parameter> parameters;
  std::deque<Node> nodes;
  Body body;
  std::vector<Message> messages;
  bool prints = false;
};

// Visits the statements of a body and of its loops and branches.
template <class Visitor>
void walk(const Body& body, const Visitor& visit) {
  for (const Statement& statement : body.statements) {
    visit(statement);
    if (!statement.is_control()) continue;
    for (const Body& inner : statement.bodies) walk(inner, visit);
  }
}

}  // namespace ocl::mlir::triton
