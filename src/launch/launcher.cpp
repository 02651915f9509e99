#include "launch/launcher.h"

#include "launch/build.h"
#include "launch/counters.h"
#include "launch/key_table.h"
#include "launch/lazy_kernel.h"
#include "launch/tracing/tracer.h"
#include "passes/pipeline.h"
#include "runtime/observer.h"
#include "runtime/per_device.h"
#include "support/log.h"

namespace ocl::launch {
namespace {

constinit runtime::PerDevice<Launcher> launchers;
thread_local int plain_scopes = 0;

ir::Kernel trace(const char* name, int group_size, const Definition& definition) {
  Arguments arguments(/*tracing=*/true);
  const Definition::Traced define = arguments(definition);
  ir::Kernel kernel;
  kernel.name = name;
  kernel.group_size = group_size;
  ir::Builder builder(name, arguments.parameter_types(), arguments.index_type());
  define(kernel);
  kernel.main = builder.finish();
  return kernel;
}

}  // namespace

PlainSchedules::PlainSchedules() {
  ++plain_scopes;
  ++in_process_;
}

PlainSchedules::~PlainSchedules() {
  --plain_scopes;
  --in_process_;
}

bool PlainSchedules::are_chosen_by_thread() { return plain_scopes > 0; }

struct Launcher::Compiled {
  std::shared_ptr<LazyKernel> kernel;
  std::vector<int> parameters;
  std::optional<int> reporter;
  int trace_result = 0;
};

Launcher::Launcher(int device)
    : index_(device),
      target_(device, target_for(runtime::device_info(device))),
      reports_(runtime::device(device)),
      logs_launches_(options::is_logged("launches")),
      runs_ahead_(options::build_jobs() > 0 && !logs_launches_ && !options::is_logged("source")),
      cache_(std::make_unique<KeyTable<Compiled>>()) {
  // Builds read these on other threads, where a malformed one would be told late.
  std::ignore = std::tuple(options::probe_seconds(), options::cache_limit_bytes(),
                           options::keeps_kernels_on_disk(), options::unload_after());
}

Launcher::~Launcher() = default;

void Launcher::retarget(const ir::Target& target) {
  synchronize();
  cache_ = std::make_unique<KeyTable<Compiled>>();
  target_.reset(target);
}

int Launcher::run(const char* name, Grid grid, const Definition& definition) {
  Arguments arguments;
  arguments(definition);
  arguments(Constant{name});
  arguments(Constant{grid.group_size});
  arguments(arguments.index_type());
  if (PlainSchedules::are_chosen()) arguments(true);
  const Compiled* compiled = cache_->find(arguments.key());
  if (compiled == nullptr) compiled = &compile(arguments.key(), name, grid, definition);

  Arguments::KernelArguments list;
  const runtime::Address placeholder = reports_.placeholder();
  for (const int parameter : compiled->parameters) {
    arguments.append_to(list, parameter, placeholder);
  }
  if (const std::optional<int> reporter = compiled->reporter) {
    list.push_back({reports_.buffer(), runtime::KernelArgument::kMemory});
    list.push_back({static_cast<uint64_t>(*reporter), 4});
  }
  runtime::Kernel* kernel = compiled->kernel->built();
  if (kernel == nullptr || runtime::backlog::is_open()) [[unlikely]] {
    if (try_to_launch_later(name, *compiled, grid, list)) return compiled->trace_result;
    kernel = &compiled->kernel->wait();
    if (try_to_launch_later(name, *compiled, grid, list)) return compiled->trace_result;
  }
  if (logs_launches_) log_line("launch {}: {} groups of {}", name, grid.groups, grid.group_size);
  const auto launch = [&] {
    device().queue().launch(name, *kernel, list, grid.groups, grid.group_size, grid.work);
    if (compiled->reporter) {
      reports_.expect();
      if (runtime::observer != nullptr)
        runtime::observer->on_host_step([this] { reports_.expect(); });
    }
    if (!TestedTarget::is_testing()) count_launch();
  };
  if (DispatchTracer::is_active() && !TestedTarget::is_testing()) [[unlikely]] {
    const auto trace_again = [&] { return trace(name, grid.group_size, definition); };
    DispatchTracer::observe(index_, name, grid, arguments, trace_again, launch);
  } else {
    launch();
  }
  return compiled->trace_result;
}

bool Launcher::try_to_launch_later(const char* name, const Compiled& compiled, Grid grid,
                                   std::span<const runtime::KernelArgument> arguments) {
  const std::shared_ptr<LazyKernel>& kernel = compiled.kernel;
  if (!runs_ahead_ || kernel->is_refused() || DispatchTracer::is_active() || on_build) return false;
  runtime::Queue& queue = device().queue();
  queue.check(arguments);
  const runtime::Address reports = compiled.reporter ? reports_.buffer() : 0;
  auto launch = [=, this, &queue, list = std::vector(arguments.begin(), arguments.end())] {
    queue.launch(name, kernel->wait(), list, grid.groups, grid.group_size, grid.work);
    if (reports != 0) reports_.expect_in(reports);
  };
  const bool is_added =
      kernel->built() != nullptr
          ? runtime::backlog::try_to_add(std::move(launch))
          : runtime::backlog::try_to_add(std::move(launch), [&] { return kernel->start(); });
  if (!is_added) return false;
  if (reports != 0) reports_.expect();
  count_launch();
  return true;
}

const Launcher::Compiled& Launcher::compile(std::string_view key, const char* name, Grid grid,
                                            const Definition& definition) {
  const std::lock_guard compiling(compile_mutex_);
  if (const Compiled* by_another_thread = cache_->find(key)) return *by_another_thread;

  ir::Kernel kernel = trace(name, grid.group_size, definition);
  passes::lower(kernel, target());
  const codegen::Program program = codegen::generate(kernel, target());
  Compiled compiled = {std::make_shared<LazyKernel>(name, program, device()), program.parameters,
                       std::nullopt, kernel.trace_result};
  if (program.reports) compiled.reporter = reports_.enrol(name);
  return cache_->add(key, std::move(compiled));
}

void Launcher::synchronize() {
  device().finish();
  reports_.check_all();
}

void Launcher::synchronize(int stream) {
  device().queue(stream).finish();
  reports_.check(stream);
}

void Launcher::download(void* destination, runtime::Address source, size_t bytes) {
  const int stream = device().current_stream();
  reports_.post(stream);  // first, so that one wait serves both
  device().queue().download(destination, source, bytes);
  reports_.check(stream);
}

void Launcher::read_in_place(runtime::Address source, size_t bytes,
                             const std::function<void(void*)>& use) {
  device().queue().visit(source, bytes, runtime::Queue::Purpose::Read, use);
  reports_.check(device().current_stream());
}

Launcher& launcher(int device) { return launchers.get(device); }

}  // namespace ocl::launch
