#pragma once

#include <mutex>

#include "codegen/opencl.h"
#include "runtime/backlog.h"
#include "runtime/device.h"

namespace ocl::launch {

// A program that is built once: by a thread of a pool, or by the first that needs it.
class LazyKernel : public std::enable_shared_from_this<LazyKernel> {
 public:
  LazyKernel(const char* name, codegen::Program program, const runtime::Device& device)
      : name_(name), program_(std::move(program)), device_(device) {}

  // Null until it has been built.
  runtime::Kernel* built() const { return built_.load(std::memory_order_acquire); }
  bool is_refused() const { return is_refused_; }

  // Throws KernelRefused. After any other error, the next call tries again.
  runtime::Kernel& wait();
  runtime::backlog::Build start();

 private:
  const char* name_;
  codegen::Program program_;
  const runtime::Device& device_;

  std::mutex building_;
  std::unique_ptr<runtime::Kernel> kernel_;
  std::string refusal_;
  std::atomic<runtime::Kernel*> built_ = nullptr;
  std::atomic<bool> is_refused_ = false;

  std::once_flag is_started_;
  runtime::backlog::Build started_;
};

// Returns when the pool has nothing left to build.
void await_builds();

}  // namespace ocl::launch
