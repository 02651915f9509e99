#include "graph/module/interpreter.h"

#include "graph/module/signature.h"
#include "kernels/fused/kernel.h"
#include "launch/tracing/tracer.h"
#include "runtime/backlog.h"
#include "runtime/batch.h"

namespace ocl::graph {

namespace backlog = runtime::backlog;

class DispatchList::Interpreter {
 public:
  Interpreter(const DispatchList& list, Frame& frame)
      : list_(list), frame_(frame), function_(frame.function), sizes_(frame.sizes) {}

  void run() {
    if (list_.is_straight_) measure_slots();
    std::optional<runtime::Batch::Burst> burst(std::in_place);
    for (size_t next = 0; next < list_.steps_.size();) {
      const auto& [dispatch, kernel, routine] = list_.steps_[next++];
      if (next == list_.steps_.size()) burst.reset();
      const launch::SourceScope source(dispatch->origin);
      if (kernel != nullptr) {
        run_kernel(*kernel, *dispatch);
      } else if (routine != nullptr) {
        run_routine(*routine, *dispatch);
      } else {
        next = control(*dispatch, next);
      }
    }
    await_builds();
  }

 private:
  using Home = Buffer::Home;
  struct Slot {
    int64_t bytes = 0;
    Memory memory;
  };

  Slot& slot_of(const Buffer& buffer) {
    slots_.resize(std::max<size_t>(slots_.size(), buffer.number + 1));
    Slot& slot = slots_[buffer.number];
    if (const int64_t bytes = bytes_of(buffer, sizes_); bytes > slot.bytes) slot = {bytes, nullptr};
    return slot;
  }

  // Otherwise a slot grows when a larger buffer is about to be written to it.
  void measure_slots() {
    for (const Step& step : list_.steps_) {
      for (const int64_t id : step.dispatch->buffers) {
        if (function_.buffers[id].home == Home::Slot) slot_of(function_.buffers[id]);
      }
    }
  }

  runtime::Address address(int64_t id) {
    const Buffer& buffer = function_.buffers[id];
    if (buffer.home == Home::Slot) {
      Slot& slot = list_.is_straight_ ? slots_[buffer.number] : slot_of(buffer);
      if (slot.memory == nullptr) slot.memory = allocate(frame_.device, slot.bytes);
      return *slot.memory;
    }
    // Results are written last, when all their sizes are known.
    if (buffer.home == Home::Output) frame_.make_outputs();
    return frame_.addresses[id];
  }

  void run_kernel(kernels::fused::Kernel& kernel, const Dispatch& it) {
    arguments_.clear();
    for (const int64_t id : it.sizes) arguments_.push_back({.number = sizes_[id]});
    for (const int64_t id : it.buffers) arguments_.push_back({.address = address(id)});
    queue(
        [&kernel, device = frame_.device](const auto& arguments) { kernel.run(device, arguments); },
        arguments_);
  }

  void run_routine(const Routine& routine, const Dispatch& it) {
    views_.clear();
    numbers_.clear();
    for (const int64_t id : it.buffers) {
      const Buffer& buffer = function_.buffers[id];
      const int64_t elements = bytes_of(buffer, sizes_) / byte_size(buffer.dtype);
      views_.push_back({frame_.device, address(id), buffer.dtype, {elements}, {1}});
    }
    for (const int64_t id : it.sizes) numbers_.push_back(sizes_[id]);
    if (views_.at(0).count() == 0) return;
    queue(
        [&routine](const auto& views, const auto& numbers, const std::string& setting) {
          RoutineCall call(views, numbers, setting);
          routine(call);
        },
        views_, numbers_, it.program);
  }

  // Goes on while the step's kernels are built, so that later steps' are built beside them. If the
  // driver refuses one, the backlog runs the step again at its place.
  template <class Run, class... Arguments>
  void queue(const Run& run, const Arguments&... arguments) {
    backlog::Operation operation;
    try {
      run(arguments...);
    } catch (const backlog::StartAgain&) {
      if (!operation.is_outermost()) throw;
      run(arguments...);
    }
    if (!operation.has_backlog()) return;
    if (!operation.awaits_builds()) return operation.finish({});
    if (failure_ == nullptr) failure_ = std::make_shared<std::exception_ptr>();
    operation.finish([=, failure = failure_] {
      try {
        run(arguments...);
      } catch (const Error&) {
        if (!*failure) *failure = std::current_exception();
      }
    });
  }

  void await_builds() {
    if (failure_ == nullptr) return;
    backlog::settle();
    if (const std::exception_ptr error = *std::exchange(failure_, nullptr))
      std::rethrow_exception(error);
  }

  // Returns the position of the dispatch to go on with.
  size_t control(const Dispatch& it, size_t next) {
    const int64_t first = sizes_[it.sizes.at(0)];
    if (it.routine == Dispatch::kJump) return first != 0 ? sizes_[it.sizes.at(1)] : next;
    if (it.routine == Dispatch::kRequire) {
      require(first != 0, "{} cannot go on: {}", function_.name, it.program);
      return next;
    }
    if (it.routine == Dispatch::kRead) {
      await_builds();
      launch::Launcher& launcher = launch::launcher(frame_.device);
      launcher.download(&sizes_[it.sizes[0]], address(it.buffers.at(0)), sizeof(int64_t));
    } else {
      numbers_.clear();
      for (const int64_t id : it.sizes) numbers_.push_back(sizes_[id]);
      for (size_t i = 0; i < it.sizes.size(); i += 2) sizes_[it.sizes[i]] = numbers_.at(i + 1);
    }
    derive_sizes(function_, sizes_);
    return next;
  }

  const DispatchList& list_;
  Frame& frame_;
  const Function& function_;
  std::vector<int64_t>& sizes_;
  std::vector<Slot> slots_;
  std::vector<kernels::fused::Argument> arguments_;
  std::vector<kernels::View> views_;
  std::vector<int64_t> numbers_;
  std::shared_ptr<std::exception_ptr> failure_;  // of a repeated step; null if none awaits builds
};

DispatchList::DispatchList(const std::vector<Dispatch>& dispatches) {
  for (const Dispatch& it : dispatches) {
    Step& step = steps_.emplace_back(Step{&it});
    if (it.routine == Dispatch::kFused) {
      step.kernel = &kernels::fused::Kernel::of(it.program);
    } else if (it.is_control()) {
      is_straight_ = false;
    } else {
      step.routine = &find_routine(it.routine);
    }
  }
}

void DispatchList::Frame::make_outputs() {
  const MakeOutput make = std::exchange(make_output, {});
  for (size_t i = 0; make && i < function.buffers.size(); ++i) {
    const Buffer& it = function.buffers[i];
    if (it.home == Buffer::Home::Output) addresses[i] = make(tensor_of(it, sizes));
  }
}

void DispatchList::run(Frame frame) const { Interpreter(*this, frame).run(); }

}  // namespace ocl::graph
