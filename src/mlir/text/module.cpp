#include "mlir/text/module.h"

#include <algorithm>
#include <charconv>

namespace ocl::mlir {
namespace {

constexpr int kMostAliasesFollowed = 16;

}  // namespace

const Attribute* Operation::find(std::string_view key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? nullptr : found->second;
}

std::string Module::place(size_t offset) const {
  offset = std::min(offset, source.size());
  while (line_starts.back() <= offset) {
    line_starts.push_back(std::min(source.find('\n', line_starts.back()), source.size()) + 1);
  }
  const auto next = std::ranges::upper_bound(line_starts, offset);
  return text("{}:{}:{}", file, next - line_starts.begin(), offset - next[-1] + 1);
}

std::string Module::origin(const Operation& operation) const {
  std::string_view location = operation.origin;
  for (int i = 0; i < kMostAliasesFollowed; ++i) {
    const size_t alias = location.find('#');
    if (const size_t end = location.find("\":"); end < alias && end > 0) {
      const size_t start = location.rfind('"', end - 1) + 1;
      const size_t stop = location.find_first_not_of("0123456789:", end + 1);
      return text("{}{}", location.substr(start, end - start),
                  location.substr(end + 1, stop - end - 1));
    }
    if (alias == std::string_view::npos) break;
    location.remove_prefix(alias + 1);
    const auto found = attribute_aliases.find(location.substr(0, location.find_first_of(" ,)]")));
    if (found == attribute_aliases.end()) break;
    location = found->second->text;
  }
  return place(operation.offset);
}

const Attribute& attribute(const Operation& operation, std::string_view key) {
  const Attribute* found = operation.find(key);
  if (found == nullptr) fail("the attribute '{}' is missing", key);
  return *found;
}

int64_t integer(const Operation& operation, std::string_view key) {
  const Attribute& found = attribute(operation, key);
  require(found.kind == Attribute::Kind::Integer, "'{}' must be an integer", key);
  return found.integer;
}

std::vector<int64_t> integers(const Operation& operation, std::string_view key) {
  std::vector<int64_t> values;
  const Attribute* found = operation.find(key);
  if (found == nullptr) return values;
  require(found->kind == Attribute::Kind::Array, "'{}' must be an array", key);
  for (const Attribute* item : found->items) {
    require(item->kind == Attribute::Kind::Integer, "'{}' must hold integers", key);
    values.push_back(item->integer);
  }
  return values;
}

std::string_view choice(const Operation& operation, std::string_view key,
                        std::initializer_list<std::string_view> cases, int first) {
  const Attribute& found = attribute(operation, key);
  int64_t number = first;
  for (const std::string_view word : cases) {
    if (found.kind == Attribute::Kind::Integer ? found.integer == number : found.text == word) {
      return word;
    }
    ++number;
  }
  fail("'{}' is no valid {}", found.text, key);
}

std::string unescaped(std::string_view string) {
  std::string plain;
  for (size_t i = 0; i < string.size(); ++i) {
    if (string[i] != '\\' || i + 1 == string.size()) {
      plain += string[i];
      continue;
    }
    const std::string_view code = string.substr(++i, 2);
    uint8_t byte = 0;
    if (std::from_chars(code.begin(), code.end(), byte, 16).ptr == code.begin() + 2) {
      plain += static_cast<char>(byte);
      ++i;
    } else {
      plain += code[0] == 'n' ? '\n' : (code[0] == 't' ? '\t' : code[0]);
    }
  }
  return plain;
}

}  // namespace ocl::mlir
