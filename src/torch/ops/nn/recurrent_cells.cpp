#include "torch/ops/nn/recurrent_cells.h"

#include "ir/activations.h"
#include "kernels/contraction/contraction.h"
#include "kernels/loops/map.h"
#include "kernels/nn/recurrent_step.h"
#include "torch/device/memory.h"
#include "torch/ops/layers.h"

namespace ocl::aten {
namespace {

using ir::Values;
using ir::math::sigmoid;
using Tensors = std::vector<Tensor>;

// The CPU lacks these operators, so there is no fallback. Each formula takes Values in a kernel,
// and whole Tensors for a type that has none.
struct Cell {
  template <class Formula>
  constexpr Cell(const char* name, Formula /*formula*/)
      : name(name),
        of_values([](const Values& in) { return Formula()(in); }),
        of_tensors([](const Tensors& in) { return Formula()(in); }) {}

  const char* name;
  Values (*of_values)(const Values&);
  Tensors (*of_tensors)(const Tensors&);
};

// The inputs of a forward formula start with four terms for each gate: the products of the input
// and of the state, and their biases.
template <class List>
auto gate_sum(const List& in, size_t gates, size_t gate) {
  return in[gate] + in[gates + gate] + in[2 * gates + gate] + in[3 * gates + gate];
}

constexpr Cell kLstm("lstm_cell", []<class List>(const List& in) -> List {
  const auto enter = sigmoid(gate_sum(in, 4, 0));
  const auto keep = sigmoid(gate_sum(in, 4, 1));
  const auto candidate = tanh(gate_sum(in, 4, 2));
  const auto show = sigmoid(gate_sum(in, 4, 3));
  const auto memory = keep * in[16] + enter * candidate;
  return {show * tanh(memory), memory, enter, keep, candidate, show};
});

constexpr Cell kLstmBackward("lstm_cell_backward", []<class List>(const List& in) -> List {
  const auto& [grad_state, grad_out_memory, old_memory, memory] =
      std::tie(in[0], in[1], in[2], in[3]);
  const auto& [enter, keep, candidate, show] = std::tie(in[4], in[5], in[6], in[7]);
  const auto shown = tanh(memory);
  const auto grad = grad_state * show * (1 - shown * shown) + grad_out_memory;
  return {grad * candidate * (1 - enter) * enter, grad * old_memory * (1 - keep) * keep,
          grad * enter * (1 - candidate * candidate), grad_state * shown * (1 - show) * show,
          grad * keep};
});

constexpr Cell kGru("gru_cell", []<class List>(const List& in) -> List {
  const auto reset = sigmoid(gate_sum(in, 3, 0));
  const auto keep = sigmoid(gate_sum(in, 3, 1));
  const auto recalled = in[5] + in[11];
  const auto candidate = tanh(in[2] + in[8] + reset * recalled);
  const auto& state = in[12];
  return {candidate + keep * (state - candidate), reset, keep, candidate, state, recalled};
});

constexpr Cell kGruBackward("gru_cell_backward", []<class List>(const List& in) -> List {
  const auto grad = in[0] + in[1];
  const auto& [reset, keep, candidate, state, recalled] =
      std::tie(in[2], in[3], in[4], in[5], in[6]);
  const auto of_candidate = grad * (1 - keep) * (1 - candidate * candidate);
  const auto of_reset = of_candidate * recalled * (1 - reset) * reset;
  const auto of_keep = grad * (state - candidate) * (1 - keep) * keep;
  return {of_reset, of_keep, of_candidate, of_reset, of_keep, of_candidate * reset, grad * keep};
});

// A tensor whose last dimension holds `count` equal parts. An undefined one is zeros.
struct Parts {
  const Tensor& tensor;
  int64_t count = 1;
};
using PartsList = c10::ArrayRef<Parts>;

kernels::OperandList operands(PartsList list, kernels::Operand (*access)(const View&),
                              DType dtype) {
  kernels::OperandList all;
  for (const auto& [tensor, count] : list) {
    if (!tensor.defined()) {
      for (int64_t i = 0; i < count; ++i) all.push_back(operand(0, dtype));
      continue;
    }
    const View whole = view(tensor);
    const int64_t width = tensor.size(-1) / count;
    for (int64_t i = 0; i < count; ++i) {
      all.push_back(access(whole.slice(tensor.dim() - 1, i * width, width)));
    }
  }
  return all;
}

Tensors tensors(PartsList list, const Tensor& model) {
  Tensors all;
  for (const auto& [tensor, count] : list) {
    const Tensors parts =
        tensor.defined() ? tensor.tensor_split(count, -1) : Tensors(count, model.new_zeros({}));
    all.insert(all.end(), parts.begin(), parts.end());
  }
  return all;
}

void check_sizes(PartsList list, int64_t items, int64_t width) {
  for (const auto& [tensor, count] : list) {
    if (!tensor.defined()) continue;
    const std::array<int64_t, 2> wanted = {items, count * width};
    TORCH_CHECK(tensor.sizes() == IntArrayRef(wanted).slice(tensor.dim() == 1 ? 1 : 0),
                "Expected a tensor of size ", IntArrayRef(wanted),
                " beside the hidden state, but got ", tensor.sizes());
  }
}

using Formula = Values (*)(const Values&);

void evaluate(kernels::Accesses outs, Values values, Formula formula, DType dtype) {
  for (Value& value : values) value = cast(value, dtype);
  values = formula(values);
  for (int i = 0; i < outs.count; ++i) outs[i].store(values[i]);
}

constexpr auto kEvaluateCell = [](kernels::Accesses outs, kernels::Accesses ins, Formula formula,
                                  DType dtype) { evaluate(outs, ins.load(), formula, dtype); };

constexpr auto kEvaluateAfterProduct = [](const Values& products, kernels::Accesses outs,
                                          kernels::Accesses ins, Formula formula, int first) {
  Values values = ins.load();
  for (size_t i = 0; i < products.size(); ++i) values[first + i] = values[first + i] + products[i];
  evaluate(outs, values, formula, DType::F32);
};

void run_cell(const Cell& cell, PartsList outs, PartsList ins) {
  const Tensor& model = outs.begin()->tensor;
  check_sizes(ins, model.size(0), model.size(1) / outs.begin()->count);
  try {
    require_floats(model);
    const DType dtype = compute_type(dtype_of(model.scalar_type()));
    kernels::map(cell.name, kEvaluateCell, operands(outs, kernels::write, dtype),
                 operands(ins, kernels::read, dtype), cell.of_values, dtype);
  } catch (const Unsupported&) {
    TORCH_CHECK_NOT_IMPLEMENTED(model.is_floating_point(), cell.name, " is not implemented for ",
                                model.scalar_type());
    const Tensors results = cell.of_tensors(tensors(ins, model));
    const Tensors destinations = tensors(outs, model);
    for (size_t i = 0; i < results.size(); ++i) destinations[i].copy_(results[i]);
  }
}

// The product is added to `ins[which]`.
void run_step(const Cell& cell, PartsList outs, PartsList ins, const Recurrence& recurrence,
              size_t which) {
  const auto& [factor, weight] = recurrence;
  if (!factor.defined()) return run_cell(cell, outs, ins);
  const auto& [addend, parts] = ins[which];
  if (factor.is_floating_point() && factor.itemsize() > 1) {
    const kernels::RecurrentStep step = {view(factor), view(weight), static_cast<int>(parts)};
    if (step.fits_one_launch()) {
      check_sizes(ins, factor.size(0), weight.size(0) / parts);
      try {
        return kernels::with_operands(
            [&](const kernels::Operands& all, const launch::Closure<const Values&>& bound) {
              kernels::run_recurrent_step(cell.name, step, all, bound);
            },
            kEvaluateAfterProduct, operands(outs, kernels::write, DType::F32),
            operands(ins, kernels::read, DType::F32), cell.of_values,
            launch::Constant{static_cast<int>(which * ins[0].count)});
      } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): two launches follow
      }
    }
  }
  const Tensor sum = addend.defined() ? addend.addmm(factor, weight.t()) : factor.mm(weight.t());
  std::vector<Parts> summed;
  summed.reserve(ins.size());
  for (size_t i = 0; i < ins.size(); ++i) summed.push_back(i == which ? Parts{sum, parts} : ins[i]);
  run_cell(cell, outs, summed);
}

