#include "mlir/text/float_format.h"

namespace ocl::mlir {

using Specials = FloatFormat::Specials;

std::optional<FloatFormat> float_format(const Type& type) {
  constexpr std::pair<std::string_view, FloatFormat> kFormats[] = {
      {"f64", {11, 52, 1023}},
      {"f32", {8, 23, 127}},
      {"f16", {5, 10, 15}},
      {"bf16", {8, 7, 127}},
      {"f8E5M2", {5, 2, 15}},
      {"f8E4M3FN", {4, 3, 7, Specials::OnlyNan}},
      {"f8E5M2FNUZ", {5, 2, 16, Specials::NanForMinusZero}},
      {"f8E4M3FNUZ", {4, 3, 8, Specials::NanForMinusZero}},
  };
  for (const auto& [name, format] : kFormats) {
    if (name == type.name) return format;
  }
  return std::nullopt;
}

}  // namespace ocl::mlir
