#include "torch/distributed/backend.h"

#include "torch/distributed/staged_work.h"

namespace ocl::aten {
namespace {

using c10d::OpType;
using Lists = std::vector<Tensors>;
using Sizes = std::vector<int64_t>;

const Tensors& only_list(const Lists& lists) {
  static const Tensors kNone;
  TORCH_CHECK(lists.size() <= 1, "The ocl backend takes one list of tensors for each process");
  return lists.empty() ? kNone : lists[0];
}

Lists as_lists(const Tensors& tensors) { return tensors.empty() ? Lists() : Lists{tensors}; }

Sizes counts_of(const Tensors& tensors) {
  Sizes counts;
  for (const Tensor& tensor : tensors) counts.push_back(tensor.numel());
  return counts;
}

Tensor joined(const Tensors& tensors) {
  Tensors lines;
  for (const Tensor& tensor : tensors) lines.push_back(tensor.flatten());
  return at::cat(lines);
}

// For what Gloo lacks: another collective, and a step on the host after it.
class Continued final : public c10d::Work {
 public:
  Continued(WorkPointer first, std::function<void()> then)
      : first_(std::move(first)), then_(std::move(then)) {}

  bool wait(std::chrono::milliseconds timeout) override {
    first_->wait(timeout);
    then_();
    return true;
  }

 private:
  WorkPointer first_;
  std::function<void()> then_;
};

class Backend final : public c10d::Backend {
 public:
  explicit Backend(c10::intrusive_ptr<c10d::Backend> on_host)
      : c10d::Backend(on_host->getRank(), on_host->getSize()), host_(std::move(on_host)) {}

  // NOLINTNEXTLINE(readability-const-return-type): the base's signature
  const std::string getBackendName() const override { return "ocl"; }
  void setTimeout(std::chrono::milliseconds timeout) override { host_->setTimeout(timeout); }
  c10::intrusive_ptr<Options> getBackendOptions() override { return host_->getBackendOptions(); }
  void monitoredBarrier(const c10d::BarrierOptions& options, bool waits_for_all) override {
    host_->monitoredBarrier(options, waits_for_all);
  }

  WorkPointer barrier(const c10d::BarrierOptions& options) override {
    return run(OpType::BARRIER, {}, {},
               [=](auto& host, auto&, auto&) { return host.barrier(options); });
  }

  WorkPointer broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override {
    return run(OpType::BROADCAST, options.rootRank == rank_ ? tensors : Tensors(), tensors,
               [=](auto& host, auto&, auto& out) { return host.broadcast(out, options); });
  }

  WorkPointer allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override {
    return reducing(
        OpType::ALLREDUCE, tensors, tensors, options,
        [](auto& host, auto& in, auto&, auto& sums) { return host.allreduce(in, sums); });
  }

  WorkPointer allreduce_coalesced(Tensors& tensors,
                                  const c10d::AllreduceCoalescedOptions& options) override {
    return reducing(
        OpType::ALLREDUCE_COALESCED, tensors, tensors, options,
        [](auto& host, auto& in, auto&, auto& sums) { return host.allreduce_coalesced(in, sums); });
  }

  WorkPointer reduce(Tensors& tensors, const c10d::ReduceOptions& options) override {
    return reducing(OpType::REDUCE, tensors, options.rootRank == rank_ ? tensors : Tensors(),
                    options,
                    [](auto& host, auto& in, auto&, auto& sums) { return host.reduce(in, sums); });
  }

  WorkPointer allgather(Lists& outputs, Tensors& inputs,
                        const c10d::AllgatherOptions& options) override {
    return run(OpType::ALLGATHER, inputs, only_list(outputs), [=](auto& host, auto& in, auto& out) {
      Lists lists = {out};
      return host.allgather(lists, in, options);
    });
  }

  WorkPointer _allgather_base(Tensor& output, Tensor& input,
                              const c10d::AllgatherOptions& options) override {
    Tensors outputs = {output};
    Tensors inputs = {input};
    return allgather_into_tensor_coalesced(outputs, inputs, options);
  }

  // Gloo wants the pieces along the first dimension, where NCCL takes them stacked too.
  WorkPointer allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                              const c10d::AllgatherOptions& options) override {
    check_shares(outputs, inputs);
    return run(OpType::_ALLGATHER_BASE, inputs, outputs, [=](auto& host, auto& in, auto& out) {
      Tensors wholes = flattened(out);
      Tensors shares = flattened(in);
      return in.size() == 1 ? host._allgather_base(wholes[0], shares[0], options)
                            : host.allgather_into_tensor_coalesced(wholes, shares, options);
    });
  }

  WorkPointer gather(Lists& outputs, Tensors& inputs, const c10d::GatherOptions& options) override {
    return run(OpType::GATHER, inputs, only_list(outputs), [=](auto& host, auto& in, auto& out) {
      Lists lists = as_lists(out);
      return host.gather(lists, in, options);
    });
  }

  WorkPointer scatter(Tensors& outputs, Lists& inputs,
                      const c10d::ScatterOptions& options) override {
    return run(OpType::SCATTER, only_list(inputs), outputs, [=](auto& host, auto& in, auto& out) {
      Lists lists = as_lists(in);
      return host.scatter(out, lists, options);
    });
  }

