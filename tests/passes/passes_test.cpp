#include "support/error.h"
#include "tracing.h"

namespace ocl::test {
namespace {

using namespace ir;

Function lowered(Kernel kernel, const Target& target = {}) {
  passes::lower(kernel, target);
  return kernel.main;
}

// Stores function(x) over x.
Kernel update(DType dtype, Value (*function)(Value)) {
  return trace({buffer_of(dtype)},
               [&](const Values& v) { store(v[0], group_id(), function(load(v[0], group_id()))); });
}

Kernel add_atomically(DType dtype) {
  return trace({buffer_of(dtype), {dtype}},
               [](const Values& v) { atomic_add(v[0], group_id(), v[1]); });
}

TEST(Simplify, AppliesIdentitiesToIntegersAlone) {
  const auto times_zero = [](Value x) { return x * 0; };
  EXPECT_EQ(count(lowered(update(DType::I32, times_zero)), Op::Mul), 0);
  EXPECT_EQ(count(lowered(update(DType::F32, times_zero)), Op::Mul), 1);
}

TEST(Simplify, MergesRepeatedExpressions) {
  EXPECT_EQ(count(lowered(update(DType::F32, [](Value x) { return exp(x) + exp(x); })), Op::Exp),
            1);
}

TEST(Simplify, TurnsConsecutiveGathersIntoVectorLoads) {
  const auto copy_every = [](int step) {
    return trace({buffer_of(DType::F32)}, [&](const Values& v) {
      store_run(v[0], group_id(), load(v[0], ramp(group_id(), 4) * step + local_id()));
    });
  };
  EXPECT_EQ(count(lowered(copy_every(1)), Op::Load), 1);
  EXPECT_EQ(count(lowered(copy_every(2)), Op::Load), 4);
}

TEST(LowerComplex, MovesBothPartsInOneAccessAndMentionsNoDouble) {
  const Kernel power =
      update(DType::C64, [](Value z) { return pow(z, z + Number::complex(1, 2)); });
  EXPECT_EQ(count(lowered(power), Op::Load), 1);
  EXPECT_EQ(count(lowered(power), Op::Store), 1);
  EXPECT_THAT(compile(power, {.fp64 = true}).source, testing::Not(testing::HasSubstr("double")));
}

TEST(LowerComplex, RefusesWhatNeedsAnOrder) {
  EXPECT_THAT([] { lowered(update(DType::C64, [](Value z) { return select(z < 0, 0, z); })); },
              throws<Unsupported>("not defined for complex numbers"));
}

TEST(LowerStorageTypes, RoundsAfterEveryNarrowOperation) {
  const Function narrow = lowered(update(DType::F16, [](Value x) { return x * x + x; }));
  const Function widened = lowered(
      update(DType::F16, [](Value x) { return cast(widen(x) * widen(x) + widen(x), DType::F16); }));
  EXPECT_EQ(count(narrow, Op::FloatToHalf), 2);
  EXPECT_EQ(count(widened, Op::FloatToHalf), 1);
}

TEST(LowerAtomics, UsesWhatTheTargetHas) {
  EXPECT_EQ(count(lowered(add_atomically(DType::F32)), Op::AtomicSwapIf), 1);
  EXPECT_EQ(count(lowered(add_atomically(DType::F32), {.float_atomics = true}), Op::AtomicSwapIf),
            0);
  EXPECT_EQ(count(lowered(add_atomically(DType::I64)), Op::AtomicSwapIf), 1);
  EXPECT_EQ(count(lowered(add_atomically(DType::I64), {.int64_atomics = true}), Op::AtomicSwapIf),
            0);
}

TEST(Scalarize, LeavesAGpuVectorsOnlyInMemoryAccesses) {
  const Kernel kernel = trace({buffer_of(DType::F32)}, [](const Values& v) {
    store_run(v[0], group_id(), log(load_run(v[0], group_id(), 4)));
  });
  EXPECT_EQ(count(lowered(kernel), Op::Log), 4);
  EXPECT_EQ(count(lowered(kernel), Op::Load), 1);
  EXPECT_EQ(count(lowered(kernel, {.style = Style::Cpu}), Op::Log), 1);
}

TEST(ExpandExponentials, OnlyFloat32AndOnlyWhereTheDriversAreSlow) {
  const Target cpu = {.style = Style::Cpu, .fp64 = true};
  EXPECT_EQ(count(lowered(update(DType::F32, ir::erf), cpu), Op::Erf), 0);
  EXPECT_EQ(count(lowered(update(DType::F64, ir::erf), cpu), Op::Erf), 1);
  EXPECT_EQ(count(lowered(update(DType::F32, ir::erf)), Op::Erf), 1);
  const Target mesa = {.faults = {.has_slow_exp = true}};
  EXPECT_EQ(count(lowered(update(DType::F32, ir::erf), mesa), Op::NativeExp2), 1);
  EXPECT_EQ(count(lowered(update(DType::F32, ir::tanh), mesa), Op::NativeExp2), 1);
}

TEST(AvoidByteSelects, OnlyOnAFaultyDriver) {
  const Kernel kernel = update(DType::I8, [](Value x) { return select(x < 0, 1, x); });
  EXPECT_EQ(count(lowered(kernel), Op::Select), 1);
  EXPECT_EQ(count(lowered(kernel, {.faults = {.crashes_on_byte_select = true}}), Op::Select), 0);
}

TEST(SkipZeroQuotients, OnlyOnNvidiasDriver) {
  const Kernel kernel = update(DType::F32, [](Value x) { return x / (x + 1); });
  EXPECT_EQ(count(lowered(kernel, {.exact_divide_sqrt = true}), Op::Select), 0);
  const Target nvidia = {.dialect = Dialect::Ptx, .exact_divide_sqrt = true};
  EXPECT_EQ(count(lowered(kernel, nvidia), Op::Select), 2);
}

TEST(LowerStorageTypes, FoldsOnlyConstantsThatNeedNoRounding) {
  const auto conversions = [](double number) {
    const Kernel kernel = trace({buffer_of(DType::F16)}, [&](const Values& v) {
      store(v[0], group_id(), constant(DType::F16, number));
    });
    return count(lowered(kernel), Op::FloatToHalf);
  };
  for (const double exact : {0.0, -1.5, 65504.0, 0x1p-14}) EXPECT_EQ(conversions(exact), 0);
  for (const double other : {0.1, 65536.0, 0x1p-15}) EXPECT_EQ(conversions(other), 1);
}

TEST(GuardLoops, WatchesOnlyLoopsAndOnlyOnAFaultyDriver) {
  const Target faulty = {.faults = {.loop_limit = 100}};
  EXPECT_EQ(count(lowered(add_atomically(DType::F32), faulty), Op::Report), 1);
  EXPECT_EQ(count(lowered(add_atomically(DType::I32), faulty), Op::Report), 0);
  EXPECT_EQ(count(lowered(add_atomically(DType::F32)), Op::Report), 0);
}

TEST(CheckCapabilities, RefusesWhatTheTargetLacks) {
  EXPECT_THAT([] { lowered(update(DType::F64, exp)); }, throws<Unsupported>("no float64"));
  EXPECT_THAT([] { lowered(add_atomically(DType::F64), {.fp64 = true}); },
              throws<Unsupported>("no 64-bit atomics"));
  const Kernel greedy = trace(
      {}, [](const Values&) { store(allocate_local(DType::I32, 10000), local_id(), local_id()); });
  EXPECT_THAT([&] { lowered(greedy); }, throws<Unsupported>("40000 bytes of local memory"));
}

}  // namespace
}  // namespace ocl::test
