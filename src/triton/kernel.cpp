#include "triton/kernel.h"

#include <atomic>
#include <bit>

#include "kernels/contraction/self_test.h"
#include "kernels/hardware/matrix_source.h"
#include "kernels/loops/subgroup_width.h"
#include "kernels/view.h"
#include "runtime/observer.h"
#include "runtime/segments.h"
#include "support/interned.h"
#include "support/log.h"
#include "support/options.h"
#include "triton/emit/emitter.h"
#include "triton/import/forms.h"
#include "triton/import/import.h"
#include "triton/printing.h"

namespace ocl::mlir::triton {
namespace {

constexpr int kMultipleBits = 4;
constexpr int64_t kMostPrograms = std::numeric_limits<int32_t>::max();
// More programs go in several launches, which share their scratch memory.
constexpr int64_t kMostGroups = 1 << 24;
constexpr int64_t kLargestShortBuffer = int64_t{1} << 31;
constexpr int64_t kMostScratchBytes = 64 << 20;

std::atomic<uint64_t> variant_count = 0;

struct Launch {
  struct Staged {
    const Plan* plan;
    Bindings bindings;
    Value first_program;
    std::array<ir::Divisor, 3> sizes;
    bool is_flat;
  };

  const Plan& plan;
  uint64_t variant;
  std::span<const ir::Number> arguments;
  Grid grid;
  int64_t first_program;
  runtime::Address scratch;
  runtime::Address prints;
  const Dims& extents;
  int64_t scratch_extent;

  // Each access says what it takes the bytes for, so only a tracer needs their type and number.
  launch::Buffer buffer_at(size_t argument, runtime::Address address) const {
    const DType given = plan.program.parameters[argument].dtype;
    if (extents.empty()) return {address};
    const DType dtype = given == DType::Bool ? DType::U8 : given;
    return {address, dtype, extents[argument] / byte_size(dtype)};
  }

  Staged stage(launch::Arguments& stage) const {
    stage(launch::Constant{variant});
    stage.record_magnitude(grid[0] * grid[1] * grid[2]);
    Staged staged = {&plan, {}, stage(first_program)};
    for (size_t i = 0; i < grid.size(); ++i) staged.sizes[i] = stage(launch::Divisor{grid[i]});
    staged.is_flat = stage(grid[1] * grid[2] == 1);
    Bindings& bindings = staged.bindings;
    bindings.inputs.resize(Program::kParameters);
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Parameter& parameter = plan.program.parameters[i];
      const bool points = parameter.is_pointer;
      const auto address = static_cast<runtime::Address>(arguments[i].bits());
      bindings.inputs.push_back(stage(arguments[i].to(points ? DType::U64 : parameter.dtype)));
      bindings.buffers.push_back(points ? stage(buffer_at(i, address)) : Value());
      bindings.anchors.push_back(points ? stage(launch::Buffer{address - address % kAnchorBytes})
                                        : Value());
    }
    bindings.scratch = stage(launch::Buffer{scratch, DType::U8, scratch_extent});
    // A tracer checks the whole index.
    bindings.has_short_buffers = stage(extents.empty() && !plan.target.is_cpu() &&
                                       runtime::largest_segment_bytes() <= kLargestShortBuffer);
    bindings.prints = stage(launch::Buffer{prints});
    return staged;
  }
};

void define(ir::Kernel& kernel, const Launch::Staged& staged) {
  const Plan& plan = *staged.plan;
  Bindings bindings = staged.bindings;
  Value rest = bindings.program_number = staged.first_program + ir::group_id();
  for (size_t i = 0; i < staged.sizes.size(); ++i) {
    const auto [quotient, remainder] = staged.is_flat
                                           ? ir::QuotientRemainder{ir::index_constant(0), rest}
                                           : divmod(rest, staged.sizes[i]);
    bindings.inputs[i] = remainder;
    bindings.inputs[Program::kGridSizes + i] = staged.sizes[i].value;
    rest = quotient;
  }
  if (plan.matrix_instruction != nullptr) {
    kernels::use_matrix_unit(kernel,
                             kernels::MatrixUnit::of(plan.target, plan.matrix_instruction->dtype));
  }
  Emitter(plan, bindings).emit_program();
}

}  // namespace

struct Kernel::Variant {
  std::unique_ptr<Plan> plan;
  bool uses_addresses = false;
  uint64_t number = ++variant_count;
};

Kernel::Kernel(std::string source, std::string file)
    : source_(std::move(source)),
      module_(read_module(source_, std::move(file), triton_forms())),
      program_(import_program(module_)),
      launch_name_(intern(program_->name)) {
  walk(program_->body,
       [&](const Statement& it) { uses_subgroups_ |= it.action == Action::Reduce; });
}

Kernel::~Kernel() = default;

