#include "kernels/nn/ctc.h"

#include "torch/ops/layers.h"

namespace ocl::aten {
namespace {

using kernels::Direction;

class Alignments {
 public:
  Alignments(const Tensor& scores, const Tensor& targets, IntArrayRef durations,
             IntArrayRef lengths, int64_t blank) {
    check(scores, targets, durations, lengths, blank);
    // For each item: its duration, its length, and where its target starts.
    std::vector<int64_t> table;
    int64_t start = 0;
    for (size_t item = 0; item < lengths.size(); ++item) {
      table.insert(table.end(), {durations[item], lengths[item], start});
      start += targets.dim() == 1 ? lengths[item] : targets.size(1);
    }
    table_ = at::tensor(table, at::kLong).view({-1, 3}).to(scores.device());

    const int64_t longest = std::ranges::max(lengths);
    const Tensor place = at::arange(longest, table_.options());
    const Tensor is_past_end = place >= table_.narrow(1, 1, 1);
    const Tensor given = targets.to(table_.options())
                             .take((place + table_.narrow(1, 2, 1)).masked_fill_(is_past_end, 0));
    labels_ = at::full({table_.size(0), 2 * longest + 1}, blank, table_.options());
    labels_.slice(1, 1, std::nullopt, 2).copy_(given.masked_fill(is_past_end, blank));
    emissions =
        scores.transpose(0, 1).gather(2, labels(scores.size(0))).to(compute_options(scores));
  }

  Tensor labels(int64_t steps) const { return labels_.unsqueeze(1).expand({-1, steps, -1}); }
  Tensor durations() const { return table_.narrow(1, 0, 1); }

  // The loss, and the paths to each point.
  std::tuple<Tensor, Tensor> sum(Direction direction) const {
    const Tensor loss = at::empty({emissions.size(0)}, emissions.options());
    const Tensor paths = at::full(emissions.sizes(), -INFINITY, emissions.options());
    kernels::sum_paths({view(emissions), view(labels_), view(table_)}, direction, view(paths),
                       view(loss));
    return {loss, paths};
  }

  Tensor emissions;

 private:
  static void check(const Tensor& scores, const Tensor& targets, IntArrayRef durations,
                    IntArrayRef lengths, int64_t blank) {
    require_floats(scores);
    require<Unsupported>(scores.itemsize() >= 4, "narrow floats cannot hold its sums");
    TORCH_CHECK(scores.numel() > 0, "log_probs tensor must not be empty");
    TORCH_CHECK(scores.dim() == 3 && (targets.dim() == 1 || targets.dim() == 2),
                "ctc_loss: Expected 3D log_probs and 1D or 2D targets, but got ", scores.sizes(),
                " and ", targets.sizes());
    TORCH_CHECK(blank >= 0 && blank < scores.size(2), "blank must be in label range");
    TORCH_CHECK(std::ssize(durations) == scores.size(1),
                "input_lengths must be of size batch_size");
    TORCH_CHECK(std::ssize(lengths) == scores.size(1), "target_lengths must be of size batch_size");
    TORCH_CHECK(std::ranges::min(durations) >= 0 && std::ranges::min(lengths) >= 0,
                "Expected input_lengths and target_lengths to have value at least 0");
    TORCH_CHECK(std::ranges::max(durations) <= scores.size(0),
                "Expected input_lengths to have value at most ", scores.size(0), ", but got value ",
                std::ranges::max(durations));
    TORCH_CHECK(
        targets.dim() == 1
            ? targets.size(0) == c10::sum_integers(lengths)
            : targets.size(0) == scores.size(1) && targets.size(1) >= std::ranges::max(lengths),
        "ctc_loss: targets of size ", targets.sizes(), " do not match target_lengths ", lengths);
  }

  Tensor table_;
  Tensor labels_;
};

std::tuple<Tensor, Tensor> ctc(const Tensor& scores, const Tensor& targets, IntArrayRef durations,
                               IntArrayRef lengths, int64_t blank, bool /*drops_infinite*/) {
  return Alignments(scores, targets, durations, lengths, blank).sum(Direction::Forward);
}

// As everywhere in PyTorch, this is the gradient by the logits under a log-softmax.
Tensor ctc_backward(const Tensor& grad, const Tensor& scores, const Tensor& targets,
                    IntArrayRef durations, IntArrayRef lengths, const Tensor& loss,
                    const Tensor& from_start, int64_t blank, bool drops_infinite) {
  const Alignments alignments(scores, targets, durations, lengths, blank);
  const Tensor visits = std::get<1>(alignments.sum(Direction::Backward));
  check_gradient(from_start, visits.sizes(), visits);
  const Tensor losses = loss.reshape({-1, 1, 1});
  // The share of the paths that pass through each point. Both directions count its emission.
  run_on_floats(
      "ctc_loss_backward",
      [](Value from_start, Value from_end, Value emission, Value loss) {
        return select(eq(from_start + from_end, -INFINITY), 0,
                      exp(from_start + from_end + loss - emission));
      },
      visits, from_start, visits, alignments.emissions, losses);
  Tensor out = at::zeros(scores.sizes(), scores.options());
  const Tensor by_item = out.transpose(0, 1);
  by_item.scatter_add_(2, alignments.labels(scores.size(0)), visits);
  run_on_floats(
      "ctc_loss_backward",
      [](Value visits, Value score, Value loss, Value grad) {
        return select(eq(loss, INFINITY), NAN, (exp(score) - visits) * grad);
      },
      by_item, by_item, scores.transpose(0, 1), losses, grad.reshape({-1, 1, 1}));
  const Tensor times = at::arange(scores.size(0), alignments.durations().options());
  const Tensor is_over = (times >= alignments.durations()).unsqueeze(2);
  by_item.masked_fill_(drops_infinite ? is_over | losses.eq(INFINITY) : is_over, 0);
  return out;
}

std::vector<int64_t> listed(const Tensor& lengths) {
  TORCH_CHECK(at::isIntegralType(lengths.scalar_type(), /*includeBool=*/false),
              "lengths must be integral");
  const Tensor host = lengths.to(at::kCPU, at::kLong).contiguous();
  return {host.const_data_ptr<int64_t>(), host.const_data_ptr<int64_t>() + host.numel()};
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("_ctc_loss", ctc);
  table.add("_ctc_loss_backward", ctc_backward);
  table.add(
      "_ctc_loss.Tensor", [](const Tensor& scores, const Tensor& targets, const Tensor& durations,
                             const Tensor& lengths, int64_t blank, bool drops_infinite) {
        return ctc(scores, targets, listed(durations), listed(lengths), blank, drops_infinite);
      });
  table.add("_ctc_loss_backward.Tensor",
            [](const Tensor& grad, const Tensor& scores, const Tensor& targets,
               const Tensor& durations, const Tensor& lengths, const Tensor& loss,
               const Tensor& from_start, int64_t blank, bool drops_infinite) {
              return ctc_backward(grad, scores, targets, listed(durations), listed(lengths), loss,
                                  from_start, blank, drops_infinite);
            });
}

}  // namespace ocl::aten
