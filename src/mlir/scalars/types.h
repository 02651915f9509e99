#pragma once

#include <vector>

#include "ir/number.h"
#include "mlir/text/module.h"

namespace ocl::mlir {

// MLIR's integers have no sign, and each operation says how it reads them. So an importer may hold
// them as whichever kind suits it.
enum class Signless : uint8_t { AsSigned, AsUnsigned };

// Of the type's elements. An index has 64 bits, and an 8-bit float is held as its bits, in a U8.
// Any other type that the IR lacks is Unsupported.
ir::DType dtype_of(const Type& type, Signless integers);

// The elements of a small constant; only one if it stands for all. If `dtype` is an integer type,
// floats give their bits.
std::vector<ir::Number> numbers_of(const Module& module, const Attribute& constant,
                                   ir::DType dtype);

}  // namespace ocl::mlir
