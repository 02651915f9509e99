#include <numbers>

#include "kernels/fused/callback.h"
#include "kernels/fused/kernel.h"
#include "kernels/loops/map.h"
#include "torch/device/memory.h"
#include "torch/dispatch/table.h"
#include "torch/ops/nn/attention.h"

// What inductor/flex.py lowers flex_attention to. `program` gets a score and its four coordinates,
// and has the results of kernels::Scoring. `block_lists` holds the counts and the indices of the
// partial blocks, if there is a block mask, and then those of the full ones, if it has any.
namespace ocl::aten {
namespace {

using kernels::Scoring;
using kernels::fused::Callback;

constexpr size_t kGivenValues = 5;
constexpr size_t kScoringResults = 3;

Tensor block_states(const AttentionCall& call, at::TensorList lists, IntArrayRef block) {
  TORCH_CHECK(
      (lists.size() == 2 || lists.size() == 4) && block.size() == 2 && block[0] > 0 && block[1] > 0,
      "flex_attention: the block mask is incomplete");
  const Tensor& query = call.query;
  const int64_t rows = ceil_div(query.size(2), block[0]);
  const int64_t columns = ceil_div(call.key.size(2), block[1]);
  std::array<int64_t, 4> sizes = {1, 1, rows, columns};
  for (size_t i = 0; i < lists.size(); ++i) {
    const Tensor& list = lists[i];
    TORCH_CHECK(list.dim() == (i % 2 == 0 ? 3 : 4) && list.size(2) >= rows &&
                    at::is_expandable_to(list.sizes().slice(0, 2), query.sizes().slice(0, 2)) &&
                    at::isIntegralType(list.scalar_type(), /*includeBool=*/false),
                "flex_attention: a block mask of size ", list.sizes(),
                " does not fit a query of size ", query.sizes());
    for (const int dim : {0, 1}) sizes[dim] = std::max(sizes[dim], list.size(dim));
  }
  const Tensor states = at::zeros(sizes, query.options().dtype(at::kByte));
  for (size_t i = 0; i < lists.size(); i += 2) {
    kernels::mark_blocks(view(states), view(lists[i].narrow(2, 0, rows).unsqueeze(3)),
                         view(lists[i + 1].narrow(2, 0, rows)),
                         i == 0 ? kernels::kPartialBlock : kernels::kFullBlock);
  }
  return states.expand({query.size(0), query.size(1), rows, columns});
}

template <class Run>
auto with_scoring(AttentionCall& call, std::string_view program, at::TensorList captures,
                  IntArrayRef sizes, at::TensorList block_lists, IntArrayRef block,
                  const Run& run) {
  using kernels::fused::Opcode;
  std::vector<launch::Buffer> buffers;
  for (const at::TensorList tensors : {captures, block_lists}) {
    for (const Tensor& tensor : tensors) {
      TORCH_CHECK(tensor.device() == call.query.device(),
                  "flex_attention: Expected all tensors to be on the same device, but found ",
                  call.query.device(), " and ", tensor.device());
    }
  }
  for (const Tensor& capture : captures) buffers.push_back(view(capture).buffer());
  const Callback callback(kernels::fused::Kernel::of(program).program(), kGivenValues,
                          kScoringResults, std::move(buffers), dims(sizes));
  const auto is_one = [&](Scoring::Result which) {
    const kernels::fused::Node& node = callback.result(static_cast<size_t>(which));
    return node.opcode == Opcode::Constant && node.number.equals(1);
  };
  const auto bound = launch::with(
      [](Scoring::Result result, ir::Values& values, const Callback::Staged& compute) {
        values.push_back(compute(static_cast<size_t>(result), values));
      },
      callback);
  const kernels::fused::Node& score = callback.result(0);
  Scoring scoring = {bound, score.opcode != Opcode::Argument || score.dtype != DType::F32,
                     !is_one(Scoring::Result::Slope), !is_one(Scoring::Result::IsVisible)};
  Tensor states;
  if (!block_lists.empty()) {
    states = block_states(call, block_lists, block);
    scoring.blocks = {view(states), block[0], block[1]};
  }
  call.described.scoring = &scoring;
  auto results = run();
  call.described.scoring = nullptr;
  return results;
}

// The second result is each query's logarithm, to base 2, of its sum of exp(score).
std::tuple<Tensor, Tensor> flex_forward(const Tensor& query, const Tensor& key, const Tensor& value,
                                        std::string_view program, at::TensorList captures,
                                        IntArrayRef sizes, at::TensorList block_lists,
                                        IntArrayRef block, double scale, bool has_backward) {
  AttentionCall call = describe_attention(query, key, value, {}, /*is_causal=*/false, scale);
  call.described.has_backward = has_backward;
  const auto [out, statistics] = with_scoring(call, program, captures, sizes, block_lists, block,
                                              [&] { return run_attention(call); });
  const Tensor log_totals = allocate(query.sizes().slice(0, 3), statistics.options());
  kernels::map(
      "attention_log_total",
      [](kernels::Access out, Value largest, Value total) {
        out.store((largest + log(total)) * std::numbers::log2e);
      },
      kernels::write(view(log_totals)), kernels::read(view(statistics.select(3, 0))),
      kernels::read(view(statistics.select(3, 1))));
  return {out, log_totals};
}

std::tuple<Tensor, Tensor, Tensor> flex_backward(
    const Tensor& grad_out, const OptionalTensor& grad_log_totals, const Tensor& out,
    const Tensor& log_totals, const Tensor& query, const Tensor& key, const Tensor& value,
    std::string_view program, at::TensorList captures, IntArrayRef sizes,
    at::TensorList block_lists, IntArrayRef block, double scale) {
  AttentionCall call = describe_attention(query, key, value, {}, /*is_causal=*/false, scale);
  if (grad_log_totals) call.grad_log_total = grad_log_totals->unsqueeze(3) * std::numbers::log2e;
  const Tensor largest = log_totals * std::numbers::ln2;
  const Tensor statistics = at::stack({largest, at::ones_like(largest)}, 3);
  return with_scoring(call, program, captures, sizes, block_lists, block,
                      [&] { return attention_gradients(call, out, statistics, grad_out); });
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(ocl, library) {
  const std::string call =
      "Tensor query, Tensor key, Tensor value, str program, Tensor[] captures, SymInt[] sizes, "
      "Tensor[] block_lists, SymInt[] block, float scale";
  library.def(text("flex_attention({}, bool has_backward) -> (Tensor, Tensor)", call).c_str());
  library.def(text("flex_attention_backward(Tensor grad_out, Tensor? grad_log_totals, Tensor out, "
                   "Tensor log_totals, {}) -> (Tensor, Tensor, Tensor)",
                   call)
                  .c_str());
}

TORCH_LIBRARY_IMPL(ocl, PrivateUse1, library) {
  Table table(library);
  table.add("ocl::flex_attention", flex_forward);
  table.add("ocl::flex_attention_backward", flex_backward);
}

}  // namespace ocl::aten
