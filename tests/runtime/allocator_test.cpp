#include "runtime/allocator.h"

#include <random>

#include "support/error.h"
#include "tracing.h"

namespace ocl::test {
namespace {

using namespace runtime;

constexpr int64_t kMebibyte = 1 << 20;

class Allocating : public testing::Test, public SegmentSource {
 protected:
  Address acquire(int64_t bytes) override {
    const Address start = segment_start(++acquired);
    live[start] = bytes;
    return start;
  }
  void release(Address start) override { ASSERT_EQ(live.erase(start), 1); }

  uint32_t acquired = 0;
  std::map<Address, int64_t> live;
  DeviceInfo device = {.memory_bytes = 200 * kMebibyte, .max_allocation_bytes = 150 * kMebibyte};
  Allocator allocator{*this, device};
};

TEST_F(Allocating, ReusesAndMergesFreedBlocks) {
  allocator.free(allocator.allocate(90 * kMebibyte));
  const Address first = allocator.allocate(30 * kMebibyte);
  const Address second = allocator.allocate(30 * kMebibyte);
  allocator.free(first);
  allocator.free(second);
  EXPECT_EQ(allocator.allocate(90 * kMebibyte), first);
  EXPECT_EQ(acquired, 1);
}

TEST_F(Allocating, EmptiesTheCacheBeforeItGivesUp) {
  allocator.free(allocator.allocate(100 * kMebibyte));
  allocator.allocate(140 * kMebibyte);
  EXPECT_EQ(live.size(), 1);
  EXPECT_THAT([&] { allocator.allocate(80 * kMebibyte); }, throws<OutOfMemory>("80.0 MiB"));
  EXPECT_NE(allocator.allocate(59 * kMebibyte), 0);
}

TEST_F(Allocating, RefusesASecondFree) {
  const Address address = allocator.allocate(1);
  allocator.free(address);
  EXPECT_THROW(allocator.free(address), Error);
}

TEST_F(Allocating, NeverOverlapsBlocksAndGivesEverythingBack) {
  std::minstd_rand random(1);
  std::map<Address, int64_t> blocks;
  for (int step = 0; step < 5000; ++step) {
    if (blocks.size() > random() % 30) {
      const auto victim = std::next(blocks.begin(), static_cast<int>(random() % blocks.size()));
      allocator.free(blocks.extract(victim).key());
      continue;
    }
    const auto bytes = static_cast<int64_t>(1 + random() % (1 << (random() % 23)));
    const Address address = allocator.allocate(bytes);
    const auto [block, is_new] = blocks.emplace(address, bytes);
    ASSERT_TRUE(is_new);
    ASSERT_EQ(address % Allocator::kAlignment, 0);
    ASSERT_LE(offset_in_segment(address) + bytes, live.at(segment_start(segment_number(address))));
    ASSERT_TRUE(std::next(block) == blocks.end() || address + bytes <= std::next(block)->first);
    ASSERT_TRUE(block == blocks.begin() ||
                std::prev(block)->first + std::prev(block)->second <= address);
  }
  for (const auto& [address, bytes] : blocks) allocator.free(address);
  allocator.empty_cache();
  EXPECT_TRUE(live.empty());
  EXPECT_EQ(allocator.stats().allocated_bytes.current, 0);
}

}  // namespace
}  // namespace ocl::test
