#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <string_view>

// Files that a user asks for, unlike the caches of files.h.
namespace ocl {

// A new file that is removed in the end, unless it has been renamed.
class TemporaryFile {
 public:
  // In the folder of `beside`, which errors name.
  explicit TemporaryFile(const std::filesystem::path& beside);
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::FILE* file() const { return file_; }

 private:
  std::filesystem::path path_;
  std::FILE* file_;
};

// Has `fill` write a file that can seek, and only if that succeeds, makes it the contents of
// `path`. As with a plain write, links are followed, an old file keeps its owner and permissions, a
// new one obeys the umask, and a pipe or a device is written to.
void save_file(const std::filesystem::path& path, const std::function<void(std::FILE*)>& fill);
// This one also makes the folders that are missing.
void save_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace ocl
