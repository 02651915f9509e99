#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/fused/functions.h"

// Kernels that a front end composes at run time out of loads, scalar functions and reductions.
// docs/compile.md describes their text.
namespace ocl::kernels::fused {

enum class Opcode : uint8_t {
  Buffer,    // an argument; its operand is the number of its elements
  Argument,  // a number that each launch gives
  Constant,
  Loop,       // a position below its operand
  InnerLoop,  // the same, within a row, which reductions run over

  // Of indices. Division rounds down.
  Add,
  Multiply,
  Divide,
  Modulo,
  Minimum,
  Maximum,
  AsIndex,  // an integer that is nearer to 0 than the second operand, wherever it matters

  Cast,
  Bitcast,
  Call,
  Load,   // buffer, index, and perhaps a mask
  Check,  // its first operand; where that is false, the second is reported as not below the third

  Reduce,       // a state of as many values as it has operands; its own value is the first
  Part,         // another value of that state
  Product,      // the sum of its two operands' products, for the handwritten kernels
  Convolution,  // see schedule.h

  Store,      // buffer, index, value, and perhaps a mask
  AtomicAdd,  // the same
  Assert,
};

using NodeId = int;
using NodeIds = std::vector<NodeId>;

struct Node {
  Opcode opcode = Opcode::Constant;
  DType dtype = DType::I64;
  bool is_index = false;  // of the kernel's index type, whatever `dtype` says
  NodeIds operands = {};
  Number number = {};     // Constant: its value. Buffer, Argument, Part: which one.
  std::string name = {};  // of its operation
  const Function* function = nullptr;
  const Reducer* reducer = nullptr;

  bool is_inner = false;    // it varies within a row
  bool is_host = false;     // a number that follows from the arguments alone, and is no index
  bool is_written = false;  // a buffer that is stored to
  int pass = 0;             // the longest chain of reductions that it waits for

  bool is_loop() const { return opcode == Opcode::Loop || opcode == Opcode::InnerLoop; }
  bool is_store() const { return opcode == Opcode::Store || opcode == Opcode::AtomicAdd; }
  bool is_access() const { return opcode == Opcode::Load || is_store(); }
  bool is_effect() const { return opcode >= Opcode::Store; }
  bool is_reduction() const { return opcode == Opcode::Reduce || opcode == Opcode::Product; }
  // Some drivers fold x * 0 to 0 even for NaN, so they must not see such a constant.
  bool is_float_zero() const {
    return opcode == Opcode::Constant && is_float(dtype) && number.equals(0);
  }
  size_t which() const { return static_cast<size_t>(number.bits()); }
  std::optional<NodeId> mask() const {
    const size_t position = opcode == Opcode::Load ? 2 : 3;
    return is_access() && operands.size() > position ? std::optional(operands[position])
                                                     : std::nullopt;
  }
};

// SSA without control flow. Every load sees memory as it was before the kernel.
struct Program {
  std::string name;
  std::vector<Node> nodes;
  NodeIds arguments;

  const Node& operator[](NodeId id) const { return nodes[id]; }
  int size() const { return static_cast<int>(nodes.size()); }
  // Whether it loads a narrow float's bits as they are. Widening would not keep a NaN's.
  bool loads_bits(const Node& node) const {
    return node.opcode == Opcode::Load && node.dtype == DType::I16 &&
           is_narrow_float(nodes[node.operands[0]].dtype);
  }

  template <class Predicate>
  NodeIds find(const Predicate& matches) const {
    NodeIds found;
    for (NodeId id = 0; id < size(); ++id) {
      if (matches(nodes[id])) found.push_back(id);
    }
    return found;
  }
  NodeIds find(Opcode opcode) const {
    return find([&](const Node& node) { return node.opcode == opcode; });
  }
  NodeIds effects() const {
    return find([](const Node& node) { return node.is_effect(); });
  }
};

// A fault in the text is an Error that names its line.
Program parse(std::string_view source);

}  // namespace ocl::kernels::fused
