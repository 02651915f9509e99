#include "kernels/attention/tiled.h"

#include "kernels/attention/block_loader.cl.h"
#include "kernels/attention/cpu.cl.h"
#include "kernels/attention/gpu.cl.h"
#include "kernels/attention/mma.cl.h"
#include "kernels/attention/online_softmax.cl.h"
#include "kernels/attention/wgmma.cl.h"
#include "kernels/hardware/matrix_source.h"
#include "kernels/loops/lanes.h"
#include "kernels/schedule_log.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Kind = SweepTile::Kind;
using Pair = Sweep::Staged::Pair;
using Side = Sweep::Staged::Side;

// Gives a tuned kernel the sweep's functions. gpu.cl lists them.
class Plugs {
 public:
  Plugs(Kernel& kernel, const Sweep::Staged& sweep, const MatrixUnit& unit)
      : kernel_(kernel),
        sweep_(sweep),
        unit_(unit),
        on_matrix_unit_(sweep.tile.uses_matrix_unit()),
        index_{Builder::active().index_type()},
        vector_{sweep.scale.dtype(), own_lanes(sweep)} {}

  Type index() const { return index_; }
  Type vector() const { return vector_; }
  // The columns in one load of own rows into fragments, and in one store.
  int own_run() const {
    return std::min(FragmentLayout::vector_length(unit_.instruction->a.inner), sweep_.tile.run);
  }
  int sum_run() const {
    return on_matrix_unit_
               ? std::min(FragmentLayout::vector_length(unit_.instruction->sums.inner), 4)
               : 4;
  }

  void add_ranges() {
    add("own_begin", {}, [&](const Values&) { return sweep_.own_begin(); });
    add("own_end", {}, [&](const Values&) { return sweep_.own_end(); });
    add("other_begin", {}, [&](const Values&) { return sweep_.reached_begin(); });
    add("other_end", {}, [&](const Values&) { return sweep_.reached_end(); });
    add("first_column", {}, [&](const Values&) { return sweep_.first_column(); });
    add("visible_from", {index_}, [&](const Values& at) { return sweep_.visible_from(at[0]); });
    add("may_hide", {index_},
        [&](const Values& at) { return sweep_.may_hide(at[0], sweep_.tile.item_other); });
  }

  void add_memory(Pair pair, const std::string& name) {
    const Lines::Staged& other = sweep_.input(Side::Other, pair);
    add("width_" + name, {}, [&](const Values&) { return other.width; });
    add("row_stride_" + name, {}, [&](const Values&) { return other.strides[3]; });
    if (sweep_.input(Side::Own, pair).is_present) {
      add_rows("own_" + name, Side::Own, pair, sweep_.tile.kind == Kind::Wgmma);
    }
    add_rows("other_" + name, Side::Other, pair, on_matrix_unit_ && unit_.has_ldmatrix());
    if (sweep_.sums(pair).is_present) add_store("store_" + name, pair);
  }

  // A conversion would wait for its load, which has a whole step to arrive.
  bool widens_late() const {
    return sweep_.tile.kind == Kind::Gpu && is_narrow_float(sweep_.key.buffer.dtype());
  }

  void add_widening() {
    const Type fetched = widens_late() ? Type{DType::U32, 2} : Type{vector_.dtype, 4};
    kernel_.type_names.emplace_back("Fetched", fetched);
    add("widen_run", {fetched}, [&](const Values& of) {
      return widens_late() ? widen_pairs(of[0], sweep_.key.buffer.dtype(), 4) : of[0];
    });
  }

  void add_scoring() {
    const bool has_slope = sweep_.scoring.has_slope && sweep_.qk_sums.is_present;
    kernel_.defines.emplace_back("MASKS", sweep_.scoring.may_hide());
    kernel_.defines.emplace_back("HAS_SLOPE", has_slope);
    if (has_slope) add_elementwise("slope", &Sweep::Staged::slope);
    if (!sweep_.scoring.may_hide()) return;
    add("is_masked", {index_}, [&](const Values& at) { return sweep_.is_masked(at[0]); });
    add_elementwise("mask_logit", &Sweep::Staged::mask);
  }

