#include "kernels/foreach.h"

#include "kernels/loops/walk.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// OpenCL promises 1,024 bytes of arguments; the rest is for what the launcher adds.
constexpr size_t kArgumentBytes = 1000;
constexpr int64_t kElementsPerGroup = 8192;

// The calls of one launch. Spare slots repeat the last call and get no groups, so that one kernel
// serves any number of calls.
struct Batch {
  // first group, count, the output, the tensors, the scalars
  using Slot = Values;
  static constexpr size_t kFirstInput = 3;
  using Staged = SmallVector<Slot, 24>;

  std::span<const DenseCall> calls;
  size_t slots;
  DType dtype;
  bool is_in_place;

  static int64_t groups_of(const DenseCall& call) {
    return ceil_div(call.count, kElementsPerGroup);
  }

  int64_t groups() const {
    int64_t total = 0;
    for (const DenseCall& call : calls) total += groups_of(call);
    return total;
  }

  Staged stage(launch::Arguments& arguments) const {
    arguments(is_in_place);
    Staged staged;
    int64_t first_group = 0;
    for (size_t i = 0; i < slots; ++i) {
      const DenseCall& call = calls[std::min(i, calls.size() - 1)];
      const auto buffer = [&](runtime::Address address) {
        return arguments(launch::Buffer{address, dtype, call.count});
      };
      Slot& slot = staged.emplace_back(
          Slot{arguments(first_group), arguments(call.count), buffer(call.out)});
      for (size_t t = 0; t < call.tensors.size(); ++t) {
        slot.push_back(t == 0 && is_in_place ? slot.back() : buffer(call.tensors[t]));
      }
      for (const Number scalar : call.scalars)
        slot.push_back(arguments(scalar.to(compute_type(dtype))));
      if (i < calls.size()) first_group += groups_of(call);
    }
    return staged;
  }
};

// Arguments cannot be indexed, so a group finds its slot by a binary search of branches.
Batch::Slot own_slot(std::span<const Batch::Slot> slots) {
  if (slots.size() == 1) return slots[0];
  const size_t half = slots.size() / 2;
  return branch(
      group_id() < slots[half][0], [&] { return own_slot(slots.first(half)); },
      [&] { return own_slot(slots.subspan(half)); });
}

constexpr auto kDefinition = [](Kernel& kernel, const Batch::Staged& slots, ScalarFunction function,
                                int lanes, bool aligned) {
  const Batch::Slot slot = own_slot(slots);
  const auto apply = [&](Value i, int width) {
    Values inputs(slot.begin() + Batch::kFirstInput, slot.end());
    for (Value& input : inputs) {
      if (input.type().is_buffer()) input = widen(load_run(input, i, width, aligned));
    }
    store_run(slot[2], i, cast_like(function(inputs), slot[2]), aligned);
  };
  const Value first = (group_id() - slot[0]) * kElementsPerGroup;
  const Value end = min(first + kElementsPerGroup, slot[1]);
  const Value whole = end & -lanes;
  loop({first + local_id() * lanes, whole, kernel.group_size * lanes},
       [&](Value i) { apply(i, lanes); });
  loop({whole + local_id(), end, kernel.group_size, /*unroll=*/1}, [&](Value i) { apply(i, 1); });
};

bool is_aligned(const DenseCall& call, uint64_t bytes) {
  return call.out % bytes == 0 &&
         std::ranges::all_of(call.tensors, [&](runtime::Address it) { return it % bytes == 0; });
}

}  // namespace

void elementwise_each(const char* name, ScalarFunction function, int device, DType dtype,
                      std::span<const DenseCall> calls) {
  if (calls.empty()) return;
  launch::Launcher& launcher = launch::launcher(device);
  const Target& target = launcher.target();
  const bool is_in_place =
      std::ranges::all_of(calls, [](const DenseCall& it) { return it.out == it.tensors[0]; });
  const size_t buffers = calls[0].tensors.size() + (is_in_place ? 0 : 1);
  const size_t slots = kArgumentBytes / (8 * (2 + 2 * buffers + calls[0].scalars.size()));
  const auto vector_bytes = static_cast<uint64_t>(target.vector_lanes) * byte_size(dtype);

  for (size_t first = 0; first < calls.size(); first += slots) {
    const Batch batch = {calls.subspan(first, std::min(slots, calls.size() - first)), slots, dtype,
                         is_in_place};
    if (batch.groups() == 0) continue;
    const bool aligned =
        !target.is_cpu() && std::ranges::all_of(batch.calls, [&](const DenseCall& it) {
          return is_aligned(it, vector_bytes);
        });
    const int lanes = aligned || target.is_cpu() ? target.vector_lanes : 1;
    launcher.run(name, {batch.groups(), group_size_for(target)},
                 launch::with(kDefinition, batch, function, launch::Constant{lanes}, aligned));
  }
}

}  // namespace ocl::kernels
