#include "ir/builder.h"

#include <utility>

#include "ir/verifier.h"
#include "support/error.h"

namespace ocl::ir {
namespace {

thread_local Builder* active_builder = nullptr;

}  // namespace

Type Value::type() const { return Builder::active().type_of(*this); }

Builder::Builder(std::string name, const Types& arguments, DType index_type)
    : index_type_(index_type), open_(&function_.body), outer_(std::exchange(active_builder, this)) {
  function_.name = std::move(name);
  function_.body.arguments = declare(arguments);
}

Builder::~Builder() { active_builder = outer_; }

Builder& Builder::active() {
  require(active_builder != nullptr, "an IR value was used outside a kernel's definition");
  return *active_builder;
}

Values Builder::declare(const Types& types) {
  Values values;
  for (const Type type : types) {
    values.push_back({static_cast<int32_t>(function_.types.size())});
    function_.types.push_back(type);
  }
  return values;
}

Values Builder::emit(Instruction instruction, const Types& results) {
  instruction.results = declare(results);
  verify_types(function_, instruction);
  return open_->instructions.emplace_back(std::move(instruction)).results;
}

Value Builder::emit(Op op, const Values& operands, Type result, int64_t attribute) {
  return emit({op, operands, attribute}, {result})[0];
}

Block Builder::block(const Types& arguments, const BlockBody& body) {
  Block block;
  block.arguments = declare(arguments);
  Block* const outer = std::exchange(open_, &block);
  block.yields = body(block.arguments);
  open_ = outer;
  return block;
}

Function Builder::finish(const Values& results) {
  function_.body.yields = results;
  return std::move(function_);
}

Types types_of(const Values& values) {
  Types types;
  for (const Value value : values) types.push_back(value.type());
  return types;
}

}  // namespace ocl::ir
