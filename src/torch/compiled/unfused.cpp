#include "torch/compiled/unfused.h"

#include <ATen/OpMathType.h>

#include "kernels/fused/convolution.h"
#include "torch/compiled/unfused_functions.h"

namespace ocl::aten {
namespace {

using namespace kernels::fused;

ScalarType type_of(const Node& node) {
  for (const ScalarType type :
       {at::kLong, at::kFloat, at::kBool, at::kInt, at::kShort, at::kChar, at::kByte, at::kHalf,
        at::kBFloat16, at::kDouble, at::kUInt16, at::kUInt32}) {
    if (dtype_of(type) == node.dtype) return type;
  }
  return at::kUInt64;
}

Scalar scalar_of(Number number) {
  if (is_float(number.dtype())) return number.as_double();
  if (number.dtype() == DType::U64) return static_cast<uint64_t>(number.bits());
  return number.bits();
}

IntArrayRef list_of(const Dims& values) { return {values.data(), values.size()}; }

// A value is a tensor with the nest's dimensions, of size 1 in those that it does not vary with.
class Interpreter {
 public:
  Interpreter(const Launch& launch, std::span<const Tensor* const> tensors, const LoopNest& nest)
      : launch_(launch),
        program_(launch.program),
        tensors_(tensors),
        nest_(nest),
        options_(at::device({kOcl, static_cast<c10::DeviceIndex>(launch.device)})),
        values_(program_.size()) {
    const DimSet inner = nest.inner();
    for (size_t d = 0; d < nest.shape().size(); ++d) {
      if (inner[d]) inner_.push_back(static_cast<int64_t>(d));
    }
  }

  // Stores come last, as every load sees memory as it was before.
  void run() {
    const NodeIds last_users = find_last_users();
    for (NodeId id = 0; id < program_.size(); ++id) {
      const Node& node = program_[id];
      if (last_users[id] == 0 || node.is_effect() || is_given(id)) continue;
      values_[id] = node.is_reduction() ? reduce(node) : std::vector{compute(node)};
      for (const NodeId operand : node.operands) {
        if (last_users[operand] == id) values_[operand].clear();
      }
    }
    for (const NodeId id : program_.effects()) perform(program_[id]);
  }

 private:
  // These are made anew for each user, if it needs them as a tensor at all.
  bool is_given(NodeId id) const {
    return program_[id].opcode == Opcode::Buffer || program_[id].is_host || nest_.linear(id);
  }

  // 0 for a value that nothing needs.
  NodeIds find_last_users() const {
    NodeIds users(program_.size());
    for (NodeId id = program_.size(); id-- > 0;) {
      const Node& node = program_[id];
      if (!node.is_effect() && (users[id] == 0 || is_given(id))) continue;
      for (const NodeId operand : node.operands) {
        users[operand] = std::max(users[operand], node.is_effect() ? program_.size() : id);
      }
    }
    return users;
  }

  Tensor value(NodeId id) const {
    if (!is_given(id)) return values_[id][0];
    const Node& node = program_[id];
    const Dims ones(nest_.shape().size(), 1);
    const at::TensorOptions options = options_.dtype(type_of(node));
    if (node.is_host) return at::full(list_of(ones), scalar_of(launch_.host_value(node)), options);
    const Linear index = nest_.linear(id).value_or(Linear());
    Tensor sum = at::full(list_of(ones), index.first, options);
    for (size_t d = 0; d < ones.size(); ++d) {
      if (index.strides[d] == 0) continue;
      Dims sizes = ones;
      sizes[d] = nest_.shape()[d];
      sum = sum.add(at::arange(sizes[d], options).view(list_of(sizes)), index.strides[d]);
    }
    return sum;
  }

  std::vector<Tensor> operands(const Node& node) const {
    std::vector<Tensor> list;
    list.reserve(node.operands.size());
    for (const NodeId id : node.operands) list.push_back(value(id));
    return list;
  }

  Tensor compute(const Node& node) const {
    switch (node.opcode) {
      case Opcode::Load: return load(node);
      case Opcode::Convolution: return convolve(node);
      case Opcode::Part: return values_[node.operands[0]][node.which()];
      default: break;
    }
    std::vector<Tensor> x = operands(node);
    switch (node.opcode) {
      case Opcode::AsIndex:
      case Opcode::Cast: return x[0].to(type_of(node));
      case Opcode::Bitcast: return x[0].view(type_of(node));
      case Opcode::Check: return check(x[0], x[1], x[2]);
      case Opcode::Divide:
      case Opcode::Modulo: x[1] = x[1].masked_fill(x[1] == 0, 1); break;
      default: break;
    }
    return call_unfused(node, x);
  }

  std::vector<Tensor> reduce(const Node& node) const {
    std::vector<Tensor> elements = operands(node);
    for (Tensor& element : elements) {
      Dims sizes = dims(element.sizes());
      for (const int64_t d : inner_) sizes[d] = nest_.shape()[d];
      element = element.expand(list_of(sizes));
    }
    return reduce_unfused(node, elements, inner_);
  }

