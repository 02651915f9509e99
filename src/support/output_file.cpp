#include "support/output_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>

#include "support/error.h"

namespace ocl {
namespace {

namespace fs = std::filesystem;

void require_written(bool succeeded, const fs::path& path) {
  if (!succeeded) fail("cannot write {}: {}", path.string(), std::strerror(errno));
}

// Also where the last link leads to no file yet.
fs::path behind_links(fs::path path) {
  std::error_code error;
  while (fs::is_symlink(path, error)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

void overwrite(const fs::path& path, const std::function<void(std::FILE*)>& fill) {
  const TemporaryFile made(fs::temp_directory_path() / path.filename());
  require_written(::fchmod(fileno(made.file()), S_IRUSR | S_IWUSR) == 0, made.path());
  fill(made.file());
  require_written(std::fflush(made.file()) == 0 && std::ferror(made.file()) == 0, made.path());
  std::ifstream contents(made.path(), std::ios::binary);
  std::ofstream file(path, std::ios::binary);
  if (contents.peek() != EOF) file << contents.rdbuf();
  file.close();
  require_written(file.good() && contents.peek() == EOF, path);
}

}  // namespace

TemporaryFile::TemporaryFile(const fs::path& beside)
    : path_(beside.parent_path() / text("torch-ocl.{:x}.tmp", std::random_device()())),
      file_(std::fopen(path_.c_str(), "wbxe")) {
  require_written(file_ != nullptr, beside);
}

TemporaryFile::~TemporaryFile() {
  std::fclose(file_);
  std::error_code ignored;
  fs::remove(path_, ignored);
}

void save_file(const fs::path& path, const std::function<void(std::FILE*)>& fill) {
  struct stat old = {};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  require_written(exists ? ::access(path.c_str(), W_OK) == 0 : errno == ENOENT, path);
  require(!S_ISDIR(old.st_mode), "cannot write {}: it is a folder", path.string());
  const fs::path target = behind_links(path);
  // Renaming is atomic, but would part the file from its other names and its owner.
  if (exists && (!S_ISREG(old.st_mode) || old.st_nlink != 1 || old.st_uid != ::geteuid() ||
                 ::access((target.parent_path() / ".").c_str(), W_OK) != 0)) {
    return overwrite(path, fill);
  }
  const TemporaryFile made(target);
  const int descriptor = fileno(made.file());
  if (exists && (::fchown(descriptor, old.st_uid, old.st_gid) != 0 ||
                 ::fchmod(descriptor, old.st_mode & ALLPERMS) != 0)) {
    return overwrite(path, fill);
  }
  fill(made.file());
  require_written(std::fflush(made.file()) == 0 && std::ferror(made.file()) == 0 &&
                      ::fsync(descriptor) == 0 &&
                      ::rename(made.path().c_str(), target.c_str()) == 0,
                  path);
}

void save_file(const fs::path& path, std::string_view contents) {
  std::error_code ignored;  // writing the file names the cause
  fs::create_directories(path.parent_path(), ignored);
  save_file(path, [&](std::FILE* file) { std::fwrite(contents.data(), 1, contents.size(), file); });
}

}  // namespace ocl
