#pragma once

#include "kernels/loops/map.h"

// A merge sort of (key, position) pairs, where keys are unsigned integers in the wanted order. A
// run that stands for `width` elements keeps only its first `kept`, and runs are stored without
// gaps.
namespace ocl::kernels::sorting {

struct Pairs {
  struct Staged {
    Value keys;
    Value positions;
  };

  Pairs(const View& model, DType key_type)
      : keys(model.device, key_type, model.sizes),
        positions(model.device, DType::I32, model.sizes) {}

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(keys.view().buffer()), arguments(positions.view().buffer())};
  }

  Scratch keys;
  Scratch positions;
};

struct Run {
  Value first;
  Value length;
};

// All the lines, cut into runs.
struct Runs {
  struct Staged {
    Value length;
    Value width;
    Value kept;
    Value merged_kept;

    // `line` is where the line starts.
    Run run(Value line, Value number) const {
      return {line + number * kept, min(max(length - number * width, 0), kept)};
    }
  };

  int device;
  int64_t lines;
  int64_t length;
  int64_t wanted;  // of each line
  int64_t width;

  int64_t kept() const { return std::min(width, wanted); }
  int64_t merged_kept() const { return std::min(2 * width, wanted); }
  int64_t pairs() const { return ceil_div(length, 2 * width); }
  // For a map over (line, pair of runs, piece of their merger): the line's start, and the pair.
  Operand line_starts() const { return on_device(device, offsets({lines, 1, 1}, {length, 0, 0})); }
  Operand pair_numbers() const { return coordinate({pairs(), 1}, 0); }

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(length), arguments(width), arguments(kept()), arguments(merged_kept())};
  }
};

// How many of the first `count` merged elements come from `a`.
Value taken_from_first(Value keys, const Run& a, const Run& b, Value count);

// Each work-item goes to global memory on its own: for CPUs, and for short runs.
namespace by_items {
constexpr int64_t kFirstWidth = 16;
void sort_runs(const Runs& runs, const Pairs& to, const View& keys);
void merge_runs(const Runs& runs, const Pairs& to, const Pairs& from);
}  // namespace by_items

// A few lanes of a subgroup hold a short line in registers, and sort it in one launch.
namespace by_subgroups {
// 0 if the line is too long for that.
int64_t run_width(const Runs& runs, const ir::Target& target);
void sort_runs(const Runs& runs, const Pairs& to, const View& keys);
}  // namespace by_subgroups

// For a CPU that keeps few of many: one comparison turns most elements away from a heap.
namespace by_heaps {
// 0 if it does not suit.
int64_t run_width(const Runs& runs, const ir::Target& target);
void sort_runs(const Runs& runs, const Pairs& to, const View& keys);
}  // namespace by_heaps

// A GPU's work-group brings a block of pairs into local memory, and merges them there.
namespace by_groups {
// 0 if the target has no such blocks.
int64_t block_length(const ir::Target& target, DType key_type);
// The runs are a block wide.
void sort_runs(const Runs& runs, const Pairs& to, const View& keys);
void merge_runs(const Runs& runs, const Pairs& to, const Pairs& from);
}  // namespace by_groups

// No merging: a GPU sorts long lines whole, in a pass for each byte of the keys.
namespace by_digits {
bool suits(const Runs& runs, const ir::Target& target, int key_bytes);
// The keys start in `keyed`. Returns which of the two has the result.
const Pairs& sort(const Runs& runs, const Pairs& keyed, const Pairs& spare, int key_bytes);
}  // namespace by_digits

}  // namespace ocl::kernels::sorting
