#pragma once

#include <c10/core/Allocator.h>

namespace ocl::aten {

// Serves pin_memory(). The memory is ordinary host memory: a copy is done with its host side by the
// time it returns, so `non_blocking` is safe on any memory.
c10::Allocator& pinned_allocator();
bool is_pinned(const void* pointer);

}  // namespace ocl::aten
