#include "kernels/contraction/factor_loads.h"

#include <bit>

#include "kernels/handwritten/early_loads.h"
#include "kernels/loops/lanes.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// Data and three coordinates. More offsets would cost more in registers than they save.
constexpr size_t kMostHoistedOffsets = 4;

Type index_type() { return {Builder::active().index_type()}; }

std::string in_capitals(const std::string& name) { return name == "a" ? "A" : "B"; }

Value zero_words(int count) { return splat(constant(DType::U32, 0), count); }

// A run's bits, in words. A stored one is not touched, so nothing waits for it to arrive.
Value run_as_words(const Matrix::Staged::Place& place, DType stored) {
  const Matrix::Staged& matrix = place.matrix;
  const int bits = 8 * byte_size(stored);
  const int per_word = 32 / bits;
  if (matrix.is_stored_as(stored)) {
    const int count = std::max(matrix.lanes / per_word, 1);
    const int per_load = std::min(matrix.lanes, per_word);
    const Value memory = bitcast(matrix.operands[0].value, unsigned_of_size(per_load * bits / 8));
    const auto load_words = [&] {
      const Value first = place.firsts[0] >> std::countr_zero<unsigned>(per_load);
      return Values{cast(load_run(memory, first, count, true), DType::U32)};
    };
    return branch(place.is_data(), load_words, [&] { return Values{zero_words(count)}; })[0];
  }
  const Value run = bitcast(cast(place.read_padded(), stored), unsigned_of_size(bits / 8));
  Values words;
  for (int i = 0; i < matrix.lanes; ++i) {
    const Value element = cast(lane(run, i), DType::U32);
    if (i % per_word == 0) {
      words.push_back(element);
    } else {
      words.back() = words.back() | (element << (i % per_word * bits));
    }
  }
  return pack(words);
}

