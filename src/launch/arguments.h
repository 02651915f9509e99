#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "ir/expressions.h"
#include "runtime/address.h"
#include "runtime/kernel.h"
#include "support/numeric.h"

namespace ocl::launch {

// A value that the kernel is specialised for: a new one means a new kernel.
template <class T>
struct Constant {
  static_assert(std::has_unique_object_representations_v<T>, "padding would enter the cache key");
  T value;
};
template <class T>
Constant(T) -> Constant<T>;

struct Buffer {
  runtime::Address address = 0;
  ir::DType dtype = ir::DType::U8;
  int64_t extent = 0;        // elements that may be addressed
  int64_t packed_count = 0;  // of smaller things in those, which the kernel's indices count too
};

struct Divisor {
  int64_t value;
};

// Stages a launch's host values: records each as a kernel parameter or as part of the cache key,
// and returns what stands for it in the kernel's definition. Staging builds no IR.
//
//   int64_t, Dims            an index parameter each
//   ir::Number               a parameter of its type, or of 32 bits if that is narrower
//   Buffer, Divisor          ir::Value, ir::Divisor
//   bool, enum, function,
//   Constant<T>              themselves; they enter the key
//   a type with stage()      whatever that returns
class Arguments {
 public:
  using KernelArguments = SmallVector<runtime::KernelArgument, 256>;

  explicit Arguments(bool tracing = false) : tracing_(tracing) {}

  template <class T>
    requires std::is_same_v<T, int64_t>
  ir::Value operator()(T index) {
    record_magnitude(index);
    return add(Kind::Index, ir::DType::I64, index);
  }
  ir::Values operator()(const Dims& indices);
  template <class T>
    requires std::is_same_v<T, ir::Number>
  ir::Value operator()(const T& number) {
    return scalar(number);
  }
  ir::Value operator()(const Buffer& buffer);
  ir::Divisor operator()(const Divisor& divisor);

  template <class T>
  T operator()(const Constant<T>& constant) {
    const char* bytes = reinterpret_cast<const char*>(&constant);
    key_.append(bytes, bytes + sizeof(constant));
    return constant.value;
  }
  template <class T>
    requires std::is_same_v<T, bool> || std::is_enum_v<T> ||
             std::is_function_v<std::remove_pointer_t<T>>
  T operator()(T value) {
    return (*this)(Constant<T>{value});
  }
  template <class T>
  auto operator()(const T& value) -> decltype(value.stage(*this)) {
    return value.stage(*this);
  }

  // Tells of an index that the kernel will compute. Indices have 32 bits when all of them fit.
  void record_magnitude(int64_t index) {
    wide_ |= index > kLargestNarrow || index < -kLargestNarrow;
  }
  // For a CPU's inner loops, in which each 32-bit index would be widened to form an address.
  void use_wide_indices() { wide_ = true; }

  // True on a cache miss, when the staged values are going to be used.
  bool is_tracing() const { return tracing_; }
  ir::DType index_type() const { return wide_ ? ir::DType::I64 : ir::DType::I32; }
  std::string_view key() const { return {key_.data(), key_.size()}; }
  ir::Types parameter_types() const;

  // `placeholder` stands in for a buffer without memory.
  void append_to(KernelArguments& list, int parameter, runtime::Address placeholder) const;

 private:
  // Leaves room for a loop to step past its end.
  static constexpr int64_t kLargestNarrow = (int64_t{1} << 31) - (int64_t{1} << 24);

  enum class Kind : uint8_t { Index, Scalar, Buffer, Magic, Shift };
  struct Slot {
    int64_t bits;
    Kind kind;
    ir::DType dtype;
  };

  ir::Value scalar(ir::Number number);
  ir::Value add(Kind kind, ir::DType dtype, int64_t bits) {
    key_.push_back(static_cast<char>(static_cast<int>(kind) << 4 | static_cast<int>(dtype)));
    slots_.push_back({bits, kind, dtype});
    return {static_cast<int32_t>(slots_.size() - 1)};
  }

  SmallVector<Slot, 256> slots_;
  SmallVector<char, 1024> key_;
  bool tracing_;
  bool wide_ = false;
};

}  // namespace ocl::launch
