#include "kernels/attention/tiled.h"

#include <numbers>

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
using Kind = AttentionTile::Kind;
using Pair = FlashPass::Staged::Pair;
using Side = FlashPass::Staged::Side;

// Gives a handwritten kernel the pass's functions. gpu.cl lists them.
class Callbacks {
 public:
  Callbacks(Kernel& kernel, const FlashPass::Staged& flash, const MatrixUnit& unit)
      : kernel_(kernel),
        flash_(flash),
        unit_(unit),
        on_matrix_unit_(flash.tile.uses_matrix_unit()),
        index_{Builder::active().index_type()},
        vector_{flash.scale.dtype(), own_lanes(flash)} {}

  Type index() const { return index_; }
  Type vector() const { return vector_; }
  // The columns in one load of own rows into fragments, and in one store.
  int own_run() const {
    return std::min(FragmentLayout::vector_length(unit_.instruction->a.inner), flash_.tile.run);
  }
  int sum_run() const {
    return on_matrix_unit_
               ? std::min(FragmentLayout::vector_length(unit_.instruction->sums.inner), 4)
               : 4;
  }

  void add_ranges() {
    add("own_begin", {}, [&](const Values&) { return flash_.own_begin(); });
    add("own_end", {}, [&](const Values&) { return flash_.own_end(); });
    add("other_begin", {}, [&](const Values&) { return flash_.window_begin(); });
    add("other_end", {}, [&](const Values&) { return flash_.window_end(); });
    add("first_column", {}, [&](const Values&) { return flash_.first_column(); });
    add("visible_from", {index_}, [&](const Values& at) { return flash_.visible_from(at[0]); });
    add("may_hide", {index_},
        [&](const Values& at) { return flash_.may_hide(at[0], flash_.tile.item_other); });
  }

  void add_memory(Pair pair, const std::string& name) {
    const Lines::Staged& other = flash_.input(Side::Other, pair);
    add("width_" + name, {}, [&](const Values&) { return other.width; });
    add("row_stride_" + name, {}, [&](const Values&) { return other.strides[3]; });
    if (flash_.input(Side::Own, pair).is_present) {
      add_rows("own_" + name, Side::Own, pair, flash_.tile.kind == Kind::Wgmma);
    }
    add_rows("other_" + name, Side::Other, pair, on_matrix_unit_ && unit_.has_ldmatrix());
    if (flash_.sums(pair).is_present) add_store("store_" + name, pair);
  }

  // A conversion would wait for its load, which has a whole step to arrive.
  bool widens_late() const {
    return flash_.tile.kind == Kind::Gpu && is_narrow_float(flash_.key.buffer.dtype());
  }

  void add_widening() {
    const Type fetched = widens_late() ? Type{DType::U32, 2} : Type{vector_.dtype, 4};
    kernel_.type_names.emplace_back("Fetched", fetched);
    add("widen_run", {fetched}, [&](const Values& of) {
      return widens_late() ? widen_pairs(of[0], flash_.key.buffer.dtype(), 4) : of[0];
    });
  }

  void add_scoring() {
    const bool has_slope = flash_.scoring.has_slope && flash_.qk_sums.is_present;
    kernel_.defines.emplace_back("MASKS", flash_.scoring.may_hide());
    kernel_.defines.emplace_back("HAS_SLOPE", has_slope);
    if (has_slope) add_elementwise("slope", &FlashPass::Staged::slope);
    if (!flash_.scoring.may_hide()) return;
    add("is_masked", {index_}, [&](const Values& at) { return flash_.is_masked(at[0]); });
    add_elementwise("mask_logit", &FlashPass::Staged::mask);
  }

  void add_softmax() {
    add_elementwise("logit", &FlashPass::Staged::logit);
    add_elementwise("hide", &FlashPass::Staged::hide);
    if (on_matrix_unit_) {
      add_dropout_with_given_words();
    } else {
      add_elementwise("drop", &FlashPass::Staged::drop);
    }
    if (flash_.pass == Pass::Output) {
      add("shift_for", {vector_}, [](const Values& of) { return shift_for(of[0]); });
      add("normalizer_for", {vector_}, [](const Values& of) { return normalizer_for(of[0]); });
      add_callback(kernel_, "store_statistics", {index_, {vector_.dtype}, {vector_.dtype}},
                   [&](const Values& at) {
                     flash_.store_statistics(at[0], at[1], at[2]);
                     return Values{};
                   });
      return;
    }
    if (on_matrix_unit_) return add_backward_with_given_statistics();
    add("log_weight", {index_, index_, vector_}, [&](const Values& at) {
      return log_weight(at[2], flash_.summary(ramp(at[0], vector_.lanes), at[1]));
    });
    add("logit_gradient", {index_, index_, vector_, vector_}, [&](const Values& at) {
      const Value own = ramp(at[0], vector_.lanes);
      return logit_gradient(at[2], flash_.drop(own, at[1], at[3]), flash_.summary(own, at[1]));
    });
  }

