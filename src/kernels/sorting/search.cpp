#include "kernels/sorting/search.h"

#include "ir/iteration.h"
#include "ir/math.h"
#include "kernels/loops/map.h"

namespace ocl::kernels {
namespace {

using namespace ir;

struct Lines {
  struct Staged {
    Value buffer;
    Value stride;
    Value length;

    Value at(Value start, Value i, DType as) const {
      return widen(cast(load(buffer, start + i * stride), as));
    }
  };

  const View& view;

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(view.buffer()), arguments(view.strides.back()), arguments(view.sizes.back())};
  }
};

// The line is not empty.
Value bisect(const Lines::Staged& lines, Value start, Value x, DType common, Side side) {
  const auto is_open = [](const Values& range) { return range[0] < range[1]; };
  return iterate({index_constant(0), lines.length}, is_open, [&](const Values& range) {
    const Value middle = range[0] + ((range[1] - range[0]) >> 1);
    const Value other = lines.at(start, middle, common);
    const Value is_before = side == Side::Left
                                ? (other < x) | (math::is_nan(x) & ~math::is_nan(other))
                                : (other <= x) | math::is_nan(x);
    return Values{select(is_before, middle + 1, range[0]), select(is_before, range[1], middle)};
  })[0];
}

}  // namespace

void search_sorted(const View& out, const Operand& values, const View& sorted, DType common,
                   Side side) {
  const Operand starts =
      sorted.rank() == 1 ? offsets({}, {}) : line_starts(sorted, sorted.rank() - 1);
  map<Lanes::Scalar>(
      "searchsorted",
      [](Access out, Access value, Value start, const Lines::Staged& lines, DType common,
         Side side) {
        const Value x = widen(cast(value.load_exact(), common));
        out.store(branch(
            lines.length > 0, [&] { return Values{bisect(lines, start, x, common, side)}; },
            [] { return Values{index_constant(0)}; })[0]);
      },
      write(out), values, starts, Lines{sorted}, common, side);
}

void find_segments(const View& out, const View& ends) {
  search_sorted(out, coordinate(out.sizes, out.rank() - 1), ends, ends.dtype, Side::Right);
}

void is_in_sorted(const View& out, const Operand& values, const View& sorted, bool invert) {
  map<Lanes::Scalar>(
      "isin",
      [](Access out, Access value, const Lines::Staged& line, bool invert) {
        const DType common = line.buffer.dtype();
        const Value x = widen(cast(value.load_exact(), common));
        const Value start = index_constant(0);
        const Value place = min(bisect(line, start, x, common, Side::Left), line.length - 1);
        const Value found = eq(line.at(start, place, common), x);
        out.store(invert ? ~found : found);
      },
      write(out), values, Lines{sorted}, invert);
}

}  // namespace ocl::kernels
