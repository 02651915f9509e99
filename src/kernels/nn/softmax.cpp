#include "kernels/nn/softmax.h"

#include "kernels/loops/rows.h"

namespace ocl::kernels {

using namespace ir;

void softmax(Softmax kind, const View& out, const View& in, size_t dim) {
  // To a CPU a second exponential costs more than a store, if the result's type keeps its digits.
  const bool keeps_powers =
      out.target().is_cpu() && kind != Softmax::Log && !is_narrow_float(out.dtype);
  rows<Passes::Several>(
      kind == Softmax::Log ? "log_softmax" : "softmax", DimSet().set(dim),
      [](Row& row, Access y, Access x, Softmax kind, bool keeps_powers) {
        // A NaN reaches the whole row through the total, unless the row is taken for masked.
        const Value largest =
            row.reduce(kind == Softmax::Safe ? kMax : kMaxOfNumbers, [&] { return x.load(); });
        const Value total = row.reduce(kSum, [&] {
          const Value power = exp(x.load() - largest);
          if (keeps_powers) y.store(power);
          return power;
        });
        const Value log_total = log(total);
        const Value scale = 1 / total;
        const Value is_masked = eq(largest, Number::lowest(largest.dtype()));
        row.each([&] {
          const Value shifted = x.load() - largest;
          if (kind == Softmax::Log) return y.store(shifted - log_total);
          const Value share = (keeps_powers ? cast_like(y, scale) : exp(shifted)) * scale;
          y.store(kind == Softmax::Safe ? select(is_masked, 0, share) : share);
        });
      },
      write(out), read(in), kind, keeps_powers);
}

void softmax_backward(Softmax kind, const View& grad_in, const View& grad_out, const View& out,
                      size_t dim) {
  rows<Passes::Several>(
      kind == Softmax::Log ? "log_softmax_backward" : "softmax_backward", DimSet().set(dim),
      [](Row& row, Access dx, Access dy, Access y, bool is_log) {
        const Value total =
            row.reduce(kSum, [&] { return is_log ? dy.load() : dy.load() * y.load(); });
        row.each([&] {
          dx.store(is_log ? dy.load() - exp(y) * total : y.load() * (dy.load() - total));
        });
      },
      write(grad_in), read(grad_out), read(out), kind == Softmax::Log);
}

}  // namespace ocl::kernels
