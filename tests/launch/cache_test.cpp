#include <cstdlib>

#include "launch/build.h"
#include "launch/disk_cache.h"
#include "support/files.h"
#include "tracing.h"

namespace ocl::test {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "torch-ocl-test-XXXXXX";
    folder = mkdtemp(pattern.data());
    usual_folder_ = options::cache_directory();
    setenv("TORCH_OCL_CACHE_DIR", folder.c_str(), 1);
  }
  void TearDown() override {
    setenv("TORCH_OCL_CACHE_DIR", usual_folder_.c_str(), 1);
    fs::remove_all(folder);
  }
  fs::path only_file() const { return fs::directory_iterator(folder)->path(); }

  fs::path folder;

 private:
  fs::path usual_folder_;
};

TEST_F(Cache, ReturnsOnlyWhatWasStoredWhole) {
  const launch::DiskCache cache(folder);
  cache.store("key", "binary");
  EXPECT_EQ(cache.find("key"), "binary");
  EXPECT_EQ(cache.find("other"), std::nullopt);

  const std::string entry = read_file(only_file()).value_or("");
  for (size_t i = 0; i < entry.size(); ++i) {
    std::string flipped = entry;
    flipped[i] ^= 1;
    for (const std::string& damaged : {flipped, entry.substr(0, i)}) {
      write_file_atomically(only_file(), damaged);
      EXPECT_EQ(cache.find("key"), std::nullopt) << damaged;
    }
  }
}

TEST_F(Cache, ThatCannotBeWrittenIsNoError) {
  write_file_atomically(folder / "file", "");
  const launch::DiskCache cache(folder / "file" / "below");
  cache.store("key", "binary");
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST_F(Cache, AFailedBuildNamesTheOperatorTheDeviceAndAFile) {
  const codegen::Program broken = {.source = "kernel void k() { no_such_name = 1; }", .entry = "k"};
  std::string message;
  try {
    launch::build("my_operator", broken, runtime::device(0));
  } catch (const Error& error) {
    message = error.what();
  }
  using testing::HasSubstr;
  ASSERT_THAT(message, HasSubstr("'my_operator'"));
  EXPECT_THAT(message, HasSubstr(runtime::device_info(0).name));
  EXPECT_THAT(message, HasSubstr(only_file().string()));
  const std::string contents = read_file(only_file()).value_or("");
  EXPECT_THAT(contents, HasSubstr(broken.source));
  EXPECT_THAT(contents.substr(contents.find("Build log")), HasSubstr("no_such_name"));
}

}  // namespace
}  // namespace ocl::test
