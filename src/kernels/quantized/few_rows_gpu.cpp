#include <bit>
#include <map>

#include "ir/statements.h"
#include "kernels/loops/subgroup_width.h"
#include "kernels/loops/walk.h"
#include "kernels/quantized/few_rows.h"
#include "kernels/reduction/group_sum.h"
#include "kernels/schedule_log.h"

// A work-group computes a few columns of each row, and its work-items share the depth. A fast
// GPU can issue only about four instructions in the time that it fetches an int4 weight, so:
//   - a level becomes a float by one bit operation, which leaves a bias in it;
//   - several levels share a shift;
//   - each activation serves a weight of each column;
//   - for a single row, the bias, the scale and the zero point are applied once for each load.
namespace ocl::kernels {
namespace {

using namespace ir;
using Product = QuantizedProduct::Staged;

constexpr int kWordsPerLoad = kQuantizedLoadBytes / 4;
constexpr int kMantissaBits = 23;

// With more rows, the activations of a whole load would not fit the registers.
int words_per_step(int item_rows) { return item_rows == 1 ? kWordsPerLoad : kWordsPerLoad / 2; }

// `count` floats that fill whole loads, from an aligned place.
Values load_floats(Value buffer, Value first, int count) {
  const int lanes = kQuantizedLoadBytes / byte_size(buffer.dtype());
  Values floats;
  for (int i = 0; i < count; i += lanes) {
    if (buffer.dtype() != DType::BF16) {
      const Value run = widen(load_run(buffer, first + i, lanes, true));
      for (int j = 0; j < lanes; ++j) floats.push_back(lane(run, j));
      continue;
    }
    // Taken from whole words, each costs one instruction.
    const Value words =
        load_run(bitcast(buffer, DType::U32), (first >> 1) + i / 2, kWordsPerLoad, true);
    for (int j = 0; j < kWordsPerLoad; ++j) {
      floats.push_back(bitcast(lane(words, j) << 16, DType::F32));
      floats.push_back(bitcast(lane(words, j) & 0xffff0000U, DType::F32));
    }
  }
  return floats;
}

// Turns the weights of a word into floats that are larger than their centred levels by a bias. A
// field is moved into the mantissa of the power of two that makes its lowest bit count 1.
class Fields {
 public:
  // The further down a field stays, the larger its bias, and the more of a sum's precision that
  // takes. A narrow result has precision to spare.
  Fields(int bits, DType result, Value one) : bits_(bits), one_(one) {
    if (bits == 4 && is_narrow_float(result)) per_shift_ = result == DType::BF16 ? 3 : 2;
  }

  int count() const { return 32 / bits_; }
  int bias(int weight) const { return (1 << exponent(weight)) + (1 << (bits_ - 1)); }

  Value biased(Value word, int weight) const {
    const int left = kMantissaBits - exponent(weight) - bits_ * field(weight);
    const int lowest = kMantissaBits - exponent(weight);
    const Value moved = left >= 0 ? word << left : word >> -left;
    // An int8 level has a sign; flipping it adds 128.
    const Value flips =
        one_ + (exponent(weight) << kMantissaBits | (bits_ == 8 ? 128 << lowest : 0));
    return bitcast((moved & (((1 << bits_) - 1) << lowest)) ^ flips, DType::F32);
  }

 private:
  int field(int weight) const { return bits_ == 4 ? weight ^ 1 : weight; }
  int exponent(int weight) const {
    return bits_ * (1 + (count() - 1 - field(weight)) % per_shift_);
  }

  int bits_;
  // The bits of 1.0, as a parameter: an instruction that masks and merges has room for one
  // constant.
  Value one_;
  int per_shift_ = 1;
};

// What one work-item adds to its sums, (row, column), for one load of each column's weights.
class Step {
 public:
  Step(const Product& it, const Fields& fields, Value x, Value first_row, Value first_column,
       int columns, Value step)
      : it_(it), fields_(fields), x_(x), first_row_(first_row), step_(step), columns_(columns) {
    const int words = words_per_step(it.item_rows);
    for (int c = 0; c < columns_; ++c) {
      const Value start = min(first_column + c, it.columns - 1) * (it.weight_stride >> 2);
      words_.push_back(
          load_run(bitcast(it.weights, DType::U32), start + step * words, words, true));
    }
  }

  // `weight_of` takes a column, a biased level and its bias.
  Values add_decoded(Values sums, const std::function<Value(int, Value, int)>& weight_of) const {
    for (int first = 0; first < length(); first += kRun) {
      std::vector<Values> x(it_.item_rows);
      for (int r = 0; r < it_.item_rows; ++r) x[r] = activations(r, first);
      for (int k = first; k < first + kRun; ++k) {
        for (int c = 0; c < columns_; ++c) {
          const Value weight = weight_of(c, biased(c, k), bias(k));
          for (int r = 0; r < it_.item_rows; ++r) {
            sums[r * columns_ + c] = mul_add(x[r][k - first], weight, sums[r * columns_ + c]);
          }
        }
      }
    }
    return sums;
  }

