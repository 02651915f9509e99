#pragma once

#include "triton/program.h"

namespace ocl::mlir::triton {

// Where one bit of an element's index comes from.
struct Bit {
  static constexpr int kFixed = -1;    // `which` is the bit itself
  static constexpr int kLane = -2;     // of the lane's number in a vector
  static constexpr int kUnknown = -3;  // while planning

  int source = kFixed;  // or the number of an int32 value of the IR
  int which = 0;

  auto operator<=>(const Bit&) const = default;
};

// The elements of a block that a work-item handles at once.
struct Position {
  std::vector<Bit> bits;
  int lane_bits = 0;

  int lanes() const { return 1 << lane_bits; }
  // Without lanes.
  Position lane(int number) const;
  // The same place in one of the node's operands. Not for the source of a Gather.
  Position in_operand(const Node& node, size_t operand = 0) const;
  bool has_lanes() const { return std::ranges::count(bits, Bit::kLane, &Bit::source) > 0; }

  auto operator<=>(const Position&) const = default;
};

// Lanes at `first`, and nothing known of the other bits.
Position run_position(int bits, int first, int lane_bits);

}  // namespace ocl::mlir::triton
