#include "mlir/text/pattern.h"

#include <algorithm>
#include <span>

#include "ir/ieee.h"

namespace ocl::mlir {
namespace {

using Words = std::span<const std::string_view>;

// All but a rounding mode only permit or promise something, and so can be passed over.
void read_flags(Reader& in, Operation& operation) {
  while (in.sees_word() && !in.sees("loc")) {
    const size_t start = in.offset();
    const std::string_view name = in.word();
    if (std::ranges::count(ir::ieee::kRoundingNames, name) > 0) {
      operation.attributes["roundingmode"] = in.keep({Attribute::Kind::String, name});
      continue;
    }
    if (name != "fastmath" && name != "overflow" && name != "exact" && name != "nneg") {
      in.fail_at(start, text("the flag '{}' is not supported", name));
    }
    const std::string_view value = in.accept("<") ? in.until('>') : "";
    operation.attributes[name] = in.keep({Attribute::Kind::Other, value, name});
  }
}

void read_signature(Reader& in, Operation& operation) {
  in.result_types();
  in.expect("->");
  for (const Type* type : in.result_types()) in.add_result(operation, type);
}

void read_word(std::string_view word, Reader& in, Operation& operation) {
  if (word == "%") return operation.operands.push_back(in.operand());
  if (word == "%*") return in.operands(operation.operands);
  if (word == "^") return operation.successors.push_back(in.successor());
  if (word == "{}") return in.optional_dictionary(operation.attributes);
  if (word == "flags") return read_flags(in, operation);
  if (word == "signature") return read_signature(in, operation);
  if (word == "region") return operation.regions.push_back(in.region());
  if (word == "result") return in.add_result(operation, in.type());
  if (word.starts_with("result:")) {
    return in.add_result(operation, in.type_named(word.substr(word.find(':') + 1)));
  }
  if (word == "results") {
    for (const Type* type : in.types()) in.add_result(operation, type);
  } else if (word == "type") {
    in.type_named("");
  } else if (word == "types") {
    in.types();
  } else if (word[0] == '$') {
    operation.attributes[word.substr(1)] = in.word_or_attribute();
  } else if (word[0] == '?') {
    if (in.accept(word.substr(1))) operation.attributes[word.substr(1)] = in.keep(Attribute{});
  } else {
    in.expect(word);
  }
}

bool fits(std::string_view word, Reader& in) {
  if (word[0] == '%') return in.sees_operand();
  return word[0] == '$' ? in.peek() == '@' || in.peek() == '"' : in.sees(word);
}

bool group_fits(Words group, Reader& in) {
  if (group[0] != "," || group[1] == "type") return fits(group[0], in);
  const size_t start = in.offset();
  const bool result = in.accept(",") && fits(group[1], in);
  in.rewind(start);
  return result;
}

void read_words(Words words, Reader& in, Operation& operation) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] != "(?") {
      read_word(words[i], in, operation);
      continue;
    }
    const size_t first = i + 1;
    for (int open = 1; open > 0;) {
      ++i;
      open += (words[i] == "(?" || words[i] == "(") - (words[i] == ")");
    }
    const Words group = words.subspan(first, i - first);
    if (group_fits(group, in)) read_words(group, in, operation);
  }
}

}  // namespace

Form pattern(std::string_view words) {
  std::vector<std::string_view> list;
  for (size_t at = 0; at < words.size();) {
    const size_t end = std::min(words.find(' ', at), words.size());
    list.push_back(words.substr(at, end - at));
    at = end + 1;
  }
  return [list](Reader& in, Operation& operation) { read_words(list, in, operation); };
}

}  // namespace ocl::mlir
