#include "kernels/contraction/contraction.h"
#include "kernels/fused/schedule.h"
#include "kernels/fused/tracer.h"

namespace ocl::kernels::fused {
namespace {

int64_t count(const Dims& shape, DimSet dims) {
  int64_t total = 1;
  for (size_t d = 0; d < shape.size(); ++d) total *= dims[d] ? shape[d] : 1;
  return total;
}

// The tiled kernels take each operand with a size of 1 in the dimensions that are not its own.
std::vector<Operand> without(DimSet dims, std::vector<Operand> operands) {
  for (Operand& operand : operands) {
    for (size_t d = 0; d < operand.sizes.size(); ++d) {
      if (dims[d]) operand.sizes[d] = 1;
    }
  }
  return operands;
}

// Whether rounding the value to a 16-bit float type would leave it as it is.
bool is_exact_in(const Program& program, NodeId id, DType narrow) {
  const Node& node = program[id];
  if (node.dtype == narrow || byte_size(node.dtype) == 1) return true;
  const bool converts = node.opcode == Opcode::Load || node.opcode == Opcode::Cast;
  return converts && is_exact_in(program, node.operands[0], narrow);
}

class Product final : public Schedule {
 public:
  Product(const Program& program, const LoopNest& nest, NodeId product)
      : second_(program[product].operands[1]),
        a_(program, nest, {program[product].operands[0]}, {.is_formula = true}),
        b_(program, nest, {second_}, {.is_formula = true}),
        finish_(program, nest, program.effects(), {.given = product, .is_formula = true}),
        shape_(nest.shape()),
        depth_(nest.inner()),
        rows_(a_.moving() & ~b_.moving() & ~depth_),
        columns_(b_.moving() & ~a_.moving() & ~depth_) {
    const auto stored_type = [&](const Binding& binding, NodeId id) -> std::optional<DType> {
      const Node& node = program[id];
      if (node.opcode != Opcode::Load || node.mask() ||
          binding.source(id).kind != Source::Kind::Operand) {
        return std::nullopt;
      }
      return program[node.operands[0]].dtype;
    };
    const std::optional<DType> stored = stored_type(a_, program[product].operands[0]);
    computes_b_ = stored_type(b_, second_) != stored;
    allows_narrowing_ = !stored || !is_narrow_float(*stored) ||
                        program[product].name == "narrowing_product" ||
                        is_exact_in(program, second_, *stored);
    suits_tiles_ = stored && is_float(*stored) && !b_.has_other_effects() &&
                   !finish_.has_other_effects() && (finish_.moving() & depth_).none() &&
                   count(shape_, depth_) > 0 &&
                   std::min(count(shape_, rows_), count(shape_, columns_)) > kSkinny;
    depth_steps_ = Dims(shape_.size(), 0);
    int64_t step = 1;
    for (size_t d = shape_.size(); d-- > 0;) {
      if (depth_[d]) depth_steps_[d] = std::exchange(step, step * shape_[d]);
    }
  }

  bool suits_tiles() const { return suits_tiles_; }

  void run(const char* name, const Launch& launch) const override {
    const std::vector<Operand> a = without(columns_, a_.operands(launch));
    const std::vector<Operand> b = without(rows_, b_.operands(launch));
    const std::vector<Operand> results = without(depth_, finish_.operands(launch));
    const Binding::Bound bound_b = {b_, launch};
    const Binding::Bound bound_finish = {finish_, launch};
    const launch::Constant second = {second_};
    const auto compute_b = launch::with(TraceFactor(), bound_b, second);
    const auto compute_results = launch::with(TraceFinish(), bound_finish);
    const Formula factor = {b, compute_b};
    const Formula finish = {results, compute_results};

    const Operand& out = *std::ranges::find(results, Operand::Kind::Write, &Operand::kind);
    contract(name,
             {.out = {launch.device, out.buffer.address, out.buffer.dtype, out.sizes, out.strides},
              .a = {a[0]},
              .b = computes_b_ ? Factor{.data = guide(b), .formula = &factor} : Factor{b[0]},
              .rows = rows_,
              .columns = columns_,
              .depth = depth_,
              .precision = {launch.precision.allows_tf32 && !computes_b_,
                            launch.precision.allows_half_sums, allows_narrowing_},
              .finish = &finish});
  }

 private:
  // Runs follow the factor's largest operand, or the depth if its bulk is gathered.
  Operand guide(const std::vector<Operand>& operands) const {
    const auto largest = std::ranges::max_element(operands, {}, [](const Operand& it) {
      return it.kind == Operand::Kind::Read ? it.buffer.extent : -1;
    });
    if (largest->kind == Operand::Kind::Read && b_.computed_accesses() == 0) return *largest;
    return offsets(operands.back().sizes, depth_steps_);
  }

  NodeId second_;
  Binding a_;
  Binding b_;
  Binding finish_;
  Dims shape_;
  DimSet depth_;
  DimSet rows_;
  DimSet columns_;
  Dims depth_steps_;
  bool computes_b_;
  bool allows_narrowing_;
  bool suits_tiles_;
};

}  // namespace

std::unique_ptr<Schedule> schedule_product(const Program& program, const LoopNest& nest) {
  const NodeIds reductions = program.find([](const Node& node) { return node.is_reduction(); });
  if (reductions.size() != 1 || program[reductions[0]].opcode != Opcode::Product) return nullptr;
  auto product = std::make_unique<Product>(program, nest, reductions[0]);
  return product->suits_tiles() ? std::move(product) : nullptr;
}

}  // namespace ocl::kernels::fused
