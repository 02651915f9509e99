#include "torch/errors.h"

#include <c10/util/Exception.h>

namespace ocl::aten {

void throw_for_torch(const Error& error, std::string_view operator_name) {
  const std::string message =
      operator_name.empty() ? error.what() : text("{} (raised in {})", error.what(), operator_name);
  if (dynamic_cast<const OutOfMemory*>(&error) != nullptr)
    C10_THROW_ERROR(OutOfMemoryError, message);
  if (dynamic_cast<const IndexError*>(&error) != nullptr) C10_THROW_ERROR(IndexError, message);
  C10_THROW_ERROR(Error, message);
}

}  // namespace ocl::aten
