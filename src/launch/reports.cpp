#include "launch/reports.h"

#include "codegen/prelude.h"

namespace ocl::launch {
namespace {

[[noreturn]] void raise(const codegen::Status& status, const std::string& name,
                        const std::string& device) {
  switch (static_cast<ir::Problem>(status.problem)) {
    case ir::Problem::IndexOutOfRange:
      fail<IndexError>("{}: index {} is out of bounds for a dimension of size {}", name,
                       status.value, status.bound);
    case ir::Problem::DivisionByZero: fail("{}: ZeroDivisionError", name);
    case ir::Problem::LoopCutShort:
      fail(
          "{}: the driver of {} ends a work-item's loops after {} iterations, and this kernel "
          "needed more. Its result is invalid. A newer driver has no such limit.",
          name, device, status.bound);
    default: fail("{}: the input holds a value that is not allowed", name);
  }
}

}  // namespace

Reports::Reports(runtime::Device& device)
    : device_(device), buffer_(device.reserve(sizeof(codegen::Status))) {
  clear();
}

int Reports::enrol(const std::string& name) {
  const std::lock_guard lock(mutex_);
  reporters_.push_back(name);
  return static_cast<int>(reporters_.size() - 1);
}

void Reports::check() {
  if (!expected_.exchange(false)) return;
  const std::lock_guard lock(mutex_);
  codegen::Status status;
  device_.queue().download(&status, buffer_, sizeof(status));
  if (status.problem == 0) return;
  clear();
  raise(status, reporters_.at(status.reporter), device_.info().name);
}

void Reports::clear() {
  const codegen::Status none;
  device_.queue().upload(buffer_, &none, sizeof(none));
}

}  // namespace ocl::launch
