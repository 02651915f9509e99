#include "tool/arrays.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "graph/module/signature.h"
#include "mlir/text/constants.h"
#include "support/npy.h"
#include "tool/command_line.h"

namespace ocl::tool {
namespace {

using ir::DType;
using ir::Number;

constexpr size_t kMostShown = 1024;

std::optional<FloatFormat> format_of(DType dtype) {
  return is_float(dtype) ? mlir::float_format({name_of(dtype)}) : std::nullopt;
}

size_t length(const HostArray& array) { return array.bytes.size() / byte_size(array.dtype); }

std::string show(Number number, DType dtype) {
  if (is_float(dtype) && std::isnan(number.as_double())) return "nan";  // its sign means nothing
  if (dtype == DType::F64) return text("{}", number.as_double());
  if (is_float(dtype)) return text("{}", static_cast<float>(number.as_double()));
  return dtype == DType::U64 ? text("{}", static_cast<uint64_t>(number.bits()))
                             : text("{}", number.bits());
}

// Unless the type `has_sign`, its bits may be given with either.
uint64_t bits_of(const std::string& literal, DType dtype, bool has_sign) {
  if (const std::optional<FloatFormat> format = format_of(dtype)) {
    if (const std::optional<double> value = mlir::float_literal(literal)) {
      const uint64_t bits = format->encode(*value);
      if (std::isfinite(format->decode(bits)) == std::isfinite(*value)) return bits;
    }
  } else if (const std::optional<uint64_t> bits = mlir::integer_literal(literal)) {
    const int width = dtype == DType::Bool ? 1 : 8 * byte_size(dtype);
    const bool is_negative = literal.starts_with('-') && *bits != 0;
    if (is_negative ? is_signed_integer(dtype) && ~*bits >> (width - 1) == 0
                    : *bits >> (width - 1) <= (has_sign ? 0 : 1))
      return *bits;
  }
  fail("'{}' is not a value of type {}", literal,
       (has_sign ? "s" : "") + graph::element_name(dtype));
}

// Rows must be the shape's own. Those of its first dimensions may be run together.
bool brackets_fit(std::string_view values, const std::vector<int64_t>& shape) {
  const std::vector<int64_t> nesting = mlir::nesting_of(values);
  if (nesting.empty()) return false;
  auto rows = std::span(nesting);
  while (rows.size() > 1 && rows[0] == 1) rows = rows.subspan(1);
  rows = rows.subspan(1);
  return rows.size() <= shape.size() &&
         std::ranges::equal(rows, std::span(shape).last(rows.size()));
}

// Such as "f4".
std::string npy_type(DType dtype) {
  return dtype == DType::Bool ? "b1" : text("{}{}", name_of(dtype)[0], byte_size(dtype));
}

HostArray load_array(const std::string& path) {
  NpyArray array = read_npy(path);
  for (int i = 0; i <= static_cast<int>(DType::F64); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (npy_type(dtype) == array.type) return {dtype, array.shape, std::move(array.bytes)};
  }
  fail("{} holds elements of type {}, which is not supported", path, array.type);
}

}  // namespace

std::vector<Number> numbers_of(const HostArray& array, size_t most) {
  const std::optional<FloatFormat> format = format_of(array.dtype);
  std::vector<Number> numbers(std::min(length(array), most));
  for (size_t i = 0; i < numbers.size(); ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, &array.bytes[i * byte_size(array.dtype)], byte_size(array.dtype));
    numbers[i] = format ? Number(format->decode(bits)) : Number(bits).to(array.dtype);
  }
  return numbers;
}

HostArray parse_array(const std::string& words) {
  if (words.starts_with('@')) return load_array(words.substr(1));
  const size_t equals = std::min(words.find('='), words.size());
  std::string_view type = std::string_view(words).substr(0, equals);
  std::vector<int64_t> shape;
  for (size_t end = 0; (end = type.find('x')) != std::string_view::npos && type != "index";
       type.remove_prefix(end + 1)) {
    shape.push_back(
        parse_count(type.substr(0, end), text("a size in '{}'", words.substr(0, equals))));
  }
  HostArray array = {graph::parse_element(type), shape};
  array.bytes.resize(array.layout().bytes());
  std::string values = words.substr(std::min(equals + 1, words.size()));
  require(brackets_fit(values, shape), "the brackets of a {} do not have its shape",
          array.layout().type());
  std::ranges::replace_if(
      values, [](char it) { return std::strchr("[], \t\r\n", it) != nullptr; }, ' ');
  std::vector<uint64_t> elements;
  for (const std::string& it : split(values, ' '))
    elements.push_back(bits_of(it, array.dtype, type[0] == 's'));
  if (equals == words.size()) return array;
  require(elements.size() == 1 || elements.size() == length(array),
          "{} takes {} values, but was given {}", array.layout().type(), length(array),
          elements.size());
  for (size_t i = 0; i < length(array); ++i) {
    std::memcpy(&array.bytes[i * byte_size(array.dtype)], &elements[i % elements.size()],
                byte_size(array.dtype));
  }
  return array;
}

void save_array(const HostArray& array, const std::filesystem::path& path) {
  if (array.dtype != DType::BF16)
    return write_npy(path, npy_type(array.dtype), array.shape, array.bytes);
  std::string wide;
  for (size_t at = 0; at < array.bytes.size(); at += 2)
    wide.append(2, '\0').append(array.bytes, at, 2);
  write_npy(path, npy_type(DType::F32), array.shape, wide);
}

HostArray saved_bfloat16(const HostArray& array, const std::string& name) {
  HostArray narrow = {DType::BF16, array.shape};
  for (size_t at = 0; at < array.bytes.size(); at += 4) {
    require(array.bytes[at] == 0 && array.bytes[at + 1] == 0,
            "{} has the wrong type: it is f32, and its element {} is not a value of type bf16",
            name, at / 4);
    narrow.bytes.append(array.bytes, at + 2, 2);
  }
  return narrow;
}

std::string to_string(const HostArray& array) {
  std::vector<std::string> values;
  for (const Number it : numbers_of(array, kMostShown)) values.push_back(show(it, array.dtype));
  if (length(array) > kMostShown) values.emplace_back("...");
  return text("{}={}", array.layout().type(), join(values, " "));
}

std::optional<std::string> difference(const HostArray& actual, const HostArray& expected,
                                      double atol, double rtol) {
  const bool is_widened = actual.dtype == DType::BF16 && expected.dtype == DType::F32;
  if (!(graph::is_same_type(actual.dtype, expected.dtype) || is_widened) ||
      actual.shape != expected.shape) {
    return text("it is {}, and not {}", actual.layout().type(), expected.layout().type());
  }
  const std::vector<Number> given = numbers_of(actual, length(actual));
  const std::vector<Number> wanted = numbers_of(expected, length(expected));
  for (size_t i = 0; i < given.size(); ++i) {
    const double a = given[i].as_double();
    const double b = wanted[i].as_double();
    const bool is_close = a == b || (std::isnan(a) && std::isnan(b)) ||
                          (std::isfinite(b) && std::abs(a - b) <= atol + rtol * std::abs(b));
    if (is_float(actual.dtype) ? is_close : given[i].bits() == wanted[i].to(actual.dtype).bits())
      continue;
    return text("element {} is {}, and not {}", i, show(given[i], actual.dtype),
                show(wanted[i], expected.dtype));
  }
  return std::nullopt;
}

}  // namespace ocl::tool
