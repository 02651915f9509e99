#include "launch/disk_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "support/files.h"
#include "support/numeric.h"
#include "support/options.h"
#include "support/text.h"

namespace ocl::launch {
namespace {

namespace fs = std::filesystem;

// Listing the folder takes a while, so a process does it for each such share of the limit.
constexpr int64_t kTrimsPerLimit = 16;

// Entries, what a killed writer left of one, and attempts. The user may keep other files here.
bool is_ours(const fs::path& path) {
  const std::string name = path.filename();
  return name.find_first_not_of("0123456789abcdef") == 16 && name.substr(16).starts_with(".bin");
}

// An entry is this line, the key and the binary.
std::string header(std::string_view key, std::string_view binary) {
  return text("torch-ocl kernel {} {} {:016x}\n", key.size(), binary.size(), stable_hash(binary));
}

}  // namespace

std::filesystem::path DiskCache::path_of(std::string_view key) const {
  return directory_ / text("{:016x}.bin", stable_hash(key));
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  const fs::path path = path_of(key);
  const std::optional<std::string> entry = is_private(path) ? read_file(path) : std::nullopt;
  if (!entry) return std::nullopt;
  const size_t header_size = entry->find('\n') + 1;
  if (!std::string_view(*entry).substr(header_size).starts_with(key)) return std::nullopt;
  std::string binary = entry->substr(header_size + key.size());
  if (!entry->starts_with(header(key, binary))) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // marks it as used
  return binary;
}

void DiskCache::store(std::string_view key, std::string_view binary) const {
  write_file_atomically(path_of(key), header(key, binary).append(key).append(binary));
  static std::atomic<int64_t> since_trim = int64_t{1} << 62;
  const int64_t limit = options::cache_limit_bytes();
  since_trim += static_cast<int64_t>(key.size() + binary.size());
  if (since_trim < limit / kTrimsPerLimit) return;
  since_trim = 0;
  trim(limit - limit / kTrimsPerLimit);
}

void DiskCache::trim(int64_t limit) const {
  std::vector<std::tuple<time_t, long, int64_t, fs::path>> files;
  std::error_code error;
  for (fs::directory_iterator it(directory_, error), end; !error && it != end;
       it.increment(error)) {
    struct stat status = {};
    if (!is_ours(it->path()) || stat(it->path().c_str(), &status) != 0) continue;
    files.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size, it->path());
  }
  std::ranges::sort(files, std::greater());
  for (const auto& [seconds, nanoseconds, bytes, path] : files) {
    limit -= bytes;
    if (limit < 0) fs::remove(path, error);
  }
}

// The lock tells a dead process's marker from that of one which is still building.
DiskCache::Attempt::Attempt(const DiskCache& cache, std::string_view key)
    : path_(cache.path_of(key) += ".building") {
  make_private_folder(path_.parent_path());
  const int descriptor = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (descriptor < 0) return;
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    close(descriptor);
    return;
  }
  descriptor_ = descriptor;
  follows_unfinished_one_ = lseek(descriptor, 0, SEEK_END) > 0;
  std::ignore = ftruncate(descriptor, 1);
}

DiskCache::Attempt::~Attempt() {
  if (descriptor_ < 0) return;
  unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace ocl::launch
