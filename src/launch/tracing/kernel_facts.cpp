#include "launch/tracing/kernel_facts.h"

#include <bit>
#include <map>
#include <set>
#include <utility>

namespace ocl::launch {
namespace {

using namespace ir;

// For each value of a function, those that it may be a copy of.
using Origins = std::multimap<int32_t, Value>;

template <class Predicate>
Origins origins_through(const Function& function, const Predicate& passes_on) {
  Origins origins;
  walk(function.body, [&](const Instruction& it) {
    if (it.op == Op::If) {
      for (const Block& block : it.blocks) {
        for (size_t i = 0; i < it.results.size(); ++i)
          origins.emplace(it.results[i].id, block.yields[i]);
      }
    } else if (passes_on(it.op)) {
      for (const Value operand : it.operands) origins.emplace(it.results[0].id, operand);
    }
  });
  return origins;
}

void collect(const Origins& origins, Value value, std::set<int32_t>& found) {
  if (!found.insert(value.id).second) return;
  for (auto [next, end] = origins.equal_range(value.id); next != end; ++next) {
    collect(origins, next->second, found);
  }
}

bool is_infinity(const Arguments& arguments, int parameter, Type type, double infinity) {
  if (!type.is_scalar() || !is_float(type.dtype)) return false;
  Arguments::KernelArguments list;
  arguments.append_to(list, parameter, 0);
  const uint64_t bits = list[0].bits;
  return infinity == (type.dtype == DType::F64 ? std::bit_cast<double>(bits)
                                               : std::bit_cast<float>(static_cast<uint32_t>(bits)));
}

}  // namespace

void find_uses(const Kernel& kernel, std::vector<TracedBuffer>& buffers) {
  std::set<int32_t> handed_over;
  kernel.for_each_function([&](const Function& function) {
    const Origins origins =
        origins_through(function, [](Op op) { return op == Op::Bitcast || op == Op::Select; });
    const auto record = [&](Value memory, bool reads, bool writes) {
      std::set<int32_t> parameters;
      collect(origins, memory, parameters);
      for (TracedBuffer& buffer : buffers) {
        if (!parameters.contains(buffer.parameter)) continue;
        buffer.is_read |= reads;
        buffer.is_written |= writes;
        buffer.is_reinterpreted |= function.type_of(memory).dtype != buffer.place.dtype;
      }
    };
    walk(function.body, [&](const Instruction& it) {
      if (it.op >= Op::Load && it.op <= Op::AtomicSwapIf) {
        record(it.operands[0], it.op != Op::Store, it.op != Op::Load);
      }
    });
    std::set<int32_t> results;
    for (const Value result : function.body.yields) collect(origins, result, results);
    handed_over.merge(results);
  });
  // Handwritten source may do anything with a buffer that a callback hands it, unless a callback
  // shows what.
  for (TracedBuffer& it : buffers) {
    if (handed_over.contains(it.parameter) && !it.is_read && !it.is_written) {
      it.is_read = it.is_written = true;
    }
  }
  std::erase_if(buffers, [](const TracedBuffer& it) { return !it.is_read && !it.is_written; });
}

bool stores_on_purpose(const StagedKernel& staged, double infinity) {
  bool is_found = false;
  staged.kernel.for_each_function([&](const Function& function) {
    const Origins origins = origins_through(function, [](Op op) {
      return op == Op::Select || op == Op::Cast || op == Op::Splat || op == Op::Pack ||
             op == Op::Lane || op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::MulAdd;
    });
    std::set<int32_t> stored;
    walk(function.body, [&](const Instruction& it) {
      if (it.op == Op::Store && function.type_of(it.operands[0]).space == Space::Global) {
        collect(origins, it.operands[2], stored);
      }
    });
    walk(function.body, [&](const Instruction& it) {
      is_found |= it.op == Op::Constant && stored.contains(it.results[0].id) &&
                  is_float(function.type_of(it.results[0]).dtype) &&
                  std::bit_cast<double>(it.attribute) == infinity;
    });
    for (int i = 0; std::cmp_less(i, staged.kernel.parameter_count()); ++i) {
      is_found |=
          stored.contains(i) && is_infinity(staged.arguments, i, function.types[i], infinity);
    }
  });
  return is_found;
}

}  // namespace ocl::launch
