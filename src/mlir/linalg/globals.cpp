#include <algorithm>

#include "graph/control.h"
#include "mlir/linalg/importer.h"

// A global that is written, or whose value is in another file, is a variable of the module.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

bool is_parameter(const Attribute* value) {
  return value != nullptr && value->name.ends_with(".parameter.named");
}

const Attribute* value_of(const Operation& global) {
  const Attribute* value = global.find(global.find("value") != nullptr ? "value" : "initial_value");
  return value != nullptr && value->name == "util.uninitialized" ? nullptr : value;
}

// "scope"::"key", or only the key. All scopes are one file.
std::string key_of(Symbols& symbols, const Attribute& parameter) {
  std::vector<std::string_view> strings;
  for (std::string_view rest = parameter.text; rest.starts_with('"');) {
    size_t end = 1;
    while (end < rest.size() && rest[end] != '"') end += rest[end] == '\\' ? 2 : 1;
    strings.push_back(rest.substr(1, end - 1));
    rest = rest.substr(end + 1);
    if (rest.starts_with("::")) rest.remove_prefix(2);
  }
  require(!strings.empty() && !strings.back().empty(), "a parameter must have a name");
  const std::string_view scope = strings.size() > 1 ? strings[0] : "";
  std::string key = unescaped(strings.back());
  require<Unsupported>(symbols.scopes.emplace(key, scope).first->second == scope,
                       "two scopes have a parameter '{}', but weights come from one file",
                       printable(key));
  return key;
}

Tensor variable_for(Importer& in, const std::string& name, const Type& type,
                    const Attribute* value) {
  require<Unsupported>(!type.is_unranked && std::ranges::count(type.shape, kDynamic) == 0,
                       "a global must have a static shape");
  const Element element(type);
  Variable declared = {name, element.stored, type.shape};
  if (is_parameter(value)) {
    require<Unsupported>(element.width >= 8 && !element.is_complex && !element.is_small_float(),
                         "a parameter of {} is not supported", element.name);
    declared.key = key_of(in.symbols(), *value);
  }
  return in.symbols().builder.variable(in.graph(), declared);
}

Tensor variable_of(Importer& in, const Operation& global) {
  const Type* type = attribute(global, "type").type;
  require(type != nullptr, "a global must have a type");
  return variable_for(in, text("@{}", attribute(global, "sym_name").text), *type, value_of(global));
}

bool is_written(Importer& in, const Operation& global) {
  return in.symbols().written.contains(attribute(global, "sym_name").text);
}

void store(Importer& in, const Operation& global, const Value& value) {
  require<Unsupported>(!in.computes_element(),
                       "a global cannot be written while an element is computed");
  const Tensor variable = variable_of(in, global);
  const Tensor given =
      value.scalar == nullptr ? value.tensor : in.compute(variable.node->dtype, {}, value.scalar);
  in.require_shape(given.shape, variable.shape);
  assign(in.graph(), variable, {given.node, variable.shape});
}

void import_load(Importer& in, const Operation& operation) {
  const Operation& global = in.symbol(attribute(operation, "global"));
  const Attribute* value = value_of(global);
  if (is_written(in, global)) {
    const Tensor now = snapshot(in.graph(), variable_of(in, global));
    return in.give(in.result_type().is_shaped() ? Value{.tensor = now} : Value{now.at({})});
  }
  require<Unsupported>(value != nullptr, "the global has no value, and nothing writes it");
  in.give(in.constant(*value));
}

}  // namespace

Value Importer::parameter(const Attribute& attribute) {
  require<Unsupported>(is_parameter(&attribute) && attribute.type != nullptr,
                       "a constant must be in the text, or be a named parameter");
  const Tensor weight =
      variable_for(*this, "#" + key_of(symbols_, attribute), *attribute.type, &attribute);
  weight.node->is_opaque = false;
  return attribute.type->is_shaped() ? Value{.tensor = weight} : Value{weight.at({})};
}

void Importer::initialize(const Operation& operation) {
  operation_ = &operation;
  if (operation.name == "util.initializer") return void(run(operation.regions.at(0), {}));
  const Attribute* value = value_of(operation);
  if (value != nullptr && !is_parameter(value) && is_written(*this, operation)) {
    store(*this, operation, constant(*value));
  }
}

void add_global_rules(Rules& rules) {
  for (const auto* name :
       {"ml_program.global_load", "ml_program.global_load_const", "util.global.load"}) {
    rules[name] = import_load;
  }
  rules["util.global.store"] =
      rules["ml_program.global_store"] = [](Importer& in, const Operation& it) {
        store(in, in.symbol(attribute(it, "global")), in.operand(0));
      };
}

}  // namespace ocl::mlir::linalg
