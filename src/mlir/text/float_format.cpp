#include "mlir/text/float_format.h"

namespace ocl::mlir {

std::optional<FloatFormat> float_format(const Type& type) {
  for (const auto& [name, format] : kFloatFormats) {
    if (name == type.name) return format;
  }
  return std::nullopt;
}

std::optional<FloatFormat> float8_format(const Type& type) {
  const std::optional<FloatFormat> format = float_format(type.element());
  return format && format->width() == 8 ? format : std::nullopt;
}

}  // namespace ocl::mlir
