#include "kernels/packed/matvec.h"

#include "ir/activations.h"
#include "ir/statements.h"
#include "kernels/indexing/checked_index.h"
#include "kernels/loops/lanes.h"
#include "kernels/loops/subgroup_width.h"
#include "kernels/loops/walk.h"
#include "kernels/packed/result_block.h"
#include "kernels/pointwise/aligned.h"
#include "kernels/reduction/group_sum.h"
#include "kernels/schedule_log.h"

// On a GPU a work-group computes one ResultBlock, and its work-items share the depth, two runs at a
// time. On a CPU a work-item computes many, with the lanes of its vectors along the depth.
namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int kRun = kLongestPackedRun;

struct StagedMatvec {
  struct Part {
    PackedWeights::Staged weights;
    Value columns;
    Value first_column;  // of the result
    Value first_block;   // among those of all matrices
  };

  Value out;
  Value x;
  Value rows;
  Value columns;
  Value depth;
  int item_rows;
  int item_columns;
  bool is_gated;
  size_t part_count;
  std::array<Part, kMostMatvecMatrices> all_parts = {};
  std::optional<Value> experts = {};
  Value expert_count = {};
  std::optional<Value> norm_weights = {};
  Value epsilon = {};
  std::optional<Value> addend = {};

  std::span<Part> parts() { return {all_parts.data(), part_count}; }
  Values zeros(int lanes) const {
    return Values(static_cast<size_t>(item_rows) * item_columns,
                  splat(constant(DType::F32, 0), lanes));
  }

  // Past an edge, the last row or column is repeated.
  Values row_starts(Value first_row) const {
    Values starts;
    for (int r = 0; r < item_rows; ++r) starts.push_back(min(first_row + r, rows - 1) * depth);
    return starts;
  }
  ResultBlock block(const Part& part, Value first_row, Value first_column, Value step) const {
    const Value matrix =
        experts ? checked_index(load(*experts, first_row), expert_count) : index_constant(0);
    Values starts;
    for (int c = 0; c < item_columns; ++c) {
      starts.push_back((matrix * part.columns + min(first_column + step * c, part.columns - 1)) *
                       depth);
    }
    return {{x, row_starts(first_row), norm_weights}, part.weights, starts};
  }

  void deliver(Value row, Value column, Value column_end, Value result) const {
    when((row < rows) & (column < column_end), [&] {
      const Value at = row * columns + column;
      store(out, at, cast_like(addend ? result + widen(load(*addend, at)) : result, out));
    });
  }
};

struct MatvecPlan {
  const PackedMatvec& it;
  int item_columns;

  int item_rows() const {
    // Four rows spill under Intel's compiler.
    const int most = it.x.target().dialect == Dialect::Intel && !it.x.target().is_cpu() ? 2 : 4;
    return it.experts ? 1 : static_cast<int>(it.x.sizes[0] > 2 ? most : it.x.sizes[0]);
  }
  int64_t row_blocks() const { return ceil_div(it.x.sizes[0], item_rows()); }
  int64_t column_blocks() const {
    int64_t count = 0;
    for (const PackedWeights& part : it.weights) count += ceil_div(part.rows(), item_columns);
    return it.is_gated ? count / 2 : count;
  }

  StagedMatvec stage(launch::Arguments& arguments) const {
    if (it.x.target().is_cpu()) arguments.use_wide_indices();
    StagedMatvec staged = {arguments(it.out.buffer()),
                           arguments(it.x.buffer()),
                           arguments(it.x.sizes[0]),
                           arguments(it.out.sizes[1]),
                           arguments(it.x.sizes[1]),
                           arguments(launch::Constant{item_rows()}),
                           arguments(launch::Constant{item_columns}),
                           arguments(it.is_gated),
                           arguments(launch::Constant{it.weights.size()})};
    int64_t column = 0;
    int64_t block = 0;
    for (size_t i = 0; i < it.weights.size(); ++i) {
      const int64_t columns = it.weights[i].rows();
      staged.all_parts.at(i) = {arguments(it.weights[i]), arguments(columns), arguments(column),
                                arguments(block)};
      column += columns;
      block += ceil_div(columns, item_columns);
    }
    const auto optional = [&](const std::optional<View>& view) {
      return arguments(view.has_value()) && view ? std::optional(arguments(view->buffer()))
                                                 : std::nullopt;
    };
    staged.experts = optional(it.experts);
    staged.expert_count = arguments(it.weights[0].blocks.sizes[0]);
    staged.norm_weights = optional(it.norm_weights);
    staged.epsilon = arguments(Number(it.epsilon).to(DType::F32));
    staged.addend = optional(it.addend);
    return staged;
  }
};

// One work-group's share of a product.
class MatvecGroup {
 public:
  MatvecGroup(StagedMatvec& it, Value first_row, int group_size, int subgroup_width)
      : it_(it), first_row_(first_row), group_size_(group_size), subgroup_width_(subgroup_width) {}

