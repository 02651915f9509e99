#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "support/error.h"

namespace ocl::runtime {

struct Connection;

// The compiler refused the code, as opposed to a fault of the moment.
struct BuildError : Error {
  BuildError(const std::string& message, std::string log) : Error(message), log(std::move(log)) {}
  std::string log;
};

struct KernelArgument {
  static constexpr int kMemory = 0;

  uint64_t bits;  // a scalar's bytes; for kMemory, an Address in the segment to pass
  int size;       // of the scalar, or kMemory
};

// A built program with one entry point.
class Kernel {
 public:
  enum class Form : uint8_t { Source, Binary };

  Kernel(const Connection& connection, Form form, const std::string& code,
         const std::string& options, const std::string& entry);
  ~Kernel();

  std::string binary() const;

  // From now on a launch that a watchdog might end goes in pieces, each with its global offset.
  // They have `most_groups` where the launch does not state its work.
  void split_launches(int64_t most_groups);
  // Launches one group in two dimensions and waits. See codegen::Program::can_idle.
  void launch_idle(const Connection& queue, std::span<const KernelArgument> arguments,
                   int group_size);

  // The scalars among `arguments` go last, as one struct. `work` is as in Queue::launch.
  // Thread-safe.
  void enqueue(const char* name, const Connection& queue, std::span<const KernelArgument> arguments,
               int64_t groups, int group_size, int64_t work);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ocl::runtime
