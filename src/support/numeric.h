#pragma once

#include <cstdint>
#include <string_view>

#include "support/small_vector.h"

namespace ocl {

// Sizes or strides, in elements.
using Dims = SmallVector<int64_t, 8>;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

inline int64_t product(const Dims& dims) {
  int64_t result = 1;
  for (const int64_t dim : dims) result *= dim;
  return result;
}

// FNV-1a: unlike std::hash it is the same in every process, so it can name and check files.
constexpr uint64_t stable_hash(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace ocl
