#pragma once

#include <cstdint>
#include <string_view>

// The one list of arith's and math's operations, for linalg and for Triton. Each is a function of
// kernels/fused/functions.cpp, on operands that are read in some way.
namespace ocl::mlir {

enum class Reads : uint8_t { Floats, Signed, Unsigned, Bits };

struct ScalarOperation {
  size_t arity;
  Reads reads;
  std::string_view function;  // none for a conversion: any result is converted to its type

  // These must keep a NaN's other bits, which a GPU's own functions may not.
  bool changes_sign() const {
    return function == "negate" || function == "abs" || function == "copysign";
  }
};

// Null if there is none. Comparisons, selects and whatever mixes types in other ways are left out.
const ScalarOperation* find_scalar_operation(std::string_view name);

}  // namespace ocl::mlir