  Values add_then_scale(Values sums, const Values& scales) const {
    const Value zero = constant(DType::F32, 0);
    Values products(columns_, zero);
    std::map<int, Value> by_bias;  // sums of the activations
    for (int first = 0; first < length(); first += kRun) {
      const Values x = activations(0, first);
      for (int k = first; k < first + kRun; ++k) {
        const auto [entry, is_new] = by_bias.try_emplace(bias(k), x[k - first]);
        if (!is_new) entry->second = entry->second + x[k - first];
        for (int c = 0; c < columns_; ++c)
          products[c] = mul_add(x[k - first], biased(c, k), products[c]);
      }
    }
    Value total = zero;
    Value excess = zero;
    for (const auto& [amount, sum] : by_bias) {
      total = total + sum;
      excess = mul_add(sum, amount, excess);
    }
    for (size_t c = 0; c < words_.size(); ++c) {
      sums[c] =
          mul_add(products[c] - excess, scales[2 * c], mul_add(total, scales[2 * c + 1], sums[c]));
    }
    return sums;
  }

 private:
  static constexpr int kRun = 8;  // activations that are loaded together

  int length() const { return words_per_step(it_.item_rows) * fields_.count(); }
  int bias(int k) const { return fields_.bias(k % fields_.count()); }
  Value biased(int column, int k) const {
    return fields_.biased(lane(words_[column], k / fields_.count()), k % fields_.count());
  }
  Values activations(int row, int first) const {
    const Value start = min(first_row_ + row, it_.rows - 1) * it_.depth;
    return load_floats(x_, start + step_ * length() + first, kRun);
  }

  const Product& it_;
  const Fields& fields_;
  Value x_;
  Value first_row_;
  Value step_;
  int columns_;
  Values words_;
};

constexpr auto kOnGpu = [](Kernel& kernel, const Product& it, Value x, Value steps,
                           Value log_steps_per_group, Value one, int columns, int subgroup_width) {
  const Fields fields(it.bits, it.out.dtype(), bitcast(one, DType::U32));
  const auto [column_block, row_block] = divmod(group_id(), it.row_blocks);
  const Value first_row = row_block * it.item_rows;
  const Value first_column = column_block * columns;
  const Values zeros(static_cast<size_t>(it.item_rows) * columns, constant(DType::F32, 0));
  const Values sums =
      loop({local_id(), steps, kernel.group_size, 1}, zeros, [&](Value i, const Values& so_far) {
        const Step step(it, fields, x, first_row, first_column, columns, i);
        if (it.bits == 8) {
          return step.add_decoded(so_far, [](int, Value level, int bias) { return level - bias; });
        }
        const Value group = i >> log_steps_per_group;
        const Values scales =
            load_floats(it.scales, 2 * (group * it.columns + first_column), 2 * columns);
        if (it.item_rows == 1) return step.add_then_scale(so_far, scales);
        return step.add_decoded(so_far, [&](size_t c, Value level, int bias) {
          return mul_add(level, scales[2 * c], mul_add(scales[2 * c], -bias, scales[2 * c + 1]));
        });
      });

  sum_over_group(sums, kernel.group_size, subgroup_width, [&](Value which, Value sum) {
    const Value row = first_row + which / columns;
    const Value column = first_column + which % columns;
    when((row < it.rows) & (column < it.columns), [&] {
      if (it.bits == 8) sum = sum * widen(load(it.scales, column));
      store(it.out, row * it.columns + column, cast_like(sum, it.out));
      redo_unless_finite(it, row, column, sum,
                         [&](Value k) { return widen(load(x, row * it.depth + k)); });
    });
  });
};

}  // namespace

void multiply_few_rows_on_gpu(const QuantizedProduct& product, MatvecTile tile) {
  const int64_t step_length = words_per_step(product.item_rows()) * 32 / product.bits;
  const int64_t steps = product.depth() / step_length;
  const int size = std::min(tile.group_size, group_size_for(product.out.target()));
  const int64_t log_steps_per_group =
      std::countr_zero<uint64_t>(product.group_size() / step_length);
  constexpr int64_t kWorkPerWeight = 32;  // to fetch, decode and use it
  const int64_t work = product.row_blocks() * product.columns() * product.depth() * kWorkPerWeight;
  log_schedule("gpu quantized few rows");
  launch::launcher(product.out.device)
      .run("quantized_matmul",
           {product.row_blocks() * ceil_div(product.columns(), tile.columns), size, work},
           launch::with(kOnGpu, product, product.x.buffer(), steps, log_steps_per_group,
                        Number(1).to(DType::F32), launch::Constant{tile.columns},
                        launch::Constant{tested_subgroup_width(product.out.device)}));
}

}  // namespace ocl::kernels
