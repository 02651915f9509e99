#include "mlir/text/constants.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

namespace ocl::mlir {
namespace {

constexpr size_t kMaxElements = size_t{1} << 48;
// A resource starts with its alignment, in four bytes.
constexpr size_t kAlignmentDigits = 8;

template <class T, class... Options>
std::optional<T> whole_text(std::string_view digits, Options... options) {
  T value{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, options...);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

std::byte hex_byte(std::string_view digits, size_t index) {
  static constexpr auto kValues = [] {
    std::array<int16_t, 256> values{};
    values.fill(256);
    for (int16_t i = 0; i < 16; ++i) {
      values[static_cast<uint8_t>("0123456789abcdef"[i])] = i;
      values[static_cast<uint8_t>("0123456789ABCDEF"[i])] = i;
    }
    return values;
  }();
  const int byte = kValues[static_cast<uint8_t>(digits[2 * index])] * 16 +
                   kValues[static_cast<uint8_t>(digits[2 * index + 1])];
  require(byte < 256, "the constant has a digit that is not hexadecimal");
  return static_cast<std::byte>(byte);
}

}  // namespace

std::optional<uint64_t> integer_literal(std::string_view literal) {
  if (literal == "true" || literal == "false") return literal == "true";
  const bool is_negative = literal.starts_with('-');
  literal.remove_prefix(is_negative ? 1 : 0);
  const auto size = literal.starts_with("0x") ? whole_text<uint64_t>(literal.substr(2), 16)
                                              : whole_text<uint64_t>(literal);
  if (!size || !is_negative) return size;
  return *size <= uint64_t{1} << 63 ? std::optional(-*size) : std::nullopt;
}

std::optional<double> float_literal(std::string_view literal) {
  return whole_text<double>(literal);
}

std::vector<int64_t> nesting_of(std::string_view list) {
  std::vector<int64_t> lengths = {0};
  std::vector<int64_t> open = {0};  // the items so far in each row that is being read
  size_t value_level = 0;
  for (size_t at = 0; (at = list.find_first_not_of(", \t\r\n", at)) < list.size();) {
    if (list.substr(at).starts_with("//")) {
      at = list.find_first_of("\r\n", at);
    } else if (list[at] == '[') {
      ++open.back();
      open.push_back(0);
      if (lengths.size() < open.size()) lengths.push_back(-1);
      ++at;
    } else if (list[at] == ']') {
      int64_t& length = lengths[open.size() - 1];
      if (open.size() == 1 || (length >= 0 && length != open.back())) return {};
      length = open.back();
      open.pop_back();
      ++at;
    } else {
      if (value_level != 0 && value_level != open.size()) return {};
      value_level = open.size();
      ++open.back();
      at = list[at] == '(' ? std::min(list.find(')', at), list.size()) + 1
                           : list.find_first_of("[], \t\r\n", at);
    }
  }
  if (open.size() != 1 || (value_level != 0 && value_level != lengths.size())) return {};
  lengths[0] = open[0];
  return lengths;
}

int bit_width(const Type& type) {
  if (type.name == "index") return 64;
  if (const std::optional<FloatFormat> format = float_format(type)) return format->width();
  const size_t letter = type.name.find('i');
  const int width = letter > 1 ? 0 : whole_text<int>(type.name.substr(letter + 1)).value_or(0);
  require<Unsupported>(width >= 1 && width <= 64, "the type {} is not supported", type.name);
  return width;
}

Elements::Elements(const Module& module, const Attribute& constant) : text_(constant.text) {
  using Kind = Attribute::Kind;
  const bool is_number = constant.kind == Kind::Integer || constant.kind == Kind::Float;
  const bool is_block = constant.kind == Kind::Dense || constant.kind == Kind::Resource;
  if (constant.type == nullptr || (!is_number && !is_block)) {
    fail("expected a number or a dense constant, with its type");
  }
  part_ = &constant.type->element();
  shape_ = constant.type->shape;
  if (part_->name == "complex" && !part_->parts.empty()) {
    part_ = part_->parts[0];
    parts_ = 2;
  }
  part_bytes_ = std::bit_ceil<size_t>((bit_width(*part_) + 7) / 8);
  for (const size_t size : constant.type->shape) {
    require(size <= kMaxElements / std::max<size_t>(count_, 1),
            "the constant's shape is dynamic or too large");
    count_ *= size;
  }

  if (constant.kind == Kind::Resource) {
    const auto found = module.resources.find(text_);
    require(found != module.resources.end() && found->second.size() >= kAlignmentDigits,
            "the file lacks the data of the resource '{}'", text_);
    text_ = found->second.substr(kAlignmentDigits);
  } else if (text_.starts_with("\"0x")) {
    text_ = text_.substr(3, text_.rfind('"') - 3);
  } else {
    is_splat_ = !text_.empty() && !text_.starts_with('[');
    require(is_splat_ || count_ <= text_.size(), "the constant has too few elements");
    return;
  }
  is_hex_ = true;
  const size_t bytes = text_.size() / 2;
  const bool is_packed = part_->name == "i1" && bytes == (count_ + 7) / 8;
  is_splat_ = bytes == element_bytes() && !is_packed;
  require(text_.size() % 2 == 0 && (is_packed || bytes == stored_count() * element_bytes()),
          "the constant has {} bytes of data, but its type takes {}", bytes,
          count_ * element_bytes());
}

uint64_t Elements::bits_of(std::string_view literal) const {
  const std::optional<FloatFormat> format = float_format(*part_);
  if (format && !literal.starts_with("0x")) {
    if (const std::optional<double> value = float_literal(literal)) return format->encode(*value);
  } else if (const std::optional<uint64_t> bits = integer_literal(literal)) {
    const int width = bit_width(*part_);
    const uint64_t spare = literal.starts_with('-') ? (~*bits >> (width - 1)) * (*bits != 0)
                                                    : *bits >> (width - 1) >> 1;
    if (spare == 0) return width == 1 ? *bits & 1 : *bits;
  }
  fail("'{}' is not a value of type {}", literal.substr(0, 40), part_->name);
}

void Elements::copy_to(std::span<std::byte> destination) const {
  require(destination.size() == stored_count() * element_bytes(), "a constant's size is wrong");
  if (is_hex_) {
    const bool is_packed = text_.size() / 2 < destination.size();
    for (size_t i = 0; i < destination.size(); ++i) {
      destination[i] = is_packed ? hex_byte(text_, i / 8) >> i % 8 : hex_byte(text_, i);
    }
    if (part_->name == "i1") {
      for (std::byte& byte : destination) byte &= std::byte{1};
    }
    return;
  }
  constexpr std::string_view kSeparators = "[](), \t\r\n";
  size_t written = 0;
  for (size_t at = text_.find_first_not_of(kSeparators); at < text_.size();) {
    const bool is_comment = text_.substr(at).starts_with("//");
    const size_t end = text_.find_first_of(is_comment ? "\r\n" : kSeparators, at);
    if (!is_comment) {
      require(written < destination.size(), "the constant has too many elements");
      const uint64_t bits = bits_of(text_.substr(at, end - at));
      std::memcpy(&destination[written], &bits, part_bytes_);
      written += part_bytes_;
    }
    at = text_.find_first_not_of(kSeparators, end);
  }
  require(written == destination.size(), "the constant has too few elements");
  if (is_splat_ || count_ == 0) return;
  const std::vector<int64_t> nesting = nesting_of(text_);
  require(!nesting.empty() && std::ranges::equal(std::span(nesting).subspan(1), shape_),
          "the constant's brackets do not have its shape");
}

}  // namespace ocl::mlir
