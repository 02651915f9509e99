#pragma once

#include <mutex>
#include <optional>
#include <span>

#include "runtime/address.h"
#include "runtime/kernel.h"
#include "runtime/opencl.h"

namespace ocl::runtime {

// Work-items of one launch that go to the driver in one call.
struct Piece {
  int64_t first_item;
  int64_t items;
  int group_size;
};

// A driver's kernel object, with the arguments that it has been given. Thread-safe.
class EntryPoint {
 public:
  EntryPoint(const Connection& device, cl::Kernel kernel)
      : device_(device), kernel_(std::move(kernel)) {}

  void enqueue(const cl::CommandQueue& queue, std::span<const KernelArgument> arguments,
               Piece piece, cl::Event* event);
  // One group, in two dimensions.
  cl::Event enqueue_idle(const cl::CommandQueue& queue, std::span<const KernelArgument> arguments,
                         int group_size);

 private:
  void set_memory(cl_uint position, Address address);
  void set(std::span<const KernelArgument> arguments);

  const Connection& device_;
  cl::Kernel kernel_;
  std::mutex mutex_;  // clSetKernelArg is the one OpenCL call that is not thread-safe
  std::vector<std::optional<uint64_t>> memories_;  // the serials of those that are set
  std::vector<uint64_t> scalars_;
};

}  // namespace ocl::runtime
