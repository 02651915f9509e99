#include "ir/verifier.h"

#include "ir/printer.h"
#include "support/error.h"
#include "tracing.h"

namespace ocl::test {
namespace {

using namespace ir;

TEST(Verifier, RefusesMixedTypes) {
  const auto mix = [] {
    trace({{DType::F32}, {DType::I32}}, [](const Values& v) { v[0] + v[1]; });
  };
  EXPECT_THAT(mix, throws<Error>("Add %0: f32, %1: i32"));
}

TEST(Verifier, CallsAFloatFunctionOfIntegersUnsupported) {
  EXPECT_THROW(trace({{DType::I32}}, [](const Values& v) { exp(v[0]); }), Unsupported);
  EXPECT_THROW(trace({{DType::I32}}, [](const Values& v) { v[0] * 0.5; }), Unsupported);
}

TEST(Verifier, RefusesAValueThatLeftItsBlock) {
  const Kernel kernel = trace({{DType::Bool}, buffer_of(DType::I32)}, [](const Values& v) {
    Value inner;
    when(v[0], [&] { inner = group_id(); });
    store(v[1], inner, inner);
  });
  EXPECT_THAT([&] { verify(kernel.main); }, throws<Error>("is not in scope"));
}

TEST(Verifier, RefusesALoopWhoseStateChangesType) {
  const auto change = [](const Values& v) {
    loop({0, 4}, {v[0]}, [](Value i, const Values&) { return Values{i}; });
  };
  EXPECT_THROW(trace({{DType::F32}}, change), Error);
}

TEST(Printer, ShowsTypesAndNesting) {
  const Kernel kernel = trace({{DType::Bool}, {DType::F16, 4}},
                              [](const Values& v) { when(v[0], [&] { lane(v[1], 2) * 1.5; }); });
  EXPECT_EQ(to_string(kernel), R"(test (%0: bool, %1: f16x4) {
  If %0 {
    %2: f16 = Lane %1 [2]
    %3: f16 = Constant 1.5
    %4: f16 = Mul %2, %3
  } {
  }
}
)");
}

TEST(Number, ConvertsAsTheDeviceWould) {
  EXPECT_EQ(Number(300).to(DType::U8).bits(), 44);
  EXPECT_EQ(Number(-2.9).to(DType::I8).bits(), -2);
  EXPECT_EQ(Number(0.1).to(DType::F32).as_double(), 0.1F);
  EXPECT_EQ(Number::lowest(DType::I16).bits(), -32768);
  EXPECT_EQ(Number::highest(DType::U64).as_double(), 0x1p64);
}

}  // namespace
}  // namespace ocl::test
