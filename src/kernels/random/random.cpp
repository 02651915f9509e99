#include "kernels/random/random.h"

#include <cmath>
#include <numbers>

#include "kernels/random/draws.h"

namespace ocl::kernels {
namespace {

using namespace ir;

Number parameter(double value, const View& out) {
  return Number(value).to(compute_type(out.dtype));
}

}  // namespace

void uniform(const View& out, RandomStream stream, double low, double high) {
  generate(
      "uniform", out, stream,
      [](Draws& draws, DType dtype, Value low, Value high) {
        const Value value = mul_add(draws.unit(low.dtype()), high - low, low);
        return select(eq(cast(value, dtype), cast(high, dtype)), low, value);
      },
      parameter(low, out), parameter(high, out));
}

void normal(const View& out, RandomStream stream, double mean, double deviation) {
  generate(
      "normal", out, stream,
      [](Draws& draws, DType, Value mean, Value deviation) {
        return mul_add(draws.standard_normal(mean.dtype()), deviation, mean);
      },
      parameter(mean, out), parameter(deviation, out));
}

void log_normal(const View& out, RandomStream stream, double mean, double deviation) {
  generate(
      "log_normal", out, stream,
      [](Draws& draws, DType, Value mean, Value deviation) {
        return exp(mul_add(draws.standard_normal(mean.dtype()), deviation, mean));
      },
      parameter(mean, out), parameter(deviation, out));
}

void cauchy(const View& out, RandomStream stream, double median, double scale) {
  generate(
      "cauchy", out, stream,
      [](Draws& draws, DType, Value median, Value scale) {
        // The cotangent, with the sign drawn apart, is as fine in both tails as the draw is near 0.
        const Value size = scale / tan(std::numbers::pi / 2 * draws.open_unit(scale.dtype()));
        return median + select(ne(draws.word() & 1, 0), size, -size);
      },
      parameter(median, out), parameter(scale, out));
}

void geometric(const View& out, RandomStream stream, double probability) {
  generate(
      "geometric", out, stream,
      [](Draws& draws, DType, Value log_failure) {
        return ceil(log(draws.open_unit(log_failure.dtype())) / log_failure);
      },
      Number(std::log1p(-probability)).to(out.dtype == DType::F64 ? DType::F64 : DType::F32));
}

void exponential(const View& out, RandomStream stream, double rate) {
  generate(
      "exponential", out, stream,
      [](Draws& draws, DType, Value rate) { return -log(draws.open_unit(rate.dtype())) / rate; },
      parameter(rate, out));
}

void bernoulli(const View& out, RandomStream stream, const Operand& probability) {
  generate(
      "bernoulli", out, stream,
      [](Draws& draws, DType, Access probability) {
        const Value p = probability.load();
        if (probability.kind() != Operand::Kind::Scalar) {
          report_if(~((p >= 0) & (p <= 1)), Problem::InvalidValue);
        }
        return draws.unit(p.dtype()) < p;
      },
      probability);
}

void random_integers(const View& out, RandomStream stream, int64_t low, uint64_t count) {
  generate(
      "random", out, stream,
      [](Draws& draws, DType, Value low, Value count) {
        const Value bits = draws.long_word();
        return bitcast(select(eq(count, 0), bits, mul_high(bits, count)) + low, DType::I64);
      },
      Number(static_cast<uint64_t>(low)), Number(count));
}

void dropout(const View& out, const View& kept, const View& in, RandomStream stream,
             double keep_probability) {
  generate(
      "dropout", out, stream,
      [](Draws& draws, DType, Access kept, Value x, Value probability, Value scale) {
        const Value keeps = draws.unit(DType::F32) < probability;
        kept.store(keeps);
        return x * cast_like(keeps, x) * scale;
      },
      write(kept), read(in), Number(keep_probability).to(DType::F32),
      parameter(keep_probability == 0 ? 0 : 1 / keep_probability, out));
}

}  // namespace ocl::kernels
