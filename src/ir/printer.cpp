#include "ir/printer.h"

#include "ir/number.h"
#include "support/text.h"

namespace ocl::ir {
namespace {

std::string list(const Values& values, const Function* typed_by = nullptr) {
  std::vector<std::string> parts;
  for (const Value value : values) {
    parts.push_back(text("%{}", value.id));
    if (typed_by != nullptr) parts.back() += ": " + to_string(typed_by->type_of(value));
  }
  return join(parts);
}

std::string line(const Function& function, const Instruction& it, bool operand_types) {
  std::string out = it.results.empty() ? "" : list(it.results, &function) + " = ";
  out += info(it.op).name;
  if (!it.operands.empty()) out += " " + list(it.operands, operand_types ? &function : nullptr);
  if (it.op == Op::Constant && !it.results.empty()) {
    const Number number = Number::from_bits(function.type_of(it.results[0]).dtype, it.attribute);
    out += is_float(number.dtype()) ? text(" {}", number.as_double()) : text(" {}", it.attribute);
  } else if (it.attribute != 0 || it.op == Op::Lane) {
    out += text(" [{}]", it.attribute);
  }
  return out;
}

std::string print(const Function& function, const Block& block, const std::string& indent) {
  std::string out = block.arguments.empty() ? "" : " (" + list(block.arguments, &function) + ")";
  out += " {\n";
  const std::string inner_indent = indent + "  ";
  for (const Instruction& instruction : block.instructions) {
    out += inner_indent + line(function, instruction, false);
    for (const Block& inner : instruction.blocks) out += print(function, inner, inner_indent);
    out += "\n";
  }
  if (!block.yields.empty()) out += inner_indent + "yield " + list(block.yields) + "\n";
  return out + indent + "}";
}

}  // namespace

std::string summarize(const Function& function, const Instruction& instruction) {
  return line(function, instruction, true);
}

std::string to_string(const Function& function) {
  return function.name + print(function, function.body, "") + "\n";
}

std::string to_string(const Kernel& kernel) {
  std::string out;
  kernel.for_each_function([&](const Function& function) { out += to_string(function); });
  return out;
}

}  // namespace ocl::ir
