#include "torch/dispatch/writes.h"

#include "torch/dispatch/fallback.h"

namespace ocl::aten {

uint64_t written_arguments(const c10::FunctionSchema& schema) {
  uint64_t bits = 0;
  for (size_t i = 0; i < schema.arguments().size(); ++i) {
    if (is_written(schema.arguments()[i])) bits |= uint64_t{1} << i;
  }
  return bits;
}

void prepare_writes(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!is_written(schema.arguments()[i])) continue;
    const c10::ArrayRef<c10::IValue> values =
        arguments[i].isList() ? arguments[i].toListRef() : arguments.slice(i, 1);
    for (const c10::IValue& value : values) {
      if (value.isTensor()) prepare_write(value.toTensor());
    }
  }
}

}  // namespace ocl::aten
