#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "ir/op.h"
#include "ir/types.h"
#include "support/small_vector.h"

namespace ocl::ir {

// An SSA value: its number in a function. The accessors ask the active Builder.
struct Value {
  int32_t id = -1;

  Type type() const;
  DType dtype() const { return type().dtype; }
  int lanes() const { return type().lanes; }
};

using Values = SmallVector<Value, 8>;

struct Instruction;

struct Block {
  Values arguments;
  std::vector<Instruction> instructions;
  Values yields;
};

// Attribute of Load and Store: the address is a multiple of the whole vector's size.
constexpr int64_t kAligned = 1;

struct Instruction {
  Op op = Op::Constant;
  Values operands = {};
  // Constant: Number::bits. Lane: which one. Allocate: element count. For: unroll factor.
  // Load, Store: kAligned or 0. Report: the Problem. LoadMatrices: whether it transposes.
  int64_t attribute = 0;
  std::vector<Block> blocks = {};
  Values results = {};
};

struct Function {
  std::string name;
  std::vector<Type> types;  // of each value
  Block body;

  Type type_of(Value value) const { return types.at(value.id); }
};

// Visits the instructions of a block and of all blocks inside it.
template <class Visitor>
void walk(const Block& block, const Visitor& visit) {
  for (const Instruction& instruction : block.instructions) {
    visit(instruction);
    for (const Block& inner : instruction.blocks) walk(inner, visit);
  }
}

template <class Predicate>
bool contains(const Block& block, const Predicate& matches) {
  bool found = false;
  walk(block, [&](const Instruction& instruction) { found = found || matches(instruction.op); });
  return found;
}

// A generated kernel is its `main`. A handwritten kernel is OpenCL C that calls the `callbacks`,
// and calls `main` last. Every function's first arguments are the kernel's parameters.
struct Kernel {
  std::string name;
  int group_size = 1;
  int subgroup_width = 0;  // if its code is right for that one alone
  bool needs_many_registers = false;
  Function main;

  std::string handwritten_source;
  std::vector<Function> callbacks;
  std::vector<std::pair<std::string, int>> defines;
  std::vector<std::pair<std::string, Type>> type_names;

  // Whatever the schedule learned while tracing; every launch returns it.
  int trace_result = 0;

  size_t parameter_count() const { return main.body.arguments.size(); }
  bool uses(Op wanted) const {
    const auto is_in = [&](const Function& function) {
      return contains(function.body, [&](Op op) { return op == wanted; });
    };
    return is_in(main) || std::ranges::any_of(callbacks, is_in);
  }

  template <class Visitor>
  void for_each_function(const Visitor& visit) {
    visit(main);
    std::ranges::for_each(callbacks, visit);
  }
  template <class Visitor>
  void for_each_function(const Visitor& visit) const {
    visit(main);
    std::ranges::for_each(callbacks, visit);
  }
};

}  // namespace ocl::ir
