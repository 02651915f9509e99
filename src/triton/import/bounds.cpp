#include "triton/import/importer.h"

// Keeps a kernel's accesses within its arrays.
namespace ocl::mlir::triton {

void Importer::add_array_sizes() {
  std::vector<Parameter>& parameters = program_.parameters;
  const auto own = static_cast<int>(parameters.size());
  for (int i = 0; i < own; ++i) {
    if (!parameters[i].is_pointer) continue;
    array_sizes_[i] = static_cast<int>(parameters.size());
    parameters.push_back({.dtype = DType::U64, .may_be_specialized = false});
  }
}

// Offsets are unsigned, so one before the array is beyond its end.
const Node* Importer::is_in_array(const Item& pointer, int parameter, int bytes) {
  const auto input = [&](int which) {
    return graph_.input(Program::kParameters + which, DType::U64);
  };
  const Node* size = input(array_sizes_.at(parameter));
  if (!pointer.origin.value_or(Origin()).is_absolute) {
    return graph_.map([=](const ir::Values& x) { return x[0] < x[1] / bytes; },
                      {pointer.parts[0], size});
  }
  return graph_.map(
      [=](const ir::Values& x) { return (x[1] >= bytes) & (x[0] - x[2] <= x[1] - bytes); },
      {pointer.parts[0], size, input(parameter)});
}

Importer::Place Importer::confined(Place place) {
  if (array_sizes_.empty()) return place;
  const int own = place.pointer.origin.value_or(Origin()).parameter;
  const Node* is_inside = graph_.constant(DType::Bool, false, place.mask->shape);
  for (const auto& [parameter, size] : array_sizes_) {
    if (own != Origin::kAny && own != parameter) continue;
    const Node* found = is_in_array(place.pointer, parameter, byte_size(place.other->dtype));
    is_inside = graph_.arith("arith.ori", {is_inside, found});
  }
  const Node* holds =
      graph_.map([](const ir::Values& x) { return ~x[0] | x[1]; }, {place.mask, is_inside});
  append({.action = Action::Assert,
          .inputs = {holds},
          .outputs = {graph_.stored(DType::Bool, holds->shape)},
          .which = static_cast<int>(program_.messages.size())});
  program_.messages.push_back(
      {text("the {} at {} is out of bounds for {}", op_->name, module_.origin(*op_),
            own == Origin::kAny ? "every input" : text("input {}", own))});
  place.mask = graph_.arith("arith.andi", {place.mask, is_inside});
  return place;
}

}  // namespace ocl::mlir::triton
