#include "triton/import/importer.h"

namespace ocl::mlir::triton {
namespace {

int element_bytes(const Type& pointer) {
  const Type* pointee = pointee_of(pointer);
  if (pointee == nullptr) fail("expected a pointer");
  return byte_size(dtype_of(*pointee));
}

}  // namespace

const Node* Importer::advanced(const Item& pointer, const Node* elements) {
  const int bytes = element_bytes(*pointer.type);
  if (pointer.origin && pointer.origin->is_absolute) {
    elements = graph_.arith("arith.muli", {elements, graph_.constant(DType::U64, bytes)});
  }
  return graph_.arith("arith.addi", {pointer.parts[0], elements});
}

Item Importer::rebased(Item pointer, Origin origin) {
  if (!pointer.origin) fail("expected a pointer");
  const Origin old = *pointer.origin;
  pointer.origin = origin;
  if (origin.is_absolute && !old.is_absolute) {
    const Node* start = graph_.input(Program::kParameters + old.parameter, DType::U64);
    pointer.parts[0] = advanced({{start}, origin, pointer.type}, pointer.parts[0]);
  }
  return pointer;
}

std::optional<Origin> Importer::common_origin(const Item& a, const Item& b) {
  if (a.origin == b.origin) return a.origin;
  const bool share_memory = a.origin && b.origin && a.origin->parameter == b.origin->parameter;
  return share_memory ? Origin{a.origin->parameter, true} : Origin();
}

void Importer::add_to_pointer() {
  Item pointer = operand_item(0);
  pointer.parts[0] = advanced(pointer, graph_.to_64_bits(operand(1)));
  bind(op_->results, {pointer});
}

void Importer::cast_bits() {
  const Item& from = operand_item(0);
  const Type& to = result_type();
  if (!from.origin && pointee_of(to) == nullptr) {
    return set_result(graph_.arith("arith.bitcast", {operand(0)}, dtype_of(to)));
  }
  if (!from.origin || pointee_of(to) == nullptr) return set_result(operand(0));
  if (element_bytes(operand_type(0)) == element_bytes(to)) return bind(op_->results, {from});
  // The parameter need not be aligned for the new type, so its elements cannot be counted from
  // there.
  bind(op_->results, {rebased(from, {from.origin->parameter, true})});
}

void Importer::select_pointer() {
  const Origin origin = common_origin(operand_item(1), operand_item(2)).value_or(Origin());
  Item chosen = rebased(operand_item(1), origin);
  const Item other = rebased(operand_item(2), origin);
  require(chosen.parts.size() == other.parts.size(), "the operands' types differ");
  for (size_t i = 0; i < chosen.parts.size(); ++i) {
    chosen.parts[i] = graph_.select(operand(0), chosen.parts[i], other.parts[i]);
  }
  bind(op_->results, {chosen});
}

void Importer::make_block() {
  Item block = operand_item(0);
  for (const Node* number : operands(1)) {
    require(number->shape.empty(), "sizes, strides and offsets must be scalars");
    block.parts.push_back(graph_.to_64_bits(number));
  }
  if (op_->name == "tt.make_tensor_descriptor") {
    block.parts.push_back(graph_.constant(DType::Bool, pads_with_nan()));
  }
  bind(op_->results, {block});
}

void Importer::advance_block() {
  Item block = operand_item(0);
  const Nodes steps = operands(1);
  require(block.parts.size() == 1 + 3 * steps.size(), "it needs a step for each dimension");
  for (size_t i = 0; i < steps.size(); ++i) {
    require(steps[i]->shape.empty(), "the steps must be scalars");
    const Node*& offset = block.parts[1 + 2 * steps.size() + i];
    offset = graph_.arith("arith.addi", {offset, graph_.to_64_bits(steps[i])});
  }
  bind(op_->results, {block});
}

}  // namespace ocl::mlir::triton