  void compute(Value column_block) const {
    for (StagedMatvec::Part& part : it_.parts()) fill_level_table(part.weights);
    Values sums;
    Value first_column = column_block * it_.item_columns;
    Value column_end = it_.columns;
    const auto parts = it_.parts();
    if (it_.is_gated && pairing_of(parts[0]) != pairing_of(parts[1])) {
      sums = add_parts({}, parts.first(1), first_column, it_.depth);
      for (const Value sum : add_parts({}, parts.last(1), first_column, it_.depth))
        sums.push_back(sum);
    } else if (it_.is_gated || parts.size() == 1) {
      sums = add_parts({}, parts, first_column, it_.depth);
    } else {
      // Each matrix has a loop of its own, which runs only in its own groups.
      for (const StagedMatvec::Part& part : it_.parts()) {
        const Value own = (column_block - part.first_block) * it_.item_columns;
        const Value is_own = (own >= 0) & (own < part.columns);
        sums = add_parts(sums, {&part, 1}, own, select(is_own, it_.depth, 0));
        first_column = select(is_own, part.first_column + own, first_column);
        column_end = select(is_own, part.first_column + part.columns, column_end);
      }
    }
    finish(sums, first_column, column_end);
  }

 private:
  static void fill_level_table(PackedWeights::Staged& weights) {
    const WeightFormat& format = *weights.format;
    if (format.levels.empty()) return;
    const auto count = static_cast<int>(format.levels.size());
    const Value table = allocate_local(DType::F32, count);
    when(local_id() < count, [&] { store(table, local_id(), level_of(format, local_id())); });
    barrier();
    weights.level_table = table;
  }

  static int pairing_of(const StagedMatvec::Part& part) {
    return 1 << part.weights.format->pairing_bit;
  }

  // Matrices with one pairing share a loop and its activations. Their sums follow one another, and
  // start at zero if none are given.
  Values add_parts(Values sums, std::span<const StagedMatvec::Part> parts, Value first_column,
                   Value depth) const {
    const size_t count = it_.zeros(1).size();
    if (sums.empty()) sums = Values(count * parts.size(), constant(DType::F32, 0));
    std::vector<ResultBlock> blocks;
    for (const StagedMatvec::Part& part : parts) {
      blocks.push_back(it_.block(part, first_row_, first_column, index_constant(1)));
    }
    const int pair = pairing_of(parts[0]);
    const Range halves = {local_id() * kRun, depth >> 1, group_size_ * kRun, 1};
    return loop(halves, sums, [&](Value half, Values so_far) {
      const Value k = half * 2 - (half & (pair - 1));  // with a zero put in at the pairing bit
      for (const PackedRun::Known known : {PackedRun::Known{pair, 0}, {pair, pair}}) {
        const Values x = blocks[0].activations(k, known);
        for (size_t i = 0; i < blocks.size(); ++i) {
          Value* own = so_far.begin() + i * count;
          std::ranges::copy(blocks[i].add_run({own, own + count}, x, k, known), own);
        }
      }
      return so_far;
    });
  }

  Values squares() const {
    const Values starts = it_.row_starts(first_row_);
    const Values zeros(starts.size(), constant(DType::F32, 0));
    const Range runs = {local_id() * kRun, it_.depth, group_size_ * kRun, 1};
    return loop(runs, zeros, [&](Value k, Values sums) {
      for (size_t r = 0; r < starts.size(); ++r) {
        const Value run = load_activations(it_.x, starts[r] + k);
        sums[r] = add_products(run, run, sums[r]);
      }
      return sums;
    });
  }

  Value totals_in_local_memory(const Values& shares) const {
    const Value totals = allocate_local(DType::F32, std::ssize(shares));
    sum_over_group(shares, group_size_, subgroup_width_,
                   [&](Value which, Value sum) { store(totals, which, sum); });
    return totals;
  }

  void finish(const Values& shares, Value first_column, Value column_end) const {
    const Value sums = totals_in_local_memory(shares);
    const Value square_sums = it_.norm_weights ? totals_in_local_memory(squares()) : sums;
    barrier();
    const int count = it_.item_rows * it_.item_columns;
    const Value item = local_id();
    when(item < count, [&] {
      const Value row = item / it_.item_columns;
      // The norm's factor is the same for a whole row, so it can wait until now.
      const auto total = [&](Value which) {
        if (!it_.norm_weights) return load(sums, which);
        const Value mean = load(square_sums, row) / cast(it_.depth, DType::F32);
        return load(sums, which) * rsqrt(mean + it_.epsilon);
      };
      it_.deliver(first_row_ + row, first_column + item % it_.item_columns, column_end,
                  it_.is_gated ? math::silu(total(item)) * total(item + count) : total(item));
    });
  }

  StagedMatvec& it_;
  Value first_row_;
  int group_size_;
  int subgroup_width_;
};

constexpr auto kMatvecOnGpu = [](Kernel& kernel, StagedMatvec it, const Divisor& row_blocks,
                                 int subgroup_width) {
  const auto [column_block, row_block] = divmod(group_id(), row_blocks);
  MatvecGroup(it, row_block * it.item_rows, kernel.group_size, subgroup_width)
      .compute(column_block);
};

