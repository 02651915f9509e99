#include "kernels/indexing/indexed.h"
#include "kernels/indexing/ordered_scatter.h"
#include "kernels/loops/map.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// Only an ordered scatter can use it, and that never asks for an identity.
constexpr Reducer kLast = {nullptr,
                           [](const Values& /*earlier*/, const Values& later) { return later; }};

void scatter_bits(const char* name, const View& tensor, const Indexing& indexing,
                  const Operand& source) {
  const Indexed indexed(name, tensor.bits(), indexing);
  map<Lanes::Scalar>(
      name,
      [](Access source, Accesses place, const Indexed::Staged& tensor) {
        const Element to = tensor.locate(place);
        when(to.exists,
             [&] { store(to.buffer, to.offset, bitcast(source.load_exact(), to.buffer.dtype())); });
      },
      source, indexed.place(), indexed);
}

void merge_atomically(const Reducer& reducer, const Element& to, Value value) {
  if (&reducer == &kSum) return atomic_add(to.buffer, to.offset, value);
  const Value words = bitcast(to.buffer, unsigned_of_size(byte_size(value.dtype())));
  do_while({load(words, to.offset)}, [&](const Values& seen) {
    const Value merged = reducer.combine({bitcast(seen[0], value.dtype())}, {value})[0];
    const Value wanted = bitcast(merged, words.dtype());
    // Most candidates for a maximum lose, and need no atomic.
    const Value found = branch(
        eq(wanted, seen[0]), [&] { return seen; },
        [&] { return Values{atomic_swap_if(words, to.offset, seen[0], wanted)}; })[0];
    return Values{ne(found, seen[0]), found};
  });
}

void scatter_atomically(const char* name, const Reducer& reducer, const View& tensor,
                        const Indexing& indexing, const View& source) {
  const Indexed indexed(name, tensor, indexing);
  map<Lanes::Scalar>(
      name,
      [](Value source, Accesses place, const Indexed::Staged& tensor, const Reducer* reducer) {
        const Element to = tensor.locate(place);
        when(to.exists, [&] { merge_atomically(*reducer, to, cast_like(source, to.buffer)); });
      },
      read(source), indexed.place(), indexed, launch::Constant{&reducer});
}

// One core without atomics is as fast as about this many with them.
constexpr int kMostCoresForSerialScatter = 8;

void scatter_serially(const char* name, const Reducer& reducer, const View& tensor,
                      const Indexing& indexing, const View& source) {
  const Indexed indexed(name, tensor, indexing);
  map<Lanes::Serial>(
      name,
      [](Value source, Accesses place, const Indexed::Staged& tensor, const Reducer* reducer) {
        const Element to = tensor.locate(place);
        when(to.exists, [&] {
          const Values old = {load(to.buffer, to.offset)};
          store(to.buffer, to.offset, reducer->combine(old, {cast_like(source, to.buffer)})[0]);
        });
      },
      read(source), indexed.place(), indexed, launch::Constant{&reducer});
}

bool has_atomics(const Reducer& reducer, const View& tensor) {
  // The parts of a complex number change one at a time, which only a sum allows.
  if (is_complex(tensor.dtype)) {
    return &reducer == &kSum && tensor.dtype != DType::C32 &&
           has_atomics(reducer, tensor.as(part_type(tensor.dtype)));
  }
  if (byte_size(tensor.dtype) < 8 || tensor.target().int64_atomics) return true;
  return &reducer == &kSum && is_integer(tensor.dtype);
}

// Without an atomic addition of floats, all but one of the values that meet in an element try
// again, which is quadratic in a popular index. Sorting costs little where whole rows share an
// index, as in an embedding's gradient.
bool is_faster_in_order(const Reducer& reducer, const View& tensor, const Indexing& indexing) {
  constexpr int64_t kManyIndices = 256;
  constexpr int64_t kLongRow = 32;
  if (&reducer != &kSum || tensor.target().is_cpu()) return false;
  if (tensor.target().float_atomics && tensor.dtype != DType::F64) return false;
  int64_t indices = 1;
  for (const Indexing::Index& index : indexing.indices) {
    indices = std::max(indices, index.values.buffer().extent);
  }
  return indices >= kManyIndices && product(indexing.shape) >= kLongRow * indices;
}

}  // namespace

void scatter(const char* name, const View& tensor, const Indexing& indexing, const View& source) {
  if (indexing.is_ordered) {
    return scatter_in_order(name, kLast, tensor.bits(), indexing, source.bits());
  }
  scatter_bits(name, tensor, indexing, read(source.bits()));
}

void scatter(const char* name, const View& tensor, const Indexing& indexing, Number value) {
  scatter_bits(name, tensor, indexing, scalar_bits(value, tensor.dtype));
}

void scatter_reduce(const char* name, const Reducer& reducer, const View& tensor,
                    const Indexing& indexing, const View& source) {
  // Integers give the same result in any order.
  const bool prefers_order = indexing.is_ordered || is_faster_in_order(reducer, tensor, indexing);
  if ((prefers_order && is_inexact(tensor.dtype)) || !has_atomics(reducer, tensor)) {
    return scatter_in_order(name, reducer, tensor, indexing, source);
  }
  const Target& target = tensor.target();
  const bool is_serial = target.is_cpu() && target.compute_units <= kMostCoresForSerialScatter &&
                         target.faults.loop_limit == 0;
  const auto merge = is_serial ? scatter_serially : scatter_atomically;
  if (byte_size(tensor.dtype) >= 4) return merge(name, reducer, tensor, indexing, source);
  // Atomics need 32 bits; narrow floats also gain by being rounded only once.
  const Scratch wide(tensor.device, is_float(tensor.dtype) ? DType::F32 : DType::I32, tensor.sizes);
  copy(wide.view(), tensor);
  merge(name, reducer, wide.view(), indexing, source);
  copy(tensor, wide.view());
}

}  // namespace ocl::kernels
