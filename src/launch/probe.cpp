#include "launch/probe.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <cstring>
#include <mutex>

#include "launch/channel.h"
#include "support/error.h"
#include "support/files.h"

namespace ocl::launch {
namespace {

using Kind = Verdict::Kind;

// It is installed beside the library or the program that holds this code.
std::filesystem::path probe_path() {
  Dl_info found = {};
  dladdr(reinterpret_cast<void*>(&probe_path), &found);
  const std::filesystem::path own = found.dli_fname == nullptr ? "" : found.dli_fname;
  std::error_code ignored;
  const auto real =
      std::filesystem::canonical(own.extension() == ".so" ? own : "/proc/self/exe", ignored);
  return real.parent_path() / "torch-ocl-probe";
}

// Takes over a descriptor, and moves it clear of those that the probe is given.
class Descriptor {
 public:
  explicit Descriptor(int given) : number_(fcntl(given, F_DUPFD_CLOEXEC, kProbeSocket + 1)) {
    close(given);
    require(number_ >= 0, "the process may open no more files");
  }
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }

 private:
  int number_;
};

class Process {
 public:
  Process() : output_(memfd_create("torch-ocl-probe", MFD_CLOEXEC)) {
    fcntl(output_.get(), F_SETFL, O_APPEND);
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    socket_ = std::make_unique<Descriptor>(ends[0]);
    spawn(Descriptor(ends[1]));
  }
  ~Process() { end(); }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  Verdict ask(const channel::Message& message, int seconds) {
    std::ignore = ftruncate(output_.get(), 0);
    const auto deadline = channel::Clock::now() + std::chrono::seconds(seconds);
    if (channel::send(socket_->get(), message, deadline)) {
      if (const auto answer = channel::receive(socket_->get(), deadline)) {
        return {static_cast<Kind>(std::stoi(answer->at(0))), answer->at(1), answer->at(2)};
      }
    }
    has_hung_ = channel::Clock::now() >= deadline;
    const int status = end();
    const std::string reason = has_hung_ ? text("it had not ended after {} s", seconds)
                               : WIFSIGNALED(status)
                                   ? text("it crashed: {}", strsignal(WTERMSIG(status)))
                                   : text("it exited with code {}", WEXITSTATUS(status));
    return {Kind::Crashed, reason, read_file(text("/proc/self/fd/{}", output_.get())).value_or("")};
  }

  bool has_hung() const { return has_hung_; }

 private:
  void spawn(const Descriptor& socket) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, output_.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output_.get(), STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&files, socket.get(), kProbeSocket);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP);  // Ctrl-C must not pass for a crash
    std::string path = probe_path();
    char* arguments[] = {path.data(), nullptr};
    const int error = posix_spawn(&id_, path.c_str(), &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    require(error == 0, "{}: {}", path, std::strerror(error));
  }

  int end() {
    int status = 0;
    if (id_ > 0 && waitpid(id_, &status, WNOHANG) == 0) {
      kill(id_, SIGKILL);  // one that is dying already keeps its own status
      while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
      }
    }
    id_ = 0;
    return status;
  }

  Descriptor output_;
  std::unique_ptr<Descriptor> socket_;
  pid_t id_ = 0;
  bool has_hung_ = false;
};

Verdict try_in(Process& process, const codegen::Program& program, const runtime::DeviceInfo& device,
               int seconds) {
  constexpr int kSecondsToOpen = 60;
  const Verdict opened = process.ask({identity_of(device)}, kSecondsToOpen);
  if (opened.kind != Kind::Passed) return {Kind::Untried, opened.reason};
  return process.ask({program.source, program.build_options, program.entry,
                      std::to_string(program.can_idle ? program.group_size : 0),
                      std::to_string(program.memories), std::to_string(program.scalar_bytes)},
                     seconds);
}

// Each holds a few hundred megabytes of the host's memory.
class Probes {
 public:
  static Probes& instance() {
    // Never destroyed: a forked child must not end them. They leave when this process ends.
    static auto* probes = new Probes();
    return *probes;
  }

  // The right to have a process, and one that has served before if there is any.
  class Lease {
   public:
    explicit Lease(int64_t most) {
      std::unique_lock lock(all_.mutex_);
      all_.returned_.wait(lock, [&] { return all_.lent_ < most; });
      ++all_.lent_;
      if (all_.idle_.empty()) return;
      process = std::move(all_.idle_.back());
      all_.idle_.pop_back();
    }
    ~Lease() {
      const std::lock_guard lock(all_.mutex_);
      --all_.lent_;
      if (process != nullptr) all_.idle_.push_back(std::move(process));
      all_.returned_.notify_one();
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    std::unique_ptr<Process> process;

   private:
    Probes& all_ = instance();
  };

  void end_spare() {
    const std::lock_guard lock(mutex_);
    idle_.resize(std::min<size_t>(idle_.size(), 1));
  }

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Process>> idle_;
  int lent_ = 0;
};

// NVIDIA's driver also gives each a part of the GPU's memory.
int64_t most_probes(const runtime::DeviceInfo& device) {
  constexpr int64_t kMost = 8;
  constexpr int64_t kMemoryForEach = int64_t{4} << 30;
  if (device.is_on_mesa() || device.shares_host_memory()) return kMost;
  return std::clamp<int64_t>(device.memory_bytes / kMemoryForEach, 1, kMost);
}

}  // namespace

void end_spare_probes() { Probes::instance().end_spare(); }

Verdict probe(const codegen::Program& program, const runtime::DeviceInfo& device) {
  const int seconds = options::probe_seconds();
  Probes::Lease lease(most_probes(device));
  std::unique_ptr<Process>& process = lease.process;
  for (;;) {
    const bool is_fresh = !process;
    try {
      if (is_fresh) process = std::make_unique<Process>();
    } catch (const Error& error) {
      return {Kind::Untried, error.what()};
    }
    Verdict verdict = try_in(*process, program, device, seconds);
    if (verdict.kind == Kind::Passed) return verdict;
    // An old process may have been killed, or harmed by an earlier kernel.
    const bool is_certain = is_fresh || process->has_hung();
    process.reset();
    if (is_certain) return verdict;
  }
}

std::string identity_of(const runtime::DeviceInfo& device) {
  return text("// device: {}, {}\n// driver: {} {}\n", device.name, device.version, device.platform,
              device.driver_version);
}

}  // namespace ocl::launch