  void add_softmax() {
    add_elementwise("logit", &Sweep::Staged::logit);
    add_elementwise("hide", &Sweep::Staged::hide);
    if (on_matrix_unit_) {
      add_dropout_with_given_words();
    } else {
      add_elementwise("drop", &Sweep::Staged::drop);
    }
    if (sweep_.pass == Pass::Output) {
      add("shift_for", {vector_}, [](const Values& of) { return shift_for(of[0]); });
      add("normalizer_for", {vector_}, [](const Values& of) { return normalizer_for(of[0]); });
      add_plug(kernel_, "store_statistics", {index_, {vector_.dtype}, {vector_.dtype}},
               [&](const Values& at) {
                 sweep_.store_statistics(at[0], at[1], at[2]);
                 return Values{};
               });
      return;
    }
    if (on_matrix_unit_) return add_backward_with_given_statistics();
    add("log_weight", {index_, index_, vector_}, [&](const Values& at) {
      return log_weight(at[2], sweep_.summary(ramp(at[0], vector_.lanes), at[1]));
    });
    add("logit_gradient", {index_, index_, vector_, vector_}, [&](const Values& at) {
      const Value own = ramp(at[0], vector_.lanes);
      return logit_gradient(at[2], sweep_.drop(own, at[1], at[3]), sweep_.summary(own, at[1]));
    });
  }

 private:
  static int own_lanes(const Sweep::Staged& sweep) {
    constexpr int kCacheLine = 64;
    if (sweep.tile.kind == Kind::Cpu) return kCacheLine / byte_size(sweep.scale.dtype());
    return sweep.tile.kind == Kind::Gpu ? 4 : 1;
  }

  void add(const std::string& name, const Types& own,
           const std::function<Value(const Values&)>& body) {
    add_plug(kernel_, name, own, [&](const Values& arguments) { return Values{body(arguments)}; });
  }

  void add_elementwise(const std::string& name,
                       Value (Sweep::Staged::*function)(Value, Value, Value) const) {
    add(name, {index_, index_, vector_}, [&](const Values& at) {
      return (sweep_.*function)(ramp(at[0], vector_.lanes), at[1], at[2]);
    });
  }

  void add_of_queries(const std::string& name, const Lines::Staged& lines) {
    add("memory_" + name, {}, [&](const Values&) { return lines.buffer; });
    add("locate_" + name, {index_},
        [&](const Values& at) { return sweep_.locate_query(lines, at[0]); });
  }

  void add_dropout_with_given_words() {
    if (!sweep_.words.is_present) return;
    add_of_queries("words", sweep_.words);
    add("dropout_factor", {index_, index_, {DType::U32, 2}}, [&](const Values& at) {
      const Value key = sweep_.key_position(at[0], at[1]);
      return sweep_.dropout.factor(lane(at[2], 0), lane(at[2], 1), key);
    });
  }

  void add_backward_with_given_statistics() {
    const Type statistics = {vector_.dtype, 4};
    add_of_queries("statistics", sweep_.statistics);
    add("weigh", {vector_, statistics},
        [](const Values& of) { return log_weight(of[0], Summary::of(of[1])); });
    add("pull", {vector_, vector_, statistics},
        [](const Values& of) { return logit_gradient(of[0], of[1], Summary::of(of[2])); });
  }

  void add_rows(const std::string& name, Side side, Pair pair, bool are_copied) {
    if (are_copied) {
      add("memory_" + name, {}, [&](const Values&) { return sweep_.input(side, pair).buffer; });
      return add("locate_" + name, {index_, index_},
                 [&](const Values& at) { return sweep_.locate(side, pair, at[0], at[1]); });
    }
    add("load_" + name, {index_, index_}, [&](const Values& at) {
      if (!on_matrix_unit_ && !widens_late())
        return widen(sweep_.load(side, pair, at[0], at[1], 4));
      const Value offset = sweep_.locate(side, pair, at[0], at[1]);
      const Value words = bitcast(sweep_.input(side, pair).buffer, DType::U32);
      const int count = (side == Side::Own && on_matrix_unit_ ? own_run() : sweep_.tile.run) / 2;
      if (on_matrix_unit_)
        return select(offset >= 0, load_run(words, max(offset, 0) >> 1, count, true), 0);
      return branch(
          offset >= 0, [&] { return Values{load_run(words, offset >> 1, count, true)}; },
          [&] { return Values{splat(constant(DType::U32, 0), count)}; })[0];
    });
  }

  void add_store(const std::string& name, Pair pair) {
    add_plug(kernel_, name, {index_, index_, {vector_.dtype, sum_run()}}, [&](const Values& at) {
      sweep_.store_sums(pair, at[0], at[1], at[2]);
      return Values{};
    });
  }

  Kernel& kernel_;
  const Sweep::Staged& sweep_;
  const MatrixUnit& unit_;
  bool on_matrix_unit_;
  Type index_;
  Type vector_;
};

