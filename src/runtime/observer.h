#pragma once

#include <functional>
#include <span>

#include "runtime/address.h"
#include "runtime/kernel.h"

namespace ocl::runtime {

class Allocator;
class Queue;

// Is told all that one thread asks of the devices, which is how launches are recorded for replay.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_allocate(Allocator& allocator, Address address, int64_t bytes) = 0;
  virtual void on_free(Address address) = 0;
  virtual void on_launch(Queue& queue, const char* name, Kernel& kernel,
                         std::span<const KernelArgument> arguments, int64_t groups, int group_size,
                         int64_t work) = 0;
  virtual void on_copy(Queue& queue, Address destination, Address source, size_t bytes) = 0;
  // Bookkeeping that belongs to the last command.
  virtual void on_host_step(std::function<void()> step) = 0;
  // Data went to or came from the host, or another queue had a say.
  virtual void on_outside_contact() = 0;
};

inline constinit thread_local Observer* observer = nullptr;

}  // namespace ocl::runtime
