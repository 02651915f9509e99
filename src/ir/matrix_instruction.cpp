#include "ir/matrix_instruction.h"

#include <algorithm>

namespace ocl::ir {
namespace {

using Source = FragmentBit::Source;

// NOLINTBEGIN(readability-identifier-naming): short, so that a layout can be read at a glance
constexpr FragmentBit L0 = {Source::Lane, 0}, L1 = {Source::Lane, 1}, L2 = {Source::Lane, 2},
                      L3 = {Source::Lane, 3}, L4 = {Source::Lane, 4}, L5 = {Source::Lane, 5};
constexpr FragmentBit E0 = {Source::Element, 0}, E1 = {Source::Element, 1},
                      E2 = {Source::Element, 2}, E3 = {Source::Element, 3},
                      E4 = {Source::Element, 4};
// NOLINTEND(readability-identifier-naming)

// clang-format off
// PTX ISA, "Matrix Fragments for mma.m16n8k16" and "for mma.m16n8k8". Twice, side by side.
constexpr MatrixInstruction kMma = {"MMA", DType::F16, 32, FragmentLoads::Ldmatrix,
    {{L2, L3, L4, E1}, {E0, L0, L1, E2}},
    {{L2, L3, L4, E2}, {E0, L0, L1, E1}},
    {{L2, L3, L4, E1}, {E0, L0, L1, E2}}};
constexpr MatrixInstruction kMmaTf32 = {"MMA", DType::F32, 32, FragmentLoads::Ldmatrix,
    {{L2, L3, L4, E0}, {L0, L1, E1}},
    {{L2, L3, L4, E1}, {L0, L1, E0}},
    kMma.sums};

// RDNA 3's v_wmma_f32_16x16x16. Both halves of a wave hold the whole of each factor. The hardware
// deals its rows of sums out to the halves in turn, so `b` is loaded in an order that undoes that.
constexpr MatrixInstruction kWmma3 = {"WMMA_RDNA3", DType::F16, 32, FragmentLoads::Plain,
    {{L0, L1, L2, L3}, {E0, E1, E2, E3}},
    {{L1, L2, L3, L0}, {E0, E1, E2, E3}},
    {{L0, L1, L2, L3}, {E0, E1, E2, L4}}};

// RDNA 4's. The hardware counts the depth in another order, but in the same for both factors.
constexpr FragmentLayout kHalfOfALine = {{L0, L1, L2, L3}, {E0, E1, E2, L4}};
constexpr MatrixInstruction kWmma4 = {"WMMA_RDNA4", DType::F16, 32, FragmentLoads::Plain,
    kHalfOfALine, kHalfOfALine, kHalfOfALine};

// CDNA's v_mfma_f32_16x16x16.
constexpr FragmentLayout kQuarterOfALine = {{L0, L1, L2, L3}, {E0, E1, L4, L5}};
constexpr MatrixInstruction kMfma = {"MFMA", DType::F16, 64, FragmentLoads::Plain,
    kQuarterOfALine, kQuarterOfALine, kQuarterOfALine};

// The extension cl_intel_subgroup_matrix_multiply_accumulate, twice with M = 8.
constexpr MatrixInstruction kDpas8 = {"DPAS8", DType::F16, 8, FragmentLoads::BlockReads,
    {{L0, L1, L2},     {E0, E1, E2, E3}},
    {{E1, E2, E3, E4}, {E0, L0, L1, L2}},
    {{L0, L1, L2},     {E0, E1, E2, E3}}};
constexpr MatrixInstruction kDpas16 = {"DPAS16", DType::F16, 16, FragmentLoads::BlockReads,
    {{L0, L1, L2, L3}, {E0, E1, E2, E3}},
    {{E0, E1, E2, E3}, {L0, L1, L2, L3}},
    {{L0, L1, L2, L3}, {E0, E1, E2, E3}}};
// clang-format on

constexpr MatrixInstruction in_bfloat16(MatrixInstruction instruction) {
  instruction.dtype = DType::BF16;
  return instruction;
}

}  // namespace

constexpr std::array<MatrixInstruction, 3> kNvidiaMma = {kMma, in_bfloat16(kMma), kMmaTf32};
constexpr std::array<MatrixInstruction, 2> kRdna3Wmma = {kWmma3, in_bfloat16(kWmma3)};
constexpr std::array<MatrixInstruction, 2> kRdna4Wmma = {kWmma4, in_bfloat16(kWmma4)};
constexpr std::array<MatrixInstruction, 2> kCdnaMfma = {kMfma, in_bfloat16(kMfma)};
constexpr std::array<MatrixInstruction, 2> kIntelDpas8 = {kDpas8, in_bfloat16(kDpas8)};
constexpr std::array<MatrixInstruction, 2> kIntelDpas16 = {kDpas16, in_bfloat16(kDpas16)};
constexpr std::array<MatrixInstructions, 6> kAllMatrixInstructions = {
    kNvidiaMma, kRdna3Wmma, kRdna4Wmma, kCdnaMfma, kIntelDpas8, kIntelDpas16};

int FragmentLayout::count(const Bits& bits) {
  return static_cast<int>(std::ranges::find(bits, FragmentBit()) - bits.begin());
}

int FragmentLayout::elements() const {
  return 1 << (std::ranges::count(outer, Source::Element, &FragmentBit::source) +
               std::ranges::count(inner, Source::Element, &FragmentBit::source));
}

int FragmentLayout::vector_length(const Bits& bits) {
  uint8_t bit = 0;
  while (bit < bits.size() && bits[bit] == FragmentBit{Source::Element, bit}) ++bit;
  return 1 << bit;
}

}  // namespace ocl::ir
