#pragma once

#include <atomic>
#include <functional>

#include "runtime/opencl.h"

// How commands get onto the timeline.
namespace ocl::runtime::timeline {

enum class Command : uint8_t { Kernel, Transfer };

extern std::atomic<bool> is_recording;

void record(const char* name, Command command, const Connection& connection,
            const std::function<void(const cl::CommandQueue&, cl::Event*)>& enqueue);

// `enqueue` takes the queue to use, and a place for the command's event, which is null unless a
// profiler runs.
template <class Enqueue>
void enqueue_command(const char* name, Command command, const Connection& connection,
                     const Enqueue& enqueue) {
  if (!is_recording.load(std::memory_order_relaxed)) return enqueue(connection.queue(), nullptr);
  record(name, command, connection, enqueue);
}

}  // namespace ocl::runtime::timeline
