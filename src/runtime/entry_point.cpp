#include "runtime/entry_point.h"

#include <cstring>

#include "runtime/segments.h"
#include "support/numeric.h"

namespace ocl::runtime {

void EntryPoint::set_memory(cl_uint position, Address address) {
  const Segment& segment = segment_at(address, device_);
  if (position == memories_.size()) memories_.emplace_back();
  if (memories_[position] == segment.serial) return;
  memories_[position].reset();  // in case the call fails
  kernel_.setArg(position, segment.buffer);
  memories_[position] = segment.serial;
}

// Drivers charge for each argument of each launch, so the scalars go as one struct.
void EntryPoint::set(std::span<const KernelArgument> arguments) {
  scalars_.resize(arguments.size());
  auto* bytes = reinterpret_cast<char*>(scalars_.data());
  cl_uint position = 0;
  int64_t length = 0;
  for (const auto& [bits, size] : arguments) {
    if (size == KernelArgument::kMemory) {
      set_memory(position++, bits);
      continue;
    }
    length = (length + size - 1) & -size;
    std::memcpy(bytes + length, &bits, sizeof(bits));  // the next field overwrites any excess
    length += size;
  }
  if (length > 0) kernel_.setArg(position, round_up(length, sizeof(uint64_t)), bytes);
}

void EntryPoint::enqueue(const cl::CommandQueue& queue, std::span<const KernelArgument> arguments,
                         Piece piece, cl::Event* event) {
  const std::lock_guard lock(mutex_);
  set(arguments);
  queue.enqueueNDRangeKernel(
      kernel_, piece.first_item == 0 ? cl::NullRange : cl::NDRange(piece.first_item),
      cl::NDRange(piece.items), cl::NDRange(piece.group_size), nullptr, event);
}

cl::Event EntryPoint::enqueue_idle(const cl::CommandQueue& queue,
                                   std::span<const KernelArgument> arguments, int group_size) {
  const std::lock_guard lock(mutex_);
  set(arguments);
  const cl::NDRange one_group(group_size, 1);
  cl::Event done;
  queue.enqueueNDRangeKernel(kernel_, cl::NullRange, one_group, one_group, nullptr, &done);
  return done;
}

}  // namespace ocl::runtime
