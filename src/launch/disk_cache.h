#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ocl::launch {

// Program binaries by key. Some drivers crash on a damaged binary, so an entry is returned only if
// its checksum and its whole key match. The cache is disposable: a failure to write is no error.
class DiskCache {
 public:
  explicit DiskCache(std::filesystem::path directory) : directory_(std::move(directory)) {}

  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view binary) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;

  std::filesystem::path directory_;
};

}  // namespace ocl::launch