Values sums_on_cpu(const StagedMatvec& it, const StagedMatvec::Part& part, Value row, Value column,
                   Value apart, Value scalings) {
  const ResultBlock block = it.block(part, row, column, apart);
  Values sums =
      loop({0, it.depth, part.weights.format->block_weights}, it.zeros(kRun),
           [&](Value k, const Values& so_far) { return block.add_block(so_far, k, scalings); });
  for (Value& sum : sums) sum = sum_of_lanes(sum);
  return sums;
}

// Each work-item takes its share of every matrix.
constexpr auto kMatvecOnCpu = [](Kernel&, StagedMatvec it, Value items) {
  const Value scalings =
      allocate_local(DType::F32, int64_t{it.item_columns} * ResultBlock::kScalingsPerColumn);
  for (const StagedMatvec::Part& part : it.parts().first(it.is_gated ? 1 : it.part_count)) {
    // A block's columns lie far apart, so that each starts a long run for the prefetcher.
    const Value apart = (part.columns - 1) / (items * it.item_columns) + 1;
    const Value first = group_id() * apart * it.item_columns;
    loop({first, min(first + apart, part.columns)}, [&](Value column) {
      loop({0, it.rows, it.item_rows}, [&](Value row) {
        const Values sums = sums_on_cpu(it, part, row, column, apart, scalings);
        const Values seconds =
            it.is_gated ? sums_on_cpu(it, it.parts()[1], row, column, apart, scalings) : sums;
        for (int i = 0; i < std::ssize(sums); ++i) {
          it.deliver(row + i / it.item_columns,
                     part.first_column + column + apart * (i % it.item_columns),
                     part.first_column + part.columns,
                     it.is_gated ? math::silu(sums[i]) * seconds[i] : sums[i]);
        }
      });
    });
  }
};

// The more columns share each activation, the less of the time goes to loading those.
int item_columns_for(const PackedMatvec& product) {
  constexpr int64_t kManyColumnsPerUnit = 24;
  const Target& target = product.out.target();
  const bool has_room =
      !target.has_few_registers() && (!target.is_cpu() || target.vector_lanes >= 16);
  const bool is_narrow = product.x.sizes[0] == 1 || product.experts;
  // Eight spill under Intel's compiler.
  const bool has_many = !target.is_cpu() && target.dialect != Dialect::Intel &&
                        product.out.sizes[1] >= kManyColumnsPerUnit * target.compute_units;
  const int columns = has_room && is_narrow ? (has_many ? 8 : 4) : (has_room || is_narrow ? 2 : 1);
  return product.is_gated && !target.is_cpu() ? std::max(columns / 2, 1) : columns;
}

void run_on_cpu(const MatvecPlan& plan) {
  constexpr int64_t kItemsPerCore = 8;
  const int64_t items = kItemsPerCore * plan.it.out.target().compute_units;
  log_schedule("cpu packed matvec");
  launch::launcher(plan.it.out.device)
      .run("packed_matvec", {items, 1}, launch::with(kMatvecOnCpu, plan, items));
}

void run_on_gpu(const MatvecPlan& plan) {
  constexpr int64_t kWorkPerWeight = 32;  // to fetch, decode and use it
  const int device = plan.it.out.device;
  // A depth of 2,048 fills the smaller group.
  const bool is_deep = plan.it.x.sizes[1] >= 4096 && plan.it.x.target().max_group_size >= 128;
  const int group_size = is_deep ? 128 : 64;
  int64_t work = 0;
  for (const PackedWeights& part : plan.it.weights) {
    work += plan.row_blocks() * part.rows() * part.width() * kWorkPerWeight;
  }
  log_schedule("gpu packed matvec");
  launch::launcher(device).run("packed_matvec",
                               {plan.row_blocks() * plan.column_blocks(), group_size, work},
                               launch::with(kMatvecOnGpu, plan, launch::Divisor{plan.row_blocks()},
                                            launch::Constant{tested_subgroup_width(device)}));
}

}  // namespace

bool suits_packed_matvec(int64_t rows) {
  // With more rows, a tile's reuse of each decoded weight makes up for its empty part.
  constexpr int64_t kMostRows = 16;
  return rows > 0 && rows <= kMostRows && !launch::PlainSchedules::are_chosen();
}

void packed_matvec(PackedMatvec product) {
  const Target& target = product.out.target();
  const Aligned x(product.x, kActivationLoadBytes, target.is_cpu() ? DType::F32 : product.x.dtype);
  product.x = x.view();
  std::optional<Aligned> gains;
  if (product.norm_weights) {
    product.norm_weights = gains.emplace(*product.norm_weights, kActivationLoadBytes).view();
  }
  const MatvecPlan plan = {product, item_columns_for(product)};
  target.is_cpu() ? run_on_cpu(plan) : run_on_gpu(plan);
}

}  // namespace ocl::kernels
