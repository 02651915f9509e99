#include "kernels/spatial/nms.h"

#include <bit>

#include "kernels/loops/addressed.h"
#include "kernels/loops/map.h"
#include "kernels/loops/walk.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int kWordBits = 32;
constexpr int64_t kFewestLocalWords = 1024;

Values box_at(const Addressed::Staged& boxes, Value row, int first_column) {
  Values box;
  for (int i = 0; i < 4; ++i) box.push_back(boxes.at({row, index_constant(first_column + i)}));
  return box;
}

Value intersection_over_union(const Values& a, const Values& b) {
  const auto area = [](const Values& box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  const auto shared = [&](int d) { return max(min(a[d + 2], b[d + 2]) - max(a[d], b[d]), 0); };
  const Value intersection = shared(0) * shared(1);
  return intersection / (area(a) + area(b) - intersection);
}

// A bit for each later box that box `row` would suppress.
constexpr auto kFindOverlaps = [](Access bits, Value row, Value word,
                                  const Addressed::Staged& boxes, Value threshold) {
  const Value first = word * kWordBits;
  const Values own = box_at(boxes, row, 0);
  bits.store(loop(
      {max(first, row + 1), min(first + kWordBits, boxes.sizes[0])}, {constant(DType::U32, 0)},
      [&](Value other, const Values& found) {
        const Value overlaps = intersection_over_union(own, box_at(boxes, other, 0)) > threshold;
        return Values{found[0] | (cast(overlaps, DType::U32) << cast(other - first, DType::U32))};
      })[0]);
};

// One group settles a word of boxes at a time, and then marks the later boxes that they suppress.
constexpr auto kSweep = [](Kernel& kernel, Value is_kept, Value overlaps, Value count, Value words,
                           int64_t capacity) {
  const Value removed = allocate_local(DType::U32, capacity);
  loop({local_id(), words, kernel.group_size},
       [&](Value word) { store(removed, word, constant(DType::U32, 0)); });
  barrier();
  loop({0, words}, [&](Value word) {
    const Value first = word * kWordBits;
    const auto suppressed_by = [&](int bit, Value gone, Value in_word) {
      const Value row = min(first + bit, count - 1);  // the last box suppresses nothing
      return select(eq((gone >> bit) & 1, 0), load(overlaps, row * words + in_word), 0);
    };
    Value gone = load(removed, word);
    for (int bit = 0; bit < kWordBits; ++bit) gone = gone | suppressed_by(bit, gone, word);
    loop({word + 1 + local_id(), words, kernel.group_size}, [&](Value later) {
      Value bits = load(removed, later);
      for (int bit = 0; bit < kWordBits; ++bit) bits = bits | suppressed_by(bit, gone, later);
      store(removed, later, bits);
    });
    loop({local_id(), min(count - first, kWordBits), kernel.group_size}, [&](Value bit) {
      store(is_kept, first + bit, eq((gone >> cast(bit, DType::U32)) & 1, 0));
    });
    barrier();
  });
};

}  // namespace

void suppress_overlaps(const View& is_kept, const View& boxes, double threshold) {
  const int64_t count = boxes.sizes[0];
  if (count == 0) return;
  const int64_t words = ceil_div(count, kWordBits);
  const Scratch overlaps(boxes.device, DType::U32, {count, words});
  const Dims& shape = overlaps.view().sizes;
  // Rounded down, so that comparing with it is comparing with the exact threshold.
  Number limit = Number(threshold).to(compute_type(boxes.dtype));
  if (limit.as_double() > threshold) {
    limit = Number(std::nextafter(static_cast<float>(threshold), -INFINITY)).to(DType::F32);
  }
  map<Lanes::Scalar>("nms", kFindOverlaps, write(overlaps.view()), coordinate(shape, 0),
                     coordinate(shape, 1), Addressed{boxes}, limit);
  const auto capacity =
      static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(words, kFewestLocalWords)));
  launch::launcher(boxes.device)
      .run("nms", {1, group_size_for(boxes.target())},
           launch::with(kSweep, is_kept.buffer(), overlaps.view().buffer(), count, words,
                        launch::Constant{capacity}));
}

}  // namespace ocl::kernels
