#include "support/npy.h"

#include <algorithm>
#include <charconv>

#include "support/error.h"
#include "support/files.h"
#include "support/numeric.h"
#include "support/output_file.h"

namespace ocl {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kHeaderAlignment = 64;

// What follows a key of the header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = header.find_first_not_of(' ', colon + 1);
  require(colon != header.npos && start != header.npos, "its header has no {}", key);
  return header.substr(start);
}

int64_t whole_number(std::string_view digits) {
  int64_t number = -1;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  require(error == std::errc() && end == digits.data() + digits.size() && number >= 0,
          "its header has '{}' in place of a size", printable(digits));
  return number;
}

std::string in_row_order(const NpyArray& array, size_t element) {
  std::string rows(array.bytes.size(), '\0');
  for (size_t i = 0; i * element < rows.size(); ++i) {
    size_t place = 0;
    size_t rest = i;
    for (const int64_t size : array.shape) {
      place = place * size + rest % size;
      rest /= size;
    }
    array.bytes.copy(&rows[place * element], element, i * element);
  }
  return rows;
}

NpyArray parse(std::string contents) {
  const size_t length_at = kMagic.size() + 2;
  require(contents.starts_with(kMagic) && contents.size() >= length_at + 4, "it is no .npy file");
  const size_t header_at = length_at + (contents[kMagic.size()] == 1 ? 2 : 4);
  size_t length = 0;
  for (size_t i = header_at; i-- > length_at;) length = length << 8 | uint8_t(contents[i]);
  require(length <= contents.size() - header_at, "it ends within its header");
  const std::string header = contents.substr(header_at, length);

  NpyArray array;
  const std::string_view quoted = value_of(header, "descr");
  const std::string_view type = quoted.substr(1, quoted.find(quoted[0], 1) - 1);
  require(type.size() >= 3 && std::string_view("biufc").find(type[1]) != type.npos,
          "its elements are not numbers");
  array.type = type.substr(1);
  const auto element = static_cast<size_t>(whole_number(type.substr(2)));
  require(element > 0 && (type[1] != 'c' || element % 2 == 0), "its elements have no valid size");

  const std::string_view shape = value_of(header, "shape");
  size_t bytes = element;
  for (const std::string& size : split(shape.substr(1, shape.find(')') - 1), ',')) {
    array.shape.push_back(whole_number(size));
    require(!__builtin_mul_overflow(bytes, array.shape.back(), &bytes), "its shape is too large");
  }
  array.bytes = std::move(contents.erase(0, header_at + length));
  require(array.bytes.size() == bytes, "it has {} bytes of data, but its shape needs {}",
          array.bytes.size(), bytes);

  if (type[0] == '>') {
    const size_t part = type[1] == 'c' ? element / 2 : element;
    for (size_t i = 0; i < bytes; i += part) std::reverse(&array.bytes[i], &array.bytes[i + part]);
  }
  if (value_of(header, "fortran_order").starts_with("True")) {
    array.bytes = in_row_order(array, element);
  }
  return array;
}

}  // namespace

NpyArray read_npy(const std::filesystem::path& path) {
  std::optional<std::string> contents = read_file(path);
  if (!contents) fail("{} cannot be read", path.string());
  try {
    return parse(std::move(*contents));
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

void write_npy(const std::filesystem::path& path, std::string_view type,
               const std::vector<int64_t>& shape, std::string_view bytes) {
  std::string sizes;
  for (const int64_t size : shape) sizes += text("{},", size);
  std::string header =
      text("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}", type, sizes);
  const auto before = static_cast<int64_t>(kMagic.size() + 4);
  header.resize(round_up(before + std::ssize(header) + 1, kHeaderAlignment) - before - 1, ' ');
  header += '\n';
  std::string contents(kMagic);
  contents += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  contents += header;
  contents += bytes;
  save_file(path, contents);
}

}  // namespace ocl
