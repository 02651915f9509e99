#include "kernels/nn/losses.h"

#include "kernels/loops/map.h"
#include "kernels/loops/rows.h"

namespace ocl::kernels {
namespace {

using namespace ir;

struct Label {
  Value counts;  // false if it is ignored or out of range
  Value index;
  Value weight;
};

struct Classes {
  struct Staged {
    Value count;
    Value ignored;
    std::optional<Value> weights;
    Value weight_stride;

    Label look_up(Value target, DType dtype) const {
      target = cast(target, DType::I64);
      const Value is_valid = (target >= 0) & (target < cast(count, DType::I64));
      const Value is_wanted = ne(target, ignored);
      report_if(is_wanted & ~is_valid, Problem::IndexOutOfRange, target, count);
      const Value counts = is_wanted & is_valid;
      const Value index = to_index(target);
      return {
          counts, index,
          cast(weights ? load_or_zero(*weights, index * weight_stride, counts) : counts, dtype)};
    }
  };

  const NllLoss& nll;
  int64_t count;

  Staged stage(launch::Arguments& arguments) const {
    Staged staged = {arguments(count), arguments(Number(nll.ignored_class)), std::nullopt, {}};
    arguments(nll.class_weights.has_value());
    if (const std::optional<View>& weights = nll.class_weights) {
      staged.weights = arguments(weights->buffer());
      staged.weight_stride = arguments(weights->strides.back());
    }
    return staged;
  }
};

}  // namespace

void sum_terms(const char* name, ScalarFunction term, const View& out, const OperandList& inputs,
               DimSet reduced, int64_t divisor) {
  rows(
      name, reduced,
      [](Row& row, Access out, Accesses inputs, ScalarFunction term, Value divisor) {
        const Value total = row.reduce(kSum, [&] {
          Values values = inputs.load();
          for (Value& value : values) value = cast_like(value, divisor);
          return term(values);
        });
        out.store(total / divisor);
      },
      write(out), inputs, term, Number(divisor).to(compute_type(out.dtype)));
}

void nll_loss(const NllLoss& nll, const View& loss, const View& total_weight, const View& scores) {
  const bool reduces = nll.reduction != LossReduction::None || nll.target.rank() == 1;
  if (!reduces) fill(total_weight, 0);
  rows(
      "nll_loss", reduces ? ~DimSet() : DimSet(),
      [](Row& row, Access loss, Access total_weight, Access target, Access start, Value scores,
         Value class_stride, const Classes::Staged& classes, bool is_mean) {
        const Values sums = row.reduce(kSum, [&] {
          const Label label = classes.look_up(target, compute_type(scores.dtype()));
          const Value score =
              load_or_zero(scores, start.load() + label.index * class_stride, label.counts);
          return Values{label.weight * -widen(score), label.weight};
        });
        loss.store(is_mean ? sums[0] / sums[1] : sums[0]);
        total_weight.store(sums[1]);
      },
      write(loss), reduces ? write(total_weight) : Operand{}, read(nll.target),
      line_starts(scores, nll.class_dim), scores.buffer(), scores.strides[nll.class_dim],
      Classes{nll, scores.sizes[nll.class_dim]}, nll.reduction == LossReduction::Mean);
}

void nll_loss_backward(const NllLoss& nll, const View& grad_scores, const View& grad_loss,
                       const View& total_weight) {
  map(
      "nll_loss_backward",
      [](Access grad_score, Value own_class, Value target, Value grad, Value divisor,
         const Classes::Staged& classes) {
        const Label label = classes.look_up(target, grad.dtype());
        grad_score.store(select(label.counts & eq(label.index, own_class),
                                label.weight * -(grad / cast_like(divisor, grad)), 0));
      },
      write(grad_scores), coordinate(grad_scores.sizes, nll.class_dim), read(nll.target),
      read(grad_loss), nll.reduction == LossReduction::Mean ? read(total_weight) : scalar(1),
      Classes{nll, grad_scores.sizes[nll.class_dim]});
}

}  // namespace ocl::kernels
