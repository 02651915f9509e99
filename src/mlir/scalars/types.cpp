#include "mlir/scalars/types.h"

#include <bit>
#include <cstring>

#include "mlir/text/constants.h"

namespace ocl::mlir {

using ir::DType;

DType dtype_of(const Type& type, Signless integers) {
  const Type& element = type.element();
  const int width = bit_width(element);
  if (float_format(element)) {
    if (width == 8) return DType::U8;
    if (width == 16) return element.name == "f16" ? DType::F16 : DType::BF16;
    return width == 32 ? DType::F32 : DType::F64;
  }
  if (width == 1) return DType::Bool;
  require<Unsupported>(width >= 8 && std::has_single_bit<unsigned>(width),
                       "the type {} is not supported", element.name);
  const bool is_signed =
      element.name[0] == 's' || (element.name[0] == 'i' && integers == Signless::AsSigned);
  return is_signed ? ir::signed_of_size(width / 8) : ir::unsigned_of_size(width / 8);
}

std::vector<ir::Number> numbers_of(const Module& module, const Attribute& constant, DType dtype) {
  const Elements elements(module, constant);
  const std::optional<FloatFormat> format = float_format(constant.type->element());
  std::vector<std::byte> bytes(elements.stored_count() * elements.element_bytes());
  elements.copy_to(bytes);
  std::vector<ir::Number> numbers;
  for (size_t at = 0; at < bytes.size(); at += elements.element_bytes()) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[at], elements.element_bytes());
    const bool is_real = format && is_float(dtype);
    numbers.push_back((is_real ? ir::Number(format->decode(bits)) : ir::Number(bits)).to(dtype));
  }
  return numbers;
}

}  // namespace ocl::mlir
