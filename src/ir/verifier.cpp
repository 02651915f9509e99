#include "ir/verifier.h"

#include <algorithm>
#include <bit>
#include <span>

#include "ir/printer.h"
#include "support/error.h"

namespace ocl::ir {
namespace {

using TypeList = std::vector<Type>;
constexpr Type kBool = {DType::Bool};
constexpr Type kWord = {DType::U32};
constexpr int kMaxLanes = 16;

bool in_domain(DType dtype, Domain domain) {
  switch (domain) {
    case Domain::Numbers: return dtype != DType::Bool;
    case Domain::Floats: return is_inexact(dtype);
    case Domain::Integers: return is_integer(dtype);
    case Domain::Bits: return !is_inexact(dtype);
    case Domain::Any: break;
  }
  return true;
}

bool has_plain_bits(DType dtype) { return dtype != DType::Bool && !is_complex(dtype); }

bool is_index(Type type) { return !type.is_buffer() && is_integer(type.dtype); }

bool all_are(std::span<const Type> types, Type type) {
  return std::ranges::all_of(types, [&](Type other) { return other == type; });
}

TypeList with_first(Type first, TypeList rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

class TypeRules {
 public:
  TypeRules(const Function& function, const Instruction& instruction)
      : function_(function),
        it_(instruction),
        in_(types(instruction.operands)),
        out_(types(instruction.results)) {}

  bool hold() const {
    const auto valid = [](Type t) {
      return std::has_single_bit<unsigned>(t.lanes) && t.lanes <= kMaxLanes;
    };
    if (!std::ranges::all_of(out_, valid)) return false;
    if (it_.op >= Op::For) return control_flow();
    if (!it_.blocks.empty()) return false;
    if (it_.op >= Op::Allocate) return memory();
    return out_.size() == 1 && (is_lanewise(it_.op) ? lanewise() : lane_movement());
  }

 private:
  TypeList types(const Values& values) const {
    TypeList list;
    for (const Value value : values) list.push_back(function_.type_of(value));
    return list;
  }

  bool counts(size_t operands, size_t results) const {
    return in_.size() == operands && out_.size() == results;
  }

  bool lanewise() const {
    const Type result = out_[0];
    if (it_.op == Op::Bitcast) {
      if (in_.size() != 1 || in_[0].with(result.dtype) != result) return false;
      return result.is_buffer() || (byte_size(in_[0].dtype) == byte_size(result.dtype) &&
                                    has_plain_bits(in_[0].dtype) && has_plain_bits(result.dtype));
    }
    if (result.is_buffer()) return false;
    if (is_arithmetic(it_.op)) return counts(info(it_.op).arity, 1) && all_are(in_, result);
    if (is_comparison(it_.op)) {
      return counts(2, 1) && in_[0] == in_[1] && in_[0].with(DType::Bool) == result &&
             in_[0].dtype != DType::Bool;
    }
    switch (it_.op) {
      case Op::Select: return in_ == TypeList{result.with(DType::Bool), result, result};
      case Op::Complex:
        return is_complex(result.dtype) && counts(2, 1) &&
               all_are(in_, result.with(part_type(result.dtype)));
      case Op::RealPart:
      case Op::ImaginaryPart:
        return in_.size() == 1 && is_complex(in_[0].dtype) &&
               in_[0].with(part_type(in_[0].dtype)) == result;
      case Op::HalfToFloat: return result.dtype == DType::F32 && takes(result.with(DType::U16));
      case Op::FloatToHalf: return result.dtype == DType::U16 && takes(result.with(DType::F32));
      default:
        return in_.size() == 1 && in_[0].with(result.dtype) == result &&
               !is_complex(in_[0].dtype) && !is_complex(result.dtype);
    }
  }

  bool takes(Type type) const { return in_ == TypeList{type}; }

  bool lane_movement() const {
    const Type result = out_[0];
    const Type element = {result.dtype};
    switch (it_.op) {
      case Op::Splat: return result.lanes > 1 && takes(element);
      case Op::Ramp: return result.lanes > 1 && takes(element) && is_index(result);
      case Op::Pack: return result.lanes > 1 && counts(result.lanes, 1) && all_are(in_, element);
      case Op::Lane:
        return result.is_scalar() && in_.size() == 1 && in_[0].dtype == result.dtype &&
               in_[0].lanes > std::max<int64_t>(it_.attribute, 1) && it_.attribute >= 0;
      case Op::Permute:
        return result == Type{DType::F32, 16} && in_ == TypeList{result, result.with(DType::U32)};
      case Op::Dot:
        return in_ == TypeList{kWord, kWord, result} &&
               (result == Type{DType::I32} || result == Type{DType::F32});
      case Op::Constant: return in_.empty() && result.is_scalar() && !is_complex(result.dtype);
      default: return in_.empty() && result.is_scalar() && is_index(result);
    }
  }

  // A scalar index addresses consecutive elements; a vector index one element for each lane.
  bool accesses(Type data) const {
    return in_[0].is_buffer() && is_index(in_[1]) && !data.is_buffer() &&
           data.dtype == in_[0].dtype && (in_[1].lanes == 1 || in_[1].lanes == data.lanes);
  }

  bool memory() const {
    switch (it_.op) {
      case Op::Allocate: return counts(0, 1) && out_[0].space == Space::Local && it_.attribute > 0;
      case Op::Load: return counts(2, 1) && accesses(out_[0]);
      case Op::Store: return counts(3, 0) && accesses(in_[2]);
      case Op::Prefetch: return counts(2, 0) && accesses({in_[0].dtype});
      case Op::AtomicAdd: return counts(3, 0) && accesses(in_[2]) && in_[2].is_scalar();
      case Op::AtomicSwapIf:
        return counts(4, 1) && accesses(out_[0]) && out_[0].is_scalar() && is_index(out_[0]) &&
               all_are(std::span(in_).subspan(2), out_[0]);
      case Op::Report: return counts(2, 0) && all_are(in_, {DType::I64});
      case Op::LoadMatrices:
        return counts(2, 1) && in_[0].space == Space::Local && is_index(in_[1]) &&
               out_[0] == Type{DType::U32, 4};
      case Op::ShuffleXor: return in_ == TypeList{kWord, {DType::I32}} && out_ == TypeList{kWord};
      case Op::MatrixMultiply:
        return counts(3, 1) && in_[0] == out_[0] && in_[0].dtype == DType::F32 &&
               in_[1].dtype == DType::U32 && in_[2].dtype == DType::U32;
      default: return counts(0, 0);
    }
  }

  bool block_is(size_t i, const TypeList& arguments, const TypeList& yields) const {
    return types(it_.blocks[i].arguments) == arguments && types(it_.blocks[i].yields) == yields;
  }

  // For(begin, end, step, state...): the block takes (i, state...) and yields the next state.
  // DoWhile(state...): the block takes the state and yields (again, next state...).
  bool control_flow() const {
    if (it_.op == Op::If) {
      return takes(kBool) && it_.blocks.size() == 2 && block_is(0, {}, out_) &&
             block_is(1, {}, out_);
    }
    if (it_.blocks.size() != 1) return false;
    if (it_.op == Op::DoWhile) return in_ == out_ && block_is(0, out_, with_first(kBool, out_));
    return in_.size() >= 3 && is_index(in_[0]) && in_[0].is_scalar() &&
           all_are(std::span(in_).first(3), in_[0]) &&
           std::ranges::equal(std::span(in_).subspan(3), out_) &&
           block_is(0, with_first(in_[0], out_), out_);
  }

  const Function& function_;
  const Instruction& it_;
  TypeList in_;
  TypeList out_;
};

class ScopeCheck {
 public:
  explicit ScopeCheck(const Function& function)
      : function_(function), state_(function.types.size(), State::Unseen) {}

  void check(const Block& block) {
    define(block.arguments);
    for (const Instruction& instruction : block.instructions) {
      use(instruction.operands);
      for (const Block& inner : instruction.blocks) check(inner);
      verify_types(function_, instruction);
      define(instruction.results);
    }
    use(block.yields);
    close(block.arguments);
    for (const Instruction& instruction : block.instructions) close(instruction.results);
  }

 private:
  enum class State : uint8_t { Unseen, InScope, Closed };

  void define(const Values& values) {
    for (const Value value : values) {
      require(state_.at(value.id) == State::Unseen, "invalid IR in {}: %{} is defined twice",
              function_.name, value.id);
      state_[value.id] = State::InScope;
    }
  }
  void use(const Values& values) const {
    for (const Value value : values) {
      require(state_.at(value.id) == State::InScope, "invalid IR in {}: %{} is not in scope",
              function_.name, value.id);
    }
  }
  void close(const Values& values) {
    for (const Value value : values) state_[value.id] = State::Closed;
  }

  const Function& function_;
  std::vector<State> state_;
};

}  // namespace

void verify_types(const Function& function, const Instruction& instruction) {
  if (!TypeRules(function, instruction).hold()) {
    fail("invalid IR in {}: {}", function.name, summarize(function, instruction));
  }
  if (is_arithmetic(instruction.op)) {
    const DType dtype = function.type_of(instruction.results[0]).dtype;
    require<Unsupported>(in_domain(dtype, info(instruction.op).domain), "{} is not defined for {}",
                         info(instruction.op).name, name_of(dtype));
  }
}

void verify(const Function& function) { ScopeCheck(function).check(function.body); }

}  // namespace ocl::ir
