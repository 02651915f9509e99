#pragma once

#include <vector>

#include "ir/builder.h"

namespace ocl::passes {

// Copies a function instruction by instruction. A pass overrides `rewrite` to emit something else,
// with the builder's usual expressions.
class Rewriter {
 public:
  virtual ~Rewriter() = default;

  ir::Function run(const ir::Function& function);

 protected:
  virtual ir::Type convert(ir::Type type) const { return type; }
  // `operands` are the new function's values. Returns what replaces the old results.
  virtual ir::Values rewrite(const ir::Instruction& old, const ir::Values& operands) {
    return copy(old, operands);
  }
  virtual ir::Values rewrite_block(const ir::Block& old, const ir::Values& arguments);

  ir::Values copy(const ir::Instruction& old, const ir::Values& operands);
  ir::Type old_type(ir::Value value) const { return old_->type_of(value); }

 private:
  ir::Types converted_types(const ir::Values& old_values) const;
  ir::Values translate(const ir::Values& old_values) const;
  void bind(const ir::Values& old_values, const ir::Values& values);

  const ir::Function* old_ = nullptr;
  std::vector<ir::Value> translation_;
};

}  // namespace ocl::passes
