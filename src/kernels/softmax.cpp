#include "kernels/softmax.h"

#include "kernels/rows.h"

namespace ocl::kernels {

using namespace ir;

void softmax(Softmax kind, const View& out, const View& in, size_t dim) {
  rows<Passes::Several>(
      kind == Softmax::Log ? "log_softmax" : "softmax", DimSet().set(dim),
      [](Row& row, Access y, Access x, Softmax kind) {
        const Value largest = row.reduce(kMax, [&] { return x.load(); });
        const Value total = row.reduce(kSum, [&] { return exp(x.load() - largest); });
        const Value log_total = log(total);
        const Value scale = 1 / total;
        const Value is_masked = eq(largest, Number::lowest(largest.dtype()));
        row.each([&] {
          const Value shifted = x.load() - largest;
          if (kind == Softmax::Log) return y.store(shifted - log_total);
          const Value share = exp(shifted) * scale;
          y.store(kind == Softmax::Safe ? select(is_masked, 0, share) : share);
        });
      },
      write(out), read(in), kind);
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
