#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ir/function.h"
#include "ir/number.h"

namespace ocl::ir {

using Types = std::vector<Type>;
using BlockBody = std::function<Values(const Values& arguments)>;

// Builds one function. While it lives it is the thread's active builder, which lets kernels be
// written as plain expressions on Values (ir/expressions.h, ir/statements.h).
class Builder {
 public:
  // Arguments are numbered from 0. `index_type` is what sizes and offsets are counted in.
  Builder(std::string name, const Types& arguments, DType index_type = DType::I32);
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  static Builder& active();

  DType index_type() const { return index_type_; }
  Type type_of(Value value) const { return function_.type_of(value); }
  const Values& arguments() const { return function_.body.arguments; }

  // Checks the instruction's types and appends it to the innermost open block.
  Values emit(Instruction instruction, const Types& results);
  Value emit(Op op, const Values& operands, Type result, int64_t attribute = 0);

  // Builds a block that the caller puts into an instruction, or drops.
  Block block(const Types& arguments, const BlockBody& body);

  Function finish(const Values& results = {});

 private:
  Values declare(const Types& types);

  Function function_;
  DType index_type_;
  Block* open_;
  Builder* outer_;
};

Types types_of(const Values& values);

}  // namespace ocl::ir
