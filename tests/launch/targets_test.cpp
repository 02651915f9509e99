#include "launch/targets.h"

#include <gtest/gtest.h>

namespace ocl::test {
namespace {

ir::Target target(const char* platform, const char* name, const char* driver_version) {
  return launch::target_for({.name = name, .platform = platform, .driver_version = driver_version});
}

TEST(Targets, KnowWhichDriversCutLoopsShort) {
  EXPECT_EQ(target("rusticl", "llvmpipe (LLVM 15.0.6)", "22.3.6").faults.loop_limit, 65535);
  EXPECT_EQ(target("rusticl", "llvmpipe (LLVM 19.1.7)", "25.0.7").faults.loop_limit, 0);
  EXPECT_EQ(target("Portable Computing Language", "pthread", "3.1").faults.loop_limit, 0);
}

TEST(Targets, TreatLlvmpipeAsAGpu) {
  EXPECT_FALSE(target("rusticl", "llvmpipe", "25").is_cpu());
  EXPECT_TRUE(target("Portable Computing Language", "pthread", "3.1").is_cpu());
}

}  // namespace
}  // namespace ocl::test
