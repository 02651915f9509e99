#include <regex>

#include "codegen/workarounds.h"
#include "ir/activations.h"
#include "ir/math.h"
#include "tracing.h"

namespace ocl::test {
namespace {

using namespace ir;
using testing::HasSubstr;
using testing::Not;

Kernel with_many_constants(DType dtype) {
  return trace({buffer_of(dtype)}, [](const Values& v) {
    const Value x = load_run(v[0], group_id(), 4);
    store_run(v[0], group_id(),
              math::log_add_exp(math::gelu_tanh(x), math::floor_divide(x, x * 1e20)));
  });
}

TEST(Codegen, MentionsDoubleOnlyForFloat64) {
  const std::regex unsuffixed_literal(R"([^\w.]\d+(\.\d+(e[-+]\d+)?|e[-+]\d+)[^\w.])");
  for (const DType dtype : {DType::F32, DType::F16, DType::BF16}) {
    const std::string source = compile(with_many_constants(dtype), {.fp64 = true}).source;
    EXPECT_THAT(source, Not(testing::ContainsRegex("double|fp64|fp16")));
    EXPECT_FALSE(std::regex_search(source, unsuffixed_literal)) << source;
  }
  const std::string source = compile(with_many_constants(DType::F64), {.fp64 = true}).source;
  EXPECT_THAT(source, HasSubstr("cl_khr_fp64"));
  EXPECT_TRUE(std::regex_search(source, unsuffixed_literal));
}

TEST(Codegen, PassesOnlyTheParametersInUse) {
  const Kernel kernel =
      trace({{DType::I32}, buffer_of(DType::I32), {DType::F32}, {DType::I32}}, [](const Values& v) {
        exp(v[2]);
        store(v[1], v[3], v[3]);
      });
  EXPECT_THAT(compile(kernel).parameters, testing::ElementsAre(1, 3));
}

TEST(Codegen, PassesACallbackOnlyTheParametersThatItUses) {
  Kernel kernel = trace({{DType::I32}, {DType::I32}}, [](const Values&) {});
  kernel.handwritten_source = "KERNEL { begin_kernel(); end_kernel(); }";
  for (const int used : {0, 1}) {
    Builder builder("callback" + std::to_string(used), Types(3, {DType::I32}));
    kernel.callbacks.push_back(
        builder.finish({builder.arguments()[used] + builder.arguments()[2]}));
  }
  EXPECT_THAT(compile(kernel).source, AllOf(HasSubstr("callback0_callback(a0, x0)"),
                                            HasSubstr("callback1_callback(a1, x0)")));
}

TEST(Codegen, MakesAnIdentifierOfAnyName) {
  Kernel kernel = trace({}, [](const Values&) {});
  kernel.name = "add.Tensor() {";
  EXPECT_EQ(compile(kernel).entry, "add_Tensor_____kernel");
}

TEST(Workarounds, IntelsTilesHideOnlyTheHalvesThatTheyWidenAgain) {
  const auto is_hidden = [](bool widens, bool is_intels) {
    Kernel kernel = trace({buffer_of(DType::F32), buffer_of(DType::F16)}, [&](const Values& in) {
      const Value rounded = cast(load(in[0], local_id()), DType::F16);
      store(in[1], local_id(), rounded);
      if (widens) store(in[0], local_id(), cast(rounded, DType::F32));
    });
    passes::lower(kernel, {});
    kernel.handwritten_source = "KERNEL {}";
    const DriverFaults faults = {.drops_half_rounding = true, .duplicates_loop_state = is_intels};
    return codegen::workarounds(kernel, "", faults).find("opaque_zero") != std::string::npos;
  };
  EXPECT_TRUE(is_hidden(true, true));
  EXPECT_FALSE(is_hidden(false, true));
  EXPECT_TRUE(is_hidden(false, false));
}

}  // namespace
}  // namespace ocl::test
