#include "kernels/contraction/factor_loads.h"

#include <bit>

#include "kernels/tuned/plugs.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// Data and three coordinates. More offsets would cost more in registers than they save.
constexpr size_t kMostHoistedOffsets = 4;

Type index_type() { return {Builder::active().index_type()}; }

std::string in_capitals(const std::string& name) { return name == "a" ? "A" : "B"; }

// Whole words where memory has them: drivers do not merge loads of narrow elements.
Values run_as_words(const Matrix::Staged::Place& place, DType stored) {
  const Matrix::Staged& matrix = place.matrix;
  const int bits = 8 * byte_size(stored);
  const int per_word = 32 / bits;
  Values words;
  if (matrix.is_plain() && matrix.lanes >= per_word) {
    const Value run = load_run(bitcast(matrix.operands[0].value, DType::U32),
                               place.firsts[0] >> std::countr_zero<unsigned>(per_word),
                               matrix.lanes / per_word, true);
    for (int i = 0; i < run.lanes(); ++i) words.push_back(lane(run, i));
    return words;
  }
  const Value run = bitcast(cast(place.read_padded(), stored), unsigned_of_size(bits / 8));
  for (int i = 0; i < matrix.lanes; ++i) {
    const Value element = cast(lane(run, i), DType::U32);
    if (i % per_word == 0) {
      words.push_back(element);
    } else {
      words.back() = words.back() | (element << (i % per_word * bits));
    }
  }
  return words;
}

// One word for each lane of runs that were loaded one by one, at neighbouring depths.
Value interleave(const std::function<Values(int step)>& words_at, int per_word, int lanes) {
  const int bits = 32 / per_word;
  Values packed(lanes, constant(DType::U32, 0));
  for (int step = 0; step < per_word; ++step) {
    const Values words = words_at(step);
    for (int i = 0; i < lanes; ++i) {
      const int left = (step - i % per_word) * bits;
      const Value word = words[i / per_word];
      packed[i] = packed[i] | ((left >= 0 ? word << left : word >> -left) &
                               (((1U << bits) - 1) << (step * bits)));
    }
  }
  return pack(packed);
}

}  // namespace

void FactorLoads::define(const char* suffix, int value) const {
  kernel.defines.emplace_back(in_capitals(name) + suffix, value);
}

void FactorLoads::describe_runs(DType dtype, int lanes) const {
  define("_LANES", lanes);
  define("_ALONG_DEPTH", factor.runs_along_inner ? 1 : 0);
  kernel.type_names.emplace_back("RunOf" + in_capitals(name), Type{dtype, lanes});
}

void FactorLoads::add_addresses() const {
  add_plug(kernel, "memory_" + name, {},
           [&](const Values&) { return Values{factor.operands[0].value}; });
  add_plug(kernel, "locate_" + name, {index_type(), index_type()}, [&](const Values& at) {
    return Values{factor.at(batch(), at[0], at[1]).locate_padded()};
  });
}

void FactorLoads::add_vectors(DType sum) const {
  describe_runs(sum, factor.lanes);
  add_plug(kernel, "load_" + name, {index_type(), index_type()}, [&](const Values& at) {
    return Values{cast(factor.at(batch(), at[0], at[1]).read_padded(), sum)};
  });
}

void FactorLoads::add_bits(DType stored, bool has_asynchronous_copies) const {
  const DType bits = unsigned_of_size(byte_size(stored));
  describe_runs(bits, factor.lanes);
  add_plug(kernel, "load_" + name, {index_type(), index_type()}, [&](const Values& at) {
    return Values{bitcast(cast(factor.at(batch(), at[0], at[1]).read_padded(), stored), bits)};
  });
  define("_IS_COPIED", has_asynchronous_copies && factor.is_copied() ? 1 : 0);
  define("_IS_PADDED", factor.extents.empty() ? 0 : 1);
  if (has_asynchronous_copies) add_addresses();
}

// Mesa moves nothing out of a loop, so the kernel itself keeps what does not depend on the depth.
void FactorLoads::add_words(DType sum, WordFormat format, Value depth) const {
  const size_t count = factor.operands.size();
  const bool hoists = count <= kMostHoistedOffsets;
  const Type origin = {index_type().dtype, hoists ? static_cast<int>(std::bit_ceil(count)) : 1};
  kernel.type_names.emplace_back("OriginOf" + in_capitals(name), origin);
  add_plug(kernel, "origin_" + name, {index_type()}, [&](const Values& at) {
    if (!hoists) return at;
    Values offsets = factor.outer_offsets(batch(), at[0]);
    offsets.resize(origin.lanes, index_constant(0));
    return Values{pack(offsets)};
  });
  const auto place_at = [&](Value kept, Value k) {
    if (!hoists) return factor.at(batch(), kept, k);
    Values offsets;
    for (size_t i = 0; i < count; ++i) offsets.push_back(lane(kept, static_cast<int>(i)));
    return factor.aligned_at(offsets, k);
  };

  const int per_word = elements_per_word(format);
  const bool has_whole_words = factor.runs_along_inner && factor.lanes >= per_word;
  describe_runs(format == WordFormat::Widened ? sum : DType::U32,
                has_whole_words ? factor.lanes / per_word : factor.lanes);
  add_plug(kernel, "load_" + name, {origin, index_type()}, [&](const Values& at) {
    if (format == WordFormat::Widened) return Values{cast(place_at(at[0], at[1]).read_padded(), sum)};
    const DType stored = format == WordFormat::Bytes ? DType::I8 : DType::F16;
    if (has_whole_words) return Values{pack(run_as_words(place_at(at[0], at[1]), stored))};
    const auto words_at = [&](int step) {
      if (step == 0) return run_as_words(place_at(at[0], at[1]), stored);
      Values words = run_as_words(place_at(at[0], min(at[1] + step, depth - 1)), stored);
      for (Value& word : words) word = select(at[1] + step < depth, word, 0);
      return words;
    };
    return Values{interleave(words_at, per_word, factor.lanes)};
  });
}

}  // namespace ocl::kernels
