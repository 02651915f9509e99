#include "torch/dispatch/schemas.h"

#include <map>

namespace ocl::aten {
namespace {

using Overloads = std::multimap<std::string, c10::OperatorName>;

const Overloads& all_overloads() {
  static const Overloads overloads = [] {
    Overloads by_name;
    for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
      by_name.emplace(name.name, name);
    }
    return by_name;
  }();
  return overloads;
}

bool extends(const c10::FunctionSchema& schema, const c10::FunctionSchema& functional,
             size_t outs) {
  const size_t shared = functional.arguments().size();
  if (schema.arguments().size() != shared + outs) return false;
  for (size_t i = 0; i < shared + outs; ++i) {
    const c10::Argument& argument = schema.arguments()[i];
    const bool matches =
        i < shared ? *argument.type() == *functional.arguments()[i].type() : argument.is_out();
    if (!matches) return false;
  }
  return true;
}

std::optional<c10::OperatorHandle> find_form(const std::string& name,
                                             const c10::FunctionSchema& functional, size_t outs) {
  const auto [first, last] = all_overloads().equal_range(name);
  for (auto candidate = first; candidate != last; ++candidate) {
    auto op = c10::Dispatcher::singleton().findSchema(candidate->second);
    if (op && extends(op->schema(), functional, outs)) return op;
  }
  return std::nullopt;
}

}  // namespace

c10::OperatorHandle find_operator(std::string_view name) {
  const size_t dot = std::min(name.find('.'), name.size());
  const std::string space = name.find("::") == name.npos ? "aten::" : "";
  const std::string base = space + std::string(name.substr(0, dot));
  const std::string overload(name.substr(std::min(dot + 1, name.size())));
  return c10::Dispatcher::singleton().findSchemaOrThrow(base.c_str(), overload.c_str());
}

std::optional<c10::OperatorHandle> find_out_form(const c10::OperatorHandle& functional) {
  const c10::FunctionSchema& schema = functional.schema();
  return find_form(schema.name(), schema, schema.returns().size());
}

std::optional<c10::OperatorHandle> find_in_place_form(const c10::OperatorHandle& functional) {
  return find_form(functional.schema().name() + "_", functional.schema(), 0);
}

}  // namespace ocl::aten
