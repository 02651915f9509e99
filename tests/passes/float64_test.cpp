#include <bit>
#include <cmath>

#include "arrays.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::test {
namespace {

using namespace kernels;
using Limits = std::numeric_limits<double>;

constexpr int64_t kCount = 1 << 18;

// Special values, any bits, near neighbours that cancel, and short fractions that make ties.
std::array<std::vector<double>, 2> hard_pairs() {
  const double special[] = {0.0,
                            1.0,
                            3.0,
                            0x1p-150,
                            0x1.ffffffp127,
                            Limits::min(),
                            Limits::denorm_min(),
                            Limits::max(),
                            Limits::infinity(),
                            Limits::quiet_NaN()};
  std::mt19937_64 random(1);
  const auto draw = [&](uint64_t near) {
    const uint64_t sign = random() << 63;
    const uint64_t short_fraction = ~uint64_t{0} << random() % 53;
    switch (random() % 6) {
      case 0: return std::bit_cast<uint64_t>(special[random() % std::size(special)]) | sign;
      case 1: return random() & short_fraction;
      case 2: return random() >> (8 + random() % 56) | sign;
      case 3:
        return std::bit_cast<uint64_t>(std::ldexp(static_cast<double>(random() & short_fraction),
                                                  static_cast<int>(random() % 300) - 230)) |
               sign;
      default: return ((near + (random() >> (5 + random() % 59))) & short_fraction) ^ sign;
    }
  };
  std::array<std::vector<double>, 2> pairs;
  for (int64_t i = 0; i < kCount; ++i) {
    const uint64_t first = draw(random());
    pairs[0].push_back(std::bit_cast<double>(first));
    pairs[1].push_back(std::bit_cast<double>(draw(first)));
  }
  return pairs;
}

class SoftwareFloat64 : public GpuSchedules {
 protected:
  ir::Target target() const override {
    ir::Target target = GpuSchedules::target();
    target.fp64 = false;
    return target;
  }

  // The device's result has the very bits of the host's.
  static void expect_exact(ScalarFunction on_device, double (*on_host)(double, double)) {
    static const auto pairs = hard_pairs();
    constexpr size_t kBytes = kCount * sizeof(double);
    const Scratch a(0, DType::F64, {kCount});
    const Scratch b(0, DType::F64, {kCount});
    runtime::device(0).queue().upload(a.view().address, pairs[0].data(), kBytes);
    runtime::device(0).queue().upload(b.view().address, pairs[1].data(), kBytes);
    elementwise("test", on_device, DType::F64, a.view(), {read(a.view()), read(b.view())});
    std::vector<double> actual(kCount);
    launch::launcher(0).download(actual.data(), a.view().address, kBytes);
    for (int64_t i = 0; i < kCount; ++i) {
      const double expected = on_host(pairs[0][i], pairs[1][i]);
      if (std::isnan(expected) && std::isnan(actual[i])) continue;
      ASSERT_EQ(std::bit_cast<uint64_t>(actual[i]), std::bit_cast<uint64_t>(expected))
          << text("for {:a} and {:a}", pairs[0][i], pairs[1][i]);
    }
  }
};

TEST_F(SoftwareFloat64, ArithmeticIsCorrectlyRounded) {
  expect_exact([](Value a, Value b) { return a - b; }, [](double a, double b) { return a - b; });
  expect_exact([](Value a, Value b) { return a * b; }, [](double a, double b) { return a * b; });
  expect_exact([](Value a, Value b) { return a / b; }, [](double a, double b) { return a / b; });
  expect_exact([](Value a, Value) { return sqrt(a); },
               [](double a, double) { return std::sqrt(a); });
}

TEST_F(SoftwareFloat64, ComparisonsKnowNanAndBothZeros) {
  expect_exact(
      [](Value a, Value b) {
        const auto bit = [](Value holds, int place) { return cast(holds, DType::I32) << place; };
        return bit(a < b, 0) | bit(a <= b, 1) | bit(eq(a, b), 2) | bit(ne(a, b), 3) |
               bit(eq(max(a, b), a), 4);
      },
      [](double a, double b) -> double {
        return (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b) +
               16 * (a >= b || (!std::isnan(a) && std::isnan(b)));
      });
}

TEST_F(SoftwareFloat64, ConversionsAreCorrectlyRounded) {
  expect_exact([](Value a, Value) { return cast(a, DType::F32); },
               [](double a, double) -> double { return static_cast<float>(a); });
  expect_exact([](Value a, Value) { return bitcast(a, DType::I64); },
               [](double a, double) { return static_cast<double>(std::bit_cast<int64_t>(a)); });
  expect_exact(
      [](Value a, Value) { return cast(a, DType::I64); },
      [](double a, double) { return std::abs(a) < 0x1p63 ? std::trunc(a) + 0.0 : -0x1p63; });
}

TEST_F(SoftwareFloat64, OtherFunctionsAndLongKernelsAreRefused) {
  const Scratch x(0, DType::F64, {4});
  EXPECT_THROW(elementwise("test", ir::exp, DType::F64, x.view(), {read(x.view())}), Unsupported);
  const auto long_sum = [](Value sum) {
    for (int i = 0; i < 100; ++i) sum = sum + i;
    return sum;
  };
  EXPECT_THROW(elementwise("test", long_sum, DType::F64, x.view(), {read(x.view())}), Unsupported);
}

}  // namespace
}  // namespace ocl::test
