#include "kernels/spatial/detection.h"

#include <bit>

#include "kernels/loops/addressed.h"
#include "kernels/loops/walk.h"
#include "kernels/map.h"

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

struct Bins {
  struct Staged {
    Addressed::Staged boxes;
    Addressed::Staged images;
    Values counts;
    Value scale;
    Value samples;
    bool is_aligned;

    // Sums visit(offset in the images, weight) over the pixels that the bin at `place` blends.
    Value sum(Accesses place, const std::function<Value(Value, Value)>& visit) const {
      const Value image = to_index(boxes.at({place[0], index_constant(0)}));
      const Value exists = (image >= 0) & (image < images.sizes[0]);
      report_if(~exists, Problem::IndexOutOfRange, image, images.sizes[0]);
      const Values box = box_at(boxes, place[0], 1);
      const Side rows = side(box[1], box[3], place[2], 2);
      const Side columns = side(box[0], box[2], place[3], 3);
      const Value share = 1 / cast_like(rows.samples * columns.samples, scale);
      return rows.sum(exists, [&](Value y, Value y_weight) {
        return columns.sum(exists, [&](Value x, Value x_weight) {
          return visit(images.offset(index_constant(0), {image, place[1], y, x}),
                       y_weight * x_weight * share);
        });
      });
    }

   private:
    struct Side {
      Value start;
      Value length;
      Value samples;
      Value pixels;

      Value sum(Value exists, const std::function<Value(Value, Value)>& visit) const {
        const Value last = cast_like(pixels - 1, start);
        const auto add_sample = [&](Value i, const Values& total) {
          const Value at = start + (cast_like(i, start) + 0.5) * length / cast_like(samples, start);
          const auto blend = [&] {
            const Value inside = min(max(at, 0), last);
            const Value below = to_index(inside);
            const Value t = inside - cast_like(below, inside);
            return Values{total[0] + visit(below, 1 - t) + visit(min(below + 1, pixels - 1), t)};
          };
          return branch((at >= -1) & (at <= last + 1), blend, [&] { return total; });
        };
        return loop({0, select(exists, samples, 0), 1, /*unroll=*/1}, {like(start, 0)},
                    add_sample)[0];
      }
    };

    Side side(Value low, Value high, Value bin, size_t dim) const {
      const double shift = is_aligned ? 0.5 : 0;
      const Value start = cast_like(low, scale) * scale - shift;
      const Value extent = cast_like(high, scale) * scale - shift - start;
      const Value length = (is_aligned ? extent : max(extent, 1)) / cast_like(counts[dim], scale);
      // An infinite box must not make an endless loop.
      const Value per_pixel = to_index(min(max(ceil(length), 0), kMostSamples));
      return {start + cast_like(bin, scale) * length, length,
              select(samples > 0, samples, per_pixel), images.sizes[dim]};
    }

    static constexpr int kMostSamples = 1 << 15;
  };

  const Regions& regions;
  const View& images;
  const View& out;

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(Addressed{regions.boxes}),
            arguments(Addressed{images}),
            arguments(out.sizes),
            arguments(Number(regions.scale).to(compute_type(images.dtype))),
            arguments(regions.samples),
            arguments(regions.is_aligned)};
  }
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

void align_regions(const Regions& regions, const View& out, const View& images) {
  map<Lanes::Scalar>(
      "roi_align",
      [](Access out, Accesses place, const Bins::Staged& bins) {
        out.store(bins.sum(place, [&](Value offset, Value weight) {
          return weight * widen(load(bins.images.buffer, offset));
        }));
      },
      write(out), last_coordinates(out.sizes, out.rank()), Bins{regions, images, out});
}

void align_regions_backward(const Regions& regions, const View& grad_images, const View& grad_out) {
  map<Lanes::Scalar>(
      "roi_align_backward",
      [](Value grad, Accesses place, const Bins::Staged& bins) {
        bins.sum(place, [&](Value offset, Value weight) {
          atomic_add(bins.images.buffer, offset, weight * grad);
          return bins.images.zero();
        });
      },
      read(grad_out), last_coordinates(grad_out.sizes, grad_out.rank()),
      Bins{regions, grad_images, grad_out});
}

}  // namespace ocl::kernels
