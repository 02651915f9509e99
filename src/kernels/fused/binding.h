#pragma once

#include <span>

#include "kernels/fused/packing.h"
#include "kernels/tuning/precision.h"

namespace ocl::kernels::fused {

// What a launch gives for a Buffer or an Argument.
struct Argument {
  runtime::Address address = 0;
  Number number = {};
};

struct Launch {
  const Program& program;
  int device;
  std::span<const Argument> arguments;
  Precision precision = {};

  // As a LoopNest takes them.
  Dims indices() const;
  // Of a node that `is_host`.
  Number host_value(const Node& node) const;
};

// Where the kernel takes a node's value from. A kernel is specialised for these, and for nothing
// else that follows from the sizes.
struct Source {
  enum class Kind : uint8_t {
    Unused,
    Computed,
    Operand,        // a linear index, or an access at one
    MaskedOperand,  // a load that is out of bounds where its mask is false
    Packed,         // a computed load; its slot is the operand that counts along its runs
    Index,          // a parameter, as are the following
    Divisor,        // computed, with a parameter to divide by
    Scalar,
    Buffer,
    Given,  // by the schedule
    Same,   // as the earlier node that is its slot
  };

  Kind kind = Kind::Unused;
  int slot = 0;  // among those of its kind
  Packing packing = {};

  auto operator<=>(const Source&) const = default;
};
using Sources = std::vector<Source>;

// How some of a program's nodes get their inputs in a given nest. What is linear becomes an operand
// of the schedule, which can then see how memory is walked; the rest is computed in the kernel.
class Binding {
 public:
  struct Staged {
    const Program* program;
    const Sources* sources;
    SmallVector<Value, 16> indices;
    SmallVector<ir::Divisor, 8> divisors;
    SmallVector<Value, 16> scalars;
    SmallVector<Value, 16> buffers;
  };

  // A binding with one launch's values, as an argument of a body.
  struct Bound {
    const Binding& binding;
    const Launch& launch;

    Staged stage(launch::Arguments& arguments) const;
  };

  struct Options {
    std::optional<NodeId> given = {};
    bool is_formula = false;  // see kernels/loops/formula.h
  };

  Binding(const Program& program, const LoopNest& nest, const NodeIds& roots, Options options);

  const Source& source(NodeId id) const { return (*sources_)[id]; }
  // The last has no value, and only gives the nest's shape and device.
  std::vector<Operand> operands(const Launch& launch) const;
  // The dimensions that some operand varies with.
  DimSet moving() const;

  int computed_accesses() const { return computed_accesses_; }
  bool has_masked_operands() const { return has_masked_operands_; }
  bool has_other_effects() const { return has_other_effects_; }  // than stores to operands

 private:
  struct BoundOperand {
    Operand operand;
    std::optional<size_t> argument;
    int64_t byte_offset = 0;
  };

  Source bind_node(const Program& program, const LoopNest& nest, NodeId id, const Options& options);
  Source bind_index(const Program& program, const LoopNest& nest, NodeId id);
  Source bind_access(const Program& program, const LoopNest& nest, NodeId id, bool is_formula);
  Source bind_packed(const Program& program, const LoopNest& nest, NodeId load);

  Source add(Source::Kind kind, const BoundOperand& bound);

  const Sources* sources_;
  Dims shape_;
  std::vector<BoundOperand> operands_;
  Dims indices_;
  Dims divisors_;
  NodeIds scalars_;
  std::vector<std::pair<NodeId, int64_t>> buffers_;  // with their extents
  int64_t magnitude_ = 0;
  int computed_accesses_ = 0;
  bool has_masked_operands_ = false;
  bool has_other_effects_ = false;
};

}  // namespace ocl::kernels::fused
