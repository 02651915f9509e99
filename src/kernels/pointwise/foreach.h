#pragma once

#include "kernels/loops/multi_tensor.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::kernels {

// The first part becomes the function of the others, or of all parts if it is in place.
void elementwise_each(const char* name, ScalarFunction function, bool is_in_place,
                      const DenseCalls& calls);

// The first part becomes the second. Within one type it moves bits.
void copy_each(const char* name, DenseCalls calls);

enum class Measure : uint8_t { SumOfSizes, Length, LargestSize, Largest };

// Each call has elements, and two parts: WriteForChunk for its one result, and Read.
void measure_each(const char* name, Measure measure, DenseCalls calls);

}  // namespace ocl::kernels
