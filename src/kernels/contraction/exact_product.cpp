#include "kernels/contraction/exact_product.h"

#include <bit>
#include <cstring>
#include <random>

#include "kernels/contraction/matmul.h"
#include "support/float_format.h"

namespace ocl::kernels {
namespace {

// From -3 to 3. The host writes them, so that the product is the only kernel to build.
std::vector<int8_t> small_numbers(int64_t count, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<int8_t> numbers(count);
  for (int8_t& number : numbers) number = static_cast<int8_t>(static_cast<int>(random() % 7) - 3);
  return numbers;
}

uint64_t bits_as(DType dtype, int number) {
  if (is_integer(dtype)) return static_cast<uint64_t>(number);
  return std::ranges::find(kFloatFormats, name_of(dtype), &NamedFloatFormat::name)
      ->format.encode(number);
}

void upload_numbers(const View& view, const std::vector<int8_t>& numbers) {
  std::array<uint64_t, 7> codes = {};
  for (int i = 0; i < std::ssize(codes); ++i) codes[i] = bits_as(view.dtype, i - 3);
  const size_t size = byte_size(view.dtype);
  std::vector<char> bytes(numbers.size() * size);
  for (size_t i = 0; i < numbers.size(); ++i) {
    std::memcpy(&bytes[i * size], &codes[numbers[i] + 3], size);
  }
  runtime::device(view.device).queue().upload(view.address, bytes.data(), bytes.size());
}

}  // namespace

ExactProduct::ExactProduct(int device, const Tiling& tiling, Factors factors, const Extents& size)
    : tiling_(tiling),
      factors_(factors),
      size_(size),
      a_(device, factors.dtype, {size.rows, size.depth}),
      b_(device, factors.dtype, {size.depth, size.columns}),
      out_(device, DType::F32, {size.rows, size.columns}) {
  upload_numbers(a_.view(), small_numbers(a_.view().count(), 1));
  upload_numbers(b_.view(), small_numbers(b_.view().count(), 2));
}

// The depth keeps every partial sum below 2,048, where float16 stops being exact.
Extents ExactProduct::ragged_size(const Tile& tile) {
  return {1, tile.rows + 8, tile.columns + 24, 176};
}

void ExactProduct::run() const {
  Contraction product = matmul(out_.view(), a_.view(), b_.view());
  product.precision = factors_.precision;
  contract("exact_product", product, tiling_);
}

bool ExactProduct::is_right() const {
  const View& out = out_.view();
  upload_numbers(out, small_numbers(out.count(), 3));  // in place of an earlier right result
  run();
  std::vector<float> found(out.count());
  launch::launcher(out.device).download(found.data(), out.address, found.size() * sizeof(float));

  const std::vector<int8_t> a = small_numbers(a_.view().count(), 1);
  const std::vector<int8_t> b = small_numbers(b_.view().count(), 2);
  for (int64_t i = 0; i < out.count(); ++i) {
    int sum = 0;
    for (int64_t k = 0; k < size_.depth; ++k) {
      sum += a[i / size_.columns * size_.depth + k] * b[k * size_.columns + i % size_.columns];
    }
    if (found[i] != static_cast<float>(sum)) return false;
  }
  return true;
}

}  // namespace ocl::kernels
