#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "ir/types.h"

// Vendors' matrix instructions. Each is a subgroup's `sums += a * b` on fragments: small matrices
// whose elements are spread over the lanes' registers.
namespace ocl::ir {

// Where one bit of an element's row, column or depth comes from.
struct FragmentBit {
  enum class Source : uint8_t { None, Lane, Element };

  Source source = Source::None;
  uint8_t which = 0;  // of the lane's number, or of the element's number within its lane

  bool operator==(const FragmentBit&) const = default;
};

// Which element each lane holds where. Lanes that differ in a bit that is not named hold copies.
struct FragmentLayout {
  using Bits = std::array<FragmentBit, 4>;  // from the lowest

  Bits outer;  // a row of `a` and of the sums, a column of `b`
  Bits inner;  // a factor's depth, a column of the sums

  static int count(const Bits& bits);
  int elements() const;  // in each lane
  // How many of a lane's first elements are neighbours along `bits`.
  static int vector_length(const Bits& bits);

  bool operator==(const FragmentLayout&) const = default;
};

// How fragments get from local memory into registers.
enum class FragmentLoads : uint8_t {
  Plain,
  Ldmatrix,    // NVIDIA's, which can transpose, and come with asynchronous copies
  BlockReads,  // Intel's, for `b`
};

// The sums are float32 and have 16 columns, which may take two of the hardware's instructions. The
// factors are named so that the sums lie like `a`, which lets attention keep its weights in
// registers. For AMD and Intel, `a` is therefore the hardware's second factor.
struct MatrixInstruction {
  const char* name;  // kernels/hardware has its spelling under MATRIX_<name>
  DType dtype;       // of the factors; float32 is multiplied as TF32
  int subgroup_width;
  FragmentLoads loads;
  FragmentLayout a;
  FragmentLayout b;
  FragmentLayout sums;

  static constexpr int kColumns = 16;
  int rows() const { return 1 << FragmentLayout::count(a.outer); }
  int depth() const { return 1 << FragmentLayout::count(a.inner); }
  // The 32-bit registers of a lane's share.
  int words(const FragmentLayout& factor) const { return factor.elements() * byte_size(dtype) / 4; }
};

// What one kind of GPU has: a row for each type.
using MatrixInstructions = std::span<const MatrixInstruction>;

extern const std::array<MatrixInstruction, 3> kNvidiaMma;
extern const std::array<MatrixInstruction, 2> kRdna3Wmma;
extern const std::array<MatrixInstruction, 2> kRdna4Wmma;
extern const std::array<MatrixInstruction, 2> kCdnaMfma;
extern const std::array<MatrixInstruction, 2> kIntelDpas8;
extern const std::array<MatrixInstruction, 2> kIntelDpas16;
extern const std::array<MatrixInstructions, 6> kAllMatrixInstructions;

}  // namespace ocl::ir
