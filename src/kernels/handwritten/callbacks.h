#pragma once

#include <string>

#include "launch/arguments.h"

// A handwritten kernel is OpenCL C for what the IR says badly: tiles in registers, and a
// work-group's use of local memory. All that depends on a tensor's type or layout, such as loads
// and epilogues, reaches it as callbacks that are generated from the IR.
namespace ocl::kernels {

// Gives the handwritten source a function. `body` may use the kernel's staged values, and gets the
// arguments of the types `own`.
void add_callback(ir::Kernel& kernel, const std::string& name, const ir::Types& own,
                  const ir::BlockBody& body);

// Puts the macros of loops.cl before the source.
std::string with_loop_macros(const std::string& source);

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
