#pragma once

#include <array>

#include "kernels/loops/map.h"
#include "kernels/random/random.h"

namespace ocl::kernels {

// The random numbers of the elements at `index`. Each call draws new ones.
class Draws {
 public:
  Draws(Value index, Value seed, Value offset) : index_(index), seed_(seed), offset_(offset) {}

  // For an index whose lanes need not be consecutive from a multiple of their number.
  static Draws anywhere(Value index, Value seed, Value offset);

  // Those of one round of a loop, counted from 0 in a u32. They repeat after kRounds.
  static constexpr int kRounds = 1023;
  Draws in_round(Value round) const;

  Value word();
  Value long_word();
  // In [0, 1).
  Value unit(DType dtype);
  // In (0, 1): safe to take the logarithm of, which is then not 0.
  Value open_unit(DType dtype);
  Value standard_normal(DType dtype);

 private:
  std::array<Value, 4> block_at(Value block) const;
  Value word_of_run() const;
  Value word_of_each() const;

  Value index_;
  Value seed_;
  Value offset_;
  std::optional<Value> round_;
  int draws_ = 0;
  bool is_run_ = true;
};

// Stores what `Body` makes of the Draws, the output's type and the other values.
template <Lanes kLanes = Lanes::Vector, class Body, class... Args>
void generate(const char* name, const View& out, RandomStream stream, Body /*body*/,
              const Args&... values) {
  map<kLanes>(
      name,
      [](Access out, Value index, Value seed, Value offset, const auto&... staged) {
        Draws draws(index, seed, offset);
        out.store(Body{}(draws, out.dtype(), staged...));
      },
      write(out), coordinate(out.sizes, 0), Number(stream.seed), Number(stream.offset), values...);
}

}  // namespace ocl::kernels
