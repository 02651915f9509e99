#include "kernels/fused/binding.h"

#include <mutex>
#include <set>

#include "kernels/fused/common_values.h"

namespace ocl::kernels::fused {
namespace {

using Kind = Source::Kind;

// Each costs several parameters, and OpenCL promises room for only 1,024 bytes of them.
constexpr size_t kMostOperands = 24;

// Equal sources get one address, which can then stand for them in the cache key.
const Sources* intern(Sources sources) {
  static std::mutex mutex;
  static auto& known = *new std::set<Sources>();
  const std::lock_guard lock(mutex);
  return &*known.insert(std::move(sources)).first;
}

template <class List, class Item>
Source enlist(Kind kind, List& list, const Item& item) {
  list.push_back(item);
  return {kind, static_cast<int>(list.size() - 1)};
}

// The operands that a node still needs, once it has that source.
NodeIds needs(const Program& program, const Node& node, const Source& source) {
  switch (source.kind) {
    case Kind::Same: return {source.slot};
    case Kind::Packed: {
      NodeIds ids = node.operands;
      if (node.mask()) ids.push_back(program[ids[0]].operands[0]);
      return ids;
    }
    case Kind::Computed: return node.operands;
    case Kind::Divisor: return {node.operands[0]};
    case Kind::MaskedOperand: return {node.operands[2]};
    case Kind::Operand: return node.is_store() ? NodeIds{node.operands[2]} : NodeIds();
    default: return {};
  }
}

}  // namespace

Dims Launch::indices() const {
  Dims values(arguments.size(), 0);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (program[program.arguments[i]].is_index) values[i] = arguments[i].number.bits();
  }
  return values;
}

Number Launch::host_value(const Node& node) const {
  const auto operand = [&](NodeId id) { return host_value(program[id]); };
  switch (node.opcode) {
    case Opcode::Argument: return arguments[node.which()].number.to(node.dtype);
    case Opcode::Constant: return node.number;
    case Opcode::Cast: return operand(node.operands[0]).to(node.dtype);
    default:
      return Number(node.function->on_host(operand(node.operands.front()).as_double(),
                                           operand(node.operands.back()).as_double()))
          .to(node.dtype);
  }
}

Binding::Binding(const Program& program, const LoopNest& nest, const NodeIds& roots,
                 Options options)
    : shape_(nest.shape()) {
  Sources sources(program.size());
  const NodeIds firsts = common_values(program, nest);
  std::vector<bool> is_needed(program.size());
  for (const NodeId root : roots) is_needed[root] = true;
  for (NodeId id = program.size(); id-- > 0;) {
    if (!is_needed[id]) continue;
    const bool repeats = firsts[id] != id && !nest.linear(id);
    sources[id] = repeats ? Source{Kind::Same, firsts[id]} : bind_node(program, nest, id, options);
    for (const NodeId operand : needs(program, program[id], sources[id])) is_needed[operand] = true;
  }
  sources_ = intern(std::move(sources));
}

Source Binding::bind_node(const Program& program, const LoopNest& nest, NodeId id,
                          const Options& options) {
  const Node& node = program[id];
  if (id == options.given) return {Kind::Given};
  if (node.is_index) return bind_index(program, nest, id);
  if (node.is_access()) return bind_access(program, nest, id, options.is_formula);
  if (node.opcode == Opcode::Buffer)
    return enlist(Kind::Buffer, buffers_, std::pair(id, nest.uniform(node.operands[0])));
  has_other_effects_ |= node.opcode == Opcode::Check || node.opcode == Opcode::Assert;
  const bool is_literal = node.opcode == Opcode::Constant && !node.is_float_zero();
  if (node.is_host && !is_literal) return enlist(Kind::Scalar, scalars_, id);
  return {Kind::Computed};
}

Source Binding::bind_index(const Program& program, const LoopNest& nest, NodeId id) {
  const Node& node = program[id];
  magnitude_ = std::max(magnitude_, nest.magnitude(id));
  const bool divides = node.opcode == Opcode::Divide || node.opcode == Opcode::Modulo;
  if (node.opcode == Opcode::Constant) return {Kind::Computed};
  if (const std::optional<Linear>& index = nest.linear(id)) {
    if (index->is_uniform()) return enlist(Kind::Index, indices_, index->first);
    // Coordinates are few, and with them the kernel can compute the rest.
    if (operands_.size() < kMostOperands || node.is_loop() || divides) {
      return add(Kind::Operand, {offsets(shape_, index->strides, index->first)});
    }
  }
  if (divides) {
    const std::optional<Linear>& divisor = nest.linear(node.operands[1]);
    if (divisor && divisor->is_uniform() && divisor->first > 0) {
      return enlist(Kind::Divisor, divisors_, divisor->first);
    }
  }
  return {Kind::Computed};
}

