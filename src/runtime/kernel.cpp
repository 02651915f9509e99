#include "runtime/kernel.h"

#include <optional>

#include "runtime/recording.h"
#include "runtime/segments.h"
#include "runtime/submitter.h"

namespace ocl::runtime {
namespace {

std::string log_of(const cl::Program& program, const cl::Device& device) try {
  return program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device);
} catch (const cl::Error& error) {
  return "There is none: " + describe(error);
}

// A fifth of the peak of the slowest GPUs' compute units, in multiply-adds a second.
constexpr float kLeastRate = 16e9F;

// freedreno lowers the limit for a kernel with many registers. NVIDIA's driver states 256 for
// kernels that run with more, and early releases of rusticl 32, so only later ones are asked.
void check_group_size(const cl::Kernel& kernel, const Connection& connection) {
  if (!connection.info.is_on_mesa() || connection.info.driver_major_version() < 24) return;
  const size_t needed =
      kernel.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(connection.device)[0];
  const size_t most = kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(connection.device);
  if (needed <= most) return;
  throw BuildError(text("it allows {} work-items in a group, and the kernel has {}", most, needed),
                   "");
}

}  // namespace

struct Kernel::State {
  explicit State(const Connection& connection) : connection(connection) {}

  // Of one group, in a launch that spreads over the device.
  Batch::Cost cost_of_group(int64_t groups, int64_t work) const {
    if (work == 0)
      return {.worst = most_groups ? Batch::kLongest / *most_groups : Batch::Seconds{}};
    const int64_t units = std::min<int64_t>(groups, connection.info.compute_units);
    const Batch::Seconds time(static_cast<float>(work) / static_cast<float>(groups * units) /
                              kLeastRate);
    return {time, most_groups ? time : Batch::Seconds{}};
  }

  int64_t groups_in_piece(int64_t groups, int64_t work, Batch::Cost each) const {
    if (!most_groups) return groups;
    if (work == 0) return *most_groups;
    const float fitting = Batch::kLongest / each.worst;
    if (fitting >= static_cast<float>(groups)) return groups;
    // Fewer groups than compute units would take as long.
    return std::max<int64_t>(static_cast<int64_t>(fitting), connection.info.compute_units);
  }

  const Connection& connection;
  cl::Program program;
  std::shared_ptr<EntryPoint> entry;
  std::optional<int64_t> most_groups;
};

Kernel::Kernel(const Connection& connection, Form form, const std::string& code,
               const std::string& options, const std::string& entry)
    : state_(std::make_unique<State>(connection)) {
  const std::vector<cl::Device> devices = {connection.device};
  cl::Program& program = state_->program;
  checked(connection.info, [&] {
    try {
      program = form == Form::Source
                    ? cl::Program(connection.context, code)
                    : cl::Program(connection.context, devices,
                                  cl::Program::Binaries{{code.begin(), code.end()}});
      // The bindings' own `build` fetches the log even after a success.
      const cl_int result =
          clBuildProgram(program(), 1, &connection.device(),
                         (options + connection.info.build_options).c_str(), nullptr, nullptr);
      if (result != CL_SUCCESS) throw cl::Error(result, "clBuildProgram");
      cl::Kernel kernel(program, entry.c_str());
      check_group_size(kernel, connection);
      state_->entry = std::make_shared<EntryPoint>(connection, std::move(kernel));
    } catch (const cl::Error& error) {
      if (is_out_of_memory(error)) throw;
      throw BuildError(describe(error), log_of(program, connection.device));
    }
  });
}

Kernel::~Kernel() = default;

std::string Kernel::binary() const {
  return checked(state_->connection.info, [&] {
    const auto binaries = state_->program.getInfo<CL_PROGRAM_BINARIES>();
    return binaries.empty() ? std::string() : std::string(binaries[0].begin(), binaries[0].end());
  });
}

void Kernel::split_launches(int64_t most_groups) { state_->most_groups = most_groups; }

void Kernel::launch_idle(const Connection& queue, std::span<const KernelArgument> arguments,
                         int group_size) {
  checked(queue.info,
          [&] { state_->entry->enqueue_idle(queue.queue(), arguments, group_size).wait(); });
}

void Kernel::enqueue(const char* name, const Connection& queue,
                     std::span<const KernelArgument> arguments, int64_t groups, int group_size,
                     int64_t work) {
  if (groups == 0) return;
  const Batch::Cost each = state_->cost_of_group(groups, work);
  const int64_t most = state_->groups_in_piece(groups, work, each);
  Submitter* submitter =
      timeline::is_recording.load(std::memory_order_relaxed) ? nullptr : queue.submitter();
  for (const auto& [bits, size] : submitter != nullptr ? arguments : arguments.first(0)) {
    if (size == KernelArgument::kMemory)
      segment_at(bits, queue);  // throws while the caller can hear
  }
  checked(queue.info, [&] {
    for (int64_t first = 0; first < groups; first += most) {
      const int64_t count = std::min(groups - first, most);
      const Piece piece = {first * group_size, count * group_size, group_size};
      const Batch::Cost cost = {each.expected * count, each.worst * count};
      queue.make_room_for(cost);
      if (submitter != nullptr) {
        submitter->launch(state_->entry, arguments, piece);
      } else {
        timeline::enqueue_command(name, timeline::Command::Kernel, queue,
                                  [&](const cl::CommandQueue& on, cl::Event* event) {
                                    state_->entry->enqueue(on, arguments, piece, event);
                                  });
      }
      queue.count_command(cost);
    }
  });
}

}  // namespace ocl::runtime
