#include "torch/ops/nn/recurrent_pass.h"

#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>

#include "torch/device/memory.h"
#include "torch/ops/nn/recurrent_cells.h"
#include "torch/ops/nn/transformed.h"

namespace ocl::aten {
namespace {

using torch::autograd::AutogradContext;
using Tensors = std::vector<Tensor>;

// Places in the node's lists. Without biases or a memory, theirs hold undefined tensors.
enum Argument : uint8_t {
  kInputs,
  kState,
  kMemory,
  kInputWeight,
  kStateWeight,
  kInputBias,
  kStateBias,
  kArguments
};
enum Kept : uint8_t { kStates = kArguments, kMemories, kSaved };

// A history has a row for the first state and one after each step, in the order of the inputs.
struct Steps {
  int64_t count;
  bool is_reversed;

  int64_t input_of(int64_t step) const { return is_reversed ? count - 1 - step : step; }
  // The state before `step`.
  Tensor before(const Tensor& history, int64_t step) const {
    return history[is_reversed ? count - step : step];
  }
  Tensor all_before(const Tensor& history) const {
    return history.narrow(0, is_reversed ? 1 : 0, count);
  }
  Tensor all_after(const Tensor& history) const {
    return history.narrow(0, is_reversed ? 0 : 1, count);
  }
  Tensor start_history(const Tensor& first) const {
    if (!first.defined()) return {};
    Tensor history = allocate({count + 1, first.size(0), first.size(1)}, first.options());
    before(history, 0).copy_(first);
    return history;
  }
};

bool is_wanted(const Tensor& it) { return it.defined() && it.requires_grad(); }

// The node's results, from PyTorch's differentiable cells.
Tensors composed_results(const Tensors& in, bool is_reversed) {
  const auto ordered = [&](const Tensor& steps) { return is_reversed ? steps.flip(0) : steps; };
  const bool has_biases = in[kInputBias].defined();
  const at::TensorList parameters(&in[kInputWeight], has_biases ? 4 : 2);
  if (!in[kMemory].defined()) {
    const auto [outputs, state] = at::native::gru(ordered(in[kInputs]), in[kState].unsqueeze(0),
                                                  parameters, has_biases, 1, 0, true, false, false);
    return {ordered(outputs), state[0]};
  }
  const auto [outputs, state, memory] =
      at::native::lstm(ordered(in[kInputs]), {in[kState].unsqueeze(0), in[kMemory].unsqueeze(0)},
                       parameters, has_biases, 1, 0, true, false, false);
  return {ordered(outputs), state[0], memory[0]};
}

// For second derivatives and batched gradients.
Tensors composed_pass_gradients(Tensors in, const Tensors& grads, bool is_reversed) {
  const bool is_recorded = at::GradMode::is_enabled();
  const at::AutoGradMode recording(true);
  Tensors wanted;
  for (Tensor& it : in) {
    // One argument may depend on another, and only an alias gives the partial derivative.
    if (is_wanted(it)) wanted.push_back(it = it.alias());
  }
  const Tensors found = torch::autograd::grad(composed_results(in, is_reversed), wanted, grads,
                                              is_recorded, is_recorded);
  auto next = found.begin();
  for (Tensor& it : in) it = is_wanted(it) ? *next++ : Tensor();
  return in;
}

Tensors gradients(const Tensors& kept, const Tensors& grads, bool is_reversed) {
  const Steps steps = {kept[kInputs].size(0), is_reversed};
  const Tensor& weight = kept[kStateWeight];
  const bool is_lstm = kept[kMemory].defined();
  const std::array sizes = {steps.count, kept[kState].size(0), weight.size(0)};
  const Tensor by_input = allocate(sizes, weight.options());
  const Tensor by_state = is_lstm ? by_input : allocate(sizes, weight.options());

  Tensors out(kArguments);
  Recurrence recurrence = {{}, laid_out_for_steps(weight.t(), sizes[1])};
  // An LSTM carries the memory's gradient back, and a GRU a part of the state's.
  Tensor carried = grads[is_lstm ? 2 : 1];
  for (int64_t step = steps.count - 1; step >= 0; --step) {
    const int64_t i = steps.input_of(step);
    const Tensor earlier = allocate(kept[kState].sizes(), weight.options());
    const Tensor of_gates = by_state[i];
    if (is_lstm) {
      const Tensor direct = step == steps.count - 1 ? grads[0][i] + grads[1] : grads[0][i];
      lstm_step_backward(of_gates, earlier, direct, carried, steps.before(kept[kMemories], step),
                         steps.before(kept[kMemories], step + 1), kept[kSaved][i], recurrence);
    } else {
      gru_step_backward(by_input[i], of_gates, earlier, grads[0][i], carried, kept[kSaved][i],
                        recurrence);
    }
    recurrence.factor = of_gates;
    carried = earlier;
  }
  out[kState] = is_lstm ? recurrence.factor.mm(weight) : carried.addmm(recurrence.factor, weight);
  if (is_lstm) out[kMemory] = carried;

  const auto wants = [&](Argument it) { return is_wanted(kept[it]); };
  const auto of_weight = [](const Tensor& by, const Tensor& factors) {
    return by.flatten(0, 1).t().mm(factors.flatten(0, 1));
  };
  if (wants(kInputs)) out[kInputs] = by_input.matmul(kept[kInputWeight]);
  if (wants(kInputWeight)) out[kInputWeight] = of_weight(by_input, kept[kInputs]);
  if (wants(kStateWeight)) out[kStateWeight] = of_weight(by_state, steps.all_before(kept[kStates]));
  if (wants(kInputBias)) out[kInputBias] = by_input.flatten(0, 1).sum(0);
  if (wants(kStateBias)) {
    const bool is_known = is_lstm && wants(kInputBias);
    out[kStateBias] = is_known ? out[kInputBias].clone() : by_state.flatten(0, 1).sum(0);
  }
  return out;
}

struct Node : torch::autograd::Function<Node> {
  static Tensors forward(AutogradContext* context, const Tensor& inputs, const Tensor& state,
                         const OptionalTensor& given_memory, const Tensor& input_weight,
                         const Tensor& state_weight, const OptionalTensor& given_input_bias,
                         const OptionalTensor& given_state_bias, bool is_reversed,
                         bool has_backward) {
    const Tensor memory = given_memory.value_or(Tensor());
    const Tensor input_bias = given_input_bias.value_or(Tensor());
    const Tensor state_bias = given_state_bias.value_or(Tensor());
    const Steps steps = {inputs.size(0), is_reversed};
    const Tensor states = steps.start_history(state);
    const Tensor memories = steps.start_history(memory);
    const Tensor saved = allocate({has_backward ? steps.count : 1, state.size(0),
                                   state.size(1) * (memory.defined() ? kLstmSaved : kGruSaved)},
                                  state.options());
    const Tensor from_inputs = inputs.flatten(0, 1).mm(input_weight.t());
    const Tensor weight =
        steps.count > 1 ? laid_out_for_steps(state_weight, state.size(0)) : state_weight;
    const Tensor none;
    Tensor old_state = steps.before(states, 0);
    Tensor old_memory = memory;
    for (int64_t step = 0; step < steps.count; ++step) {
      const int64_t i = steps.input_of(step);
      const Tensor from_input = from_inputs.narrow(0, i * state.size(0), state.size(0));
      const GateTerms terms = {from_input, none, input_bias, state_bias};
      const Tensor own = saved[has_backward ? i : 0];
      const Tensor new_state = steps.before(states, step + 1);
      if (memory.defined()) {
        const Tensor new_memory = steps.before(memories, step + 1);
        lstm_step(new_state, new_memory, own, terms, old_memory, {old_state, weight});
        old_memory = new_memory;
      } else {
        gru_step(new_state, own, terms, old_state, {old_state, weight});
      }
      old_state = new_state;
    }
    context->save_for_backward({inputs, state, memory, input_weight, state_weight, input_bias,
                                state_bias, states, memories, saved});
    context->saved_data["is_reversed"] = is_reversed;
    // Copies, so that the caller may change them in place.
    Tensors results = {steps.all_after(states).clone(), steps.before(states, steps.count).clone()};
    if (memory.defined()) results.push_back(steps.before(memories, steps.count).clone());
    return results;
  }

