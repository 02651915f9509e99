#include "kernels/pointwise/foreach.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int64_t kMeasuredChunk = 8192;
constexpr int64_t kWidestVector = 16;

const Reducer& reducer_of(Measure measure) {
  return measure == Measure::SumOfSizes || measure == Measure::Length ? kSum : kMax;
}

constexpr auto kMeasureChunks = [](Row& chunk, Accesses parts, Measure measure) {
  parts[0].store(chunk.reduce(reducer_of(measure), [&] {
    const Value x = cast(parts[1], parts[0].dtype());
    if (measure == Measure::Largest) return x;
    return measure == Measure::Length ? square(x) : fabs(x);
  }));
};

constexpr auto kMergeChunks = [](Row& all, Accesses parts, Measure measure) {
  const Value merged = all.reduce(reducer_of(measure), [&] { return parts[1].load(); });
  parts[0].store(measure == Measure::Length ? sqrt(merged) : merged);
};

}  // namespace

void elementwise_each(const char* name, ScalarFunction function, bool is_in_place,
                      const DenseCalls& calls) {
  multi_tensor(
      name, calls,
      [](Row& chunk, Accesses parts, ScalarFunction function, bool is_in_place) {
        const Accesses inputs = is_in_place ? parts : Accesses{parts.first + 1, parts.count - 1};
        chunk.each([&] {
          Values values = inputs.load();
          // A real scalar may stand beside complex tensors.
          for (Value& value : values) value = cast_like(value, values[0]);
          parts[0].store(function(values));
        });
      },
      function, is_in_place);
}

void copy_each(const char* name, DenseCalls calls) {
  for (DenseCall& call : calls.list) {
    if (call.parts[0].dtype != call.parts[1].dtype) continue;
    for (Part& part : call.parts) part.dtype = bits_type(part.dtype);
  }
  multi_tensor(name, calls, [](Row& chunk, Accesses parts) {
    chunk.each([&] { parts[0].store(parts[1].load_exact()); });
  });
}

void measure_each(const char* name, Measure measure, DenseCalls calls) {
  if (calls.list.empty()) return;
  const DType dtype = compute_type(calls.list[0].parts[0].dtype);
  const auto room_for = [](const DenseCall& call) {
    return round_up(ceil_div(call.count, kMeasuredChunk), kWidestVector);
  };
  DenseCalls merges = {calls.device, {}, 0};
  int64_t total = 0;
  for (const DenseCall& call : calls.list) {
    total += room_for(call);
    merges.chunk_length = std::max(merges.chunk_length, room_for(call));
  }
  const Scratch partials(calls.device, dtype, {total});
  runtime::Address next = partials.view().address;
  for (DenseCall& call : calls.list) {
    merges.list.push_back(
        {ceil_div(call.count, kMeasuredChunk), {call.parts[0], {Part::Role::Read, dtype, next}}});
    call.parts[0] = {Part::Role::WriteForChunk, dtype, next};
    next += room_for(call) * byte_size(dtype);
  }
  calls.chunk_length = kMeasuredChunk;
  multi_tensor(name, calls, kMeasureChunks, measure);
  multi_tensor(name, merges, kMergeChunks, measure);
}

}  // namespace ocl::kernels
