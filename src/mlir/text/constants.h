#pragma once

#include <optional>
#include <span>

#include "mlir/text/float_format.h"

namespace ocl::mlir {

// Empty if the text is no such literal, or does not fit. A negative integer wraps.
std::optional<uint64_t> integer_literal(std::string_view literal);
std::optional<double> float_literal(std::string_view literal);

// The lengths of a list's levels: of its own items, and then within each pair of brackets. So
// "[1, 2] [3, 4] [5, 6]" gives 3 and 2. Empty if the rows differ, or a bracket has no partner.
std::vector<int64_t> nesting_of(std::string_view list);

// Of an integer, index or float type. Others are Unsupported.
int bit_width(const Type& type);

// The elements of a number, or of a dense or resource constant. They stay text until `copy_to`.
class Elements {
 public:
  Elements(const Module& module, const Attribute& constant);

  // An element takes a whole number of bytes, so i1 and i4 take one. A complex one has two parts.
  size_t element_bytes() const { return part_bytes_ * parts_; }
  // True if one element stands for all.
  bool is_splat() const { return is_splat_; }
  size_t stored_count() const { return is_splat_ ? 1 : count_; }
  // Writes the stored elements, little-endian and row-major. `destination` has just their size.
  void copy_to(std::span<std::byte> destination) const;

 private:
  uint64_t bits_of(std::string_view literal) const;

  const Type* part_;
  size_t parts_ = 1;
  size_t part_bytes_;
  size_t count_ = 1;
  std::vector<int64_t> shape_;
  std::string_view text_;
  bool is_hex_ = false;
  bool is_splat_ = false;
};

}  // namespace ocl::mlir