// `runs` has a run for each of `per_word` neighbouring depths. Gives a word for each of their
// lanes.
Value interleave(Value runs, int per_word, int lanes) {
  const int bits = 32 / per_word;
  Values packed(lanes, constant(DType::U32, 0));
  for (int step = 0; step < per_word; ++step) {
    for (int i = 0; i < lanes; ++i) {
      const int left = (step - i % per_word) * bits;
      const Value word = lane(runs, step * runs.lanes() / per_word + i / per_word);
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

void FactorLoads::describe_runs(Type type, int lanes) const {
  define("_LANES", lanes);
  define("_ALONG_DEPTH", factor.runs_along_inner ? 1 : 0);
  kernel.type_names.emplace_back("RunOf" + in_capitals(name), type);
}

void FactorLoads::add_loads(Type origin, const Read& read,
                            const std::function<Value(Value)>& unpack) const {
  Type fetched;
  add_callback(kernel, "load_" + name, {origin, index_type()}, [&](const Values& at) {
    const Value run = read(at[0], at[1]);
    fetched = run.type();
    return Values{run};
  });
  kernel.type_names.emplace_back("Fetched" + in_capitals(name), fetched);
  add_callback(kernel, "unpack_" + name, {origin, index_type(), fetched},
               [&](const Values& of) { return Values{unpack(of[2])}; });
}

// These take any k, and give zeros past the depth.
void FactorLoads::add_decoding_loads(Type origin, Value depth, const Read& read) const {
  const auto read_or_zero = [&](Value kept, Value k) {
    return select(k < depth, read(kept, select(k < depth, k, 0)), 0);
  };
  if (!may_unpack_late) return add_loads(origin, read_or_zero, std::identity());
  const Type fetched =
      add_split_callback(kernel, "load_" + name, "unpack_" + name, {origin, index_type()},
                         [&](const Values& at) { return Values{read_or_zero(at[0], at[1])}; });
  kernel.type_names.emplace_back("Fetched" + in_capitals(name), fetched);
}

void FactorLoads::add_addresses() const {
  add_callback(kernel, "memory_" + name, {},
               [&](const Values&) { return Values{factor.operands[0].value}; });
  add_callback(kernel, "locate_" + name, {index_type(), index_type()}, [&](const Values& at) {
    return Values{factor.at(batch(), at[0], at[1]).locate_padded()};
  });
}

void FactorLoads::add_vectors(DType sum) const {
  describe_runs({sum, factor.lanes}, factor.lanes);
  add_callback(kernel, "load_" + name, {index_type(), index_type()}, [&](const Values& at) {
    return Values{cast(factor.at(batch(), at[0], at[1]).read_padded(), sum)};
  });
}

void FactorLoads::add_prefetch() const {
  add_callback(kernel, "prefetch_" + name, {index_type(), index_type()}, [&](const Values& at) {
    prefetch(factor.operands[0].value, factor.at(batch(), at[0], at[1]).locate_padded(), 0);
    return Values{};
  });
}

void FactorLoads::add_bits(DType stored, Value depth, bool has_asynchronous_copies) const {
  const DType bits = unsigned_of_size(byte_size(stored));
  // Intel's compiler would give each narrow element a register of its own.
  const int words = factor.lanes * byte_size(stored) / 4;
  describe_runs(words > 0 ? Type{DType::U32, words} : Type{bits}, factor.lanes);
  const auto read = [&](Value place, Value k) {
    const Value run = run_as_words(factor.at(batch(), place, k), stored);
    return words > 0 ? run : cast(run, bits);
  };
  if (factor.decode != nullptr) {
    add_decoding_loads(index_type(), depth, read);
  } else {
    add_loads(index_type(), read, std::identity());
  }
  define("_IS_COPIED", has_asynchronous_copies && factor.is_copied() ? 1 : 0);
  define("_IS_DECODED", factor.decode != nullptr ? 1 : 0);
  define("_IS_PADDED", factor.extents.empty() ? 0 : 1);
  if (has_asynchronous_copies) add_addresses();
}

// Mesa moves nothing out of a loop, so the kernel itself keeps what does not depend on the depth.
void FactorLoads::add_words(DType sum, WordFormat format, Value depth) const {
  const size_t count = factor.operands.size();
  const bool hoists = count <= kMostHoistedOffsets;
  const Type origin = {index_type().dtype, hoists ? static_cast<int>(std::bit_ceil(count)) : 1};
  kernel.type_names.emplace_back("OriginOf" + in_capitals(name), origin);
  add_callback(kernel, "origin_" + name, {index_type()}, [&](const Values& at) {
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
  const int words = has_whole_words ? factor.lanes / per_word : factor.lanes;
  const bool is_widened = format == WordFormat::Widened;
  DType stored = format == WordFormat::Bytes ? DType::I8 : DType::F16;
  if (is_widened) stored = factor.operands[0].dtype;
  const bool widens_late =
      may_unpack_late && is_widened && is_narrow_float(stored) && factor.is_stored_as(stored);
  describe_runs({is_widened ? sum : DType::U32, words}, words);

  const auto read = [&](Value kept, Value k) {
    const auto words_at = [&](int step) { return run_as_words(place_at(kept, k + step), stored); };
    const Value first =
        is_widened && !widens_late ? cast(place_at(kept, k).read_padded(), sum) : words_at(0);
    Values all;
    for (int step = 0; step < (has_whole_words ? 1 : per_word); ++step) {
      const Value run = step == 0 ? first
                                  : branch(
                                        k + step < depth, [&] { return Values{words_at(step)}; },
                                        [&] { return Values{zero_words(first.lanes())}; })[0];
      for (int i = 0; i < run.lanes(); ++i) all.push_back(lane(run, i));
    }
    return pack(all);
  };
  const bool is_in_order = is_widened || has_whole_words;
  if (factor.decode != nullptr && is_in_order && may_unpack_late) {
    return add_decoding_loads(origin, depth, read);
  }
  add_loads(origin, read, [&](Value run) {
    if (widens_late) return widen_pairs(run, stored, factor.lanes);
    return is_in_order ? run : interleave(run, per_word, factor.lanes);
  });
}

}  // namespace ocl::kernels
