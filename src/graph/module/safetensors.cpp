#include "graph/module/safetensors.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "graph/module/signature.h"
#include "support/error.h"

namespace ocl::graph {
namespace {

// As in the format's own reader.
constexpr uint64_t kLongestHeader = 100'000'000;

// As much of JSON as a header has.
class HeaderReader {
 public:
  explicit HeaderReader(std::string_view header) : rest_(header) {}

  std::map<std::string, SafetensorsFile::Entry> entries() {
    std::map<std::string, SafetensorsFile::Entry> found;
    object([&](const std::string& name) {
      if (name == "__metadata__") {
        if (!accept("null")) object([&](const std::string& /*key*/) { string(); });
        return;
      }
      const auto [place, is_new] = found.try_emplace(name);
      require(is_new, "it has two tensors named '{}'", printable(name));
      SafetensorsFile::Entry& entry = place->second;
      object([&](const std::string& field) {
        if (field == "dtype") return void(entry.dtype = string());
        require(field == "shape" || field == "data_offsets", "a tensor has the field '{}'",
                printable(field));
        (field == "shape" ? entry.shape : entry.offsets) = numbers();
      });
    });
    accept("");
    require(rest_.empty(), "something follows its header's end");
    return found;
  }

 private:
  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const bool is_there = rest_.starts_with(token);
    if (is_there) rest_.remove_prefix(token.size());
    return is_there;
  }
  void expect(std::string_view token) { require(accept(token), "its header lacks a '{}'", token); }

  void list(std::string_view open, std::string_view close, const std::function<void()>& item) {
    expect(open);
    if (accept(close)) return;
    do item();
    while (accept(","));
    expect(close);
  }
  void object(const std::function<void(const std::string&)>& value) {
    list("{", "}", [&] {
      const std::string key = string();
      expect(":");
      value(key);
    });
  }

  // Of at most `length` digits.
  int64_t number(int base, size_t length) {
    const std::string_view digits = rest_.substr(0, length);
    int64_t value = -1;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
    require(error == std::errc() && value >= 0, "its header has a number that is out of range");
    rest_.remove_prefix(end - digits.begin());
    return value;
  }
  Ids numbers() {
    Ids found;
    list("[", "]", [&] {
      accept("");
      found.push_back(number(10, rest_.size()));
    });
    return found;
  }

  char next() {
    require(!rest_.empty(), "its header ends within a string");
    return std::exchange(rest_, rest_.substr(1))[0];
  }
  // After \u, as UTF-8.
  std::string code_point() {
    int64_t code = number(16, 4);
    if (code >> 10 == 0xd800 >> 10 && accept("\\u")) {
      code = 0x10000 + ((code & 0x3ff) << 10 | (number(16, 4) & 0x3ff));
    }
    if (code < 0x80) return {static_cast<char>(code)};
    std::string bytes;
    for (; code >= 0x40 >> bytes.size(); code >>= 6)
      bytes.insert(0, 1, static_cast<char>(0x80 | (code & 0x3f)));
    return static_cast<char>(0xff80 >> bytes.size() | code) + bytes;
  }
  std::string string() {
    constexpr std::string_view kEscapes = "\"\\/bfnrt";
    expect("\"");
    std::string found;
    for (char it = next(); it != '"'; it = next()) {
      if (it != '\\') {
        found += it;
      } else if (it = next(); it == 'u') {
        found += code_point();
      } else {
        require(kEscapes.find(it) != std::string_view::npos, "its header has a wrong escape");
        found += "\"\\/\b\f\n\r\t"[kEscapes.find(it)];
      }
    }
    return found;
  }

  std::string_view rest_;
};

bool names_type(std::string name, ir::DType dtype) {
  std::ranges::transform(name, name.begin(), [](unsigned char it) { return std::tolower(it); });
  if (is_integer(dtype) && name.starts_with('u')) name[0] = 'i';
  return name == name_of(is_integer(dtype) ? ir::signed_of_size(byte_size(dtype)) : dtype);
}

}  // namespace

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path)
    : name_(path.string()), file_(path) {
  try {
    uint64_t length = 0;
    require(file_.bytes().size() >= sizeof(length), "it ends before its header");
    std::memcpy(&length, file_.bytes().data(), sizeof(length));
    const std::string_view body = file_.bytes().substr(sizeof(length));
    require(length <= std::min<uint64_t>(body.size(), kLongestHeader),
            "its header's length is wrong");
    entries_ = HeaderReader(body.substr(0, length)).entries();
    data_ = body.substr(length);
    for (const auto& [key, it] : entries_) {
      require(it.offsets.size() == 2 && it.offsets[0] <= it.offsets[1] &&
                  it.offsets[1] <= std::ssize(data_),
              "the tensor '{}' lies outside it", printable(key));
    }
  } catch (const Error& error) {
    fail("{} is not a safetensors file, or is damaged: {}", name_, error.what());
  }
}

std::string_view SafetensorsFile::bytes_of(const Variable& variable) const {
  const std::string key = printable(variable.key);
  const auto found = entries_.find(variable.key);
  require(found != entries_.end(), "{} lacks the weight '{}'", name_, key);
  const auto& [dtype, shape, offsets] = found->second;
  const DeviceTensor wanted = {variable.dtype, variable.shape};
  require(names_type(dtype, wanted.dtype) && shape == wanted.shape,
          "the weight '{}' in {} is {} of size [{}], and must be {}", key, name_, printable(dtype),
          fmt::join(shape, ", "), wanted.type());
  require(offsets[1] - offsets[0] == wanted.bytes(),
          "{} is damaged: the weight '{}' has {} bytes, and not {}", name_, key,
          offsets[1] - offsets[0], wanted.bytes());
  return data_.substr(offsets[0], wanted.bytes());
}

}  // namespace ocl::graph