  static Tensors backward(AutogradContext* context, const Tensors& grads) {
    const c10::impl::ExcludeDispatchKeyGuard as_forward(c10::DispatchKey::AutocastPrivateUse1);
    const Tensors kept = context->get_saved_variables();
    const bool is_reversed = context->saved_data["is_reversed"].toBool();
    Tensors out =
        at::GradMode::is_enabled() || std::ranges::any_of(grads, is_transformed)
            ? composed_pass_gradients({kept.begin(), kept.begin() + kArguments}, grads, is_reversed)
            : gradients(kept, grads, is_reversed);
    out.resize(kArguments + 2);  // nothing for the two flags
    return out;
  }
};

}  // namespace

RecurrentPass run_recurrent_pass(const Tensor& inputs, const RecurrentState& first,
                                 at::TensorList parameters, bool is_reversed) {
  const auto bias = [&](size_t i) {
    return i < parameters.size() ? parameters[i] : OptionalTensor();
  };
  const bool is_lstm = first.memory.defined();
  const bool has_backward = at::GradMode::is_enabled() &&
                            (std::ranges::any_of(parameters, is_wanted) || is_wanted(inputs) ||
                             is_wanted(first.state) || is_wanted(first.memory));
  const Tensors results =
      Node::apply(inputs, first.state, is_lstm ? first.memory : OptionalTensor(), parameters[0],
                  parameters[1], bias(2), bias(3), is_reversed, has_backward);
  return {results[0], {results[1], is_lstm ? results[2] : Tensor()}};
}

}  // namespace ocl::aten
