#include "triton/import/import.h"
#include "triton/kernel.h"

namespace ocl::mlir::triton {

std::unique_ptr<Kernel> Kernel::with_checked_bounds(std::string source, std::string file) {
  auto kernel = std::make_unique<Kernel>(std::move(source), std::move(file));
  kernel->program_ = import_program(kernel->module_, Bounds::Checked);
  return kernel;
}

}  // namespace ocl::mlir::triton
