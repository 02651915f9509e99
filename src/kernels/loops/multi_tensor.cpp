#include "kernels/loops/multi_tensor.h"

#include "kernels/loops/subgroup_width.h"
#include "kernels/loops/team.h"
#include "kernels/loops/walk.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Role = Part::Role;
using Kind = Operand::Kind;

// OpenCL promises 1,024 bytes of arguments. The rest is for the chunks' length, the program's own
// buffers and the launcher's reports.
constexpr size_t kArgumentBytes = 960;
constexpr size_t kNumberBytes = 8;
constexpr size_t kBufferBytes = 16;
constexpr size_t kMostSlots = kArgumentBytes / (2 * kNumberBytes + kBufferBytes);

constexpr int64_t kLongestChunk = 8192;
constexpr int64_t kNeverReachedGroup = int64_t{1} << 30;

bool is_dense(const Part& part) { return part.role == Role::Read || part.role == Role::Write; }
bool is_written(const Part& part) {
  return part.role == Role::Write || part.role == Role::WriteForChunk;
}
bool is_memory(const Part& part) {
  return is_dense(part) || is_written(part) || part.role == Role::ReadOne;
}

// The calls of one launch. Spare slots get no groups, so that one kernel serves any number of
// calls; and always the same buffer, which then need not be set again.
struct Batch {
  struct Staged {
    SmallVector<Part, 6> parts;  // roles and types
    // The first group, the count, then a value for each part that has one.
    SmallVector<Values, kMostSlots> slots;
    Value chunk_length;
    int lanes;
    bool aligned;
  };

  std::span<const DenseCall> calls;
  size_t slots;
  int64_t chunk_length;
  int lanes;
  bool aligned;

  int64_t groups() const {
    int64_t total = 0;
    for (const DenseCall& call : calls) total += ceil_div(call.count, chunk_length);
    return total;
  }

  Staged stage(launch::Arguments& arguments) const {
    Staged staged = {
        {}, {}, arguments(chunk_length), arguments(launch::Constant{lanes}), arguments(aligned)};
    arguments(launch::Constant{static_cast<uint8_t>(calls[0].parts.size())});
    for (const Part& part : calls[0].parts) {
      staged.parts.push_back({arguments(part.role), arguments(part.dtype)});
    }
    int64_t first_group = 0;
    for (size_t i = 0; i < slots; ++i) {
      const bool is_used = i < calls.size();
      const int64_t count = is_used ? calls[i].count : 0;
      Values& slot = staged.slots.emplace_back(
          Values{arguments(is_used ? first_group : kNeverReachedGroup), arguments(count)});
      for (const Part& part : is_used ? calls[i].parts : staged.parts) {
        if (is_memory(part))
          slot.push_back(arguments(launch::Buffer{part.bits, part.dtype, count}));
        if (part.role == Role::Scalar) {
          slot.push_back(arguments(Number::from_bits(part.dtype, static_cast<int64_t>(part.bits))));
        }
      }
      first_group += ceil_div(count, chunk_length);
    }
    return staged;
  }
};

// Arguments cannot be indexed, so a group finds its slot by a binary search of branches.
Values own_slot(std::span<const Values> slots) {
  if (slots.size() == 1) return slots[0];
  const size_t half = slots.size() / 2;
  return branch(
      group_id() < slots[half][0], [&] { return own_slot(slots.first(half)); },
      [&] { return own_slot(slots.subspan(half)); });
}

Kind kind_of(const Part& part) {
  if (is_memory(part)) return is_written(part) ? Kind::Write : Kind::Read;
  if (part.role == Role::Absent) return Kind::Absent;
  return part.role == Role::Scalar ? Kind::Scalar : Kind::Offsets;
}

