#include "torch/distributed/staged_work.h"

#include <c10/core/StreamGuard.h>

#include <thread>

#include "launch/callers.h"
#include "torch/device/streams.h"

namespace ocl::aten {
namespace {

std::atomic<int> leaving_threads = 0;

std::optional<c10::Device> device_of(const Collective& collective) {
  std::optional<c10::Device> device;
  for (const Tensors* list : {&collective.inputs, &collective.outputs}) {
    for (const Tensor& tensor : *list) {
      TORCH_CHECK(tensor.layout() == at::kStrided, "The ocl backend takes only dense tensors");
      collective.wire.check(tensor.scalar_type());
      if (tensor.is_cpu()) continue;
      TORCH_CHECK(
          tensor.is_privateuseone() && device.value_or(tensor.device()) == tensor.device(),
          "The tensors of a collective must be on one ocl device or on the CPU, but one is on ",
          tensor.device());
      device = tensor.device();
    }
  }
  return device;
}

bool has_happened(const std::shared_future<void>& event) {
  return event.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

// A collective's place among those of its group.
struct Order {
  std::vector<std::shared_future<void>> needed;  // deliveries
  std::shared_future<void> turn;                 // the start of the one before
  std::promise<void> started;
  std::promise<void> delivered;
};

class StagedWork final : public c10d::Work {
 public:
  explicit StagedWork(Collective collective)
      : Work(-1, collective.type),
        collective_(std::move(collective)),
        device_(device_of(collective_)),
        future_(c10::make_intrusive<c10::ivalue::Future>(
            c10::ListType::ofTensors(),
            device_ ? std::vector{*device_} : std::vector<c10::Device>())) {
    for (const Tensor& output : collective_.outputs) {
      // The footprint needs the address that will be written, which a CPU tensor gives this way.
      output.is_cpu() ? void(output.mutable_data_ptr()) : prepare_write(output);
    }
    if (device_) tensors_are_free_ = runtime::device(device_->index()).queue().record();
  }

  Footprint footprint() const {
    return {collective_.type, collective_.inputs, collective_.outputs};
  }

  // Rethrows nothing: the error goes to whoever waits.
  void run(Order order) {
    std::exception_ptr error;
    bool has_started = false;
    try {
      const launch::ErrorsLeft to_their_threads;  // the other ranks count on this one
      const c10::impl::ExcludeDispatchKeyGuard unseen(
          c10::autograd_dispatch_keyset_with_ADInplaceOrView);
      for (const std::shared_future<void>& delivery : order.needed) delivery.wait();
      c10::OptionalStreamGuard stream(side_stream(kDownloadStream));
      follow_the_callers_stream();
      const auto [inputs, outputs] = stage();
      Tensors sent = for_gloo(inputs);
      Tensors received = for_gloo(outputs);
      order.turn.wait();
      const WorkPointer work = collective_.start(sent, received);
      order.started.set_value();
      has_started = true;
      work->wait();
      if (collective_.type == c10d::OpType::RECVANYSOURCE) source_rank_ = work->sourceRank();
      deliver(outputs);
      is_delivered_ = true;
    } catch (...) {
      error = std::current_exception();
    }
    if (!has_started) {
      order.turn.wait();
      order.started.set_value();
    }
    ++leaving_threads;
    order.delivered.set_value();  // first, as the future's callbacks may wait for a later one
    end(error);
  }

  bool isCompleted() override { return is_delivered_ || Work::isCompleted(); }
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override { return future_; }
  Tensors result() override { return collective_.outputs; }
  int sourceRank() const override { return source_rank_; }

 private:
  std::optional<c10::Stream> side_stream(int number) const {
    return device_ ? std::optional(make_stream(*device_, number)) : std::nullopt;
  }

  void follow_the_callers_stream() const {
    if (device_ && tensors_are_free_)
      runtime::device(device_->index()).queue().wait_for(*tensors_are_free_);
  }

  Tensor place_for(const Tensor& tensor) const {
    const ScalarType type = collective_.wire.type_for(tensor.scalar_type());
    // A send is over only when its peer receives, and later ones need not wait for that.
    const bool must_copy =
        collective_.wire.changes_inputs() || collective_.type == c10d::OpType::SEND;
    if (tensor.is_cpu() && tensor.is_contiguous() && type == tensor.scalar_type() &&
        !tensor.is_conj() && !tensor.is_neg() && !must_copy) {
      return tensor;
    }
    return at::empty(tensor.sizes(), at::TensorOptions(type).pinned_memory(true));
  }

  std::pair<Tensors, Tensors> stage() const {
    Tensors inputs;
    Tensors outputs;
    for (const Tensor& input : collective_.inputs) {
      collective_.wire.before_sending(inputs.emplace_back(place_for(input).copy_(input)));
    }
    for (const Tensor& output : collective_.outputs) {
      const auto same = std::ranges::find_if(collective_.inputs,
                                             [&](const Tensor& it) { return it.is_same(output); });
      outputs.push_back(same == collective_.inputs.end()
                            ? place_for(output)
                            : inputs[same - collective_.inputs.begin()]);
    }
    return {inputs, outputs};
  }

  Tensors for_gloo(Tensors copies) const {
    for (Tensor& copy : copies) copy = collective_.wire.for_gloo(copy);
    return copies;
  }

  void deliver(const Tensors& copies) const {
    const c10::OptionalStreamGuard stream(side_stream(kUploadStream));
    follow_the_callers_stream();
    for (size_t i = 0; i < copies.size(); ++i) {
      collective_.wire.after_receiving(copies[i]);
      collective_.outputs[i].copy_(copies[i]);
    }
    if (device_) runtime::device(device_->index()).queue().finish();
  }

  void end(const std::exception_ptr& error) {
    // The future marks the current stream, which must not be the one that computes.
    const c10::OptionalStreamGuard stream(side_stream(kUploadStream));
    if (error) {
      future_->setError(error);
    } else {
      future_->markCompleted(collective_.outputs);
    }
    finish(error);
  }

  Collective collective_;
  std::optional<c10::Device> device_;
  c10::intrusive_ptr<c10::ivalue::Future> future_;
  std::optional<runtime::Event> tensors_are_free_;
  int source_rank_ = -1;
  std::atomic<bool> is_delivered_ = false;
};

}  // namespace

Stager::Stager() {
  std::promise<void> none;
  none.set_value();
  last_start_ = none.get_future();
}

WorkPointer Stager::submit(Collective collective) {
  auto work = c10::make_intrusive<StagedWork>(std::move(collective));
  Footprint footprint = work->footprint();
  Order order;
  const std::lock_guard lock(mutex_);
  std::erase_if(underway_, [](const Underway& it) { return has_happened(it.delivered); });
  for (const Underway& earlier : underway_) {
    if (footprint.follows(earlier.footprint)) order.needed.push_back(earlier.delivered);
  }
  underway_.push_back({std::move(footprint), order.delivered.get_future()});
  order.turn = std::exchange(last_start_, order.started.get_future());
  std::thread([work, order = std::move(order)]() mutable {
    work->run(std::move(order));
    work.reset();
    --leaving_threads;
    leaving_threads.notify_all();
  }).detach();
  return work;
}

void let_collectives_leave() {
  if (runtime::is_in_bad_fork()) return;
  while (const int count = leaving_threads) leaving_threads.wait(count);
}

}  // namespace ocl::aten
