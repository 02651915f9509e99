#include "ir/small_floats.h"
#include "ir/special/series.h"
#include "mlir/text/float_format.h"
#include "triton/import/importer.h"

namespace ocl::mlir::triton {

bool Importer::pads_with_nan() const {
  return op_->find("padding") != nullptr && choice(*op_, "padding", {"zero", "nan"}, 1) == "nan";
}

// An offset is a scalar, to which each element adds its own index, or else a vector of indices.
Importer::Place Importer::place_in_block(const Nodes& offsets, const std::vector<int64_t>& checked,
                                         const Node* has_nan) {
  const Item& block = operand_item(0);
  const Type& element = *pointee_of(operand_type(0));
  Shape shape = shape_of(operand_type(0));
  const size_t rank = shape.size();
  require(offsets.size() == rank, "it needs an offset for each dimension");
  for (size_t dim = 0; dim < rank; ++dim) {
    if (!offsets[dim]->shape.empty()) shape[dim] = offsets[dim]->bits();
  }
  Item pointer = {{graph_.broadcast(block.parts[0], shape)}, block.origin, block.type};
  const Node* mask = graph_.constant(DType::Bool, true, shape);
  for (size_t dim = 0; dim < rank; ++dim) {
    const Node* index = graph_.to_64_bits(offsets[dim]);
    if (index->shape.empty()) {
      index = graph_.arith("arith.addi", {index, graph_.to_64_bits(graph_.index({shape[dim]}))});
    }
    // A descriptor's last stride is 1 by its definition.
    const bool is_dense = operand_type(0).name == "tt.tensordesc" && dim + 1 == rank;
    const Node* offset =
        is_dense ? index : graph_.arith("arith.muli", {index, block.parts[1 + rank + dim]});
    pointer.parts[0] = advanced(pointer, graph_.along(offset, shape, dim));
    if (std::ranges::count(checked, static_cast<int64_t>(dim)) == 0) continue;
    const Node* is_inside = graph_.compare("ult", index, block.parts[1 + dim]);
    mask = graph_.arith("arith.andi", {mask, graph_.along(is_inside, shape, dim)});
  }
  const DType dtype = dtype_of(element);
  const Node* other = graph_.constant(dtype, 0);
  if (const std::optional<FloatFormat> format = float_format(element)) {
    const ir::Number nan = is_float(dtype) ? ir::Number(ir::math::kNotANumber)
                                           : ir::Number(format->encode(ir::math::kNotANumber));
    other = graph_.select(has_nan, graph_.constant(dtype, nan), other);
  }
  return {pointer, mask, graph_.broadcast(other, shape)};
}

Importer::Place Importer::place(size_t mask_operand) {
  const Item& pointer = operand_item(0);
  const Type* pointee = pointee_of(operand_type(0));
  require(pointee != nullptr && operand_type(0).name != "tt.tensordesc", "expected a pointer");
  if (pointer.parts.size() > 1) {
    const auto rank = static_cast<ptrdiff_t>(pointer.parts.size() / 3);
    return place_in_block({pointer.parts.end() - rank, pointer.parts.end()},
                          integers(*op_, "boundaryCheck"),
                          graph_.constant(DType::Bool, pads_with_nan()));
  }
  const Shape& shape = pointer.parts[0]->shape;
  const Node* mask = mask_operand < op_->operands.size()
                         ? operand(mask_operand)
                         : graph_.constant(DType::Bool, true, shape);
  require(mask->dtype == DType::Bool && mask->shape == shape, "the mask does not fit the pointers");
  return {pointer, mask, graph_.constant(dtype_of(*pointee), 0, shape)};
}

Statement Importer::Place::access(Action action, const Nodes& values, const Node* output) const {
  Statement statement = {action, {pointer.parts[0], mask}, {output}};
  for (const Node* value : values) {
    require(value->shape == other->shape && value->dtype == other->dtype,
            "the values do not fit the pointers");
    statement.inputs.push_back(value);
  }
  statement.origin = pointer.origin.value_or(Origin());
  return statement;
}

const Node* Importer::emit_access(const Place& place, Action action, const Node* value) {
  const Node* output = graph_.stored(place.other->dtype, place.other->shape);
  append(confined(place).access(action, {value}, output));
  return output;
}

void Importer::load() {
  const Place from = place(1);
  const Node* other = op_->operands.size() > 2 ? operand(2) : from.other;
  // A plain load may be served from a cache for ever, and may give each work-item another value.
  const Attribute* is_volatile = op_->find("isVolatile");
  if (is_volatile != nullptr && is_volatile->integer != 0 && other->bits() == 0) {
    return set_result(graph_.select(from.mask, emit_atomic(from, "load", {}), other));
  }
  set_result(emit_access(from, Action::Load, other));
}

void Importer::store() { emit_access(place(2), Action::Store, operand(1)); }

void Importer::descriptor_access() {
  require(operand_type(0).name == "tt.tensordesc", "expected a descriptor");
  const bool reads = op_->name == "tt.descriptor_load" || op_->name == "tt.descriptor_gather";
  Nodes offsets = operands(1);
  require(!offsets.empty(), "it has too few operands");
  const Node* value = nullptr;
  if (!reads) {
    // The generic form has the value before scalar offsets.
    const bool is_first = offsets.back()->shape.empty();
    value = is_first ? offsets.front() : offsets.back();
    offsets.erase(is_first ? offsets.begin() : offsets.end() - 1);
  }
  std::vector<int64_t> all(offsets.size());
  std::iota(all.begin(), all.end(), 0);
  const Place at = place_in_block(offsets, all, operand_item(0).parts.back());
  if (reads) {
    const Node* block = emit_access(at, Action::Load, at.other);
    return set_result(graph_.reshape(block, shape_of(result_type())));
  }
  value = graph_.reshape(value, at.other->shape);
  if (op_->name != "tt.descriptor_reduce") {
    emit_access(at, Action::Store, value);
    return;
  }
  std::string kind(
      choice(*op_, "kind", {"add", "min", "max", "inc", "dec", "and", "or", "xor"}, 1));
  if (is_float(value->dtype)) {
    kind = "f" + kind;
  } else if (kind[0] == 'm' && pointee_of(operand_type(0))->name[0] == 'u') {
    kind = "u" + kind;
  }
  emit_atomic(at, kind, {value});
}

}  // namespace ocl::mlir::triton