// What else picks the kernel's source.
struct SweepVariant {
  bool scales_late;
  bool has_few_registers;
  bool prefetches;
  bool has_slow_exp;

  static SweepVariant of(const Sweep& sweep, const Target& target) {
    const Attention& attention = sweep.attention;
    const bool is_forward = sweep.pass == Pass::Output;
    const bool has_few_registers = target.has_few_registers();
    return {sweep.schedule.tile.uses_matrix_unit() && is_forward && !attention.bias &&
                (attention.scoring == nullptr || !attention.scoring->changes_scores) &&
                static_cast<float>(attention.scale) > 0,
            has_few_registers,
            !has_few_registers || (is_forward && !target.faults.duplicates_loop_state),
            target.faults.has_slow_exp && attention.key.dtype != DType::F64};
  }
};

constexpr auto kDefinition = [](Kernel& kernel, const Sweep::Staged& sweep, const MatrixUnit& unit,
                                SweepVariant variant) {
  Plugs plugs(kernel, sweep, unit);
  plugs.add_ranges();
  plugs.add_memory(Pair::Qk, "qk");
  plugs.add_memory(Pair::Ov, "ov");
  plugs.add_softmax();

  const SweepTile& tile = sweep.tile;
  const DType sum = sweep.scale.dtype();
  kernel.defines = {{"OWN", tile.own},
                    {"OTHER", tile.other},
                    {"WIDTH", tile.width},
                    {"ITEM_OWN", tile.item_own},
                    {"ITEM_OTHER", tile.item_other},
                    {"LANES", plugs.vector().lanes},
                    {"IS_FORWARD", sweep.pass == Pass::Output},
                    {"SUMS_QK", sweep.qk_sums.is_present},
                    {"SUMS_OV", sweep.ov_sums.is_present}};
  plugs.add_scoring();
  kernel.type_names = {
      {"Index", plugs.index()}, {"Element", {sum}}, {"Vector", plugs.vector()}, {"Run", {sum, 4}}};
  if (tile.uses_matrix_unit()) {
    use_matrix_unit(kernel, unit);
    use_lane_swaps(kernel, unit);
    kernel.type_names.emplace_back("OwnRun", Type{DType::U32, plugs.own_run() / 2});
    kernel.defines.emplace_back("OWN_RUN", plugs.own_run());
    kernel.defines.emplace_back("SUM_RUN", plugs.sum_run());
    kernel.defines.emplace_back("DEPTH", tile.depth);
    kernel.defines.emplace_back("HOLDS_OWN", tile.holds_own);
    kernel.defines.emplace_back("DROPS", sweep.words.is_present);
    kernel.defines.emplace_back("SCALES_LATE", variant.scales_late);
    kernel.defines.emplace_back("HAVE_ONE_STRIDE",
                                sweep.pass != Pass::KeyGradient || !sweep.may_share_heads);
    if (tile.kind == Kind::Wgmma) use_wgmma(kernel, unit, {tile.item_other, tile.width});
    kernel.tuned_source += tile.kind == Kind::Wgmma ? kAttentionWgmmaSource : kAttentionMmaSource;
    kernel.tuned_source += kAttentionBlockLoaderSource;
    kernel.tuned_source += kAttentionOnlineSoftmaxSource;
  } else {
    kernel.tuned_source = tile.kind == Kind::Cpu ? kAttentionCpuSource : kAttentionGpuSource;
    kernel.needs_many_registers = true;
    plugs.add_widening();
    kernel.defines.emplace_back("HAS_FEW_REGISTERS", variant.has_few_registers);
    kernel.defines.emplace_back("HAS_SLOW_EXP", variant.has_slow_exp);
    kernel.defines.emplace_back("PREFETCHES", variant.prefetches);
  }
};

}  // namespace

void run_tiled_sweep(const char* name, const Sweep& sweep) {
  launch::Launcher& launcher = launch::launcher(sweep.attention.key.device);
  const Target& target = launcher.target();
  log_schedule(sweep.schedule.tile.uses_matrix_unit() ? "matrix unit attention"
                                                      : "attention in tiles");
  const MatrixUnit unit = sweep.schedule.tile.uses_matrix_unit()
                              ? MatrixUnit::of(target, sweep.attention.key.dtype)
                              : MatrixUnit();
  launcher.run(
      name, sweep.grid(),
      launch::with(kDefinition, sweep, unit, launch::Constant{SweepVariant::of(sweep, target)}));
}

}  // namespace ocl::kernels
