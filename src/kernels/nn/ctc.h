#pragma once

#include "kernels/view.h"

namespace ocl::kernels {

// The alignments of connectionist temporal classification. The states of an item are its labels
// with a blank before, between and after them.
struct Lattice {
  View emissions;  // (item, time, state): the log probability of the state's label
  View labels;     // (item, state)
  View lengths;    // (item, 2): of its input and of its target
};

enum class Direction : uint8_t { Forward, Backward };

// Writes the log probability of all paths from one end of the lattice up to and including each
// point, within the item's lengths; and to `loss` minus that of all whole paths.
void sum_paths(const Lattice& lattice, Direction direction, const View& paths, const View& loss);

}  // namespace ocl::kernels
