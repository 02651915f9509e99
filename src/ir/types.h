#pragma once

#include <cstdint>
#include <string>

namespace ocl::ir {

enum class DType : uint8_t { Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64 };

constexpr bool is_float(DType t) { return t >= DType::F16; }
constexpr bool is_narrow_float(DType t) { return t == DType::F16 || t == DType::BF16; }
constexpr bool is_integer(DType t) { return t != DType::Bool && !is_float(t); }
constexpr bool is_signed_integer(DType t) {
  return t == DType::I8 || t == DType::I16 || t == DType::I32 || t == DType::I64;
}

constexpr int byte_size(DType t) {
  constexpr int kSizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
  return kSizes[static_cast<int>(t)];
}

// The type that arithmetic on `t` is done in: narrow floats are for storage.
constexpr DType compute_type(DType t) { return is_narrow_float(t) ? DType::F32 : t; }

constexpr DType unsigned_of_size(int bytes) {
  if (bytes <= 2) return bytes == 1 ? DType::U8 : DType::U16;
  return bytes == 4 ? DType::U32 : DType::U64;
}

constexpr DType signed_of_size(int bytes) {
  if (bytes <= 2) return bytes == 1 ? DType::I8 : DType::I16;
  return bytes == 4 ? DType::I32 : DType::I64;
}

const char* name_of(DType dtype);

// A value in registers, or a buffer of scalars in one of the two memories.
enum class Space : uint8_t { Value, Global, Local };

struct Type {
  DType dtype = DType::Bool;
  int lanes = 1;
  Space space = Space::Value;

  bool is_buffer() const { return space != Space::Value; }
  bool is_scalar() const { return !is_buffer() && lanes == 1; }
  Type with(DType other) const { return {other, lanes, space}; }
  bool operator==(const Type&) const = default;
};

std::string to_string(Type type);

}  // namespace ocl::ir
