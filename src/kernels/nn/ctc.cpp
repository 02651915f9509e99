#include "kernels/nn/ctc.h"

#include "ir/math.h"
#include "kernels/loops/addressed.h"
#include "kernels/loops/walk.h"

// A group takes an item through time, and keeps the last two steps' states in local memory.
namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int64_t kMostLocalBytes = 192 * int64_t{1024};

Value log_sum_exp(Value a, Value b, Value c) {
  const Value largest = max(a, max(b, c));
  const Value shift = select(math::is_inf(largest), 0, largest);
  return log(exp(a - shift) + exp(b - shift) + exp(c - shift)) + shift;
}

constexpr auto kSumPaths = [](Kernel& kernel, const Addressed::Staged& paths, Value loss,
                              const Addressed::Staged& emissions, const Addressed::Staged& labels,
                              const Addressed::Staged& lengths, Direction direction,
                              int64_t capacity) {
  const Value steps = allocate_local(emissions.zero().dtype(), 2 * capacity);
  const Value never = like(emissions.zero(), -INFINITY);
  const Value item = group_id();
  const Value duration = to_index(lengths.at({item, index_constant(0)}));
  const Value states = 2 * to_index(lengths.at({item, index_constant(1)})) + 1;
  const auto directed = [&](Value i, Value count) {
    return direction == Direction::Forward ? i : count - 1 - i;
  };
  const auto before = [&](Value time, Value state) {
    return select(state < 0, never, load(steps, (time & 1) * capacity + max(state, 0)));
  };
  const auto label = [&](Value state) {
    return labels.at({item, directed(max(state, 0), states)});
  };
  const Range own_states = {local_id(), states, kernel.group_size};

  loop(own_states, [&](Value state) { store(steps, state, select(eq(state, 0), 0, never)); });
  barrier();
  loop({0, duration}, [&](Value time) {
    loop(own_states, [&](Value state) {
      const Values point = {item, directed(time, duration), directed(state, states)};
      const Value skipping =
          select(ne(label(state), label(state - 2)), before(time, state - 2), never);
      const Value sum =
          log_sum_exp(before(time, state), before(time, state - 1), skipping) + emissions.at(point);
      store(steps, (~time & 1) * capacity + state, sum);
      store(paths.buffer, paths.offset(index_constant(0), point), sum);
    });
    barrier();
  });
  when(eq(local_id(), 0), [&] {
    store(loss, item,
          -log_sum_exp(before(duration, states - 1), before(duration, states - 2), never));
  });
};

}  // namespace

void sum_paths(const Lattice& lattice, Direction direction, const View& paths, const View& loss) {
  const Target& target = paths.target();
  // Drivers keep some local memory for themselves.
  const int64_t bytes = std::min(target.local_memory_bytes * 3 / 4, kMostLocalBytes);
  const int64_t capacity = bytes / (int64_t{2} * byte_size(paths.dtype));
  require<Unsupported>(paths.sizes[2] <= capacity, "the targets are too long for local memory");
  if (paths.sizes[0] == 0) return;
  launch::launcher(paths.device)
      .run("ctc_loss", {paths.sizes[0], group_size_for(target)},
           launch::with(kSumPaths, Addressed{paths}, loss.buffer(), Addressed{lattice.emissions},
                        Addressed{lattice.labels}, Addressed{lattice.lengths}, direction,
                        launch::Constant{capacity}));
}

}  // namespace ocl::kernels
