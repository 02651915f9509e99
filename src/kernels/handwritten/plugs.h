#pragma once

#include <string>

#include "launch/arguments.h"

// What the tuned kernels' hosts share.
namespace ocl::kernels {

// Gives the tuned source a function. `body` may use the kernel's staged values, and gets the
// arguments of the types `own`.
void add_plug(ir::Kernel& kernel, const std::string& name, const ir::Types& own,
              const ir::BlockBody& body);

// A direction in which work is cut into pieces.
struct Cut {
  struct Staged {
    ir::Value length;
    ir::Value piece;
    ir::Value pieces;

    ir::Value begin(ir::Value number) const { return number * piece; }
    ir::Value end(ir::Value number) const { return min(begin(number) + piece, length); }
  };

  int64_t length;
  int64_t piece;
  int64_t pieces = ceil_div(length, piece);

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(length), arguments(piece), arguments(pieces)};
  }
};

}  // namespace ocl::kernels
