#include "kernels/sorting/sort.h"

#include <numeric>

#include "arrays.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::test {
namespace {

using namespace kernels;

// The values are few, so the positions show whether it is stable.
void check_sort(int64_t lines, int64_t length, int64_t wanted, DType dtype) {
  SCOPED_TRACE(text("{} of {} in {}", wanted, length, name_of(dtype)));
  const Array given({lines, length});
  const Scratch in(0, dtype, {lines, length});
  const Scratch values(0, dtype, {lines, wanted});
  const Scratch indices(0, DType::I64, {lines, wanted});
  copy(in.view(), given.view());
  sort(values.view(), indices.view(), in.view(), 1, SortOrder::Descending);

  std::vector<float> expected_values;
  std::vector<float> expected_indices;
  for (int64_t line = 0; line < lines; ++line) {
    const auto value = [&](int64_t i) { return given[line * length + i]; };
    std::vector<int64_t> order(length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), value);
    for (int64_t i = 0; i < wanted; ++i) {
      expected_values.push_back(value(order[i]));
      expected_indices.push_back(static_cast<float>(order[i]));
    }
  }
  const Array out({lines, wanted});
  copy(out.view(), values.view());
  EXPECT_EQ(out.download(), expected_values);
  copy(out.view(), indices.view());
  EXPECT_EQ(out.download(), expected_indices);
}

TEST_F(GpuSchedules, SortByDigitsIsRightOnRaggedSizes) {
  check_sort(2, 1'450'001, 1'450'001, DType::F32);
  check_sort(3, 100'003, 70'001, DType::I16);
  check_sort(1, 26'880, 26'880, DType::I8);  // whole blocks
}

TEST_F(GpuSchedules, SortIsRightOnRaggedSizes) {
  for (const DType dtype : {DType::F32, DType::I64}) {
    for (const int64_t length : {17, 64}) check_sort(37, length, length, dtype);
    check_sort(5, 199, 8, dtype);
    check_sort(3, 301, 301, dtype);
    check_sort(3, 1001, 1001, dtype);
    for (const int64_t wanted : {5, 37, 1000, 4001, 14'003}) check_sort(2, 14'003, wanted, dtype);
  }
}

}  // namespace
}  // namespace ocl::test
