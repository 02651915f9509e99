#include "torch/compiled/unfused_functions.h"

#include <cmath>
#include <map>
#include <numbers>

#include "torch/compiled/host_draws.h"
#include "torch/dispatch/fallback_log.h"
#include "torch/dispatch/plain_retry.h"

namespace ocl::aten {
namespace {

using kernels::fused::Node;
using kernels::fused::Opcode;

// Most functions have their operator's name, perhaps as one of torch.special.
c10::OperatorHandle operator_for(const std::string& function) {
  static const std::map<std::string, std::string> renamed = {
      {"negate", "neg"},
      {"select", "where"},
      {"not", "bitwise_not"},
      {"and", "bitwise_and"},
      {"or", "bitwise_or"},
      {"xor", "bitwise_xor"},
      {"shift_left", "bitwise_left_shift"},
      {"shift_right", "bitwise_right_shift"}};
  const std::string& name = renamed.contains(function) ? renamed.at(function) : function;
  for (const char* prefix : {"aten::", "aten::special_"}) {
    for (const char* overload : {"Tensor", "Tensor_Tensor", "self", ""}) {
      if (auto found = c10::Dispatcher::singleton().findSchema({prefix + name, overload})) {
        return *found;
      }
    }
  }
  fail("no operator computes '{}'", function);
}

// The operands are the seed, the index, and for an integer its limits.
Tensor draw_on_host(const Node& call, at::TensorList operands, const Tensor& like) {
  std::vector<Tensor> lists;
  for (const Tensor& it : operands) {
    lists.push_back(it.cpu().to(at::kLong).expand(like.sizes()).contiguous());
  }
  Tensor drawn = at::empty(like.sizes(), like.scalar_type());
  for (int64_t i = 0; i < drawn.numel(); ++i) {
    const auto operand = [&](size_t which) -> uint64_t {
      return lists[which].const_data_ptr<int64_t>()[i];
    };
    HostDraws draws({operand(0), 0}, operand(1));
    if (call.name == "randint") {
      const uint64_t step = draws.long_word() % std::max<uint64_t>(operand(3) - operand(2), 1);
      drawn.mutable_data_ptr<int64_t>()[i] = static_cast<int64_t>(operand(2) + step);
    } else if (call.name == "rand") {
      drawn.mutable_data_ptr<float>()[i] = draws.unit();
    } else {
      const float radius = std::sqrt(-2 * std::log(std::max(draws.unit(), 0x1p-25F)));
      drawn.mutable_data_ptr<float>()[i] =
          radius * std::cos(2 * std::numbers::pi_v<float> * draws.unit());
    }
  }
  return drawn;
}

// No operator draws these very numbers.
Tensor draw_unfused(const Node& call, at::TensorList operands) {
  const std::vector<Tensor> all = at::broadcast_tensors(operands);
  const ScalarType type = call.dtype == DType::I64 ? at::kLong : at::kFloat;
  Tensor out = at::empty(all[0].sizes(), all[0].options().dtype(type));
  kernels::OperandList inputs;
  for (const Tensor& it : all) inputs.push_back(kernels::read(view(it)));
  try {
    with_plain_retry(
        [&] { kernels::elementwise("draw", call.function->trace, DType::I64, view(out), inputs); });
  } catch (const Unsupported& unsupported) {
    record_fallback("aten::" + call.name, unsupported.what());
    out.copy_(draw_on_host(call, operands, out));
  }
  return out;
}

// As a matrix product, so that the terms are never stored.
Tensor sum_of_products(at::TensorList factors, IntArrayRef inner) {
  std::string all;
  std::string outer;
  for (int64_t dim = 0; dim < factors[0].dim(); ++dim) {
    all += static_cast<char>('a' + dim);
    if (std::ranges::find(inner, dim) == inner.end()) outer += all.back();
  }
  Tensor sums = at::einsum(text("{},{}->{}", all, all, outer), factors);
  for (const int64_t dim : inner) sums = sums.unsqueeze(dim);
  return sums;
}

Tensor exclusive_or_along(Tensor x, int64_t dim) {
  while (x.size(dim) > 1) {
    const int64_t half = x.size(dim) / 2;
    x = at::cat({x.narrow(dim, 0, half) ^ x.narrow(dim, half, half), x.slice(dim, 2 * half)}, dim);
  }
  return x.sum(dim, /*keepdim=*/true, x.scalar_type());  // of one element, or of none
}

}  // namespace

Tensor call_unfused(const Node& call, at::TensorList operands) {
  if (call.name.starts_with("rand")) return draw_unfused(call, operands);
  if (call.name == "fma") return at::addcmul(operands[2], operands[0], operands[1]);
  if (call.name == "trunc_divide") return at::div(operands[0], operands[1], "trunc");
  if (call.name == "squared_deviations") return at::where(operands[1].isfinite(), operands[2], NAN);
  const c10::OperatorHandle op = operator_for(call.name);
  torch::jit::Stack stack(operands.begin(), operands.end());
  op.schema().checkAndNormalizeInputs(stack);
  op.callBoxed(stack);
  return stack[0].toTensor();
}

std::vector<Tensor> reduce_unfused(const Node& reduction, at::TensorList operands,
                                   IntArrayRef inner) {
  if (reduction.opcode == Opcode::Product) return {sum_of_products(operands, inner)};
  const std::string& name = reduction.name;
  Tensor x = operands[0];
  const auto sum = [&](const Tensor& it) { return it.sum(inner, true, it.scalar_type()); };
  if (name == "reduce_sum") return {sum(x)};
  if (name == "reduce_moments") {
    const Tensor count = sum(x);
    const Tensor mean = sum(x * operands[1]) / count.clamp_min(1);
    return {count, mean, sum(operands[2] + x * (operands[1] - mean).square())};
  }
  if (name == "reduce_product" || name == "reduce_xor") {
    for (const int64_t dim : inner) {
      x = name == "reduce_xor" ? exclusive_or_along(x, dim) : x.prod(dim, true, x.scalar_type());
    }
    return {x};
  }
  require(name.ends_with("max") || name.ends_with("min"), "no operator computes '{}'", name);
  const Tensor best = name.ends_with("max") ? x.amax(inner, true) : x.amin(inner, true);
  if (operands.size() == 1) return {best};
  const Tensor& positions = operands[1];
  const Tensor last = positions.amax(inner, true);
  return {best, at::where((x == best) | x.isnan(), positions, last).amin(inner, true)};
}

}  // namespace ocl::aten
