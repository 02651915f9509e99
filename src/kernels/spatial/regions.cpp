#include "kernels/spatial/regions.h"

#include "ir/c_math.h"
#include "kernels/loops/addressed.h"
#include "kernels/loops/map.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using BinValue = Regions::BinValue;

struct Bins {
  struct Staged {
    Addressed::Staged boxes;
    Addressed::Staged images;
    Values counts;
    Value scale;
    Value samples;
    BinValue value;
    bool is_position_sensitive;
    bool is_aligned;
    Value margin;  // the pixels at the far edges that no bin reaches
  };

  const Regions& regions;
  const View& images;
  const View& out;
  int64_t margin = 0;

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(Addressed{regions.boxes}),
            arguments(Addressed{images}),
            arguments(out.sizes),
            arguments(Number(regions.scale).to(compute_type(images.dtype))),
            arguments(regions.samples),
            arguments(regions.value),
            arguments(regions.is_position_sensitive),
            arguments(regions.is_aligned),
            arguments(margin)};
  }
};

// One element of the result.
class Bin {
 public:
  using Visit = std::function<Value(Value, Value)>;

  Bin(const Bins::Staged& bins, Accesses place)
      : bins_(bins),
        place_(place.load()),
        image_(to_index(bins.boxes.at({place_[0], index_constant(0)}))),
        exists_((image_ >= 0) & (image_ < bins.images.sizes[0])) {
    report_if(~exists_, Problem::IndexOutOfRange, image_, bins.images.sizes[0]);
  }

  Value exists() const { return exists_; }
  Value channel() const {
    if (!bins_.is_position_sensitive) return place_[1];
    return (place_[1] * bins_.counts[2] + place_[2]) * bins_.counts[3] + place_[3];
  }
  Value offset(Value y, Value x) const {
    return bins_.images.offset(index_constant(0), {image_, channel(), y, x});
  }

  // Sums visit(offset in the images, weight) over the pixels that it blends.
  Value sum(const Visit& visit) const {
    if (bins_.value == BinValue::Mean) return sum_pixels(visit);
    const Value share = 1 / cast_like(sample_count(2) * sample_count(3), bins_.scale);
    return sum_samples(2, [&](Value y, Value y_weight) {
      return sum_samples(3, [&](Value x, Value x_weight) {
        return visit(offset(y, x), y_weight * x_weight * share);
      });
    });
  }

  // The first largest pixel and its place, or 0 and -1.
  Values maximum() const {
    const Value lowest = like(bins_.scale, -std::numeric_limits<float>::max());
    const Values found =
        fold({lowest, index_constant(-1)}, [&](Value y, Value x, const Values& best) {
          const Value pixel = widen(load(bins_.images.buffer, offset(y, x)));
          return Values{select(pixel > best[0], pixel, best[0]),
                        select(pixel > best[0], y * bins_.images.sizes[3] + x, best[1])};
        });
    return {select(area() > 0, found[0], 0), found[1]};
  }

 private:
  // An infinite box must not make an endless loop.
  static constexpr int kMostSamples = 1 << 15;

  // In pixels, along `dim` of the images.
  Value edge(size_t dim, bool is_far) const {
    const int column = (dim == 2 ? 2 : 1) + (is_far ? 2 : 0);
    return cast_like(bins_.boxes.at({place_[0], index_constant(column)}), bins_.scale) *
           bins_.scale;
  }

  Value start(size_t dim) const { return edge(dim, false) - (bins_.is_aligned ? 0.5 : 0); }
  Value length(size_t dim) const {
    const Value extent = edge(dim, true) - (bins_.is_aligned ? 0.5 : 0) - start(dim);
    return (bins_.is_aligned ? extent : max(extent, 1)) / cast_like(bins_.counts[dim], extent);
  }
  Value sample_count(size_t dim) const {
    const Value per_pixel = to_index(min(max(ceil(length(dim)), 0), kMostSamples));
    return select(bins_.samples > 0, bins_.samples, per_pixel);
  }