  WorkPointer reduce_scatter(Tensors& outputs, Lists& inputs,
                             const c10d::ReduceScatterOptions& options) override {
    const Tensors& pieces = only_list(inputs);
    TORCH_CHECK(outputs.size() == 1 && std::ssize(pieces) == size_ &&
                    pieces[rank_].numel() == outputs[0].numel(),
                "reduce_scatter takes a tensor for each rank, and an output like this rank's");
    return reducing(OpType::REDUCE_SCATTER, pieces, outputs, options,
                    [](auto& host, Tensors& in, Tensors& out, auto& sums) {
                      Tensors all = {joined(in)};
                      const Tensor own = all[0].split_with_sizes(counts_of(in))[host.getRank()];
                      c10d::AllreduceOptions of_all;
                      of_all.reduceOp = sums.reduceOp;
                      of_all.timeout = sums.timeout;
                      return c10::make_intrusive<Continued>(
                          host.allreduce(all, of_all), [own, out] { out[0].view(-1).copy_(own); });
                    });
  }

  WorkPointer _reduce_scatter_base(Tensor& output, Tensor& input,
                                   const c10d::ReduceScatterOptions& options) override {
    Tensors outputs = {output};
    Tensors inputs = {input};
    return reduce_scatter_tensor_coalesced(outputs, inputs, options);
  }

  WorkPointer reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                              const c10d::ReduceScatterOptions& options) override {
    check_shares(inputs, outputs);
    return reducing(OpType::_REDUCE_SCATTER_BASE, inputs, outputs, options,
                    [](auto& host, auto& in, auto& out, auto& sums) {
                      Tensors wholes = flattened(in);
                      Tensors shares = flattened(out);
                      return host.reduce_scatter_tensor_coalesced(shares, wholes, sums);
                    });
  }

  WorkPointer alltoall_base(Tensor& output, Tensor& input, Sizes& output_sizes, Sizes& input_sizes,
                            const c10d::AllToAllOptions& options) override {
    return run(OpType::ALLTOALL_BASE, {input}, {output},
               [=](auto& host, auto& in, auto& out) mutable {
                 return host.alltoall_base(out[0], in[0], output_sizes, input_sizes, options);
               });
  }

  WorkPointer alltoall(Tensors& outputs, Tensors& inputs,
                       const c10d::AllToAllOptions& options) override {
    TORCH_CHECK(std::ssize(outputs) == size_ && std::ssize(inputs) == size_,
                "all_to_all takes an input and an output for each rank");
    return run(OpType::ALLTOALL, inputs, outputs, [=](auto& host, Tensors& in, Tensors& out) {
      Tensor sent = joined(in);
      Tensor received = joined(out);
      Sizes sent_counts = counts_of(in);
      Sizes counts = counts_of(out);
      return c10::make_intrusive<Continued>(
          host.alltoall_base(received, sent, counts, sent_counts, options), [=] {
            const Tensors pieces = received.split_with_sizes(counts);
            for (size_t i = 0; i < out.size(); ++i) out[i].view(-1).copy_(pieces[i]);
          });
    });
  }

  WorkPointer send(Tensors& tensors, int rank, int tag) override {
    return run(OpType::SEND, tensors, {},
               [=](auto& host, auto& in, auto&) { return host.send(in, rank, tag); });
  }

  WorkPointer recv(Tensors& tensors, int rank, int tag) override {
    return run(OpType::RECV, {}, tensors,
               [=](auto& host, auto&, auto& out) { return host.recv(out, rank, tag); });
  }

  WorkPointer recvAnysource(Tensors& tensors, int tag) override {
    return run(OpType::RECVANYSOURCE, {}, tensors,
               [=](auto& host, auto&, auto& out) { return host.recvAnysource(out, tag); });
  }

 private:
  static Tensors flattened(Tensors copies) {
    for (Tensor& copy : copies) copy = copy.view(-1);
    return copies;
  }

  void check_shares(const Tensors& wholes, const Tensors& shares) const {
    const auto matches = [&](const Tensor& whole, const Tensor& share) {
      return whole.numel() == size_ * share.numel() && whole.dtype() == share.dtype();
    };
    TORCH_CHECK(std::ranges::equal(wholes, shares, matches),
                "A whole tensor must have the type of a rank's share, and ", size_,
                " times its elements");
  }

  // Gloo sees only the wire's types.
  static void check_types(OpType type, const Tensors& inputs, const Tensors& outputs) {
    if (type == OpType::_ALLGATHER_BASE || type == OpType::_REDUCE_SCATTER_BASE)
      return;  // in pairs
    const Tensors& first = inputs.empty() ? outputs : inputs;
    for (const Tensors* list : {&inputs, &outputs}) {
      for (const Tensor& tensor : *list) check_same_dtype("A collective", first[0], tensor);
    }
  }

  // `start` takes the host's backend and the copies. The collective may outlive this object.
  template <class Start>
  WorkPointer run(OpType type, Tensors inputs, Tensors outputs, Start start, Wire wire = {}) {
    check_types(type, inputs, outputs);
    return stager_.submit(
        {type, std::move(inputs), std::move(outputs),
         [host = host_, start = std::move(start)](
             Tensors& in, Tensors& out) mutable -> WorkPointer { return start(*host, in, out); },
         std::move(wire)});
  }

  template <class Settings, class Start>
  WorkPointer reducing(OpType type, Tensors inputs, Tensors outputs, Settings options,
                       Start start) {
    Wire wire(options.reduceOp, size_);
    options.reduceOp = wire.reduction();
    return run(
        type, std::move(inputs), std::move(outputs),
        [=](auto& host, auto& in, auto& out) { return start(host, in, out, options); },
        std::move(wire));
  }

  c10::intrusive_ptr<c10d::Backend> host_;
  Stager stager_;
};

}  // namespace

c10::intrusive_ptr<c10d::Backend> make_backend(c10::intrusive_ptr<c10d::Backend> on_host) {
  return c10::make_intrusive<Backend>(std::move(on_host));
}

}  // namespace ocl::aten
