#include "kernels/attention/attention.h"

#include <cmath>

#include "arrays.h"
#include "kernels/attention/flash_pass.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::test {
namespace {

using namespace kernels;
using Numbers = std::vector<double>;

constexpr int64_t kSharingHeads = 2;
constexpr int64_t kMaskBlock = 64;
constexpr int kWindow = 50;

// Flex: scores are 2 tanh(score / 2), within a window, and the blocks of the second 64 keys are
// hidden. Sequence: the tensors are the second of two sequences, after an empty one.
enum class Variant : uint8_t { Plain, BiasAndDropout, Flex, Sequence };

struct Problem {
  int64_t queries;
  int64_t keys;
  int64_t width;
  bool is_causal = false;
  Variant variant = Variant::Plain;

  bool is_visible(int64_t query, int64_t key) const {
    if (variant != Variant::Flex) return !is_causal || key <= query;
    return std::abs(query - key) < kWindow && key / kMaskBlock != 1;
  }

  Dims query_sizes() const { return {1, kSharingHeads, queries, width}; }
  Dims key_sizes() const { return {1, 1, keys, width}; }
  Dims score_sizes() const { return {1, kSharingHeads, queries, keys}; }
  double scale() const { return 0.5 / std::sqrt(static_cast<double>(width)); }
};

// An Array's numbers as another type.
class Typed {
 public:
  Typed(const Dims& sizes, DType dtype) : array_(sizes), memory_(0, dtype, sizes) {
    copy(view(), array_.view());
  }

  const View& view() const { return memory_.view(); }
  double operator[](int64_t i) const { return array_[i]; }

  std::vector<float> download() const {
    copy(array_.view(), view());
    return array_.download();
  }

  // To two steps of the type, at the size of the largest element.
  void expect_near(const Numbers& expected, const char* name) const {
    const std::vector<float> actual = download();
    double largest = 0;
    for (const double value : expected) largest = std::max(largest, std::abs(value));
    const double step =
        view().dtype == DType::BF16 ? 0x1p-7 : (view().dtype == DType::F16 ? 0x1p-10 : 0x1p-19);
    for (size_t i = 0; i < expected.size(); ++i) {
      ASSERT_NEAR(actual[i], expected[i], 2 * step * largest) << name << ", element " << i;
    }
  }

