#pragma once

#include "torch/tensors.h"

// What an LSTM or GRU cell does after its matrix products, in one launch. Tensors are (item,
// feature), results come first, and an undefined bias or gradient is zeros.
namespace ocl::aten {

// How many numbers a step keeps for its backward pass, for each of the state's.
constexpr int64_t kLstmSaved = 4;
constexpr int64_t kGruSaved = 5;

// What adds up to each gate.
struct GateTerms {
  const Tensor& from_input;
  const Tensor& from_state;
  const Tensor& input_bias;
  const Tensor& state_bias;
};

void lstm_step(const Tensor& state, const Tensor& memory, const Tensor& saved,
               const GateTerms& terms, const Tensor& old_memory);
void lstm_step_backward(const Tensor& grad_gates, const Tensor& grad_old_memory,
                        const Tensor& grad_state, const Tensor& grad_memory,
                        const Tensor& old_memory, const Tensor& memory, const Tensor& saved);

void gru_step(const Tensor& state, const Tensor& saved, const GateTerms& terms,
              const Tensor& old_state);
// `grad_old_state` lacks the part that comes through `from_state`.
void gru_step_backward(const Tensor& grad_from_input, const Tensor& grad_from_state,
                       const Tensor& grad_old_state, const Tensor& grad, const Tensor& saved);

}  // namespace ocl::aten
