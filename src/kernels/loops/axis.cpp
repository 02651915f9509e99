#include "kernels/loops/axis.h"

namespace ocl::kernels {
namespace {

constexpr int64_t kElementsPerTransaction = 32;

bool is_finer(const Operands& operands, size_t rank, size_t a, size_t b, Operand::Kind lead) {
  for (const bool leading : {true, false}) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if ((operands[i].kind == lead) != leading) continue;
      const int64_t first = std::abs(operands[i].stride(a, rank));
      const int64_t second = std::abs(operands[i].stride(b, rank));
      if (first != 0 && second != 0 && first != second) return first < second;
    }
  }
  return false;
}

}  // namespace

Dims memory_order(const Operands& operands, const Dims& shape, DimSet chosen, Operand::Kind lead) {
  require<Unsupported>(shape.size() <= kMaxRank, "more than {} dimensions", kMaxRank);
  Dims order;
  for (size_t dim = shape.size(); dim-- > 0;) {
    if (!chosen[dim] || shape[dim] == 1) continue;
    // Broadcasts make the comparison intransitive, which std::sort does not allow.
    size_t place = order.size();
    while (place > 0 && is_finer(operands, shape.size(), dim, order[place - 1], lead)) --place;
    order.insert(place, static_cast<int64_t>(dim));
  }
  return order;
}

Axis::Axis(const Operands& operands, const Dims& shape, const Dims& order)
    : operand_count_(operands.size()) {
  for (const int64_t dim : order) {
    bool merges = !sizes_.empty();
    for (size_t i = 0; merges && i < operand_count_; ++i) {
      merges = operands[i].stride(dim, shape.size()) == stride(i, rank() - 1) * sizes_.back();
    }
    if (merges) {
      sizes_.back() *= shape[dim];
      continue;
    }
    sizes_.push_back(shape[dim]);
    for (size_t i = 0; i < operand_count_; ++i) {
      strides_.push_back(operands[i].stride(dim, shape.size()));
    }
  }
  if (sizes_.empty()) {
    // No step is ever taken. Calling the stride 1 lets a single element use the commonest kernel.
    sizes_.push_back(1);
    for (size_t i = 0; i < operand_count_; ++i)
      strides_.push_back(operands[i].is_strided() ? 1 : 0);
  }
}

bool Axis::keeps_alignment(size_t operand, int lanes, size_t first_dim) const {
  for (size_t dim = first_dim; dim < rank(); ++dim) {
    if (sizes_[dim] > 1 && stride(operand, dim) % lanes != 0) return false;
  }
  return true;
}

int64_t Axis::locality(size_t operand) const {
  const int64_t step = std::abs(stride(operand));
  if (step == 0) return std::min<int64_t>(inner_size(), 2);
  return std::min(inner_size(), ceil_div(kElementsPerTransaction, step));
}

StagedAxis Axis::stage(launch::Arguments& arguments) const {
  using Kind = StagedStride::Kind;
  StagedAxis staged;
  staged.operand_count = operand_count_;
  arguments(launch::Constant{static_cast<uint8_t>(rank())});
  arguments.record_magnitude(count());
  for (const int64_t size : sizes_) staged.sizes.push_back(arguments(launch::Divisor{size}));
  for (size_t i = 0; i < strides_.size(); ++i) {
    Kind kind = strides_[i] == 0 ? Kind::Zero : Kind::Other;
    if (strides_[i] == 1 && i < operand_count_) kind = Kind::One;
    staged.strides.push_back(
        {arguments(kind), kind == Kind::Other ? arguments(strides_[i]) : Value{}});
  }
  return staged;
}

bool StagedAxis::moves(size_t operand) const {
  for (size_t dim = 0; dim < rank(); ++dim) {
    if (stride(operand, dim).kind != StagedStride::Kind::Zero) return true;
  }
  return false;
}

Values StagedAxis::step(Values offsets, size_t dim, Value steps) const {
  for (size_t i = 0; i < operand_count; ++i) {
    const StagedStride& by = stride(i, dim);
    if (by.kind == StagedStride::Kind::Zero) continue;
    offsets[i] = offsets[i] + (by.kind == StagedStride::Kind::One ? steps : steps * by.value);
  }
  return offsets;
}

Values StagedAxis::advance(Values offsets, Value index, size_t first_dim) const {
  if (first_dim >= rank()) return offsets;
  for (size_t dim = first_dim; dim + 1 < rank(); ++dim) {
    const auto [outer, inner] = divmod(index, sizes[dim]);
    offsets = step(offsets, dim, inner);
    index = outer;
  }
  return step(offsets, rank() - 1, index);
}

Values origin(const StagedOperands& operands) {
  Values offsets;
  for (const StagedOperand& operand : operands) {
    offsets.push_back(operand.first.value_or(ir::index_constant(0)));
  }
  return offsets;
}

bool has_aligned_runs(const Operands& operands, int lanes, const Axis& along,
                      std::initializer_list<const Axis*> others) {
  for (size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = operands[i];
    if (!operand.is_memory() || along.stride(i) == 0) continue;
    const auto bytes = static_cast<uint64_t>(lanes) * byte_size(operand.buffer.dtype);
    const bool aligned =
        along.stride(i) == 1 && operand.buffer.address % bytes == 0 && operand.first % lanes == 0 &&
        along.keeps_alignment(i, lanes, 1) &&
        std::ranges::all_of(others, [&](const Axis* it) { return it->keeps_alignment(i, lanes); });
    if (!aligned) return false;
  }
  return true;
}

}  // namespace ocl::kernels
