#include "runtime/kernel.h"

#include <mutex>
#include <optional>

#include "runtime/segments.h"

namespace ocl::runtime {

struct Kernel::State {
  explicit State(const Connection& connection) : connection(connection) {}

  void set(cl_uint position, const KernelArgument& argument) {
    const bool is_memory = argument.size == KernelArgument::kMemory;
    const Segment* segment = is_memory ? &segment_at(argument.bits, connection) : nullptr;
    const uint64_t identity = is_memory ? segment->serial : argument.bits;
    if (last_set[position] == identity) return;
    if (is_memory) {
      kernel.setArg(position, segment->buffer);
    } else {
      kernel.setArg(position, argument.size, &argument.bits);
    }
    last_set[position] = identity;
  }

  const Connection& connection;
  cl::Program program;
  cl::Kernel kernel;
  std::mutex mutex;  // clSetKernelArg is the one OpenCL call that is not thread-safe
  std::vector<std::optional<uint64_t>> last_set;
};

Kernel::Kernel(const Connection& connection, Form form, const std::string& code,
               const std::string& options, const std::string& entry)
    : state_(std::make_unique<State>(connection)) {
  const std::vector<cl::Device> devices = {connection.device};
  try {
    state_->program = form == Form::Source
                          ? cl::Program(connection.context, code)
                          : cl::Program(connection.context, devices,
                                        cl::Program::Binaries{{code.begin(), code.end()}});
    state_->program.build(devices, options.c_str());
    state_->kernel = cl::Kernel(state_->program, entry.c_str());
  } catch (const cl::BuildError& error) {
    const auto logs = error.getBuildLog();
    throw BuildError(describe(error), logs.empty() ? "" : logs.front().second);
  } catch (const cl::Error& error) {
    throw BuildError(describe(error), "");
  }
}

Kernel::~Kernel() = default;

std::string Kernel::binary() const {
  return checked(state_->connection.info, [&] {
    const auto binaries = state_->program.getInfo<CL_PROGRAM_BINARIES>();
    return binaries.empty() ? std::string() : std::string(binaries[0].begin(), binaries[0].end());
  });
}

void Kernel::enqueue(std::span<const KernelArgument> arguments, int64_t groups, int group_size) {
  const std::lock_guard lock(state_->mutex);
  state_->last_set.resize(arguments.size());
  checked(state_->connection.info, [&] {
    for (cl_uint i = 0; i < arguments.size(); ++i) state_->set(i, arguments[i]);
    state_->connection.queue.enqueueNDRangeKernel(
        state_->kernel, cl::NullRange, cl::NDRange(groups * group_size), cl::NDRange(group_size));
  });
}

}  // namespace ocl::runtime