// A parameter's hint is not trusted: a stored kernel may get any arguments.
const Kernel::Variant& Kernel::variant(int device, std::span<const ir::Number> arguments,
                                       int warps) {
  if (uses_subgroups_) kernels::tested_subgroup_width(device);
  // A launcher's targets never change or move, so their addresses tell them apart.
  const ir::Target& target = launch::launcher(device).target();
  const int64_t settings[] = {warps, reinterpret_cast<int64_t>(&target)};
  SmallVector<char, 256> key(reinterpret_cast<const char*>(settings),
                             reinterpret_cast<const char*>(std::end(settings)));
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = parameters()[i];
    const auto bits = static_cast<uint64_t>(arguments[i].bits());
    const int least =
        parameter.is_pointer ? std::countr_zero<unsigned>(byte_size(parameter.dtype)) : 0;
    require(std::countr_zero(bits) >= least, "{}: argument {} is not aligned for its type", name(),
            i);
    const bool is_multiple =
        parameter.may_be_specialized && std::countr_zero(bits) >= kMultipleBits;
    key.push_back(static_cast<char>(is_multiple ? kMultipleBits : least));
  }
  const std::lock_guard lock(mutex_);
  const std::string_view bytes(key.data(), key.size());
  if (const auto found = variants_.find(bytes); found != variants_.end()) return *found->second;
  auto made = std::make_unique<Variant>();
  made->plan = make_plan(*program_, target, warps, {key.end() - arguments.size(), key.end()});
  made->uses_addresses = std::ranges::any_of(program_->nodes, [&](const Node& node) {
    return node.kind == Node::Kind::Input && node.which >= Program::kParameters &&
           parameters()[node.which - Program::kParameters].is_pointer;
  });
  if (options::is_logged("accesses")) {
    for (const std::string& line : describe_accesses(*made->plan, module_))
      log_line("{}: {}", name(), line);
  }
  return *variants_.emplace(bytes, std::move(made)).first->second;
}

Kernel::Resources Kernel::resources(int device, int warps) {
  constexpr int64_t kRegistersForAddresses = 16;
  require(warps > 0, "{}: the number of warps must be positive", name());
  const Plan& plan = *variant(device, std::vector<ir::Number>(parameters().size(), 0), warps).plan;
  return {std::min<int64_t>(plan.registers + kRegistersForAddresses, plan.target.registers),
          plan.local_bytes};
}

void Kernel::launch(int device, Grid grid, std::span<const ir::Number> arguments, int warps,
                    const Dims& extents) {
  require(arguments.size() == parameters().size(), "{} takes {} arguments, but got {}", name(),
          parameters().size(), arguments.size());
  require(warps > 0, "{}: the number of warps must be positive", name());
  require(
      std::ranges::min(grid) >= 0 && std::ranges::max(grid) <= kMostPrograms &&
          grid[0] * grid[1] <= std::numeric_limits<int64_t>::max() / std::max<int64_t>(grid[2], 1),
      "{}: a grid's sizes must be from 0 to {}", name(), kMostPrograms);
  const int64_t programs = grid[0] * grid[1] * grid[2];
  if (programs == 0) return;
  const auto passes = [&](const ir::MatrixInstruction* it) {
    return it == nullptr || kernels::passes_self_test(device, launch::Feature::Matrix, it->dtype);
  };
  const Variant& wanted = variant(device, arguments, warps);
  const Variant& chosen =
      passes(wanted.plan->matrix_instruction) ? wanted : variant(device, arguments, warps);
  const Plan& plan = *chosen.plan;
  // A replay moves buffers, but not the addresses that are passed as numbers.
  if (chosen.uses_addresses && runtime::observer != nullptr)
    runtime::observer->on_outside_contact();

  int64_t groups = std::min(programs, kMostGroups);
  std::optional<kernels::Scratch> scratch;
  if (plan.scratch_bytes > 0) {
    groups = std::clamp<int64_t>(kMostScratchBytes / plan.scratch_bytes, 1, groups);
    scratch.emplace(device, DType::U8, Dims{groups * plan.scratch_bytes});
  }
  std::optional<Printout> printout;
  if (program_->prints) printout.emplace(device);
  for (int64_t first = 0; first < programs; first += groups) {
    const Launch launch = {plan,
                           chosen.number,
                           arguments,
                           grid,
                           first,
                           scratch ? scratch->view().address : 0,
                           printout ? printout->address() : 0,
                           extents,
                           groups * plan.scratch_bytes};
    launch::launcher(device).run(
        launch_name_, {std::min(groups, programs - first), plan.group_size()},
        launch::with(
            [](ir::Kernel& kernel, const Launch::Staged& staged) { define(kernel, staged); },
            launch));
  }
  if (printout) printout->show(*program_, grid);
}

}  // namespace ocl::mlir::triton