Tensor allocate_parts(const Tensor& state, int64_t count) {
  return allocate({state.size(0), count * state.size(1)}, state.options());
}

Tensor bias_gradient(const Tensor& grad_gates, bool has_bias) {
  return has_bias ? grad_gates.sum(0) : Tensor();
}

std::tuple<Tensor, Tensor, Tensor> lstm_cell(const Tensor& from_input, const Tensor& from_state,
                                             const Tensor& old_memory,
                                             const OptionalTensor& input_bias,
                                             const OptionalTensor& state_bias) {
  const Tensor state = allocate_parts(old_memory, 1);
  const Tensor memory = allocate_parts(old_memory, 1);
  const Tensor gates = allocate_parts(old_memory, kLstmSaved);
  lstm_step(state, memory, gates,
            {from_input, from_state, input_bias.value_or(Tensor()), state_bias.value_or(Tensor())},
            old_memory);
  return {state, memory, gates};
}

std::tuple<Tensor, Tensor, Tensor> lstm_cell_backward(const OptionalTensor& grad_state,
                                                      const OptionalTensor& grad_memory,
                                                      const Tensor& old_memory,
                                                      const Tensor& memory, const Tensor& gates,
                                                      bool has_bias) {
  if (!is_present(grad_state) && !is_present(grad_memory)) return {};
  const Tensor grad_gates = allocate_parts(memory, 4);
  const Tensor grad_old_memory = allocate_parts(memory, 1);
  lstm_step_backward(grad_gates, grad_old_memory, grad_state.value_or(Tensor()),
                     grad_memory.value_or(Tensor()), old_memory, memory, gates);
  return {grad_gates, grad_old_memory, bias_gradient(grad_gates, has_bias)};
}

