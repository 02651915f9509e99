#include "kernels/attention/attention.h"

#include "kernels/attention/decoding.h"
#include "kernels/attention/mask_window.h"
#include "kernels/attention/tiled.h"
#include "kernels/contraction/self_test.h"
#include "kernels/loops/rows.h"
#include "kernels/loops/subgroup_width.h"
#include "kernels/pointwise/elementwise.h"
#include "kernels/reduction/reductions.h"
#include "kernels/schedule_log.h"
#include "kernels/tuning/tuning.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr size_t kFeatures = 3;

bool has_aligned_lines(const View& view) {
  const int run = line_alignment(view.dtype);
  for (size_t dim = 0; dim < kFeatures; ++dim) {
    if (view.sizes[dim] > 1 && view.strides[dim] % run != 0) return false;
  }
  return view.strides[kFeatures] == 1 && view.sizes[kFeatures] % run == 0 &&
         view.address % (uint64_t{1} * run * byte_size(view.dtype)) == 0;
}

Dims padded_sizes(const View& view) {
  Dims sizes = view.sizes;
  sizes[kFeatures] = round_up(sizes[kFeatures], line_alignment(view.dtype));
  return sizes;
}

// An input, or a copy of it with aligned lines that are padded with zeros.
class AlignedInput {
 public:
  explicit AlignedInput(const View& input) : input_(input) {
    if (has_aligned_lines(input)) return;
    const View& padded = copy_.emplace(input.device, input.dtype, padded_sizes(input)).view();
    if (padded.count() > input.count()) fill(padded, 0);
    copy(padded.slice(kFeatures, 0, input.sizes[kFeatures]), input);
  }

  const View& view() const { return copy_ ? copy_->view() : input_; }

 private:
  const View& input_;
  std::optional<Scratch> copy_;
};

// Where a pass's sums go: straight to the result if they can, and otherwise to a part for each
// split, to be merged.
class Sums {
 public:
  Sums(const View& result, const FlashPass& flash) : result_(result) {
    if (flash.schedule.splits > 1 || !has_aligned_lines(result)) {
      Dims sizes = padded_sizes(result);
      sizes.insert(0, flash.schedule.splits);
      parts_.emplace(result.device, compute_type(result.dtype), sizes);
    }
  }

  const View& destination() const { return parts_ ? parts_->view() : result_; }

  std::optional<View> parts() const {
    if (!parts_) return std::nullopt;
    return parts_->view().slice(kFeatures + 1, 0, result_.sizes[kFeatures]);
  }

  void add_parts() const {
    if (const std::optional<View> all = parts()) {
      reduce("attention_merge", kSum, all->dtype, result_.unsqueeze(0), *all, DimSet().set(0));
    }
  }

 private:
  const View& result_;
  std::optional<Scratch> parts_;
};

// No pass writes what lies between sequences.
Lines to_write(const Attention& attention, const View& view) {
  if (attention.sequences) fill(view, 0);
  return {view};
}

// What all passes of one call share.
class PassPlanner {
 public:
  explicit PassPlanner(const Attention& given)
      : query_(given.query),
        key_(given.key),
        value_(given.value),
        words_(given.dropout, given.query.device, given.query.sizes),
        window_(given.bias),
        attention_(given) {
    require<Unsupported>(can_attend(given.key.target(), given.key.dtype,
                                    std::max(given.key.sizes[3], given.value.sizes[3])),
                         "it has no kernel for such heads");
    attention_.query = query_.view();
    attention_.key = key_.view();
    attention_.value = value_.view();
  }

  FlashPass plan(Pass pass) const {
    const AttentionSchedule schedule = tested_schedule(pass);
    return {pass,
            attention_,
            schedule,
            {words_.view()},
            {window_.view()},
            {pass, attention_, schedule.tile}};
  }

 private:
  // Each failed self-test takes a feature from the target.
  AttentionSchedule tested_schedule(Pass pass) const {
    const View& key = attention_.key;
    const AttentionShape shape = shape_of(pass, attention_);
    while (true) {
      const int registers = attention_.registers > 0
                                ? attention_.registers
                                : tuning_of(key.device).attention_registers(key.target(), shape);
      const AttentionSchedule schedule = choose_schedule(key.target(), shape, registers);
      if (!schedule.tile.uses_matrix_unit()) return schedule;
      using launch::Feature;
      const bool is_wgmma = schedule.tile.kind == AttentionTile::Kind::Wgmma;
      if ((key.target().emulates_matrix || tested_subgroup_width(key.device) > 0) &&
          passes_self_test(key.device, is_wgmma ? Feature::Wgmma : Feature::Matrix, key.dtype)) {
        return schedule;
      }
    }
  }

  AlignedInput query_;
  AlignedInput key_;
  AlignedInput value_;
  QueryWords words_;
  MaskWindow window_;
  Attention attention_;
};

// One of the numbers that each query has.
View entry(const View& numbers, int64_t which) {
  return numbers.slice(numbers.rank() - 1, which, 1);
}

