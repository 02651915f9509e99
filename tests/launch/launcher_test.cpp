#include "arrays.h"
#include "kernels/map.h"
#include "launch/counters.h"
#include "tracing.h"

namespace ocl::test {
namespace {

using namespace ir;
using namespace kernels;

float run_once(const launch::Definition& definition, const Array& out) {
  launch::launcher(0).run("test", {1, 1}, definition);
  return out.download()[0];
}

void put(Value out, Value value) { store(out, index_constant(0), cast(value, DType::F32)); }

TEST(Launcher, BuildsAgainForAConstantButNotForAParameter) {
  const Array out({1});
  const auto add = [&](int64_t parameter, int constant) {
    constexpr auto kBody = [](Kernel&, Value out, Value a, int b) { put(out, a + b); };
    return run_once(launch::with(kBody, out.view().buffer(), parameter, launch::Constant{constant}),
                    out);
  };
  const int64_t before = launch::counters.kernels;
  EXPECT_EQ(add(1, 10), 11);
  EXPECT_EQ(add(2, 10), 12);
  EXPECT_EQ(launch::counters.kernels, before + 1);
  EXPECT_EQ(add(2, 20), 22);
  EXPECT_EQ(launch::counters.kernels, before + 2);
}

TEST(Launcher, DividesExactlyWithNarrowAndWideIndices) {
  const Array out({1});
  constexpr auto kBody = [](Kernel&, Value out, Value index, const Divisor& divisor) {
    put(out, divmod(index, divisor).remainder);
  };
  for (const int64_t index : {0L, 6L, 7L, 2'000'000'011L, 2'147'483'647L, 9'000'000'000'001L}) {
    for (const int64_t divisor : {1L, 2L, 3L, 7L, 641L, 65'536L, 16'777'213L}) {
      EXPECT_EQ(
          run_once(launch::with(kBody, out.view().buffer(), index, launch::Divisor{divisor}), out),
          index % divisor)
          << index << " % " << divisor;
    }
  }
}

TEST(Launcher, GivesALongLoopsResultOrAnError) {
  const Array out({1});
  constexpr auto kBody = [](Kernel&, Value out, Value count) {
    put(out, loop({0, count}, {index_constant(0)},
                  [](Value i, const Values& odd) { return Values{odd[0] + (i & 1)}; })[0]);
  };
  const auto count_odd = [&] {
    return run_once(launch::with(kBody, out.view().buffer(), int64_t{200'000}), out);
  };
  if (launch::launcher(0).target().faults.loop_limit > 0) {
    EXPECT_THAT(count_odd, throws<Error>("ends a work-item's loops after 65535"));
  } else {
    EXPECT_EQ(count_odd(), 100'000);
  }
}

TEST(Launcher, RefusesMemoryThatIsNotTheDevices) {
  float on_host = 0;
  View stray = Array({1}).view();
  stray.address = runtime::segment_start(runtime::kMaxSegments - 1);
  EXPECT_THAT([&] { map("test", [](Access x) { x.store(x); }, write(stray)); },
              throws<Error>("is not in the memory of"));
  EXPECT_THROW(launch::launcher(0).download(&on_host, reinterpret_cast<uintptr_t>(&on_host), 4),
               Error);
}

}  // namespace
}  // namespace ocl::test