 private:
  Array array_;
  Scratch memory_;
};

struct Inputs {
  Typed query, key, value, grad_out, bias;
};

struct Expected {
  Numbers out, grad_query, grad_key, grad_value;
};

Expected by_definition(const Problem& problem, const Inputs& in,
                       const std::vector<float>& factors) {
  const int64_t width = problem.width;
  const Numbers of_queries(product(problem.query_sizes()));
  const Numbers of_keys(product(problem.key_sizes()));
  Expected expected = {of_queries, of_queries, of_keys, of_keys};
  for (int64_t row = 0; row < kSharingHeads * problem.queries; ++row) {
    Numbers weights(problem.keys);
    Numbers pulls(problem.keys);
    Numbers slopes(problem.keys, 1);
    double total = 0;
    double mean_pull = 0;
    for (int64_t key = 0; key < problem.keys; ++key) {
      if (!problem.is_visible(row % problem.queries, key)) continue;
      double logit =
          problem.variant == Variant::BiasAndDropout ? in.bias[row * problem.keys + key] : 0;
      for (int64_t c = 0; c < width; ++c) {
        logit += problem.scale() * in.query[row * width + c] * in.key[key * width + c];
        pulls[key] += factors[row * problem.keys + key] * in.grad_out[row * width + c] *
                      in.value[key * width + c];
      }
      if (problem.variant == Variant::Flex) {
        slopes[key] = std::pow(std::cosh(logit / 2), -2);
        logit = 2 * std::tanh(logit / 2);
      }
      total += weights[key] = std::exp(logit);
      mean_pull += weights[key] * pulls[key];
    }
    for (int64_t key = 0; key < problem.keys; ++key) {
      const double kept = weights[key] / total * factors[row * problem.keys + key];
      const double pull =
          problem.scale() * slopes[key] * weights[key] / total * (pulls[key] - mean_pull / total);
      for (int64_t c = 0; c < width; ++c) {
        expected.out[row * width + c] += kept * in.value[key * width + c];
        expected.grad_query[row * width + c] += pull * in.key[key * width + c];
        expected.grad_key[key * width + c] += pull * in.query[row * width + c];
        expected.grad_value[key * width + c] += kept * in.grad_out[row * width + c];
      }
    }
  }
  return expected;
}

constexpr auto kCapWithinWindow = [](Scoring::Result result, Values& at) {
  using namespace ir;
  const Value capped = tanh(at[0] / 2);
  const Values results = {2 * capped, 1 - capped * capped,
                          (at[3] - at[4] < kWindow) & (at[4] - at[3] < kWindow)};
  at.push_back(results[static_cast<size_t>(result)]);
};

void check_attention(const Problem& problem, DType dtype, AttentionTile::Kind kind) {
  SCOPED_TRACE(text("{} queries, {} keys of {}", problem.queries, problem.keys, problem.width));
  const Dims queries = problem.query_sizes();
  const Dims keys = problem.key_sizes();
  const Inputs in = {{queries, dtype},
                     {keys, dtype},
                     {keys, dtype},
                     {queries, dtype},
                     {problem.score_sizes(), dtype}};
  Attention attention = {in.query.view(), in.key.view(),    in.value.view(), {},
                         problem.scale(), problem.is_causal};
  const auto function = launch::with(kCapWithinWindow);
  const Dims blocks = {1, kSharingHeads, ceil_div(problem.queries, kMaskBlock),
                       ceil_div(problem.keys, kMaskBlock)};
  const Scratch states(0, DType::U8, {blocks[3]});
  const Scoring scoring = {
      function, true, true, true,
      BlockMask{states.view().with_layout(blocks, {0, 0, 0, 1}), kMaskBlock, kMaskBlock}};
  if (problem.variant == Variant::Flex) {
    fill(states.view(), int{kPartialBlock});
    fill(states.view().slice(0, 1, 1), int{kHiddenBlock});
    attention.scoring = &scoring;
  }
  const Scratch rows(0, DType::I32, {4, 2});
  if (problem.variant == Variant::Sequence) {
    const auto entries = std::to_array<int32_t>({0, 0, 0, static_cast<int32_t>(problem.queries), 0,
                                                 0, 0, static_cast<int32_t>(problem.keys)});
    runtime::device(0).queue().upload(rows.view().address, entries.data(), sizeof(entries));
    attention.sequences = {rows.view().slice(0, 0, 2), rows.view().slice(0, 2, 2),
                           problem.queries + 70, problem.keys + 70};
  }
  if (problem.variant == Variant::BiasAndDropout) {
    attention.bias = in.bias.view();
    attention.dropout = {0.25, {1, 2}, dtype};
  }
  const Array factors(problem.score_sizes());
  dropout_factors(factors.view(), attention.dropout);
  const Expected expected = by_definition(problem, in, factors.download());
  ASSERT_EQ(choose_schedule(in.key.view().target(), shape_of(Pass::Output, attention)).tile.kind,
            kind);

  const Typed out(queries, dtype);
  const Array statistics({1, kSharingHeads, problem.queries, 2});
  attend(attention, out.view(), statistics.view());
  out.expect_near(expected.out, "output");
  if (kind == AttentionTile::Kind::Decoding) return;

  const Typed grad_query(queries, dtype);
  const Typed grad_key(keys, dtype);
  const Typed grad_value(keys, dtype);
  attend_backward(attention, out.view(), statistics.view(), in.grad_out.view(),
                  {grad_query.view(), std::pair(grad_key.view(), grad_value.view())});
  grad_query.expect_near(expected.grad_query, "query gradient");
  grad_key.expect_near(expected.grad_key, "key gradient");
  grad_value.expect_near(expected.grad_value, "value gradient");
}

TEST_P(EachMatrixUnit, AttentionIsRightOnRaggedSizes) {
  if (is_emulated() && runtime::device_info(0).platform == "Portable Computing Language") {
    GTEST_SKIP() << "PoCL takes minutes to compile the imitation";
  }
  constexpr auto kKind = AttentionTile::Kind::Matrix;
  check_attention({37, 75, 24}, DType::BF16, kKind);
  check_attention({70, 35, 24, true}, DType::BF16, kKind);
  check_attention({5, 35, 72, false, Variant::BiasAndDropout}, DType::F16, kKind);
}

TEST_P(EachMatrixUnit, AttentionIsRightWithBlockMasksAndSequences) {
  if (is_emulated() && runtime::device_info(0).platform == "Portable Computing Language") {
    GTEST_SKIP() << "PoCL takes minutes to compile the imitation";
  }
  check_attention({140, 150, 16, false, Variant::Flex}, DType::F16, AttentionTile::Kind::Matrix);
  check_attention({37, 45, 16, true, Variant::Sequence}, DType::F16, AttentionTile::Kind::Matrix);
}

// With narrow subgroups these take slices, and own rows that are loaded at each step.
TEST_P(EachMatrixUnit, AttentionIsRightForWideHeads) {
  const std::string& platform = runtime::device_info(0).platform;
  if (is_emulated() && (platform == "Portable Computing Language" || platform == "Oclgrind")) {
    GTEST_SKIP() << "this driver takes minutes for the imitation";
  }
  check_attention({70, 45, 128, true}, DType::F16, AttentionTile::Kind::Matrix);
  if (instructions()[0].loads == ir::FragmentLoads::Ldmatrix) return;
  check_attention({20, 45, 160}, DType::BF16, AttentionTile::Kind::Matrix);
}

TEST_F(FewRegisterSchedules, PortableAttentionIsRightInSlices) {
  check_attention({35, 71, 104, true}, DType::F32, AttentionTile::Kind::Gpu);
}

TEST_F(WgmmaSchedules, AttentionIsRightOnRaggedSizes) {
  if (is_emulated()) GTEST_SKIP() << "needs wgmma";
  constexpr auto kKind = AttentionTile::Kind::Wgmma;
  for (const int64_t width : {40, 64, 128}) {
    check_attention({150, 333, width}, DType::BF16, kKind);
    check_attention({333, 270, width, true}, DType::BF16, kKind);
    check_attention({40, 1100, width, false, Variant::BiasAndDropout}, DType::F16, kKind);
    check_attention({140, 150, width, false, Variant::Flex}, DType::F16, kKind);
    check_attention({70, 45, width, true, Variant::Sequence}, DType::F16, kKind);
  }
}

TEST_F(ManyRegisterSchedules, PortableAttentionIsRightOnRaggedSizes) {
  check_attention({75, 141, 56, true}, DType::F32, AttentionTile::Kind::Gpu);
  check_attention({9, 1100, 56}, DType::F32, AttentionTile::Kind::Gpu);
}

TEST_F(GpuSchedules, SingleQueriesAttendRight) {
  check_attention({2, 1100, 56, false, Variant::BiasAndDropout}, DType::F32,
                  AttentionTile::Kind::Decoding);
  check_attention({1, 75, 128}, DType::F16, AttentionTile::Kind::Decoding);
}

class SmallGroupSchedules : public GpuSchedules {
  ir::Target target() const override {
    ir::Target target = GpuSchedules::target();
    target.max_group_size = 64;
    return target;
  }
};

TEST_F(SmallGroupSchedules, AttentionIsRightOnRaggedSizes) {
  check_attention({37, 45, 56, true}, DType::F32, AttentionTile::Kind::Gpu);
}

}  // namespace
}  // namespace ocl::test
