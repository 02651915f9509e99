#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <span>

#include "support/numeric.h"
#include "triton/program.h"

namespace ocl::mlir::triton {

struct Plan;

// Programs along x, y and z.
using Grid = std::array<int64_t, 3>;

// A kernel in Triton IR. It is planned and compiled for a device at its first launch there, and
// again if other arguments are multiples of 16.
class Kernel {
 public:
  // Errors give `file`, the line and the operation.
  Kernel(std::string source, std::string file);
  ~Kernel();

  // The same kernel, but an access outside its array is left out, and is an error at the next wait.
  // After its own arguments it takes the bytes of each pointer's array.
  static std::unique_ptr<Kernel> with_checked_bounds(std::string source, std::string file);

  const std::string& name() const { return program_->name; }
  // A descriptor is several: its pointer, sizes and strides, and whether it pads with NaN.
  const std::vector<Parameter>& parameters() const { return program_->parameters; }

  // A pointer is given as its Address. On a GPU, a program has 32 work-items for each warp. A
  // kernel that prints is waited for. Only a DispatchTracer needs `extents`: for each argument, the
  // bytes of memory from where it points.
  void launch(int device, Grid grid, std::span<const ir::Number> arguments, int warps,
              const Dims& extents = {});

  // As planned for aligned arguments. OpenCL does not say what its compiler makes of that.
  struct Resources {
    int64_t registers;
    int64_t local_bytes;
  };
  Resources resources(int device, int warps);

 private:
  struct Variant;

  const Variant& variant(int device, std::span<const ir::Number> arguments, int warps);

  std::string source_;
  Module module_;
  std::unique_ptr<Program> program_;
  const char* launch_name_;
  bool uses_subgroups_ = false;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Variant>, std::less<>> variants_;
};

}  // namespace ocl::mlir::triton
