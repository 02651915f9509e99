#include "ir/statements.h"
#include "kernels/loops/lanes.h"
#include "kernels/loops/prefetch_distances.h"
#include "kernels/pointwise/elementwise.h"
#include "kernels/quantized/few_rows.h"
#include "kernels/reduction/reductions.h"
#include "kernels/schedule_log.h"

// A work-item computes a few columns at a time, with the lanes of its vectors along the depth. The
// activations are first widened, and put in the order in which the weights come out of their bytes.
namespace ocl::kernels {
namespace {

using namespace ir;
using Product = QuantizedProduct::Staged;

constexpr int64_t kItemsPerCore = 8;

constexpr int kMostColumns = 4;

// Sums take half of the registers, of which there are 32 where a vector has 16 lanes.
int item_columns(int item_rows, int lanes) {
  return std::min(kMostColumns, std::max(lanes, 8) / item_rows);
}

// The results that are computed together. Past an edge, the last row or column is repeated.
struct Block {
  const Product& it;
  int lanes;
  Values rows;
  Values columns;

  size_t size() const { return rows.size() * columns.size(); }
  Value row(size_t i) const { return rows[i / columns.size()]; }
  Value column(size_t i) const { return columns[i % columns.size()]; }
  Values zeros(int width) const { return Values(size(), splat(constant(DType::F32, 0), width)); }

  // The sums of activations times levels, over some of each column's bytes.
  Values multiply(Value x, Term first_byte, Value last_byte) const {
    return loop({first_byte, last_byte, lanes}, zeros(lanes), [&](Value byte, Values sums) {
      for (size_t c = 0; c < columns.size(); ++c) {
        const Value at = columns[c] * it.weight_stride + byte;
        prefetch(it.weights, at, kWeightsAhead);
        const Value bytes = cast(load_run(it.weights, at, lanes), DType::I32);
        const Values levels = it.bits == 4 ? Values{bytes >> 4, bytes & 15} : Values{bytes};
        for (size_t r = 0; r < rows.size(); ++r) {
          Value& sum = sums[r * columns.size() + c];
          for (size_t half = 0; half < levels.size(); ++half) {
            const Value start = rows[r] * it.depth + (it.depth >> 1) * static_cast<int>(half);
            sum = mul_add(load_run(x, start + byte, lanes), cast(levels[half], DType::F32), sum);
          }
        }
      }
      return sums;
    });
  }

  Values multiply_int8(Value x) const {
    Values sums = multiply(x, 0, it.depth);
    for (size_t i = 0; i < size(); ++i)
      sums[i] = sum_of_lanes(sums[i]) * widen(load(it.scales, column(i)));
    return sums;
  }

  // The zero points need only the sum of the activations in each group.
  Values multiply_int4(Value x, Value group_sums, Value groups, Value group_bytes) const {
    Values state = zeros(lanes);
    state.resize(2 * size(), constant(DType::F32, 0));
    state = loop({0, groups}, state, [&](Value group, Values sums) {
      const Values products = multiply(x, group * group_bytes, (group + 1) * group_bytes);
      for (size_t i = 0; i < size(); ++i) {
        const Value pair = widen(load_run(it.scales, 2 * (group * it.columns + column(i)), 2));
        const Value lowest = mul_add(lane(pair, 0), -kInt4Centre, lane(pair, 1));
        sums[i] = mul_add(products[i], lane(pair, 0), sums[i]);
        sums[size() + i] =
            mul_add(load(group_sums, row(i) * groups + group), lowest, sums[size() + i]);
      }
      return sums;
    });
    Values sums;
    for (size_t i = 0; i < size(); ++i) sums.push_back(sum_of_lanes(state[i]) + state[size() + i]);
    return sums;
  }
};

Values clamped_run(Value first, int count, Term step, Value end) {
  Values places;
  for (int i = 0; i < count; ++i) places.push_back(min(first + like(first, step) * i, end - 1));
  return places;
}

constexpr auto kOnCpu = [](Kernel&, const Product& it, Value x, Value group_sums, Value groups,
                           Value group_bytes, Value columns_per_item, int lanes) {
  const int width = item_columns(it.item_rows, lanes);
  const Value first = group_id() * columns_per_item;
  const Value end = min(first + columns_per_item, it.columns);
  // A block's columns lie far apart, so that each starts a long run for the prefetcher.
  const Value apart = columns_per_item / width;
  loop({first, min(first + apart, end)}, [&](Value column) {
    loop({0, it.rows, it.item_rows}, [&](Value row) {
      const Block block = {it, lanes, clamped_run(row, it.item_rows, 1, it.rows),
                           clamped_run(column, width, apart, end)};
      const Values sums = it.bits == 4 ? block.multiply_int4(x, group_sums, groups, group_bytes)
                                       : block.multiply_int8(x);
      for (size_t i = 0; i < block.size(); ++i) {
        store(it.out, block.row(i) * it.columns + block.column(i), cast_like(sums[i], it.out));
      }
    });
  });
  if (it.bits != 4) return;
  loop({0, it.rows}, [&](Value row) {
    loop({first, end}, [&](Value column) {
      const Value result = widen(load(it.out, row * it.columns + column));
      redo_unless_finite(it, row, column, result, [&](Value k) {
        return load(x, row * it.depth + (k & 1) * (it.depth >> 1) + (k >> 1));
      });
    });
  });
};

}  // namespace

void multiply_few_rows_on_cpu(const QuantizedProduct& product) {
  const int device = product.out.device;
  const Target& target = product.out.target();
  const int64_t per_byte = 8 / product.bits;
  const int64_t groups = product.depth() / product.group_size();
  const Scratch x(device, DType::F32, {product.rows(), per_byte, product.depth() / per_byte});
  copy(x.view(), product.x.unflatten(1, product.depth() / per_byte).transposed(1, 2));
  const Scratch group_sums(device, DType::F32, {product.rows(), groups, 1});
  if (product.bits == 4) {
    reduce("sum", kSum, DType::F32, group_sums.view(), product.x.unflatten(1, groups),
           DimSet().set(2));
  }
  const int64_t columns_per_item =
      round_up(ceil_div(product.columns(), kItemsPerCore * target.compute_units), kMostColumns);
  log_schedule("cpu quantized few rows");
  launch::launcher(device).run(
      "quantized_matmul", {ceil_div(product.columns(), columns_per_item), 1},
      launch::with(kOnCpu, product, x.view().buffer(), group_sums.view().buffer(), groups,
                   product.group_size() / per_byte, columns_per_item,
                   launch::Constant{target.vector_lanes}));
}

}  // namespace ocl::kernels
