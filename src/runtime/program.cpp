#include "runtime/program.h"

#include <set>

#include "support/options.h"

namespace ocl::runtime {
namespace {

struct Unloadable {
  std::mutex mutex;  // taken before a program's own
  std::set<Program*> programs;
  std::atomic<int64_t> builds = 0;
};

Unloadable& unloadable() {
  static auto& all = *new Unloadable();
  return all;
}

std::string log_of(const cl::Program& program, const cl::Device& device) try {
  return program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device);
} catch (const cl::Error& error) {
  return "There is none: " + describe(error);
}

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

Program::Program(const Connection& connection, Kernel::Form form, const std::string& code,
                 std::string options, std::string entry)
    : connection_(connection), options_(std::move(options)), entry_(std::move(entry)) {
  load(form, code);
  if (connection.info.faults.has_large_programs) displace_unused(options::unload_after());
}

Program::~Program() {
  const std::lock_guard lock(unloadable().mutex);
  unloadable().programs.erase(this);
}

std::string Program::binary() const {
  const std::lock_guard lock(mutex_);
  if (entry_point_ == nullptr) return binary_;
  return checked(connection_.info, [&] {
    const auto binaries = program_.getInfo<CL_PROGRAM_BINARIES>();
    return binaries.empty() ? std::string() : std::string(binaries[0].begin(), binaries[0].end());
  });
}

std::shared_ptr<EntryPoint> Program::entry_point() {
  if (!connection_.info.faults.has_large_programs) return entry_point_;
  const std::lock_guard lock(mutex_);
  last_use_.store(unloadable().builds, std::memory_order_relaxed);
  if (entry_point_ == nullptr) {
    load(Kernel::Form::Binary, binary_);
    std::string().swap(binary_);  // an assignment would keep the memory
  }
  return entry_point_;
}

void Program::load(Kernel::Form form, const std::string& code) {
  const std::vector<cl::Device> devices = {connection_.device};
  checked(connection_.info, [&] {
    try {
      program_ = form == Kernel::Form::Source
                     ? cl::Program(connection_.context, code)
                     : cl::Program(connection_.context, devices,
                                   cl::Program::Binaries{{code.begin(), code.end()}});
      // The bindings' own `build` fetches the log even after a success.
      const cl_int result =
          clBuildProgram(program_(), 1, &connection_.device(),
                         (options_ + connection_.info.build_options).c_str(), nullptr, nullptr);
      if (result != CL_SUCCESS) throw cl::Error(result, "clBuildProgram");
      cl::Kernel kernel(program_, entry_.c_str());
      check_group_size(kernel, connection_);
      entry_point_ = std::make_shared<EntryPoint>(connection_, std::move(kernel));
    } catch (const cl::Error& error) {
      if (is_out_of_memory(error)) throw;
      throw BuildError(describe(error), log_of(program_, connection_.device));
    }
  });
}

// Launches that are still queued keep the driver's objects alive.
void Program::unload() {
  std::string kept = binary();
  if (kept.empty()) return;
  const std::lock_guard lock(mutex_);
  binary_ = std::move(kept);
  entry_point_ = nullptr;
  program_ = cl::Program();
}

void Program::displace_unused(int64_t most) {
  Unloadable& all = unloadable();
  const std::lock_guard lock(all.mutex);
  last_use_ = ++all.builds;
  std::erase_if(all.programs, [&](Program* it) {
    const bool is_unused = last_use_ - it->last_use_ > most;
    if (is_unused) it->unload();
    return is_unused;
  });
  all.programs.insert(this);
}

}  // namespace ocl::runtime
