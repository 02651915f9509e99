#include "kernels/handwritten/early_loads.h"

#include "passes/remove_dead_code.h"
#include "tracing.h"

namespace ocl::test {
namespace {

TEST(EarlyLoads, OnlyUnconditionalLoadsAreFetchedAndEachOnce) {
  using namespace ir;
  Builder main("test", {buffer_of(DType::F16)});
  ir::Kernel kernel;
  const Value memory = main.arguments()[0];
  const Type words =
      kernels::add_split_callback(kernel, "fetch", "finish", {{DType::I32}}, [&](const Values& at) {
        const Value twice = widen(load_run(memory, at[0], 2)) + widen(load_run(memory, at[0], 2));
        const Value scale = widen(load(memory, at[0] + 2));
        return Values{twice * scale + widen(load_or_zero(memory, at[0] - 1, at[0] > 0))};
      });

  EXPECT_EQ(words, (Type{DType::U32, 4}));
  EXPECT_EQ(count(passes::remove_dead_code(kernel.callbacks.at(0)), Op::Load), 2);
  EXPECT_EQ(count(kernel.callbacks.at(1), Op::Load), 1);
}

}  // namespace
}  // namespace ocl::test
