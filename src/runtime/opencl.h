#pragma once

// The one place that includes OpenCL's headers. Only the runtime's own sources include this file.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <memory>
#include <string>
#include <vector>

#include "runtime/batch.h"
#include "runtime/device_info.h"
#include "support/error.h"

namespace ocl::runtime {

// For instance "clCreateBuffer returned CL_OUT_OF_RESOURCES".
std::string describe(const cl::Error& error);
bool is_out_of_memory(const cl::Error& error);

// The bindings check every return code; this turns what they throw into our errors.
template <class Call>
auto checked(const DeviceInfo& device, const Call& call) {
  try {
    return call();
  } catch (const cl::Error& error) {
    if (is_out_of_memory(error)) fail<OutOfMemory>("{} on {}", describe(error), device.name);
    fail("{} on {}", describe(error), device.name);
  }
}

// Null if the device can build and run our kernels.
std::optional<std::string> why_unusable(const cl::Device& device);
DeviceInfo query(const cl::Platform& platform, const cl::Device& device);

struct FoundDevice {
  cl::Device handle;
  DeviceInfo info;
};

// The visible devices, in order. The first call loads the drivers.
const std::vector<FoundDevice>& found_devices();

class Submitter;

// A device, as one of its queues reaches it.
struct Connection {
  Connection(int index, const DeviceInfo& info, cl::Device device, cl::Context context);
  ~Connection();

  // Opens the queue.
  void open(int number);
  // With all earlier launches in it.
  const cl::CommandQueue& queue() const;
  // Null if launches go straight to the queue.
  Submitter* submitter() const { return submitter_.get(); }

  void flush() const;
  // These two go round each command that nothing waits for, and flush where `Batch` says.
  void make_room_for(Batch::Cost cost) const;
  void count_command(Batch::Cost cost = {}) const;
  // For short waits: unlike `await`, it cannot be interrupted.
  void finish() const;

  int index;
  const DeviceInfo& info;
  cl::Device device;
  cl::Context context;
  int stream = 0;

 private:
  void end_batch() const;

  cl::CommandQueue queue_;
  std::unique_ptr<Submitter> submitter_;
  mutable Batch batch_;
};

std::unique_ptr<Connection> with_new_queue(const Connection& model, int stream = 0);

// Of a flushed command. Both throw if the device has ever failed a command: whatever came after
// that may have read its missing result.
bool has_ended(const Connection& connection, const cl::Event& command);
void await(const Connection& connection, cl::Event& command);
// For a queue that has just run empty. Throws if a driver that hides the loss of its device no
// longer executes commands.
void require_alive(const Connection& connection);

}  // namespace ocl::runtime
