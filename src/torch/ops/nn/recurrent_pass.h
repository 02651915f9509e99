#pragma once

#include "torch/tensors.h"

namespace ocl::aten {

struct RecurrentState {
  Tensor state;
  Tensor memory = {};  // a GRU has none
};

struct RecurrentPass {
  Tensor outputs;
  RecurrentState last;
};

// One direction of one layer of an LSTM or a GRU, as one node of autograd. A step is two launches
// each way, as all other products are done for the whole sequence at once. `inputs` is (step, item,
// feature), and `parameters` are two weights and perhaps two biases. Their sizes fit.
RecurrentPass run_recurrent_pass(const Tensor& inputs, const RecurrentState& first,
                                 at::TensorList parameters, bool is_reversed);

}  // namespace ocl::aten
