#include "graph/module/file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "graph/module/encoding.h"
#include "support/error.h"
#include "support/numeric.h"

namespace ocl::graph {
namespace {

// As in PNG, the odd bytes show a transfer that took the file for text.
constexpr std::string_view kMagic = "\x89OCLM\r\n\x1a";
constexpr uint64_t kVersion = 2;
constexpr int64_t kAlignment = 64;

struct Header {
  std::array<char, kMagic.size()> magic = {};
  uint64_t version = kVersion;
  uint64_t file_bytes = 0;
  uint64_t table_bytes = 0;
  uint64_t body_checksum = 0;
  std::array<uint64_t, 2> unused = {};
  uint64_t checksum = 0;

  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof(*this)}; }
  uint64_t own_checksum() const {
    return stable_hash(bytes().substr(0, offsetof(Header, checksum)));
  }
};
static_assert(sizeof(Header) == kAlignment);

// Word by word, which is fast enough for gigabytes. Each step is a bijection, so no change to a
// single word goes unseen.
class Checksum {
 public:
  // Whole words.
  void add(std::string_view bytes) {
    for (size_t at = 0; at + sizeof(value_) <= bytes.size(); at += sizeof(value_)) {
      uint64_t word = 0;
      std::memcpy(&word, &bytes[at], sizeof(word));
      value_ = std::rotl((value_ ^ word) * 0x9e3779b97f4a7c15, 31);
    }
  }
  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 1;
};

void put(std::FILE* file, std::string_view bytes) {
  const bool is_written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  require(is_written && std::fflush(file) == 0, "cannot write the module: {}",
          std::strerror(errno));
}

}  // namespace

void write_module(std::FILE* file, Module module, const Weights& weights) {
  int64_t offset = 0;
  for (const auto& data : weights.list) {
    module.weights.push_back({offset, data->bytes});
    offset += round_up(data->bytes, kAlignment);
  }
  const std::string table = encode(module);
  Header header = {.file_bytes = sizeof(Header), .table_bytes = table.size()};
  put(file, header.bytes());

  Checksum checksum;
  const auto put_section = [&](std::string_view bytes) {
    const size_t whole = bytes.size() / kAlignment * kAlignment;
    std::string tail(bytes.substr(whole));
    tail.resize(round_up(std::ssize(tail), kAlignment));
    for (const std::string_view part : {bytes.substr(0, whole), std::string_view(tail)}) {
      put(file, part);
      checksum.add(part);
      header.file_bytes += part.size();
    }
  };
  put_section(table);
  for (const auto& data : weights.list) put_section(data->make());

  std::ranges::copy(kMagic, header.magic.begin());
  header.body_checksum = checksum.value();
  header.checksum = header.own_checksum();
  require(std::fseek(file, 0, SEEK_SET) == 0, "cannot write the module: {}", std::strerror(errno));
  put(file, header.bytes());
}

bool ModuleFile::recognises(std::string_view bytes) {
  return !bytes.empty() && kMagic.starts_with(bytes.substr(0, kMagic.size()));
}

ModuleFile::ModuleFile(const std::filesystem::path& path) : file_(path) {
  const std::string name = path.string();
  const std::string_view bytes = file_.bytes();
  require(!bytes.empty(), "{} is empty", name);
  require(recognises(bytes),
          "{} is not a module, or its start is corrupt; `torch-ocl compile` makes one", name);
  require(bytes.size() >= sizeof(Header), "{} is truncated: it ends within its header", name);
  Header header;
  std::memcpy(&header, bytes.data(), sizeof(header));
  require(header.version <= kVersion,
          "{} has format version {}, and this release reads up to version {}: upgrade torch-ocl",
          name, header.version, kVersion);
  require(header.checksum == header.own_checksum(), "{} is corrupt: its header's checksum is wrong",
          name);
  require(bytes.size() >= header.file_bytes, "{} is truncated: it has {} of its {} bytes", name,
          bytes.size(), header.file_bytes);
  require(bytes.size() == header.file_bytes, "{} is corrupt: {} bytes follow its end", name,
          bytes.size() - header.file_bytes);
  const std::string_view body = bytes.substr(sizeof(Header));
  Checksum checksum;
  file_.stream(body, [&](std::string_view piece) { checksum.add(piece); });
  require(checksum.value() == header.body_checksum, "{} is corrupt: its checksum is wrong", name);

  try {
    const std::string_view table = body.substr(0, header.table_bytes);
    module_ = decode(table, header.version);
    weights_ = body.substr(std::min<size_t>(round_up(std::ssize(table), kAlignment), body.size()));
    for (const auto& [offset, size] : module_.weights) {
      require(offset >= 0 && size >= 0 && size <= std::ssize(weights_) - offset,
              "a weight lies outside it");
    }
  } catch (const Error& error) {
    fail("{} is corrupt: {}", name, error.what());
  }
}

std::vector<std::string> ModuleFile::function_names() const {
  std::vector<std::string> names;
  names.reserve(module_.functions.size());
  for (const Function& it : module_.functions) names.push_back(it.name);
  return names;
}

const Function& ModuleFile::function(std::string_view name) const {
  if (name.empty() && module_.functions.size() == 1) return module_.functions[0];
  if (name.empty()) name = "main";
  for (const Function& it : module_.functions) {
    if (it.name == name) return it;
  }
  fail("the module has no function '{}'. It has: {}", name, join(function_names()));
}

std::string_view ModuleFile::weight(int64_t number) const {
  const auto [offset, bytes] = module_.weights[number];
  return weights_.substr(offset, bytes);
}

}  // namespace ocl::graph
