#include "launch/disk_cache.h"

#include "support/files.h"
#include "support/numeric.h"
#include "support/text.h"

namespace ocl::launch {
namespace {

// An entry is this line, the key and the binary.
std::string header(std::string_view key, std::string_view binary) {
  return text("torch-ocl kernel {} {} {:016x}\n", key.size(), binary.size(), stable_hash(binary));
}

}  // namespace

std::filesystem::path DiskCache::path_of(std::string_view key) const {
  return directory_ / text("{:016x}.bin", stable_hash(key));
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  const std::optional<std::string> entry = read_file(path_of(key));
  if (!entry) return std::nullopt;
  const size_t header_size = entry->find('\n') + 1;
  if (!std::string_view(*entry).substr(header_size).starts_with(key)) return std::nullopt;
  std::string binary = entry->substr(header_size + key.size());
  if (!entry->starts_with(header(key, binary))) return std::nullopt;
  return binary;
}

void DiskCache::store(std::string_view key, std::string_view binary) const {
  write_file_atomically(path_of(key), header(key, binary).append(key).append(binary));
}

}  // namespace ocl::launch
