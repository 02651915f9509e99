#include <gmock/gmock.h>

#include <cmath>

#include "mlir/scalars/types.h"
#include "mlir/text/constants.h"
#include "mlir/text/core_forms.h"

namespace ocl::mlir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Module read(std::string_view source) {
  Forms forms = core_forms();
  forms.add({"func.func"}, function_form);
  forms.add({"return"}, terminator_form());
  return read_module(source, "m.mlir", forms);
}

void expect_refusal(const std::string& source, const std::string& message) {
  EXPECT_THAT([&] { read(source); }, ThrowsMessage<Error>(HasSubstr(message)));
}

std::string outline(const Module& module, const Block& block) {
  std::string out;
  for (const Operation& operation : block.operations) {
    out += text("{}/{}", operation.name, operation.operands.size());
    for (const ValueId result : operation.results) out += text(":{}", module.type_of(result).name);
    for (const Region& region : operation.regions) {
      for (const Block& inner : region) out += "{" + outline(module, inner) + "}";
    }
    out += " ";
  }
  return out;
}

std::vector<double> values_of(const std::string& constant) {
  const std::string source = "%c = arith.constant " + constant;
  const Module module = read(source);
  std::vector<double> values;
  const Attribute& value = attribute(module.top.operations[0], "value");
  for (const ir::Number number :
       numbers_of(module, value, dtype_of(*value.type, Signless::AsSigned))) {
    values.push_back(number.as_double());
  }
  return values;
}

constexpr std::string_view kLoop = R"(!row = tensor<4x?xf32>
func.func @f(%n: i32 {a.hint = 16 : i32} loc("f.py":1:2), %x: !row) -> i32 { // a comment
  %one = arith.constant 1 : i32 loc(#named)
  %r:2 = scf.for %i = %one to %n step %one iter_args(%a = %one, %b = %x) -> (i32, !row) : i32 {
    %less = arith.cmpi slt, %a, %i : i32
    %s = "arith.select"(%less, %a, %i) <{note = "\"}"}> : (i1, i32, i32) -> i32
    scf.yield %s, %b : i32, !row
  }
  return %r#0 : i32
}
#place = loc("f.py":7:3)
#named = loc("one"(#place))
)";

TEST(MlirReader, ReadsCustomAndGenericForms) {
  const Module module = read(kLoop);
  EXPECT_EQ(outline(module, module.top),
            "func.func/0{arith.constant/0:i32 scf.for/5:i32:tensor{arith.cmpi/2:i1 "
            "arith.select/3:i32 scf.yield/2 } return/1 } ");
  const Block& body = module.top.operations[0].regions[0][0];
  EXPECT_THAT(module.type_of(body.arguments[1]).shape, ElementsAre(4, kDynamic));
  EXPECT_EQ(body.operations[2].operands[0], body.operations[1].results[0]);
  EXPECT_EQ(module.origin(body.operations[0]), "f.py:7:3");
  EXPECT_EQ(module.origin(body.operations[2]), "m.mlir:9:3");
}

TEST(MlirReader, WindowsTextReadsTheSame) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : kLoop) saved += c == '\n' ? "\r\n" : std::string(1, c == ' ' ? '\t' : c);
  const Module clean = read(kLoop);
  const Module module = read(saved);
  EXPECT_EQ(outline(module, module.top), outline(clean, clean.top));
  EXPECT_EQ(module.origin(module.top.operations[0]), "m.mlir:2:1");
}

TEST(MlirReader, ALaterBlockMayDefineAValue) {
  const Module module = read(R"(func.func @f() -> i8 {
    cf.br ^b
    ^a: return %x : i8
    ^b: %x = arith.constant 1 : i8
    cf.br ^a })");
  const Region& blocks = module.top.operations[0].regions[0];
  EXPECT_EQ(blocks[1].operations[0].operands, blocks[2].operations[0].results);
}

TEST(MlirReader, ReadsAffineMaps) {
  const Module module = read("#m = affine_map<(i, j)[n] -> (j, i * 2 - n floordiv 4 + -3)>");
  const AffineMap& map = module.attribute_aliases.at("m")->map;
  std::vector<int64_t> values;
  for (const AffineMap::Term& term : map.terms) {
    using enum AffineMap::Kind;
    switch (term.kind) {
      case Dimension: values.push_back(term.value == 0 ? 10 : 20); break;
      case Symbol: values.push_back(9); break;
      case Add: values.push_back(values[term.left] + values[term.right]); break;
      case Multiply: values.push_back(values[term.left] * values[term.right]); break;
      case FloorDiv: values.push_back(values[term.left] / values[term.right]); break;
      default: values.push_back(term.value);
    }
  }
  EXPECT_EQ(values[map.results[0]], 20);
  EXPECT_EQ(values[map.results[1]], 15);
}

TEST(MlirReader, DecodesConstants) {
  EXPECT_THAT(values_of("dense<[[1, -2], [255, 0]]> : tensor<2x2xi8>"), ElementsAre(1, -2, -1, 0));
  EXPECT_THAT(values_of("dense<1.000000e-01> : tensor<9xf16>"), ElementsAre(0.0999755859375));
  EXPECT_THAT(values_of("5.960460e-08 : f16"), ElementsAre(0x1p-24));
  EXPECT_THAT(values_of("0xFF80 : bf16"), ElementsAre(-INFINITY));
  EXPECT_THAT(values_of("true"), ElementsAre(1));
  EXPECT_THAT(values_of(R"(dense<"0x0000803F000000C0"> : tensor<2xf32>)"), ElementsAre(1, -2));
  EXPECT_THAT(values_of(R"(dense<"0x05"> : tensor<3xi1>)"), ElementsAre(1, 0, 1));
  EXPECT_THAT(values_of(R"(dense_resource<w> : tensor<2xi16>
                           {-# dialect_resources: {builtin: {w: "0x020000000100FFFF"}} #-})"),
              ElementsAre(1, -1));
  EXPECT_THROW(values_of("dense<[1, 2, 3]> : tensor<2xi8>"), Error);
  EXPECT_THROW(values_of("256 : i8"), Error);
  EXPECT_THROW(values_of("dense_resource<__elided__> : tensor<2xi8>"), Error);
}

TEST(MlirReader, ErrorsGiveThePlaceAndTheOperation) {
  expect_refusal("\n %a = arith.constant 1 : i32\n %b = arith.addi %a, %a ; ",
                 "m.mlir:3:25: in 'arith.addi': expected ':', found ';'");
  expect_refusal("%b = arith.negf %a : f32", "m.mlir:1:17: %a is not defined");
  expect_refusal("%b = arith.negf %b : f32", "%b is used before it is defined");
  expect_refusal("new.thing", "in 'new.thing': this operation is not supported");
}

TEST(MlirReader, RefusesWhatIsBeyondItsLimits) {
  expect_refusal("#a = " + std::string(100'000, '['), "nesting is limited to 100 levels");
  expect_refusal("%a:9999999999 = ub.poison : i1", "a module is limited to 4000000");
}

}  // namespace
}  // namespace ocl::mlir