std::tuple<Tensor, Tensor> gru_cell(const Tensor& from_input, const Tensor& from_state,
                                    const Tensor& old_state, const OptionalTensor& input_bias,
                                    const OptionalTensor& state_bias) {
  const Tensor state = allocate_parts(old_state, 1);
  const Tensor saved = allocate_parts(old_state, kGruSaved);
  gru_step(state, saved,
           {from_input, from_state, input_bias.value_or(Tensor()), state_bias.value_or(Tensor())},
           old_state);
  return {state, saved};
}

std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor> gru_cell_backward(const Tensor& grad,
                                                                     const Tensor& saved,
                                                                     bool has_bias) {
  const Tensor by_input = allocate_parts(grad, 3);
  const Tensor by_state = allocate_parts(grad, 3);
  const Tensor grad_old_state = allocate_parts(grad, 1);
  gru_step_backward(by_input, by_state, grad_old_state, grad, {}, saved);
  return {by_input, by_state, grad_old_state, bias_gradient(by_input, has_bias),
          bias_gradient(by_state, has_bias)};
}

}  // namespace

// A CPU would transpose it in each step, unless it takes the product row by row.
Tensor laid_out_for_steps(const Tensor& weight, int64_t items) {
  const bool is_packed =
      launch::launcher(weight.get_device()).target().is_cpu() && items > kernels::kSkinny;
  return is_packed ? weight.t().contiguous().t() : weight.contiguous();
}

void lstm_step(const Tensor& state, const Tensor& memory, const Tensor& saved,
               const GateTerms& terms, const Tensor& old_memory, const Recurrence& recurrence) {
  run_step(kLstm, {{state}, {memory}, {saved, kLstmSaved}},
           {{terms.from_input, 4},
            {terms.from_state, 4},
            {terms.input_bias, 4},
            {terms.state_bias, 4},
            {old_memory}},
           recurrence, 1);
}

void lstm_step_backward(const Tensor& grad_gates, const Tensor& grad_old_memory,
                        const Tensor& grad_state, const Tensor& grad_memory,
                        const Tensor& old_memory, const Tensor& memory, const Tensor& saved,
                        const Recurrence& recurrence) {
  run_step(kLstmBackward, {{grad_gates, 4}, {grad_old_memory}},
           {{grad_state}, {grad_memory}, {old_memory}, {memory}, {saved, kLstmSaved}}, recurrence,
           0);
}

void gru_step(const Tensor& state, const Tensor& saved, const GateTerms& terms,
              const Tensor& old_state, const Recurrence& recurrence) {
  run_step(kGru, {{state}, {saved, kGruSaved}},
           {{terms.from_input, 3},
            {terms.from_state, 3},
            {terms.input_bias, 3},
            {terms.state_bias, 3},
            {old_state}},
           recurrence, 1);
}

void gru_step_backward(const Tensor& grad_from_input, const Tensor& grad_from_state,
                       const Tensor& grad_old_state, const Tensor& grad, const Tensor& carried,
                       const Tensor& saved, const Recurrence& recurrence) {
  run_step(kGruBackward, {{grad_from_input, 3}, {grad_from_state, 3}, {grad_old_state}},
           {{grad}, {carried}, {saved, kGruSaved}}, recurrence, 0);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("_thnn_fused_lstm_cell", lstm_cell);
  table.add("_thnn_fused_lstm_cell_backward_impl", lstm_cell_backward);
  table.add("_thnn_fused_gru_cell", gru_cell);
  table.add("_thnn_fused_gru_cell_backward", gru_cell_backward);
}

}  // namespace ocl::aten
