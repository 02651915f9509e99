#pragma once

#include "torch/aten.h"

namespace ocl::aten {

// `value` with each defined tensor, alone or in a list, replaced by convert(tensor).
template <class Convert>
c10::IValue map_tensors(const c10::IValue& value, const Convert& convert) {
  if (value.isTensor()) {
    return value.toTensor().defined() ? c10::IValue(convert(value.toTensor())) : value;
  }
  if (!value.isTensorList() && !value.isOptionalTensorList()) return value;
  c10::impl::GenericList converted(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) converted.push_back(map_tensors(item, convert));
  return converted;
}

}  // namespace ocl::aten
