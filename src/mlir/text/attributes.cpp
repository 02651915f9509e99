#include "mlir/text/constants.h"
#include "mlir/text/reader.h"

namespace ocl::mlir {

using Kind = Attribute::Kind;

const Attribute* Reader::keep(Attribute attribute) {
  count_items();
  return &module_.attributes.emplace_back(std::move(attribute));
}

const Attribute* Reader::attribute() {
  const Nested nested(*this);
  const size_t start = offset();
  Attribute result;
  if (accept("[")) {
    result.kind = Kind::Array;
    list_until("]", [&] { result.items.push_back(attribute()); });
  } else if (peek() == '{') {
    result.kind = Kind::Dictionary;
    optional_dictionary(result.entries);
  } else if (peek() == '@') {
    result = {Kind::Symbol, name_after('@')};
    while (touches(':') && accept("::")) {
      name_after('@');
      result.text = text_from(start + 1);
    }
  } else if (peek() == '#') {
    result = {Kind::Other, {}, name_after('#')};
    if (touches('<') && accept("<")) {
      result.text = until('>');
    } else if (result.name.find('.') == std::string_view::npos) {
      const auto alias = module_.attribute_aliases.find(result.name);
      if (alias == module_.attribute_aliases.end()) {
        fail_at(start, text("#{} is not defined", result.name));
      }
      count_items();
      return alias->second;
    }
    if (accept(":")) result.type = type();
  } else if (peek() == '"' || sees_number() || sees("true") || sees("false")) {
    result = literal_attribute();
    if (accept(":")) result.type = type();
  } else {
    result = named_attribute();
  }
  return keep(std::move(result));
}

Attribute Reader::literal_attribute() {
  if (peek() == '"') return {Kind::String, string()};
  const size_t start = offset();
  const bool is_truth = sees("true") || sees("false");
  Attribute result = {Kind::Integer, is_truth ? word() : number()};
  if (is_truth) result.type = keep(Type{"i1"});
  if (const std::optional<uint64_t> bits = integer_literal(result.text)) {
    result.integer = static_cast<int64_t>(*bits);
  } else if (float_literal(result.text)) {
    result.kind = Kind::Float;
  } else {
    fail_at(start, "this number is malformed or out of range");
  }
  return result;
}

Attribute Reader::named_attribute() {
  Attribute result;
  if (accept("unit")) return result;
  if (sees("loc")) return {Kind::Other, optional_location(), "loc"};
  if (accept("affine_map")) {
    expect("<");
    result.kind = Kind::Map;
    result.map = affine_map();
    expect(">");
  } else if (accept("array")) {
    expect("<");
    result.kind = Kind::Array;
    result.type = type();
    accept(":");
    list_until(">", [&] { result.items.push_back(keep(literal_attribute())); });
  } else if (sees("dense") || sees("dense_resource")) {
    result.kind = word() == "dense" ? Kind::Dense : Kind::Resource;
    expect("<");
    result.text = result.kind == Kind::Dense ? until('>') : word_or_string();
    if (result.kind == Kind::Resource) expect(">");
    expect(":");
    result.type = type();
  } else if (sees("affine_set") || sees("strided") || sees("sparse") || sees("distinct")) {
    result = {Kind::Other, {}, word()};
    if (accept("[")) until(']');
    expect("<");
    result.text = until('>');
    if (accept(":")) result.type = type();
  } else {
    if (!sees_word() && peek() != '!' && peek() != '(') fail_expecting("an attribute");
    result.kind = Kind::Type;
    result.type = type();
  }
  return result;
}

const Attribute* Reader::word_or_attribute() {
  const bool starts_attribute = sees("affine_map") || sees("array") || sees("dense");
  if (sees_word() && !starts_attribute) return keep({Kind::String, word()});
  // A type after a literal would be the form's, not the attribute's.
  return peek() == '"' || sees_number() ? keep(literal_attribute()) : attribute();
}

void Reader::optional_dictionary(Attributes& entries) {
  if (sees("{-#") || !accept("{")) return;
  list_until("}", [&] {
    const std::string_view key = word_or_string();
    const Attribute* value = accept("=") ? attribute() : keep(Attribute{});
    entries[key] = value;
  });
}

std::string_view Reader::optional_location() {
  if (!accept("loc")) return {};
  expect("(");
  return until(')');
}

}  // namespace ocl::mlir
