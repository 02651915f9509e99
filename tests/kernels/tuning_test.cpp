#include <gmock/gmock.h>

#include "arrays.h"
#include "kernels/contraction/tiling.h"
#include "kernels/tuning/tuner.h"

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

TEST(TuningFile, Version1ReadsAndWrites) {
  const Tuning tuning = parse_tuning(kVersion1, {});
  EXPECT_THAT(tuning.products, ElementsAre(kLarge, kSmall));
  EXPECT_EQ(format_tuning(
                tuning, {.name = "Some GPU", .platform = "Some platform", .driver_version = "1.2"}),
            kVersion1);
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
  expect_refused("tuning 1", "tuning 2", "has version 2");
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
  const std::vector<Trial> trials = {{{{64, 64, 16, 4, 4}, 0, 2}, 150},
                                     {{kLarge.tile, 0, 3}, 200},
                                     {{{128, 128, 8, 8, 8}}, 0, "its result is wrong"},
                                     {{kSmall.tile, 0, 8}, 83}};
  EXPECT_THAT(choose_winners(trials).products, ElementsAre(kLarge, kSmall));
  EXPECT_THROW(choose_winners({trials[2]}), Error);
}

TEST_F(GpuSchedules, TheTunerRejectsATileWhoseResultIsWrong) {
  // 96 work-items cannot share the loading of a slab 32 wide, and leave part of it out.
  EXPECT_EQ(try_tile(0, {48, 32, 16, 4, 4}).failure, "its result is wrong");
}

}  // namespace
}  // namespace ocl::test