 private:
  static int own_lanes(const FlashPass::Staged& flash) {
    constexpr int kCacheLine = 64;
    if (flash.tile.kind == Kind::Cpu) return kCacheLine / byte_size(flash.scale.dtype());
    return flash.tile.kind == Kind::Gpu ? 4 : 1;
  }

  void add(const std::string& name, const Types& own,
           const std::function<Value(const Values&)>& body) {
    add_callback(kernel_, name, own,
                 [&](const Values& arguments) { return Values{body(arguments)}; });
  }

  void add_elementwise(const std::string& name,
                       Value (FlashPass::Staged::*function)(Value, Value, Value) const) {
    add(name, {index_, index_, vector_}, [&](const Values& at) {
      return (flash_.*function)(ramp(at[0], vector_.lanes), at[1], at[2]);
    });
  }

  void add_of_queries(const std::string& name, const Lines::Staged& lines) {
    add("memory_" + name, {}, [&](const Values&) { return lines.buffer; });
    add("locate_" + name, {index_},
        [&](const Values& at) { return flash_.locate_query(lines, at[0]); });
  }

  void add_dropout_with_given_words() {
    if (!flash_.words.is_present) return;
    add_of_queries("words", flash_.words);
    add("dropout_factor", {index_, index_, {DType::U32, 2}}, [&](const Values& at) {
      const Value key = flash_.key_position(at[0], at[1]);
      return flash_.dropout.factor(lane(at[2], 0), lane(at[2], 1), key);
    });
  }

  void add_backward_with_given_statistics() {
    const Type statistics = {vector_.dtype, 4};
    add_of_queries("statistics", flash_.statistics);
    add("weigh", {vector_, statistics}, [](const Values& of) {
      const Summary query = Summary::of(of[1]);
      return mul_add(of[0] - query.shift, std::numbers::log2e,
                     query.log_total * -std::numbers::log2e);
    });
    add("pull", {vector_, vector_, statistics},
        [](const Values& of) { return logit_gradient(of[0], of[1], Summary::of(of[2])); });
  }

  void add_rows(const std::string& name, Side side, Pair pair, bool are_copied) {
    if (are_copied) {
      add("memory_" + name, {}, [&](const Values&) { return flash_.input(side, pair).buffer; });
      return add("locate_" + name, {index_, index_},
                 [&](const Values& at) { return flash_.locate(side, pair, at[0], at[1]); });
    }
    add("load_" + name, {index_, index_}, [&](const Values& at) {
      if (!on_matrix_unit_ && !widens_late())
        return widen(flash_.load(side, pair, at[0], at[1], 4));
      const Value offset = flash_.locate(side, pair, at[0], at[1]);
      const Value words = bitcast(flash_.input(side, pair).buffer, DType::U32);
      const int count = (side == Side::Own && on_matrix_unit_ ? own_run() : flash_.tile.run) / 2;
      if (on_matrix_unit_)
        return select(offset >= 0, load_run(words, max(offset, 0) >> 1, count, true), 0);
      return branch(
          offset >= 0, [&] { return Values{load_run(words, offset >> 1, count, true)}; },
          [&] { return Values{splat(constant(DType::U32, 0), count)}; })[0];
    });
  }

  void add_store(const std::string& name, Pair pair) {
    add_callback(kernel_, name, {index_, index_, {vector_.dtype, sum_run()}},
                 [&](const Values& at) {
                   flash_.store_sums(pair, at[0], at[1], at[2]);
                   return Values{};
                 });
  }

  Kernel& kernel_;
  const FlashPass::Staged& flash_;
  const MatrixUnit& unit_;
  bool on_matrix_unit_;
  Type index_;
  Type vector_;
};

// What else picks the kernel's source.
struct AttentionVariant {
  bool scales_late;
  bool has_few_registers;
  bool prefetches;
  bool has_slow_exp;

