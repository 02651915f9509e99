#include <ATen/autocast_mode.h>

#include "torch/errors.h"
#include "torch/ops/nn/recurrent_pass.h"
#include "torch/ops/nn/transformed.h"

// nn.LSTM and nn.GRU as passes over whole sequences. The rest, projections, packed sequences and
// bad arguments included, goes to PyTorch's loop over cells.
namespace ocl::aten {
namespace {

using Tensors = std::vector<Tensor>;

struct Stack {
  Tensor inputs;
  Tensors first;  // the states, and an LSTM's memories
  Tensors parameters;
  bool has_biases;
  int64_t layers;
  double dropout;
  bool trains;
  bool is_bidirectional;
  bool is_batch_first;

  int64_t directions() const { return is_bidirectional ? 2 : 1; }
  int64_t parameters_per_pass() const { return has_biases ? 4 : 2; }

  template <class Visit>
  void for_each_tensor(const Visit& visit) {
    visit(inputs);
    std::ranges::for_each(first, visit);
    std::ranges::for_each(parameters, visit);
  }
};

bool have_fitting_sizes(const Stack& it, int64_t gates) {
  const int64_t passes = it.layers * it.directions();
  if (it.inputs.dim() != 3 || it.first[0].dim() != 3 ||
      std::ssize(it.parameters) != passes * it.parameters_per_pass()) {
    return false;
  }
  const int64_t width = it.first[0].size(2);
  const std::array state_sizes = {passes, it.inputs.size(it.is_batch_first ? 0 : 1), width};
  for (const Tensor& state : it.first) {
    if (state.sizes() != IntArrayRef(state_sizes)) return false;
  }
  for (int64_t i = 0; i < std::ssize(it.parameters); ++i) {
    const bool is_lowest = i / it.parameters_per_pass() < it.directions();
    const int64_t place = i % it.parameters_per_pass();
    at::DimVector sizes = {gates * width};
    if (place == 0) sizes.push_back(is_lowest ? it.inputs.size(2) : width * it.directions());
    if (place == 1) sizes.push_back(width);
    if (it.parameters[i].sizes() != IntArrayRef(sizes)) return false;
  }
  return true;
}

// Also casts, as autocast would for each cell.
bool prepare(Stack& it, int64_t gates) {
  bool fits = true;
  it.for_each_tensor([&](const Tensor& tensor) {
    fits = fits && tensor.defined() && !is_transformed(tensor) && tensor.is_privateuseone() &&
           !tensor.is_nested() && tensor.is_floating_point() && tensor.numel() > 0 &&
           tensor.device() == it.inputs.device();
  });
  if (!fits || !have_fitting_sizes(it, gates)) return false;
  it.for_each_tensor([&](Tensor& tensor) {
    if (at::autocast::is_autocast_enabled(kOcl)) {
      tensor = at::autocast::cached_cast(at::autocast::get_autocast_dtype(kOcl), tensor, kOcl);
    }
    fits = fits && tensor.scalar_type() == it.inputs.scalar_type();
  });
  return fits;
}

// The outputs, the last states, and an LSTM's last memories.
std::tuple<Tensor, Tensor, Tensor> run_stack(const char* name, const Stack& it) try {
  const bool is_lstm = it.first.size() == 2;
  Tensor sequence = it.is_batch_first ? it.inputs.transpose(0, 1) : it.inputs;
  Tensors states;
  Tensors memories;
  for (int64_t layer = 0; layer < it.layers; ++layer) {
    if (layer > 0 && it.trains && it.dropout != 0)
      sequence = at::dropout(sequence, it.dropout, true);
    Tensors outputs;
    for (int64_t direction = 0; direction < it.directions(); ++direction) {
      const int64_t i = layer * it.directions() + direction;
      const int64_t count = it.parameters_per_pass();
      const RecurrentPass pass =
          run_recurrent_pass(sequence, {it.first[0][i], is_lstm ? it.first[1][i] : Tensor()},
                             at::TensorList(it.parameters).slice(i * count, count), direction == 1);
      outputs.push_back(pass.outputs);
      states.push_back(pass.last.state);
      memories.push_back(pass.last.memory);
    }
    sequence = it.is_bidirectional ? at::cat(outputs, 2) : outputs[0];
  }
  return {it.is_batch_first ? sequence.transpose(0, 1) : sequence, at::stack(states),
          is_lstm ? at::stack(memories) : Tensor()};
} catch (const Error& error) {
  throw_for_torch(error, name);
}

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& inputs, at::TensorList first,
                                        at::TensorList parameters, bool has_biases, int64_t layers,
                                        double dropout, bool trains, bool is_bidirectional,
                                        bool is_batch_first) {
  Stack stack = {inputs,  first.vec(), parameters.vec(), has_biases,    layers,
                 dropout, trains,      is_bidirectional, is_batch_first};
  if (first.size() == 2 && prepare(stack, 4)) return run_stack("aten::lstm", stack);
  return at::native::lstm(inputs, first, parameters, has_biases, layers, dropout, trains,
                          is_bidirectional, is_batch_first);
}

std::tuple<Tensor, Tensor> gru(const Tensor& inputs, const Tensor& first, at::TensorList parameters,
                               bool has_biases, int64_t layers, double dropout, bool trains,
                               bool is_bidirectional, bool is_batch_first) {
  Stack stack = {inputs,  {first}, parameters.vec(), has_biases,    layers,
                 dropout, trains,  is_bidirectional, is_batch_first};
  if (!prepare(stack, 3)) {
    return at::native::gru(inputs, first, parameters, has_biases, layers, dropout, trains,
                           is_bidirectional, is_batch_first);
  }
  auto [outputs, states, none] = run_stack("aten::gru", stack);
  return {std::move(outputs), std::move(states)};
}

void add_recurrent_layers(torch::Library& library) {
  library.impl("lstm.input", lstm);
  library.impl("gru.input", gru);
}

}  // namespace

// The first is reached in inference mode.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) { add_recurrent_layers(library); }
TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) { add_recurrent_layers(library); }

}  // namespace ocl::aten
