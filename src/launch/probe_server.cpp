#include <poll.h>
#include <unistd.h>

#include <thread>

#include "launch/channel.h"
#include "launch/probe.h"
#include "runtime/device.h"

namespace ocl::launch {
namespace {

using runtime::Kernel;
using runtime::KernelArgument;

runtime::Device& find_device(const std::string& identity) {
  for (int index = 0; index < runtime::device_count(); ++index) {
    if (identity_of(runtime::device_info(index)) == identity) return runtime::device(index);
  }
  fail("it does not see the device");
}

void launch_idle(runtime::Device& device, Kernel& kernel, int group_size, int memories,
                 int scalar_bytes) {
  const runtime::Address memory = device.allocate(runtime::Allocator::kAlignment);
  std::vector<KernelArgument> arguments(memories, {memory, KernelArgument::kMemory});
  arguments.insert(arguments.end(), scalar_bytes / sizeof(uint64_t), {0, sizeof(uint64_t)});
  kernel.launch_idle(device.queue().connection(), arguments, group_size);
  device.allocator().free(memory);
}

Verdict try_kernel(runtime::Device& device, const channel::Message& request) try {
  Kernel kernel(device.connection(), Kernel::Form::Source, request.at(0), request.at(1),
                request.at(2));
  if (const int group_size = std::stoi(request.at(3)); group_size > 0) {
    launch_idle(device, kernel, group_size, std::stoi(request.at(4)), std::stoi(request.at(5)));
  }
  return {Verdict::Kind::Passed, "", kernel.binary()};
} catch (const runtime::BuildError& error) {
  return {Verdict::Kind::Failed, error.what(), error.log};
} catch (const OutOfMemory& error) {
  return {Verdict::Kind::Untried, error.what()};
} catch (const Error& error) {
  return {Verdict::Kind::Failed, error.what()};
}

void answer(const Verdict& verdict) {
  channel::send(kProbeSocket,
                {std::to_string(static_cast<int>(verdict.kind)), verdict.reason, verdict.output});
}

// Runs beside a build that may never return. The socket alone would not tell, as the parent's
// forked children keep it open; and PR_SET_PDEATHSIG would fire when the thread that spawned this
// one ends.
[[noreturn]] void exit_with(pid_t parent) {
  constexpr int kMillisecondsBetweenLooks = 500;
  pollfd socket = {kProbeSocket, POLLRDHUP, 0};
  while (getppid() == parent && poll(&socket, 1, kMillisecondsBetweenLooks) <= 0) {
  }
  _exit(0);
}

}  // namespace

// A kernel takes two messages. The first opens the device, so that a crash there blames no kernel.
void serve_as_probe() {
  std::thread(exit_with, getppid()).detach();
  while (const auto opening = channel::receive(kProbeSocket)) {
    try {
      runtime::Device& device = find_device(opening->at(0));
      answer({Verdict::Kind::Passed});
      if (const auto request = channel::receive(kProbeSocket)) answer(try_kernel(device, *request));
    } catch (const Error& error) {
      answer({Verdict::Kind::Untried, error.what()});
    }
  }
}

}  // namespace ocl::launch
