#include <thread>

#include "arrays.h"
#include "kernels/loops/map.h"
#include "launch/counters.h"
#include "runtime/timeline.h"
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

TEST(Launcher, TakesAnyTextAsAName) {
  const Array out({1});
  constexpr auto kBody = [](Kernel&, Value out) { put(out, index_constant(7)); };
  static const std::string kLong(1000, 'a');
  for (const char* name : {"", "1 \"*/ ../\n#error \xff\\", kLong.c_str()}) {
    launch::launcher(0).run(name, {1, 1}, launch::with(kBody, out.view().buffer()));
    EXPECT_EQ(out.download()[0], 7);
  }
  EXPECT_EQ(printable("a \"b\"\\\n\xff"), "a ?b????");
}

class UnderAWatchdog : public GpuSchedules {
  Target target() const override {
    Target target = GpuSchedules::target();
    target.compute_units = 1;
    target.faults.has_watchdog = true;
    return target;
  }
};

TEST_F(UnderAWatchdog, ALargeLaunchGoesInPiecesThatKnowTheirPlace) {
  constexpr int64_t kGroups = 300;
  const Array out({kGroups});
  constexpr auto kBody = [](Kernel&, Value out, Value rounds) {
    const Value sum = loop({0, rounds}, {index_constant(0)}, [](Value, const Values& so_far) {
      return Values{so_far[0] + group_id()};
    })[0];
    when(eq(local_id(), 0), [&] { store(out, group_id(), cast(sum, DType::F32)); });
  };
  runtime::timeline::start();
  launch::launcher(0).run("test", {kGroups, 64},
                          launch::with(kBody, out.view().buffer(), int64_t{2}));
  const auto spans = runtime::timeline::stop();
  EXPECT_EQ(std::ranges::count(spans, false, &runtime::timeline::Span::is_transfer), 3);
  const std::vector<float> sums = out.download();
  for (int64_t group = 0; group < kGroups; ++group) ASSERT_EQ(sums[group], 2 * group);
}

TEST(Launcher, ServesManyThreads) {
  constexpr auto kBody = [](Kernel&, Value out, Value step) {
    put(out, load(out, index_constant(0)) + cast(step, DType::F32));
  };
  const std::array<Array, 3> counters = {Array({1}), Array({1}), Array({1})};
  const auto count = [&](int64_t step) {
    const Array& own = counters.at(step);
    for (int i = 0; i < 1100; ++i) {
      const Scratch temporary(0, DType::F32, {100});
      launch::launcher(0).run("test", {1, 1}, launch::with(kBody, own.view().buffer(), step));
    }
    EXPECT_EQ(own.download()[0], own[0] + 1100 * step);
  };
  const std::array threads = {std::jthread(count, 0), std::jthread(count, 1),
                              std::jthread(count, 2)};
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
