#pragma once

#include "kernels/view.h"
#include "triton/kernel.h"

namespace ocl::mlir::triton {

// What one launch's tl.device_print records. The host formats it, as drivers' printf differ in what
// they take, how much, and when it appears.
class Printout {
 public:
  explicit Printout(int device);

  runtime::Address address() const { return records_.view().address; }
  // Waits, and writes to standard output, program by program.
  void show(const Program& program, Grid grid) const;

 private:
  kernels::Scratch records_;
};

}  // namespace ocl::mlir::triton
