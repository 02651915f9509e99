#include "kernels/loops/multi_tensor.h"

#include "arrays.h"

namespace ocl::test {
namespace {

using namespace kernels;
using Role = Part::Role;

Part part(Role role, runtime::Address address) { return {role, DType::F32, address}; }

TEST(MultiTensor, FindsOverlapsThatInvolveAWrite) {
  const auto call = [](runtime::Address written, runtime::Address read) {
    return DenseCall{10, {part(Role::Write, written), part(Role::Read, read)}};
  };
  const auto overlap = [](std::vector<DenseCall> list) {
    return DenseCalls{0, std::move(list)}.overlap();
  };
  EXPECT_FALSE(overlap({call(100, 100), call(140, 300), call(180, 300), call(220, 304)}));
  EXPECT_TRUE(overlap({call(100, 104)}));
  EXPECT_TRUE(overlap({call(104, 100)}));
  EXPECT_TRUE(overlap({call(100, 300), call(100, 400)}));
  EXPECT_TRUE(overlap({call(100, 300), call(200, 100)}));
  EXPECT_TRUE(overlap({call(100, 300), call(336, 400)}));
}

TEST_F(GpuSchedules, ChunksReduceAndVisitRaggedCalls) {
  constexpr int64_t kChunk = 2048;
  for (const int64_t skipped : {0, 1}) {
    const Dims counts = {5, 0, 2048, 4099, 1023};
    const Array data({5, 4100});
    const Array sums({5, 3});
    std::vector<float> expected_data = data.download();
    std::vector<float> expected_sums = sums.download();
    DenseCalls calls = {0, {}, kChunk};
    for (int64_t i = 0; i < 5; ++i) {
      calls.list.push_back(
          {counts[i],
           {part(Role::Write, data.view().slice(0, i, 1).slice(1, skipped, 1).address),
            part(Role::WriteForChunk, sums.view().slice(0, i, 1).address)}});
      for (int64_t j = 0; j < counts[i]; ++j) {
        if (j % kChunk == 0) expected_sums[3 * i + j / kChunk] = 0;
        expected_sums[3 * i + j / kChunk] += expected_data[4100 * i + skipped + j]++;
      }
    }
    multi_tensor("test", calls, [](Row& chunk, Accesses parts) {
      parts[1].store(chunk.reduce(kSum, [&] { return parts[0].load(); }));
      chunk.each([&] { parts[0].store(parts[0].load() + 1); });
    });
    EXPECT_EQ(data.download(), expected_data);
    EXPECT_EQ(sums.download(), expected_sums);
  }
}

}  // namespace
}  // namespace ocl::test
