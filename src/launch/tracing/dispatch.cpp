#include "launch/tracing/dispatch.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "support/float_format.h"
#include "support/npy.h"

namespace ocl::launch {
namespace {

using ir::DType;

constexpr size_t kShownElements = 6;
constexpr FloatFormat kHalf = {.exponent_bits = 5, .fraction_bits = 10, .bias = 15};

std::string describe(DType dtype, std::string_view bytes) {
  const Numbers numbers(dtype, bytes);
  std::string line = text("{}x{} [", bytes.size() / byte_size(dtype), name_of(dtype));
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  size_t nans = 0;
  size_t infinities = 0;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const double number = numbers[i];
    if (i < kShownElements) line += text("{}{:.6g}", i == 0 ? "" : " ", number);
    nans += std::isnan(number) ? 1 : 0;
    infinities += std::isinf(number) ? 1 : 0;
    if (!std::isfinite(number)) continue;
    lowest = std::min(lowest, number);
    highest = std::max(highest, number);
  }
  line += numbers.size() > kShownElements ? " ...]" : "]";
  if (lowest <= highest) line += text(", from {:.6g} to {:.6g}", lowest, highest);
  if (nans > 0) line += text(", {} NaN", nans);
  if (infinities > 0) line += text(", {} infinite", infinities);
  return line;
}

void save(const std::filesystem::path& path, DType dtype, std::string_view bytes) {
  const auto count = static_cast<int64_t>(bytes.size() / byte_size(dtype));
  if (dtype == DType::BF16 || dtype == DType::C32) {
    const Numbers numbers(dtype, bytes);
    std::vector<float> wide(numbers.size());
    for (size_t i = 0; i < wide.size(); ++i) wide[i] = static_cast<float>(numbers[i]);
    return save(path, compute_type(dtype),
                {reinterpret_cast<const char*>(wide.data()), wide.size() * sizeof(float)});
  }
  // The first letter of our name for a type is NumPy's for its kind.
  write_npy(path, text("{}{}", name_of(dtype)[0], byte_size(dtype)), {count}, bytes);
}

// Calls `use` with "in0", "in1" ... "out0" ..., the type, and the bytes.
template <class Use>
void for_each_array(const Dispatch& dispatch, const Use& use) {
  for (const bool outputs : {false, true}) {
    int count = 0;
    for (const TracedBuffer& it : dispatch.buffers) {
      if (!(outputs ? it.is_written : it.is_read)) continue;
      use(text("{}{}", outputs ? "out" : "in", count++), it.place.dtype,
          outputs ? it.after : it.before);
    }
  }
}

}  // namespace

uint64_t Numbers::bits(size_t i) const {
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes_[i * byte_size(dtype_)], byte_size(dtype_));
  return bits;
}

double Numbers::operator[](size_t i) const {
  const uint64_t raw = bits(i);
  switch (dtype_) {
    case DType::F16: return kHalf.decode(raw);
    case DType::BF16: return std::bit_cast<float>(static_cast<uint32_t>(raw << 16));
    case DType::F32: return std::bit_cast<float>(static_cast<uint32_t>(raw));
    case DType::F64: return std::bit_cast<double>(raw);
    default: return ir::Number(raw).to(dtype_).as_double();
  }
}

std::string Dispatch::title() const {
  return text("dispatch {}, {}{}", number, printable(name), source.empty() ? "" : ", at " + source);
}

std::string Dispatch::summary() const {
  std::string lines = title();
  for_each_array(*this, [&](const std::string& label, DType dtype, std::string_view bytes) {
    lines += text("\n  {}: {}", label, describe(dtype, bytes));
  });
  return note.empty() ? lines : lines + "\n  " + note;
}

void Dispatch::save_arrays(const std::filesystem::path& folder) const {
  for_each_array(*this, [&](const std::string& label, DType dtype, std::string_view bytes) {
    save(folder / text("{:04}-{}-{}.npy", number, short_identifier(name), label), dtype, bytes);
  });
}

}  // namespace ocl::launch
