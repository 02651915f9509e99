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

// A product that is added to a step's `from_state`, or to its state's gradient. A small one
// shares the cell's launch.
struct Recurrence {
  Tensor factor;  // undefined: none
  Tensor weight;  // as in `linear`
};

// `weight` in the layout that products with `items` rows take fastest.
Tensor laid_out_for_steps(const Tensor& weight, int64_t items);

void lstm_step(const Tensor& state, const Tensor& memory, const Tensor& saved,
               const GateTerms& terms, const Tensor& old_memory, const Recurrence& recurrence = {});
void lstm_step_backward(const Tensor& grad_gates, const Tensor& grad_old_memory,
                        const Tensor& grad_state, const Tensor& grad_memory,
                        const Tensor& old_memory, const Tensor& memory, const Tensor& saved,
                        const Recurrence& recurrence = {});

void gru_step(const Tensor& state, const Tensor& saved, const GateTerms& terms,
              const Tensor& old_state, const Recurrence& recurrence = {});
// The state's gradient is `grad` plus `carried`. `grad_old_state` lacks the part that comes through
// `from_state`.
void gru_step_backward(const Tensor& grad_from_input, const Tensor& grad_from_state,
                       const Tensor& grad_old_state, const Tensor& grad, const Tensor& carried,
                       const Tensor& saved, const Recurrence& recurrence = {});

}  // namespace ocl::aten