  static AttentionVariant of(const FlashPass& flash, const Target& target) {
    const Attention& attention = flash.attention;
    const bool is_forward = flash.pass == Pass::Output;
    const bool has_few_registers = target.has_few_registers();
    return {flash.schedule.tile.uses_matrix_unit() && is_forward && !attention.bias &&
                (attention.scoring == nullptr || !attention.scoring->changes_scores) &&
                static_cast<float>(attention.scale) > 0,
            has_few_registers,
            !has_few_registers || (is_forward && !target.faults.duplicates_loop_state),
            target.faults.has_slow_exp && attention.key.dtype != DType::F64};
  }
};

constexpr auto kDefinition = [](Kernel& kernel, const FlashPass::Staged& flash,
                                const MatrixUnit& unit, AttentionVariant variant) {
  Callbacks callbacks(kernel, flash, unit);
  callbacks.add_ranges();
  callbacks.add_memory(Pair::Qk, "qk");
  callbacks.add_memory(Pair::Ov, "ov");
  callbacks.add_softmax();

  const AttentionTile& tile = flash.tile;
  const DType sum = flash.scale.dtype();
  kernel.defines = {{"OWN", tile.own},
                    {"OTHER", tile.other},
                    {"WIDTH", tile.width},
                    {"ITEM_OWN", tile.item_own},
                    {"ITEM_OTHER", tile.item_other},
                    {"LANES", callbacks.vector().lanes},
                    {"IS_FORWARD", flash.pass == Pass::Output},
                    {"SUMS_QK", flash.qk_sums.is_present},
                    {"SUMS_OV", flash.ov_sums.is_present}};
  callbacks.add_scoring();
  kernel.type_names = {{"Index", callbacks.index()},
                       {"Element", {sum}},
                       {"Vector", callbacks.vector()},
                       {"Run", {sum, 4}}};
  if (tile.uses_matrix_unit()) {
    use_matrix_unit(kernel, unit);
    use_lane_swaps(kernel, unit);
    kernel.type_names.emplace_back("OwnRun", Type{DType::U32, callbacks.own_run() / 2});
    kernel.defines.emplace_back("OWN_RUN", callbacks.own_run());
    kernel.defines.emplace_back("SUM_RUN", callbacks.sum_run());
    kernel.defines.emplace_back("DEPTH", tile.depth);
    kernel.defines.emplace_back("HOLDS_OWN", tile.holds_own);
    kernel.defines.emplace_back("DROPS", flash.words.is_present);
    kernel.defines.emplace_back("SCALES_LATE", variant.scales_late);
    kernel.defines.emplace_back("HAVE_ONE_STRIDE",
                                flash.pass != Pass::KeyGradient || !flash.may_share_heads);
    if (tile.kind == Kind::Wgmma) use_wgmma(kernel, unit, {tile.item_other, tile.width});
    kernel.handwritten_source +=
        tile.kind == Kind::Wgmma ? kAttentionWgmmaSource : kAttentionMmaSource;
    kernel.handwritten_source += kAttentionBlockLoaderSource;
    kernel.handwritten_source += kAttentionOnlineSoftmaxSource;
  } else {
    kernel.handwritten_source =
        with_loop_macros(tile.kind == Kind::Cpu ? kAttentionCpuSource : kAttentionGpuSource);
    kernel.needs_many_registers = true;
    callbacks.add_widening();
    kernel.defines.emplace_back("HAS_FEW_REGISTERS", variant.has_few_registers);
    kernel.defines.emplace_back("HAS_SLOW_EXP", variant.has_slow_exp);
    kernel.defines.emplace_back("PREFETCHES", variant.prefetches);
  }
};

}  // namespace

void run_tiled_pass(const char* name, const FlashPass& flash) {
  launch::Launcher& launcher = launch::launcher(flash.attention.key.device);
  const Target& target = launcher.target();
  log_schedule(flash.schedule.tile.uses_matrix_unit() ? "matrix unit attention"
                                                      : "attention in tiles");
  const MatrixUnit unit = flash.schedule.tile.uses_matrix_unit()
                              ? MatrixUnit::of(target, flash.attention.key.dtype)
                              : MatrixUnit();
  launcher.run(name, flash.grid(),
               launch::with(kDefinition, flash, unit,
                            launch::Constant{AttentionVariant::of(flash, target)}));
}

}  // namespace ocl::kernels
