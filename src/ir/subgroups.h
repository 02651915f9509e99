#pragma once

#include <functional>

#include "ir/expressions.h"

// What the work-items of a subgroup do together. All of them must take the same path there.
namespace ocl::ir {

// The value of the work-item whose local_id differs in the bits of `mask`, which is below the
// target's subgroup_width. It may have any type.
Value shuffle_xor(Value value, Term mask);
Values shuffle_xor(Values values, int mask);

using Combine = std::function<Values(const Values& lower, const Values& upper)>;

// One round of a butterfly reduction, between the work-items that differ in the one bit of `mask`.
// Both get the same bits, even if `combine` is not exactly commutative.
Values combine_with_partner(const Values& own, int mask, const Combine& combine);

// These two need the definitions of kernels/hardware/matrix_source.h as the kernel's handwritten
// source, which is then only a preamble to its `main`. Fragments of factors are vectors of 32-bit
// words.
Value multiply_fragments(Value sums, Value a, Value b);
// NVIDIA's ldmatrix, of four matrices.
Value load_matrices(Value buffer, Value line, bool is_transposed);

}  // namespace ocl::ir
