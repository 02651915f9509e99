#pragma once

#include <optional>

#include "kernels/view.h"
#include "support/float_format.h"

namespace ocl::kernels {

// float8 is only stored, so the IR has no such type: its elements are U8, and this names their
// meaning.
struct Float8 {
  const FloatFormat* format;
  bool saturates;  // what is too large becomes the largest number, and not infinity or NaN
};

// As `copy`, where either side may hold float8. Values pass through float32.
void convert_float8(const View& destination, std::optional<Float8> to, const View& source,
                    std::optional<Float8> from);

}  // namespace ocl::kernels
