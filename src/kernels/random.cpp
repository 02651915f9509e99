#include "kernels/random.h"

#include <numbers>

#include "kernels/map.h"
#include "kernels/philox.h"

namespace ocl::kernels {
namespace {

using namespace ir;

Value low_word(Value x) { return cast(x, DType::U32); }
Value high_word(Value x) { return low_word(cast(x, DType::U64) >> 32); }

// The random numbers of the elements at `index`. Each call draws new ones.
class Draws {
 public:
  Draws(Value index, Value seed, Value offset) : index_(index), seed_(seed), offset_(offset) {}

  // Four neighbouring elements share one Philox block. Vectors start at multiples of their length.
  Value word() {
    const int blocks = std::max(index_.lanes() / 4, 1);
    const Value block = ramp(lane(index_, 0) >> 2, blocks);
    constexpr int kDrawShift = 24;
    const auto words = philox({low_word(block), high_word(block) | (draws_++ << kDrawShift),
                               low_word(offset_), high_word(offset_)},
                              {low_word(seed_), high_word(seed_)});
    if (index_.lanes() == 1) {
      const Value is_odd = ne(index_ & 1, 0);
      return select(ne(index_ & 2, 0), select(is_odd, words[3], words[2]),
                    select(is_odd, words[1], words[0]));
    }
    Values lanes;
    for (int i = 0; i < index_.lanes(); ++i) lanes.push_back(lane(words[i % 4], i / 4));
    return pack(lanes);
  }

  Value long_word() {
    const Value high = cast(word(), DType::U64) << 32;
    return high | cast(word(), DType::U64);
  }

  // In [0, 1).
  Value unit(DType dtype) {
    if (dtype == DType::F64) return cast(long_word() >> 11, dtype) * 0x1p-53;
    return cast(word() >> 8, dtype) * 0x1p-24;
  }

  // In (0, 1): safe to take the logarithm of, which is then not 0.
  Value open_unit(DType dtype) { return max(unit(dtype), dtype == DType::F64 ? 0x1p-54 : 0x1p-25); }

 private:
  Value index_;
  Value seed_;
  Value offset_;
  int draws_ = 0;
};

// Stores what `Body` makes of the Draws, the output and the other values.
template <class Body, class... Args>
void generate(const char* name, const View& out, RandomStream stream, Body /*body*/,
              const Args&... values) {
  map(
      name,
      [](Access out, Value index, Value seed, Value offset, const auto&... staged) {
        Draws draws(index, seed, offset);
        out.store(Body{}(draws, out.dtype(), staged...));
      },
      write(out), coordinate(out.sizes, 0), Number(stream.seed), Number(stream.offset), values...);
}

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
        const Value radius = sqrt(-2 * log(draws.open_unit(mean.dtype())));
        const Value angle = 2 * std::numbers::pi * draws.unit(mean.dtype());
        return mul_add(radius * cos(angle), deviation, mean);
      },
      parameter(mean, out), parameter(deviation, out));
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
