#include "kernels/fused/convolution.h"

#include <numeric>

#include "kernels/fused/schedule.h"
#include "kernels/fused/tracer.h"
#include "kernels/loops/formula.h"
#include "kernels/loops/map.h"

namespace ocl::kernels::fused {
namespace {

using Layout = ConvolutionOperands::Layout;

class Convolving final : public Schedule {
 public:
  Convolving(const Program& program, const Dims& indices, NodeId id)
      : node_(program[id]),
        it_(program, node_, LoopNest(program, indices)),
        finish_(program, LoopNest(program, indices, it_.sizes_in_order()), program.effects(),
                {.given = id, .is_formula = true}) {}

  void run(const char* name, const Launch& launch) const override {
    if (product(it_.out.sizes) == 0) return;
    const auto view = [&](size_t operand, const Layout& layout) {
      const Node& buffer = launch.program[node_.operands[operand]];
      return View{launch.device, launch.arguments[buffer.which()].address, buffer.dtype,
                  layout.sizes, layout.strides};
    };
    const View in = view(0, it_.in);
    const View weight = view(1, it_.weight);
    Convolution geometry = it_.geometry;
    geometry.allows_tf32 = launch.precision.allows_tf32;

    const std::vector<Operand> results = in_logical_order(finish_.operands(launch));
    const Binding::Bound bound = {finish_, launch};
    const auto compute = launch::with(TraceFinish(), bound);
    const Formula finish = {results, compute};
    if (!finish_.has_other_effects()) {
      const View out = {launch.device, 0, in.dtype, it_.out.sizes, it_.out.strides};
      return convolve_and_finish(geometry, out, in, weight, finish);
    }

    // Only a map can store at computed places.
    const Scratch memory(launch.device, in.dtype, it_.out.sizes);
    const View out = memory.view().with_layout(it_.out.sizes, it_.out.strides);
    convolve(geometry, out, in, weight, std::nullopt);
    map(
        name,
        [](Value sum, Accesses results, const Formula::Traced& finish) {
          evaluate_here(finish, results.first, sum);
        },
        read(out), OperandList(results.begin(), results.end()), finish.compute);
  }

 private:
  std::vector<Operand> in_logical_order(std::vector<Operand> operands) const {
    for (Operand& operand : operands) {
      const Dims strides = operand.strides;
      operand.sizes = it_.out.sizes;
      for (size_t d = 0; d < strides.size(); ++d) operand.strides[it_.order[d]] = strides[d];
    }
    return operands;
  }

  const Node& node_;
  ConvolutionOperands it_;
  Binding finish_;
};

}  // namespace

ConvolutionOperands::ConvolutionOperands(const Program& program, const Node& node,
                                         const LoopNest& nest) {
  constexpr size_t kFixed = 15;
  constexpr size_t kPerDimension = 9;
  const size_t count = node.operands.size();
  require(count > kFixed && (count - kFixed) % kPerDimension == 0,
          "{}: a convolution does not take {} operands", program.name, count);
  const size_t spatial = (count - kFixed) / kPerDimension;
  const NodeId* next = &node.operands[2];
  const auto take = [&](size_t length) {
    Dims values;
    while (values.size() < length) values.push_back(nest.uniform(*next++));
    return values;
  };
  geometry.groups = take(1)[0];
  for (Dims* it : {&geometry.stride, &geometry.padding, &geometry.dilation}) *it = take(spatial);
  for (Layout* it : {&in, &weight, &out}) *it = {take(spatial + 2), take(spatial + 2)};

  order = Dims(spatial + 2, 0);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t dim) { return out.strides[dim]; });
}

Dims ConvolutionOperands::sizes_in_order() const {
  Dims sizes;
  for (const int64_t dim : order) sizes.push_back(out.sizes[dim]);
  return sizes;
}

std::unique_ptr<Schedule> schedule_convolution(const Program& program, const Dims& indices) {
  const NodeIds found = program.find(Opcode::Convolution);
  require(found.size() == 1 && program.find(Opcode::Loop).size() == 1 &&
              program.find(Opcode::InnerLoop).empty(),
          "{}: a convolution needs a kernel of its own, with one loop", program.name);
  return std::make_unique<Convolving>(program, indices, found[0]);
}

}  // namespace ocl::kernels::fused
