#include "graph/module/safetensors.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "graph/module/signature.h"
#include "support/error.h"

namespace ocl::graph {
namespace {

// As in the format's own reader.
constexpr uint64_t kLongestHeader = 100'000'000;

std::map<std::string, SafetensorsFile::Entry> entries_of(std::string_view header) try {
  using Json = nlohmann::json;
  const auto counts = [](const Json& list) {
    Ids found;
    for (const Json& it : list.get_ref<const Json::array_t&>()) {
      require(it.is_number_unsigned() && it.get<int64_t>() >= 0,
              "its header has a number that is out of range");
      found.push_back(it.get<int64_t>());
    }
    return found;
  };
  const Json parsed = Json::parse(header);
  std::map<std::string, SafetensorsFile::Entry> entries;
  for (const auto& [name, it] : parsed.get_ref<const Json::object_t&>()) {
    if (name == "__metadata__") continue;
    entries[name] = {it.at("dtype").get<std::string>(), counts(it.at("shape")),
                     counts(it.at("data_offsets"))};
  }
  return entries;
} catch (const nlohmann::json::exception& error) {
  fail("its header is wrong: {}", printable(error.what()));
}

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
    entries_ = entries_of(body.substr(0, length));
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
