#include "kernels/loops/rows.h"

#include "arrays.h"
#include "kernels/loops/held_rows.h"

namespace ocl::test {
namespace {

using namespace kernels;

// Two reductions, the second of which needs the first, with stores after each.
template <Passes kPasses = Passes::Any>
void check_program(int64_t height, int64_t width, size_t dim) {
  SCOPED_TRACE(text("{} x {} along {}", height, width, dim));
  const Array in({height, width});
  const Array out({height, width});
  const Array counter(dim == 0 ? Dims{1, width} : Dims{height, 1});
  rows<kPasses>(
      "test", DimSet().set(dim),
      [](Row& row, Access y, Access counter, Access x) {
        const Value largest = row.reduce(kMax, [&] { return x.load(); });
        counter.store(counter.load() + 1);
        const Value total = row.reduce(kSum, [&] { return largest - x.load(); });
        row.each([&] { y.store(x.load() + total); });
      },
      write(out.view()), write(counter.view()), read(in.view()));

  const int64_t count = counter.view().count();
  const auto row_of = [&](int64_t i) { return dim == 0 ? i % width : i / width; };
  std::vector<float> largest(count, -3);
  std::vector<float> totals(count);
  std::vector<float> expected(height * width);
  for (int64_t i = 0; i < height * width; ++i)
    largest[row_of(i)] = std::max(largest[row_of(i)], in[i]);
  for (int64_t i = 0; i < height * width; ++i) totals[row_of(i)] += largest[row_of(i)] - in[i];
  for (int64_t i = 0; i < height * width; ++i) expected[i] = in[i] + totals[row_of(i)];
  EXPECT_EQ(out.download(), expected);
  const std::vector<float> counted = counter.download();
  for (int64_t i = 0; i < count; ++i) ASSERT_EQ(counted[i], counter[i] + 1);
}

TEST_F(GpuSchedules, RowProgramsAreRightForEveryTeamSize) {
  for (const int64_t length : {2, 7, 37, 100, 301, 1000}) {
    check_program(333, length, 1);
    check_program(length, 333, 0);
  }
  check_program(77, 36, 0);
}

TEST_F(GpuSchedules, HeldRowsAreRightAtTheEdgesOfTheirSlots) {
  // Both ends of the lengths that share a kernel, unaligned and aligned.
  for (const int64_t length : {193, 197, 255, 516, 768, 8192}) {
    check_program<Passes::Several>(701, length, 1);
  }
  check_program<Passes::Several>(20'483, 3, 1);
}

TEST_F(GpuSchedules, OnlyManyShortRowsAreHeld) {
  const auto members = [](int64_t height, int64_t width) {
    const Operand x = read({0, 0, ir::DType::F32, {height, width}, {width, 1}});
    Operands operands;
    operands.add(x);
    const Axis rows(operands, x.sizes, {0});
    const Axis elements(operands, x.sizes, {1});
    const ir::Target& target = launch::launcher(0).target();
    const auto held = HeldRows::choose(target, operands, Walk::exact(rows, 1, false),
                                       Walk::vectorized(target, operands, elements, {&rows}));
    return held ? held->members : 0;
  };
  EXPECT_EQ(members(701, 197), 32);
  EXPECT_EQ(members(701, 516), 32);
  EXPECT_EQ(members(20'483, 3), 1);
  EXPECT_EQ(members(12, 197), 0);
  EXPECT_EQ(members(701, 1536), 64);
  EXPECT_EQ(members(701, 8196), 0);
}

TEST_F(GpuSchedules, SplitRowsStoreOnce) {
  check_program(1, 100'003, 1);
  check_program(20'001, 36, 0);
}

TEST_F(GpuSchedules, RowsInOrderTakeOneElementAfterAnother) {
  static constexpr Reducer kAlternating = {
      [](size_t /*position*/, ir::DType /*dtype*/) { return ir::Number(0.0); },
      [](const Values& state, const Values& next) { return Values{next[0] - state[0]}; }, true};
  for (const auto& [height, width] : {std::pair(333, 36), {36, 301}}) {
    for (const size_t dim : {0, 1}) {
      const Array in({height, width});
      const Array out(dim == 0 ? Dims{1, width} : Dims{height, 1});
      rows<Passes::InOrder>(
          "test", DimSet().set(dim),
          [](Row& row, Access y, Access x) {
            y.store(row.reduce(kAlternating, [&] { return x.load(); }));
          },
          write(out.view()), read(in.view()));
      std::vector<float> expected(out.view().count());
      for (int i = 0; i < height * width; ++i) {
        float& state = expected[dim == 0 ? i % width : i / width];
        state = in[i] - state;
      }
      EXPECT_EQ(out.download(), expected);
    }
  }
}

}  // namespace
}  // namespace ocl::test