Source Binding::bind_access(const Program& program, const LoopNest& nest, NodeId id,
                            bool is_formula) {
  const Node& node = program[id];
  const Node& buffer = program[node.operands[0]];
  const std::optional<Linear>& index = nest.linear(node.operands[1]);
  const bool is_plain =
      node.opcode == Opcode::Load || (node.opcode == Opcode::Store && !node.mask());
  // A handwritten kernel may widen its formula's operands.
  const bool needs_buffer = is_formula && program.loads_bits(node);
  if (index && is_plain && !needs_buffer && (node.is_store() || operands_.size() < kMostOperands)) {
    const auto [lowest, highest] = nest.range(*index);
    const int64_t size = nest.uniform(buffer.operands[0]);
    const bool strays = node.mask() && (lowest < 0 || highest >= size);
    if (!strays || !is_formula) {
      // Schedules take the extent for the amount of memory that an operand walks through.
      const int64_t skipped = strays && lowest >= size ? 0 : std::max<int64_t>(lowest, 0);
      const int64_t end = strays ? std::min(highest + 1, size) : highest + 1;
      magnitude_ = std::max(magnitude_, nest.magnitude(node.operands[1]));
      // A masked operand's loads always widen.
      const DType dtype = strays && program.loads_bits(node) ? node.dtype : buffer.dtype;
      const Operand operand = {.kind = node.is_store() ? Operand::Kind::Write : Operand::Kind::Read,
                               .buffer = {0, dtype, std::max<int64_t>(end - skipped, 0)},
                               .sizes = shape_,
                               .strides = index->strides,
                               .first = index->first - skipped};
      has_masked_operands_ |= strays;
      return add(strays ? Kind::MaskedOperand : Kind::Operand,
                 {operand, buffer.which(), skipped * byte_size(buffer.dtype)});
    }
  }
  ++computed_accesses_;
  has_other_effects_ |= node.is_store();
  if (node.is_store() || program.loads_bits(node)) return {Kind::Computed};
  return bind_packed(program, nest, id);
}

// Only a product's depth is left uncut where a cut would make the index linear.
Source Binding::bind_packed(const Program& program, const LoopNest& nest, NodeId load) {
  const size_t dim = shape_.size() - 1;
  if (program.find(Opcode::Product).empty() || !program[load].is_inner || !nest.inner()[dim]) {
    return {Kind::Computed};
  }
  const std::optional<Packing> packing =
      find_packing(program, nest, program[load].operands[1], dim);
  if (!packing) return {Kind::Computed};
  Dims steps(shape_.size(), 0);
  steps[dim] = 1;
  return {Kind::Packed, add(Kind::Operand, {offsets(shape_, steps)}).slot, *packing};
}

// Indices that are written differently often turn out to be one.
Source Binding::add(Kind kind, const BoundOperand& bound) {
  const auto identity = [](const BoundOperand& it) {
    return std::tie(it.operand.kind, it.operand.buffer.dtype, it.operand.strides, it.operand.first,
                    it.argument, it.byte_offset);
  };
  const auto same = std::ranges::find_if(
      operands_, [&](const BoundOperand& other) { return identity(other) == identity(bound); });
  if (same == operands_.end()) return enlist(kind, operands_, bound);
  return {kind, static_cast<int>(same - operands_.begin())};
}

std::vector<Operand> Binding::operands(const Launch& launch) const {
  std::vector<Operand> list;
  list.reserve(operands_.size() + 1);
  for (const BoundOperand& bound : operands_) {
    Operand& operand = list.emplace_back(bound.operand);
    if (const std::optional<size_t> argument = bound.argument) {
      operand.buffer.address = launch.arguments[*argument].address + bound.byte_offset;
    }
  }
  list.push_back({.device = launch.device, .sizes = shape_, .strides = Dims(shape_.size(), 0)});
  return list;
}

DimSet Binding::moving() const {
  DimSet dims;
  for (const BoundOperand& bound : operands_) {
    for (size_t d = 0; d < shape_.size(); ++d) {
      if (bound.operand.strides[d] != 0) dims.set(d);
    }
  }
  return dims;
}

Binding::Staged Binding::Bound::stage(launch::Arguments& arguments) const {
  Staged staged = {arguments(launch::Constant{&launch.program}),
                   arguments(launch::Constant{binding.sources_})};
  arguments.record_magnitude(binding.magnitude_);
  for (const int64_t index : binding.indices_) staged.indices.push_back(arguments(index));
  for (const int64_t divisor : binding.divisors_) {
    staged.divisors.push_back(arguments(launch::Divisor{divisor}));
  }
  for (const NodeId id : binding.scalars_) {
    staged.scalars.push_back(arguments(launch.host_value(launch.program[id])));
  }
  for (const auto& [id, extent] : binding.buffers_) {
    const Node& buffer = launch.program[id];
    staged.buffers.push_back(
        arguments(launch::Buffer{launch.arguments[buffer.which()].address, buffer.dtype, extent}));
  }
  return staged;
}

}  // namespace ocl::kernels::fused
