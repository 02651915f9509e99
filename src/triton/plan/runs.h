#pragma once

#include "triton/plan/position.h"

// Pointer analysis: how an integer changes from lane to lane. It never fails. What it cannot prove,
// it leaves to the kernel to check, and at worst it says Irregular.
namespace ocl::mlir::triton {

enum class Pattern : uint8_t { Same, Consecutive, Irregular };

// A condition on a node's first and last lane.
struct Check {
  enum class Kind : uint8_t { NotNegative, DoesNotWrap, EndsAreEqual, EndsAreConsecutive };

  Kind kind;
  const Node* node;
  Position position;
  bool is_signed = true;

  auto operator<=>(const Check&) const = default;
};

struct Run {
  Pattern pattern = Pattern::Irregular;
  int zeros = 0;                // the first lane's low bits that are 0
  std::set<Check> checks = {};  // the pattern holds if all of these do
  const char* obstacle = "";    // why it is Irregular
  int64_t step = 1;             // between Consecutive lanes; more only in absolute addresses
};

class Runs {
 public:
  // The low bits that are 0 in each parameter; for a pointer, in its address.
  Runs(const Program& program, const std::vector<int>& parameter_zeros);

  Run of(const Node* node, const Position& position) const;
  // Of an access's pointer, with the zeros of its whole address, in elements.
  Run of_pointer(const Statement& access, const Position& position) const;

 private:
  using Known = std::map<std::pair<const Node*, Position>, Run>;

  Run find(const Node* node, const Position& position, Known& known, int depth) const;
  int scalar_zeros(const Node& node) const;

  std::vector<int> parameter_zeros_;
  std::vector<int> zeros_;  // of each scalar node
};

}  // namespace ocl::mlir::triton
