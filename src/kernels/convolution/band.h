#pragma once

#include <functional>

#include "kernels/convolution/layer.h"

namespace ocl::kernels::banded {

// Some output rows of one image and group, with a padded copy of the input that they read. The copy
// has a plane for each channel and each remainder of the strides, and all rows have one pitch. So
// each tap is a constant distance from its output, and vectors run on from one row into the next.
// Lanes that fall between two rows are computed and dropped.
struct Band {
  // How the copy of one direction relates to the input.
  struct Direction {
    struct Staged {
      ir::Divisor stride;
      Value dilation;
      Value start;
      Value first_reach;
      Value phases;
      Value halo;
    };

    int64_t stride;
    int64_t dilation;
    int64_t start;        // the input's coordinate at the copy's origin
    int64_t first_reach;  // of tap 0, from there
    int64_t phases;       // remainders of the stride that taps have
    int64_t halo;         // positions beyond the output's

    Direction(const Layer& layer, size_t dim);
    Staged stage(launch::Arguments& arguments) const;
  };
  struct Staged;

  // `out_planes` is how many planes of the output's shape a kernel needs beside the input's.
  Band(const Layer& layer, int64_t out_planes);

  const Layer& layer;
  int lanes;
  Direction y;
  Direction x;
  int64_t pitch;
  int64_t planes;
  int64_t rows;

  int64_t count() const { return ceil_div(layer.out.sizes[kY], rows); }
  int64_t depth() const { return layer.in_channels() * layer.taps(); }
  int64_t plane_size() const;
  int64_t elements() const { return planes * plane_size(); }
  // The share of lanes that hold outputs, when `vectors` are computed at a time.
  double use_of_lanes(int vectors) const;

  // Runs `definition` on the few work-items that share `tasks`, each with memory of its own.
  void run(const char* name, int64_t tasks, const launch::Closure<const Staged&>& definition) const;
  int64_t items_for(int64_t tasks) const;
};

constexpr int kMostVectors = 4;  // that a kernel may read or write past a band's last output

struct Band::Staged {
  Layer::Staged layer;
  int lanes;
  Direction::Staged y;
  Direction::Staged x;
  int known_step;  // in the input, along a row of the copy: 1, 2, or 0 for any other
  Value pitch;
  Value plane_size;
  Value rows;
  ir::Divisor count;
  Value depth;
  Value elements;
  Value tasks;
  Value items;
  // Of all work-items. The offsets below lead to one's own part.
  Value memory;
  Value table;

  void for_each_task(const std::function<void(Value task)>& body) const;
  // Of band `number`: its output rows, and the positions up to its last output.
  Value height(Value number) const;
  Value length(Value number) const;

  // Term j of an output's sum is the copy at `in_distance(j)` from it, times that weight.
  Value in_distance(Value j) const;  // int64
  Value weight_offset(Value j) const;
  // Where the planes after the input's start.
  Value out_plane(Value number) const;

  void copy_input(Value image, Value group, Value number) const;
  // Calls `move` with runs that cover a band of one plane of `out`: the offsets there, and the
  // position in the band. Runs may overlap.
  void for_each_output_run(Value plane, Value number,
                           const std::function<void(Value offsets, Value position)>& move) const;

  // Zeroes the memory, which leaves the padding in place for good, and fills the table.
  void prepare() const;
};

}  // namespace ocl::kernels::banded
