#include "kernels/nn/normalization.h"

#include "kernels/loops/map.h"
#include "kernels/loops/rows.h"
#include "kernels/reduction/reductions.h"
#include "kernels/schedule_log.h"

namespace ocl::kernels {
namespace {

using namespace ir;

Value standardize(Value x, Value mean, Value inverse_deviation) {
  return (x - cast_like(mean, x)) * cast_like(inverse_deviation, x);
}

Value scale_and_shift(Value x, Value weight, Value bias) {
  return mul_add(x, cast_like(weight, x), cast_like(bias, x));
}

struct Deviations {
  Value centre;
  Value squares;  // the sum of the squared distances from it
};

Deviations about_mean(Row& row, Access x) {
  const Values moments = row.reduce(kMoments, [&] { return moments_of(x); });
  return {moments[1], squared_deviations(moments)};
}

Deviations about_zero(Row& row, Access x) {
  const Value squares = row.reduce(kSum, [&] { return square(x); });
  return {like(squares, 0), squares};
}

void update(Access running, Value measured, Value momentum) {
  running.store(momentum * measured + (1 - momentum) * cast_like(running, measured));
}

// Sums the gradient, and the gradient times the standardized input. Those are the gradients of bias
// and weight; and over the normalized dimensions they are what the input's gradient needs.
constexpr auto kBackward = [](Row& row, Access dx, Access dw, Access db, Access dy, Access x,
                              Access mean, Access inverse_deviation, Access inner_weight,
                              Value row_weight, Value count) {
  const auto standardized = [&] { return standardize(x, mean, inverse_deviation); };
  // Adding 0 keeps a driver from fusing the product into the subtraction below, which must cancel
  // exactly where all gradients are alike.
  const auto gradient = [&] {
    return mul_add(cast_like(dy, count), cast_like(inner_weight, count), 0);
  };
  const Values sums =
      row.reduce(kSum, [&] { return Values{gradient(), gradient() * standardized()}; });
  db.store(sums[0]);
  dw.store(sums[1]);
  if (dx.kind() == Operand::Kind::Absent) return;
  const Value offset = mean.kind() == Operand::Kind::Scalar ? like(count, 0) : sums[0] / count;
  const Value slope = sums[1] / count;
  const Value scale = cast_like(inverse_deviation, count) * cast_like(row_weight, count);
  row.each([&] { dx.store((gradient() - offset - standardized() * slope) * scale); });
};

// Long rows are read twice in any case. A map's second read is faster than a row's loop, in which
// each load waits for the store before it. In a large tensor, that repays one more launch.
bool is_applied_by_map(const View& in, DimSet reduced) {
  constexpr int64_t kShortestRow = 1 << 15;
  constexpr int64_t kFewestPerComputeUnit = 1 << 17;
  const Target& target = in.target();
  return !target.is_cpu() && reduced_count(in.sizes, reduced) >= kShortestRow &&
         in.count() >= kFewestPerComputeUnit * target.compute_units;
}

}  // namespace

void normalize(const char* name, const View& out, const Statistics& measured, const View& in,
               DimSet reduced, const Affine& affine, double epsilon,
               const RunningStatistics& running) {
  const DType dtype = compute_type(in.dtype);
  const bool maps = is_applied_by_map(in, reduced);
  rows<Passes::Several>(
      name, reduced,
      [](Row& row, Access y, Access x, Access weight, Access bias, Access saved_mean,
         Access saved_inverse, Access running_mean, Access running_variance, Value count,
         Value epsilon, Value momentum) {
        const Deviations found =
            saved_mean.kind() == Operand::Kind::Absent ? about_zero(row, x) : about_mean(row, x);
        const Value mean = found.centre;
        const Value inverse_deviation = 1 / sqrt(found.squares / count + epsilon);
        saved_mean.store(mean);
        saved_inverse.store(inverse_deviation);
        update(running_mean, mean, momentum);
        update(running_variance, found.squares / (count - 1), momentum);
        if (y.kind() == Operand::Kind::Absent) return;
        row.each([&] {
          y.store(scale_and_shift(standardize(x, mean, inverse_deviation), weight, bias));
        });
      },
      write_if(maps ? std::nullopt : OptionalView(out)), read(in), read_or(affine.weight, 1),
      read_or(affine.bias, 0), write_if(measured.mean), write(measured.inverse_deviation),
      write_if(running.mean), write_if(running.variance),
      Number(reduced_count(in.sizes, reduced)).to(dtype), Number(epsilon).to(dtype),
      Number(running.momentum).to(dtype));
  if (!maps) return;
  log_schedule("gpu norm applied by a map");
  map(
      name,
      [](Access y, Value x, Value mean, Value inverse_deviation, Value weight, Value bias) {
        y.store(scale_and_shift(standardize(x, mean, inverse_deviation), weight, bias));
      },
      write(out), read(in), read_or(measured.mean, 0), read(measured.inverse_deviation),
      read_or(affine.weight, 1), read_or(affine.bias, 0));
}

void normalize_with(const View& out, const View& in, const View& mean, const View& variance,
                    const Affine& affine, double epsilon) {
  map(
      "batch_norm",
      [](Access y, Value x, Value mean, Value variance, Value weight, Value bias, Value epsilon) {
        const Value inverse_deviation = rsqrt(cast_like(variance, x) + epsilon);
        y.store(scale_and_shift(standardize(x, mean, inverse_deviation), weight, bias));
      },
      write(out), read(in), read(mean), read(variance), read_or(affine.weight, 1),
      read_or(affine.bias, 0), Number(epsilon).to(compute_type(in.dtype)));
}

void normalize_backward(const char* name, const NormalizationGradients& gradients,
                        const View& grad_out, const View& in, DimSet reduced,
                        const Statistics& statistics, const OptionalView& weight) {
  const auto run = [&](DimSet over, const OptionalView& grad_in, const Affine& affine,
                       const OptionalView& inner_weight, const OptionalView& row_weight) {
    if (!grad_in && !affine.weight && !affine.bias) return;
    rows<Passes::Several>(name, over, kBackward, write_if(grad_in), write_if(affine.weight),
                          write_if(affine.bias), read(grad_out), read(in),
                          read_or(statistics.mean, 0), read(statistics.inverse_deviation),
                          read_or(inner_weight, 1), read_or(row_weight, 1),
                          Number(reduced_count(in.sizes, reduced)).to(compute_type(in.dtype)));
  };
  if (reduced == gradients.affine_reduced) {
    run(reduced, gradients.in, gradients.affine, std::nullopt, weight);
  } else {
    run(reduced, gradients.in, {}, weight, std::nullopt);
    run(gradients.affine_reduced, std::nullopt, gradients.affine, std::nullopt, std::nullopt);
  }
}

}  // namespace ocl::kernels