  // Bad indices go to an operator that reports them as eager mode does.
  Tensor check(const Tensor& holds, const Tensor& index, const Tensor& limit) const {
    const Tensor bad = index.masked_select(~holds);
    if (bad.numel() > 0) {
      at::empty({1}, options_).expand({limit.amax().item<int64_t>()}).index_select(0, bad);
    }
    return holds;
  }

  const Tensor& tensor(NodeId buffer) const { return *tensors_[program_[buffer].which()]; }

  // All that an access may reach.
  Tensor memory(const Node& access) const {
    const NodeId buffer = access.operands[0];
    const Tensor flat =
        tensor(buffer).as_strided({nest_.uniform(program_[buffer].operands[0])}, {1});
    return program_.loads_bits(access) ? flat.view(at::kShort) : flat;
  }

  // Undefined unless strides can describe the access.
  Tensor strided(const Node& access) const {
    const std::optional<Linear>& index = nest_.linear(access.operands[1]);
    const Tensor flat = memory(access);
    if (!index || index->first < 0 || std::ranges::min(index->strides) < 0 ||
        nest_.range(*index).highest >= flat.numel()) {
      return {};
    }
    Dims sizes = nest_.shape();
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (index->strides[d] == 0) sizes[d] = 1;
    }
    return flat.as_strided(list_of(sizes), list_of(index->strides),
                           flat.storage_offset() + index->first);
  }

  Tensor load(const Node& node) const {
    Tensor loaded = strided(node);
    if (!loaded.defined()) {
      const Tensor flat = memory(node);
      const Tensor index = value(node.operands[1]);
      loaded = flat.numel() == 0 ? flat.new_zeros(index.sizes())
                                 : flat.take(index.clamp(0, flat.numel() - 1));
    }
    const ScalarType type = loaded.scalar_type();
    loaded = loaded.to(at::isFloatingType(type) ? at::toOpMathType(type) : type,
                       /*non_blocking=*/false, /*copy=*/true);
    const std::optional<NodeId> mask = node.mask();
    return mask ? at::where(value(*mask), loaded, loaded.new_zeros({})) : loaded;
  }

  Tensor convolve(const Node& node) const {
    const ConvolutionOperands it(program_, node, nest_);
    const auto factor = [&](size_t operand, const ConvolutionOperands::Layout& layout) {
      return tensor(node.operands[operand])
          .as_strided(list_of(layout.sizes), list_of(layout.strides));
    };
    const kernels::Convolution& geometry = it.geometry;
    const Tensor out =
        at::convolution(factor(0, it.in), factor(1, it.weight), {}, list_of(geometry.stride),
                        list_of(geometry.padding), list_of(geometry.dilation), /*transposed=*/false,
                        list_of(Dims(geometry.stride.size(), 0)), geometry.groups);
    return out.permute(list_of(it.order)).to(type_of(node));
  }

  void perform(const Node& node) const {
    if (node.opcode == Opcode::Assert) return at::_assert_async(value(node.operands[0]).all());
    const std::optional<NodeId> mask = node.mask();
    const bool adds = node.opcode == Opcode::AtomicAdd;
    const Tensor stored = value(node.operands[2]);
    if (const Tensor place = strided(node);
        place.defined() && !mask && !adds && at::is_expandable_to(stored.sizes(), place.sizes())) {
      place.copy_(stored);
      return;
    }
    Dims sizes = nest_.shape();
    for (const int64_t d : inner_) sizes[d] = node.is_inner ? sizes[d] : 1;
    const auto listed = [&](const Tensor& tensor) {
      const Tensor all = tensor.expand(list_of(sizes));
      return mask ? all.masked_select(value(*mask)) : all.flatten();
    };
    const Tensor flat = memory(node);
    flat.index_put_({listed(value(node.operands[1]))}, listed(stored).to(flat.scalar_type()), adds);
  }

  const Launch& launch_;
  const Program& program_;
  std::span<const Tensor* const> tensors_;
  const LoopNest& nest_;
  at::TensorOptions options_;
  std::vector<int64_t> inner_;
  std::vector<std::vector<Tensor>> values_;  // a reduction has several
};

}  // namespace

void run_unfused(const Launch& launch, std::span<const Tensor* const> tensors) {
  const at::AutoDispatchBelowADInplaceOrView unrecorded;
  const c10::impl::ExcludeDispatchKeyGuard exact(c10::DispatchKey::AutocastPrivateUse1);
  const Program& program = launch.program;
  const Dims indices = launch.indices();
  std::optional<Dims> cuts;
  for (const NodeId id : program.find(Opcode::Convolution)) {
    cuts = ConvolutionOperands(program, program[id], LoopNest(program, indices)).sizes_in_order();
  }
  const LoopNest nest(program, indices, cuts);
  Interpreter(launch, tensors, nest).run();
}

}  // namespace ocl::aten
