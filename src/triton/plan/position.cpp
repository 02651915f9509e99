#include "triton/plan/position.h"

namespace ocl::mlir::triton {

Position Position::lane(int number) const {
  Position one = {bits};
  for (Bit& bit : one.bits) {
    if (bit.source == Bit::kLane) bit = {Bit::kFixed, number >> bit.which & 1};
  }
  return one;
}

Position Position::in_operand(const Node& node, size_t operand) const {
  if (node.operands[operand]->bits() == 0) return {{}, lane_bits};
  if (node.kind != Node::Kind::View) return *this;
  Position moved = {{}, lane_bits};
  for (const int source : node.sources) {
    moved.bits.push_back(source >= 0 ? bits[source] : Bit{Bit::kFixed, source == Node::kOne});
  }
  return moved;
}

Position run_position(int bits, int first, int lane_bits) {
  Position position = {std::vector(bits, Bit{Bit::kUnknown}), lane_bits};
  for (int i = 0; i < lane_bits; ++i) position.bits[first + i] = {Bit::kLane, i};
  return position;
}

}  // namespace ocl::mlir::triton
