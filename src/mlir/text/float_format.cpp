#include "mlir/text/float_format.h"

namespace ocl::mlir {

std::optional<FloatFormat> float_format(const Type& type) {
  for (const auto& [name, format] : kFloatFormats) {
    if (name == type.name) return format;
  }
  return std::nullopt;
}

}  // namespace ocl::mlir
