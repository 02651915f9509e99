#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ocl::launch {

// Program binaries by key. Some drivers crash on a damaged binary, so an entry is returned only if
// its checksum and its whole key match, and nobody else could have written it. The entries that
// were used longest ago make room for new ones. The cache is disposable: a failure to write is no
// error.
class DiskCache {
 public:
  explicit DiskCache(std::filesystem::path directory) : directory_(std::move(directory)) {}

  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view binary) const;

  // A marker on the disk for the length of a build. It stays only if the process dies.
  class Attempt {
   public:
    Attempt(const DiskCache& cache, std::string_view key);
    ~Attempt();
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;

    bool follows_unfinished_one() const { return follows_unfinished_one_; }

   private:
    std::filesystem::path path_;
    int descriptor_ = -1;
    bool follows_unfinished_one_ = false;
  };

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void trim(int64_t limit) const;

  std::filesystem::path directory_;
};

}  // namespace ocl::launch
