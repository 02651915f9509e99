#pragma once

#include <optional>

#include "kernels/loops/axis.h"
#include "kernels/loops/reducers.h"

// In each of these an output has the input's shape, with the `reduced` dimensions of size 1 or left
// out.
namespace ocl::kernels {

int64_t reduced_count(const Dims& sizes, DimSet reduced);

// Converts the elements to `as`, and reduces them in its compute type.
void reduce(const char* name, const Reducer& reducer, DType as, const View& out, const View& in,
            DimSet reduced);
// Leaves NaN out.
void sum_of_numbers(const View& out, const View& in, DimSet reduced);
void mean(const View& out, const View& in, DimSet reduced);

// `reducer` is kArgMax or kArgMin. Indices count through the reduced dimensions in row-major order.
void arg_reduce(const Reducer& reducer, const std::optional<View>& values, const View& indices,
                const View& in, DimSet reduced);

enum class Spread : uint8_t { Variance, Deviation };
void spread(Spread kind, const View& out, const std::optional<View>& mean, const View& in,
            DimSet reduced, double correction);

void vector_norm(const View& out, const View& in, DimSet reduced, double order);

// out = whether each of `elements` is among `candidates`, compared as `common`.
void is_in(const View& out, const View& elements, const Operand& candidates, DType common,
           bool invert);

}  // namespace ocl::kernels
