#include <gmock/gmock.h>

#include "arrays.h"
#include "kernels/contraction/tiling.h"
#include "kernels/tuner/tuner.h"

namespace ocl::test {
namespace {

using namespace kernels;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Every later release must read this.
constexpr std::string_view kVersion1 = R"(torch-ocl tuning 1
device Some GPU
driver Some platform 1.2
product 64 64 8 8 4 0 100 3
product 32 32 16 4 4 0 41 8
end
)";

constexpr RatedTile kLarge = {{64, 64, 8, 8, 4}, 100, 3};
constexpr RatedTile kSmall = {{32, 32, 16, 4, 4}, 41, 8};

constexpr std::string_view kVersion2 = R"(torch-ocl tuning 2
device Some GPU
driver Some platform 1.2
product portable 64 64 8 8 4 0 100 3
product matrix 128 128 32 64 64 3 860 2
product wgmma 128 256 64 16 256 4 1370 1
attention portable key_gradient 128 64
attention matrix output 64 192
matvec 64
quantized_matvec 4 256
end
)";

TEST(TuningFile, Version1Reads) {
  EXPECT_THAT(parse_tuning(kVersion1, {}).products, ElementsAre(kLarge, kSmall));
}

TEST(TuningFile, Version1KeepsItsTilesForTensorCores) {
  const Tuning tuning = parse_tuning(R"(torch-ocl tuning 1
product 128 128 32 8 16 3 860 2
product 64 128 64 8 8 2 760 4
product 128 128 32 8 8 3 750 2
product 64 128 32 4 8 3 640 4
product 128 64 32 4 8 3 640 4
product 64 64 32 4 8 4 600 8
product 128 256 64 2 64 4 1370 1
product 128 192 64 2 48 5 1300 1
product 128 128 64 2 32 3 1250 2
product 128 64 64 2 16 3 900 3
product 64 128 64 2 32 3 1050 3
end)",
                                     {});
  const ir::Target nvidia = {.matrix_instructions = ir::kNvidiaMma};
  EXPECT_THAT(tuning.products, testing::IsSubsetOf(default_tiles(nvidia, {DType::F16})));
  EXPECT_EQ(tuning.products.size(), 11);
}

TEST(TuningFile, Version2ReadsAndWrites) {
  const Tuning tuning = parse_tuning(kVersion2, {});
  EXPECT_EQ(tuning.attention_registers({}, {Pass::KeyGradient, DType::F32, 1, 9, 9, 80, 80}), 64);
  EXPECT_EQ(tuning.attention_registers({}, {Pass::KeyGradient, DType::F32, 1, 9, 9, 64, 64}), 0);
  EXPECT_EQ(tuning.attention_registers({}, {Pass::Output, DType::F16, 1, 9, 9, 40, 40}), 0);
  EXPECT_EQ(format_tuning(
                tuning, {.name = "Some GPU", .platform = "Some platform", .driver_version = "1.2"}),
            kVersion2);
  for (const char* line :
       {"matvec 0", "quantized_matvec 3 256", "attention wgmma output 64 192",
        "attention matrix output 64 1", "product matrix 64 64 8 8 4 0 100 3", "matvec 64 1"}) {
    EXPECT_THROW(parse_tuning(text("torch-ocl tuning 2\n{}\nend", line), {}), Error) << line;
  }
}

TEST(TuningFile, ReadsAsAnEditorSavesIt) {
  for (const char* line_end : {"\r\n", "\r", " \t\n\n"}) {
    const std::string lines = join(split(kVersion1, '\n'), line_end);
    for (const std::string& contents : {lines, lines + line_end, "\xef\xbb\xbf" + lines}) {
      EXPECT_THAT(parse_tuning(contents, {}).products, ElementsAre(kLarge, kSmall));
    }
  }
}

TEST(TuningFile, DamageIsAnError) {
  const auto expect_refused = [](std::string_view part, std::string_view by, const char* message) {
    std::string contents(kVersion1);
    contents.replace(contents.find(part), part.size(), by);
    EXPECT_THAT([&] { parse_tuning(contents, {}); }, ThrowsMessage<Error>(HasSubstr(message)));
  };
  expect_refused(kVersion1, "", "not a tuning file");
  expect_refused("tuning 1", "tuning 3", "has version 3");
  expect_refused("8\nend\n", "", "cut short");
  expect_refused("end\n", "end\nmore\n", "'more' comes after its end");
  expect_refused("t", std::string_view("t\0", 2), "not UTF-8");
  expect_refused(" 41 8", " 41", "is not valid");
  expect_refused(" 41 8", " 41 0", "is not valid");
  expect_refused("64 64", "64 60", "names no tile");
}

TEST(Tuning, ItsTilesReplaceTheDefaultsWhereTheyFit) {
  const Extents size = {1, 1024, 1024, 1024};
  EXPECT_NE(choose_tiling({}, size, {DType::F32}).tile, kLarge.tile);
  EXPECT_EQ(choose_tiling({}, size, {DType::F32}, {&kLarge, 1}).tile, kLarge.tile);
  EXPECT_EQ(choose_tiling({}, size, {DType::I64}, {&kLarge, 1}).tile,
            choose_tiling({}, size, {DType::I64}).tile);
}

TEST(Tuning, KeepsTheFastestRightTileOfEachSize) {
  const std::vector<Trial> trials = {{RatedTile{{64, 64, 16, 4, 4}, 0, 2}, 150},
                                     {RatedTile{kLarge.tile, 0, 3}, 200},
                                     {RatedTile{{128, 128, 8, 8, 8}}, 0, "its result is wrong"},
                                     {RatedTile{kSmall.tile, 0, 8}, 83}};
  EXPECT_THAT(with_winners({}, trials).products, ElementsAre(kLarge, kSmall));
  EXPECT_THROW(with_winners({}, {trials[2]}), Error);
}

TEST(Tuning, OfOneFamilyKeepsTheOthers) {
  const TunedAttention fast = {false, Pass::Output, 128, 255};
  const Tuning tuning = with_winners(
      parse_tuning(kVersion2, {}), {{fast, 9}, {TunedAttention{false, Pass::Output, 128, 64}, 8}});
  EXPECT_THAT(tuning.attention, ElementsAre(fast));
  EXPECT_EQ(tuning.products.size(), 3);
  EXPECT_EQ(tuning.matvec_elements, 64);
}

class OneComputeUnit : public GpuSchedules {
  ir::Target target() const override {
    ir::Target target = GpuSchedules::target();
    target.compute_units = 1;
    return target;
  }
};

TEST_F(OneComputeUnit, TheTunerRatesAttentionAndMatrixVectorProducts) {
  const std::vector<Candidate> matvec = candidates_for(0, Family::Matvec);
  for (const Candidate& candidate :
       {candidates_for(0, Family::Attention).at(0), matvec.at(0), matvec.back()}) {
    const Trial trial = try_candidate(0, candidate);
    EXPECT_EQ(trial.failure, "") << describe(candidate);
    EXPECT_GT(trial.gigaflops, 0);
  }
}

TEST_F(GpuSchedules, TheTunerRejectsATileWhoseResultIsWrong) {
  // 96 work-items cannot share the loading of a block 32 wide, and leave part of it out.
  EXPECT_EQ(try_candidate(0, RatedTile{{48, 32, 16, 4, 4}}).failure, "its result is wrong");
}

}  // namespace
}  // namespace ocl::test
