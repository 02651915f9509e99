#pragma once

#include <bit>
#include <functional>

#include "kernels/loops/access.h"

namespace ocl::kernels {

// The work-items that a GPU's compute unit runs at once, and those whose accesses it joins.
constexpr int64_t kGpuItemsPerComputeUnit = 2048;
constexpr int64_t kGpuCoalescedItems = 32;

inline int64_t power_of_two_above(int64_t n) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(n, 1)));
}

// The work-group size of generated kernels.
int group_size_for(const ir::Target& target);

struct StagedWalk;

// An axis cut into units, the pieces that schedules hand to work-items. A unit lies within the
// innermost dimension. On a GPU it is one vector, so that neighbouring work-items touch
// neighbouring memory; on a CPU it is a long run of vectors.
struct Walk {
  struct Shape {
    uint8_t lanes;
    bool aligned;
    bool is_run;    // a unit may hold several vectors
    bool has_tail;  // a unit may end with less than a vector
    bool prefetches = false;
  };

  // Vectors wherever the target gains by them. The `others` are the nest's remaining axes.
  static Walk vectorized(const ir::Target& target, const Operands& operands, const Axis& axis,
                         std::initializer_list<const Axis*> others = {});
  static Walk elementwise(const ir::Target& target, const Axis& axis);
  // Each unit is exactly one vector; `lanes` divides the innermost size.
  static Walk exact(const Axis& axis, int lanes, bool aligned);

  const Axis& axis;
  Shape shape;
  int64_t unit_length;

  int64_t units_per_segment() const { return ceil_div(axis.inner_size(), unit_length); }
  int64_t units() const {
    return axis.count() == 0 ? 0 : axis.count() / axis.inner_size() * units_per_segment();
  }
  int64_t longest_unit() const { return std::clamp<int64_t>(axis.inner_size(), 1, unit_length); }

  StagedWalk stage(launch::Arguments& arguments) const;
};

// Takes a state to the next, at the current Position.
using Step = std::function<Values(const Values& state)>;

struct StagedWalk {
  StagedAxis axis;
  Walk::Shape shape;
  Value unit_length;
  Value units;
  ir::Divisor units_per_segment;

  // The position of a unit's first vector.
  Position start(const Position& base, Value unit) const;
  // Steps through a unit's whole vectors, passes the state through `to_scalar`, and steps through
  // the elements that are left.
  Values fold(const Position& base, Value unit, const Values& initial, const Step& step,
              const Step& to_scalar) const;
  void for_each(const Position& base, Value unit, const std::function<void()>& body) const;

 private:
  struct Unit {
    Position position;
    Value length;
  };
  Unit locate(const Position& base, Value unit) const;
  Position with_lanes(Position position) const;
};

}  // namespace ocl::kernels
