#include "passes/rewriter.h"

namespace ocl::passes {

using namespace ir;

Function Rewriter::run(const Function& function) {
  old_ = &function;
  translation_.assign(function.types.size(), {});
  Builder builder(function.name, converted_types(function.body.arguments));
  return builder.finish(rewrite_block(function.body, builder.arguments()));
}

Values Rewriter::rewrite_block(const Block& old, const Values& arguments) {
  bind(old.arguments, arguments);
  for (const Instruction& instruction : old.instructions) {
    bind(instruction.results, rewrite(instruction, translate(instruction.operands)));
  }
  return translate(old.yields);
}

Values Rewriter::copy(const Instruction& old, const Values& operands) {
  Instruction instruction = {old.op, operands, old.attribute};
  for (const Block& block : old.blocks) {
    instruction.blocks.push_back(Builder::active().block(
        converted_types(block.arguments),
        [&](const Values& arguments) { return rewrite_block(block, arguments); }));
  }
  return Builder::active().emit(std::move(instruction), converted_types(old.results));
}

Types Rewriter::converted_types(const Values& old_values) const {
  Types types;
  for (const Value value : old_values) types.push_back(convert(old_type(value)));
  return types;
}

Values Rewriter::translate(const Values& old_values) const {
  Values values;
  for (const Value value : old_values) values.push_back(translation_[value.id]);
  return values;
}

void Rewriter::bind(const Values& old_values, const Values& values) {
  for (size_t i = 0; i < old_values.size(); ++i) translation_[old_values[i].id] = values[i];
}

}  // namespace ocl::passes
