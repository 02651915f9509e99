#include "kernels/attention/tiled.h"

#include "kernels/attention/cpu.cl.h"
#include "kernels/attention/gpu.cl.h"
#include "kernels/attention/mma.cl.h"
#include "kernels/tuned/tensor_cores.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Kind = SweepTile::Kind;
using Pair = Sweep::Staged::Pair;
using Side = Sweep::Staged::Side;

// Gives a tuned kernel the sweep's functions. gpu.cl lists them.
class Plugs {
 public:
  Plugs(Kernel& kernel, const Sweep::Staged& sweep)
      : kernel_(kernel),
        sweep_(sweep),
        on_tensor_cores_(sweep.tile.kind == Kind::TensorCores),
        index_{Builder::active().index_type()},
        vector_{sweep.scale.dtype(), own_lanes(sweep)} {}

  Type index() const { return index_; }
  Type vector() const { return vector_; }

  void add_ranges() {
    add("own_begin", {}, [&](const Values&) { return sweep_.own_begin(); });
    add("own_end", {}, [&](const Values&) { return sweep_.own_end(); });
    add("other_begin", {}, [&](const Values&) { return sweep_.other_begin(); });
    add("other_end", {}, [&](const Values&) { return sweep_.other_end(); });
    add("first_column", {}, [&](const Values&) { return sweep_.first_column(); });
    add("may_hide", {index_},
        [&](const Values& at) { return sweep_.may_hide(at[0], sweep_.tile.item_other); });
  }

  void add_memory(Pair pair, const std::string& name) {
    const Lines::Staged& other = sweep_.input(Side::Other, pair);
    add("width_" + name, {}, [&](const Values&) { return other.width; });
    if (sweep_.input(Side::Own, pair).is_present) add_load("load_own_" + name, Side::Own, pair);
    if (on_tensor_cores_) {
      add("memory_" + name, {}, [&](const Values&) { return other.buffer; });
      add("locate_" + name, {index_, index_},
          [&](const Values& at) { return sweep_.locate(Side::Other, pair, at[0], at[1]); });
    } else {
      add_load("load_other_" + name, Side::Other, pair);
    }
    if (sweep_.sums(pair).is_present) add_store("store_" + name, pair);
  }

  void add_softmax() {
    add_elementwise("logit", &Sweep::Staged::logit);
    add_elementwise("hide", &Sweep::Staged::hide);
    add_elementwise("drop", &Sweep::Staged::drop);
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
    add_elementwise("log_weight", &Sweep::Staged::log_weight);
    add("logit_gradient", {index_, index_, vector_, vector_}, [&](const Values& at) {
      return sweep_.logit_gradient(ramp(at[0], vector_.lanes), at[1], at[2], at[3]);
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

  void add_load(const std::string& name, Side side, Pair pair) {
    add(name, {index_, index_}, [&](const Values& at) {
      const Value run = sweep_.load(side, pair, at[0], at[1], columns());
      return on_tensor_cores_ ? bitcast(run, DType::U16) : widen(run);
    });
  }

  void add_store(const std::string& name, Pair pair) {
    add_plug(kernel_, name, {index_, index_, {vector_.dtype, columns()}}, [&](const Values& at) {
      sweep_.store_sums(pair, at[0], at[1], at[2]);
      return Values{};
    });
  }

  // In one load or store.
  int columns() const { return on_tensor_cores_ ? 2 : 4; }

  Kernel& kernel_;
  const Sweep::Staged& sweep_;
  bool on_tensor_cores_;
  Type index_;
  Type vector_;
};

constexpr auto kDefinition = [](Kernel& kernel, const Sweep::Staged& sweep,
                                TensorCores tensor_cores) {
  Plugs plugs(kernel, sweep);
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
                    {"SUMS_OV", sweep.ov_sums.is_present}};
  kernel.type_names = {
      {"Index", plugs.index()}, {"Element", {sum}}, {"Vector", plugs.vector()}, {"Run", {sum, 4}}};
  if (tile.kind == Kind::TensorCores) {
    use_tensor_cores(kernel, kAttentionMmaSource, sweep.key.buffer.dtype(), tensor_cores);
  } else {
    kernel.tuned_source = tile.kind == Kind::Cpu ? kAttentionCpuSource : kAttentionGpuSource;
  }
};

}  // namespace

void run_tiled_sweep(const char* name, const Sweep& sweep) {
  launch::Launcher& launcher = launch::launcher(sweep.attention.key.device);
  launcher.run(name, sweep.grid(),
               launch::with(kDefinition, sweep, tensor_cores_of(launcher.target())));
}

}  // namespace ocl::kernels