// The piece of a call that one group takes.
class Chunk final : public Row {
 public:
  Chunk(int group_size, int subgroup_width, const StagedOperands& shared,
        const Batch::Staged& batch)
      : batch_(batch),
        team_{group_size, index_constant(group_size), local_id(), index_constant(1),
              subgroup_width},
        operands_(shared),
        position_{&operands_, origin(shared)} {
    const Values slot = own_slot(batch.slots);
    const Value index = group_id() - slot[0];
    first_ = index * batch.chunk_length;
    end_ = first_ + min(batch.chunk_length, slot[1] - first_);

    axis_.strides.resize(shared.size(), {StagedStride::Kind::Zero, {}});
    const Value* next = slot.begin() + 2;
    for (const Part& part : batch.parts) {
      const bool has_value = is_memory(part) || part.role == Role::Scalar;
      const bool moves = is_dense(part) || part.role == Role::Position;
      operands_.push_back({kind_of(part), part.dtype, has_value ? *next++ : Value{}, std::nullopt});
      axis_.strides.push_back({moves ? StagedStride::Kind::One : StagedStride::Kind::Zero, {}});
      position_.offsets.push_back(part.role == Role::WriteForChunk ? index : index_constant(0));
    }
    axis_.operand_count = operands_.size();
    position_.may_store = eq(team_.member, 0);
  }

  template <class Body>
  void trace(const Body& body) {
    position_.visit(body);
  }

  Values reduce(const Reducer& reducer, const std::function<Values()>& element) override {
    Types types;
    Builder::active().block({}, [&](const Values&) {
      types = types_of(stretch(element(), 1));
      return Values{};
    });
    const Step step = [&](const Values& state) {
      return reducer.combine(state, stretch(element(), state[0].lanes()));
    };
    const Step to_scalar = [&](const Values& state) { return merge_lanes(reducer, state); };
    return team_.merge(reducer,
                       fold(stretch(reducer.empty_state(types), batch_.lanes), step, to_scalar));
  }

  void each(const std::function<void()>& element) override {
    const Step step = [&](const Values& none) {
      element();
      return none;
    };
    fold({}, step, [](const Values& none) { return none; });
  }

 private:
  Values fold(const Values& initial, const Step& step, const Step& to_scalar) const {
    const auto with = [&](int lanes) -> LoopBody {
      return [&, lanes](Value i, const Values& state) {
        const Position at = {&operands_, axis_.step(position_.offsets, 0, i), lanes, &axis_,
                             batch_.aligned};
        return at.visit([&] { return step(state); });
      };
    };
    const int lanes = batch_.lanes;
    const Value whole = end_ & -lanes;
    const Values state = to_scalar(
        loop({first_ + team_.member * lanes, whole, team_.size * lanes}, initial, with(lanes)));
    if (lanes == 1) return state;
    return loop({whole + team_.member, end_, team_.size, /*unroll=*/1}, state, with(1));
  }

  const Batch::Staged& batch_;
  Team team_;
  StagedOperands operands_;
  StagedAxis axis_ = {};
  Position position_;
  Value first_;
  Value end_;
};

constexpr auto kDefinition = [](Kernel& kernel, const StagedOperands& shared,
                                const Batch::Staged& batch, int subgroup_width,
                                const std::function<void(Row&, Accesses)>& program) {
  Chunk chunk(kernel.group_size, subgroup_width, shared, batch);
  chunk.trace([&] {
    program(chunk, {static_cast<int>(shared.size()), static_cast<int>(batch.parts.size())});
  });
};

size_t slots_for(const DenseCall& call, const Operands& shared) {
  size_t room = kArgumentBytes;
  for (size_t i = 0; i < shared.size(); ++i)
    room -= shared[i].is_memory() ? kBufferBytes : kNumberBytes;
  size_t bytes = 2 * kNumberBytes;
  for (const Part& part : call.parts) {
    if (is_memory(part)) bytes += kBufferBytes;
    if (part.role == Role::Scalar) bytes += kNumberBytes;
  }
  return std::min(room / bytes, kMostSlots);
}

