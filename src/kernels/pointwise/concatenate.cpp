#include "kernels/pointwise/concatenate.h"

#include "kernels/loops/contiguity.h"
#include "kernels/pointwise/foreach.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Role = Part::Role;

// A shared launch has many arguments, and costs about as much as two plain ones.
constexpr size_t kFewestToShare = 3;
// Up to these sizes a launch costs more than a division for each element, or unaligned accesses.
constexpr int64_t kLargestOnCpu = 2048;
constexpr int64_t kLargestOnGpu = 1 << 18;

// Each piece is some lines, which go `pitch` apart.
constexpr auto kInterleave = [](Row& chunk, Accesses parts, Value out, Value pitch) {
  const Value first = to_index(parts[2]);
  const Value line_length = to_index(parts[3]);
  chunk.each([&] {
    const Value i = parts[1];
    store(out, first + i + i / line_length * (pitch - line_length), parts[0].load_exact());
  });
};

}  // namespace

void concatenate(const View& out, std::span<const View> pieces, size_t dim) {
  const int64_t inner = contiguous_strides(out.sizes)[dim];
  const int64_t pitch = out.sizes[dim] * inner;
  const bool is_one_line = pitch == out.count();
  const int64_t largest = out.target().is_cpu() && !is_one_line ? kLargestOnCpu : kLargestOnGpu;
  const auto is_small = [&](const View& piece) {
    return piece.count() <= largest && piece.dtype == out.dtype && piece.device == out.device &&
           is_contiguous(piece);
  };
  const bool shares =
      pieces.size() >= kFewestToShare && is_contiguous(out) &&
      std::cmp_greater_equal(std::ranges::count_if(pieces, is_small), kFewestToShare);

  const DType bits = out.bits().dtype;
  DenseCalls small = {out.device, {}};
  int64_t first = 0;
  for (const View& piece : pieces) {
    const View place = out.slice(dim, first, piece.sizes[dim]);
    const Part source = {Role::Read, bits, piece.address};
    if (!shares || !is_small(piece)) {
      copy(place, piece);
    } else if (is_one_line) {
      small.list.push_back({piece.count(), {{Role::Write, bits, place.address}, source}});
    } else {
      small.list.push_back({piece.count(),
                            {source,
                             {Role::Position},
                             Part::of(first * inner),
                             Part::of(piece.sizes[dim] * inner)}});
    }
    first += piece.sizes[dim];
  }
  if (is_one_line) return copy_each("cat", std::move(small));
  multi_tensor("cat", small, kInterleave, out.bits().buffer(), pitch);
}

}  // namespace ocl::kernels
