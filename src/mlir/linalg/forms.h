#pragma once

#include <limits>

#include "mlir/text/reader.h"

namespace ocl::mlir::linalg {

// In a list of offsets or sizes, it stands for the operation's next operand.
constexpr int64_t kNextOperand = std::numeric_limits<int64_t>::min();

// The custom forms of every operation that the importer knows.
const Forms& forms();

// The parts of that table.
void add_linalg_forms(Forms& forms);
void add_tensor_forms(Forms& forms);
void add_iree_forms(Forms& forms);

// Reads each in turn.
Form sequence(std::vector<Form> parts);
// [%a, 4], kept as `key`.
Form mixed_list(std::string_view key, std::string_view brackets = "[]");

}  // namespace ocl::mlir::linalg