// Each split has normalized its sums by its own statistics.
void merge_outputs(const View& out, const View& statistics, const View& parts,
                   const View& part_statistics) {
  const Operand part_largest = read(entry(part_statistics, 0));
  const Operand part_total = read(entry(part_statistics, 1));
  rows(
      "attention_statistics", DimSet().set(0),
      [](Row& row, Access largest, Access total, Access part_largest, Access part_total) {
        const Value top = row.reduce(kMax, [&] { return part_largest.load(); });
        const Value sum = row.reduce(
            kSum, [&] { return part_total.load() * exp(part_largest.load() - shift_for(top)); });
        largest.store(top);
        total.store(sum);
      },
      write(entry(statistics, 0)), write(entry(statistics, 1)), part_largest, part_total);
  rows(
      "attention_merge", DimSet().set(0),
      [](Row& row, Access out, Access part, Access largest, Access total, Access part_largest,
         Access part_total) {
        const Value sum = row.reduce(kSum, [&] {
          return part.load() * (part_total.load() * exp(part_largest.load() - shift_for(largest)));
        });
        out.store(sum * normalizer_for(total));
      },
      write(out), read(parts), read(entry(statistics, 0)), read(entry(statistics, 1)), part_largest,
      part_total);
}

// See FlashPass::statistics.
void summarize(const View& summaries, const View& statistics, const View& out, const View& grad_out,
               const std::optional<View>& grad_log_total) {
  rows(
      "attention_summary", DimSet().set(kFeatures),
      [](Row& row, Access shift, Access log_total, Access product, Access largest, Access total,
         Access out, Access grad_out, Access grad_log_total) {
        product.store(row.reduce(kSum, [&] { return out.load() * grad_out.load(); }) -
                      grad_log_total.load());
        shift.store(shift_for(largest));
        log_total.store(select(eq(total.load(), 0), 0, log(total)));
      },
      write(entry(summaries, 0)), write(entry(summaries, 1)), write(entry(summaries, 2)),
      read(entry(statistics, 0)), read(entry(statistics, 1)), read(out), read(grad_out),
      read_or(grad_log_total, Number(0).to(statistics.dtype)));
}

}  // namespace

bool can_attend(const Target& target, DType dtype, int64_t width) {
  constexpr int kSmallestGroup = 64;
  constexpr int64_t kLocalMemory = 32 << 10;
  const bool fits = target.is_cpu() || (target.max_group_size >= kSmallestGroup &&
                                        target.local_memory_bytes >= kLocalMemory);
  return fits && is_float(dtype) && (dtype != DType::F64 || target.fp64) && width <= kWidestHead;
}

void attend(const Attention& attention, const View& out, const View& statistics) {
  const PassPlanner planner(attention);
  FlashPass flash = planner.plan(Pass::Output);
  const auto run = flash.schedule.tile.kind == AttentionTile::Kind::Decoding ? run_decoding_pass
                                                                             : run_tiled_pass;
  const Sums sums(out, flash);
  flash.ov_sums = to_write(attention, sums.destination());
  const std::optional<View> parts = sums.parts();
  if (!parts || flash.schedule.splits == 1) {
    flash.statistics = to_write(attention, statistics);
    run("attention", flash);
    return sums.add_parts();
  }
  log_schedule("attention with split keys");
  Dims sizes = statistics.sizes;
  sizes.insert(0, flash.schedule.splits);
  const Scratch part_statistics(out.device, statistics.dtype, sizes);
  flash.statistics = to_write(attention, part_statistics.view());
  run("attention", flash);
  merge_outputs(out, statistics, *parts, part_statistics.view());
}

void attend_backward(const Attention& attention, const View& out, const View& statistics,
                     const View& grad_out, const AttentionGradients& gradients) {
  const PassPlanner planner(attention);
  const AlignedInput aligned_grad_out(grad_out);
  const Scratch summaries(out.device, statistics.dtype,
                          {out.sizes[0], out.sizes[1], out.sizes[2], 4});
  summarize(summaries.view(), statistics, out, grad_out, gradients.log_total);

  using Result = std::optional<View>;
  const auto run = [&](const char* name, FlashPass& flash, const Result& qk, const Result& ov) {
    flash.statistics = {summaries.view()};
    flash.grad_out = {aligned_grad_out.view()};
    std::optional<Sums> qk_sums;
    std::optional<Sums> ov_sums;
    flash.qk_sums = qk ? to_write(attention, qk_sums.emplace(*qk, flash).destination()) : Lines();
    flash.ov_sums = ov ? to_write(attention, ov_sums.emplace(*ov, flash).destination()) : Lines();
    run_tiled_pass(name, flash);
    if (qk_sums) qk_sums->add_parts();
    if (ov_sums) ov_sums->add_parts();
  };
  if (gradients.query) {
    FlashPass flash = planner.plan(Pass::QueryGradient);
    run("attention_query_gradient", flash, gradients.query, {});
  }
  if (!gradients.key_and_value) return;
  const auto& [of_key, of_value] = *gradients.key_and_value;
  FlashPass flash = planner.plan(Pass::KeyGradient);
  // Both sums would spill there. Apart, the logits are computed once more.
  if (flash.schedule.tile.kind == AttentionTile::Kind::Gpu &&
      out.target().faults.duplicates_loop_state) {
    run("attention_key_gradient", flash, of_key, {});
    return run("attention_value_gradient", flash, {}, of_value);
  }
  run("attention_key_gradient", flash, of_key, of_value);
}

}  // namespace ocl::kernels