bool is_aligned(std::span<const DenseCall> calls, uint64_t lanes) {
  return std::ranges::all_of(calls, [&](const DenseCall& call) {
    return std::ranges::all_of(call.parts, [&](const Part& part) {
      return !is_dense(part) || part.bits % (lanes * byte_size(part.dtype)) == 0;
    });
  });
}

// A work-item waits for memory at each step, so chunks are long only when there are many.
int64_t chunk_length_for(std::span<const DenseCall> calls, const Target& target) {
  if (target.is_cpu()) return kLongestChunk;
  int64_t total = 0;
  for (const DenseCall& call : calls) total += call.count;
  const int64_t for_each_item = total / (kGpuItemsPerComputeUnit * target.compute_units);
  const int64_t steps = power_of_two_above(for_each_item / target.vector_lanes);
  return std::min(steps * target.vector_lanes * group_size_for(target), kLongestChunk);
}

}  // namespace

bool DenseCalls::overlap() const {
  struct Extent {
    runtime::Address begin;
    runtime::Address end;
    const DenseCall* call;
    bool is_written;
  };
  std::vector<Extent> extents;
  for (const DenseCall& call : list) {
    for (const Part& part : call.parts) {
      if (!is_memory(part) || call.count == 0) continue;
      const int64_t bytes = (is_dense(part) ? call.count : 1) * byte_size(part.dtype);
      extents.push_back({part.bits, part.bits + bytes, &call, is_written(part)});
    }
  }
  std::ranges::sort(extents, {},
                    [](const Extent& it) { return std::tuple(it.begin, it.end, it.call); });
  runtime::Address used_up_to = 0;
  runtime::Address written_up_to = 0;
  for (auto next = extents.begin(); next != extents.end();) {
    // A call may name the same memory twice, as each element stays with one work-item.
    Extent extent = *next;
    for (; next != extents.end() && next->begin == extent.begin && next->end == extent.end &&
           next->call == extent.call;
         ++next) {
      extent.is_written |= next->is_written;
    }
    if (extent.begin < (extent.is_written ? used_up_to : written_up_to)) return true;
    used_up_to = std::max(used_up_to, extent.end);
    if (extent.is_written) written_up_to = extent.end;
  }
  return false;
}

void run_multi_tensor(const char* name, const DenseCalls& calls, const Operands& shared,
                      const launch::Closure<Row&, Accesses>& program) {
  if (calls.list.empty()) return;
  require(shared.device() < 0 || shared.device() == calls.device,
          "Expected all tensors to be on the same device, but found ocl:{} and ocl:{}",
          calls.device, shared.device());
  const auto has_same_type = [](const Part& a, const Part& b) {
    return a.role == b.role && a.dtype == b.dtype;
  };
  for (const DenseCall& call : calls.list) {
    require<Unsupported>(std::ranges::equal(call.parts, calls.list[0].parts, has_same_type),
                         "a list holds tensors of several types");
  }
  launch::Launcher& launcher = launch::launcher(calls.device);
  const Target& target = launcher.target();
  const size_t slots = slots_for(calls.list[0], shared);
  for (std::span rest(calls.list); !rest.empty();) {
    const std::span<const DenseCall> some = rest.first(std::min(slots, rest.size()));
    rest = rest.subspan(some.size());
    const bool aligned = !target.is_cpu() && is_aligned(some, target.vector_lanes);
    const Batch batch = {
        some, slots, calls.chunk_length > 0 ? calls.chunk_length : chunk_length_for(some, target),
        aligned || target.is_cpu() ? target.vector_lanes : 1, aligned};
    if (batch.groups() == 0) continue;
    const int64_t work = batch.groups() * batch.chunk_length * launch::kWorkPerElement;
    launcher.run(name, {batch.groups(), group_size_for(target), work},
                 launch::with(kDefinition, shared, batch,
                              launch::Constant{tested_subgroup_width(calls.device)}, program));
  }
}

}  // namespace ocl::kernels