  Value sum_samples(size_t dim, const Visit& visit) const {
    const Value size = length(dim);
    const Value first = start(dim) + cast_like(place_[dim], size) * size;
    const Value count = sample_count(dim);
    const Value pixels = bins_.images.sizes[dim];
    const Value last = cast_like(pixels - 1, size);
    const auto add_sample = [&](Value i, const Values& total) {
      const Value at = first + (cast_like(i, size) + 0.5) * size / cast_like(count, size);
      const auto blend = [&] {
        const Value inside = min(max(at, 0), last);
        const Value below = to_index(inside);
        const Value t = inside - cast_like(below, inside);
        return Values{total[0] + visit(below, 1 - t) + visit(min(below + 1, pixels - 1), t)};
      };
      return branch((at >= -1) & (at <= last + 1), blend, [&] { return total; });
    };
    return loop({0, select(exists_, count, 0), 1, /*unroll=*/1}, {like(size, 0)}, add_sample)[0];
  }

  // Boxes are rounded to whole pixels, and a maximum's includes its far edge.
  std::pair<Value, Value> pixel_range(size_t dim) const {
    const Value first = math::round_half_away(edge(dim, false));
    const Value extent = math::round_half_away(edge(dim, true)) - first;
    const Value size = max(extent + (bins_.value == BinValue::Maximum ? 1 : 0), 1) /
                       cast_like(bins_.counts[dim], first);
    const Value limit =
        cast_like(select(exists_, bins_.images.sizes[dim] - bins_.margin, 0), first);
    const auto inside = [&](Value it) { return to_index(min(max(it + first, 0), limit)); };
    const Value bin = cast_like(place_[dim], first);
    const Value begin = inside(floor(bin * size));
    return {begin, max(begin, inside(ceil((bin + 1) * size)))};
  }

  Value area() const {
    const auto [top, bottom] = pixel_range(2);
    const auto [left, right] = pixel_range(3);
    return (bottom - top) * (right - left);
  }

  Values fold(const Values& initial,
              const std::function<Values(Value, Value, const Values&)>& step) const {
    const std::pair<Value, Value> rows = pixel_range(2);
    const std::pair<Value, Value> columns = pixel_range(3);
    return loop({rows.first, rows.second}, initial, [&](Value y, const Values& so_far) {
      return loop({columns.first, columns.second}, so_far,
                  [&](Value x, const Values& state) { return step(y, x, state); });
    });
  }

  Value sum_pixels(const Visit& visit) const {
    const Value share = 1 / cast_like(area(), bins_.scale);
    return fold({like(share, 0)}, [&](Value y, Value x, const Values& total) {
      return Values{total[0] + visit(offset(y, x), share)};
    })[0];
  }

  const Bins::Staged& bins_;
  Values place_;
  Value image_;
  Value exists_;
};

}  // namespace

void pool_regions(const Regions& regions, const View& out, const std::optional<View>& sources,
                  const View& images) {
  // torchvision's means leave out the last row and column, though their gradients do not.
  const int64_t margin = regions.value == BinValue::Mean ? 1 : 0;
  map<Lanes::Scalar>(
      "pool_regions",
      [](Access out, Access source, Accesses place, const Bins::Staged& bins) {
        const Bin bin(bins, place);
        const auto weigh = [&](Value offset, Value weight) {
          return weight * widen(load(bins.images.buffer, offset));
        };
        const Values results =
            bins.value == BinValue::Maximum ? bin.maximum() : Values{bin.sum(weigh), bin.channel()};
        out.store(results[0]);
        source.store(results[1]);
      },
      write(out), write_if(sources), last_coordinates(out.sizes, out.rank()),
      Bins{regions, images, out, margin});
}

void pool_regions_backward(const Regions& regions, const View& grad_images, const View& grad_out,
                           const std::optional<View>& sources) {
  map<Lanes::Scalar>(
      "pool_regions_backward",
      [](Value grad, Value source, Accesses place, const Bins::Staged& bins) {
        const Bin bin(bins, place);
        const auto spread = [&](Value offset, Value weight) {
          atomic_add(bins.images.buffer, offset, weight * grad);
          return bins.images.zero();
        };
        if (bins.value != BinValue::Maximum) return void(bin.sum(spread));
        const Value pixel = to_index(source);
        const Value width = bins.images.sizes[3];
        when(bin.exists() & (pixel >= 0) & (pixel < bins.images.sizes[2] * width),
             [&] { spread(bin.offset(pixel / width, pixel % width), like(grad, 1)); });
      },
      read(grad_out), read_or(sources, Number(0).to(DType::I32)),
      last_coordinates(grad_out.sizes, grad_out.rank()), Bins{regions, grad_images, grad_out});
}

}  // namespace ocl::kernels
