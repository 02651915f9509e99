#pragma once

#include "ir/expressions.h"

// Activation functions and their gradients. `x` is the forward input, `y` the forward result.
namespace ocl::ir::math {

Value relu(Value x);
Value threshold(Value x, Value limit, Value below);
Value threshold_backward(Value grad, Value x, Value limit);
Value leaky_relu(Value x, Value slope);
Value leaky_relu_backward(Value grad, Value x, Value slope);
Value hardtanh_backward(Value grad, Value x, Value low, Value high);

Value sigmoid(Value x);
Value sigmoid_backward(Value grad, Value y);
Value tanh_backward(Value grad, Value y);
Value silu(Value x);
Value silu_backward(Value grad, Value x);

Value gelu(Value x);
Value gelu_backward(Value grad, Value x);
Value gelu_tanh(Value x);
Value gelu_tanh_backward(Value grad, Value x);

Value softshrink(Value x, Value limit);
Value hardshrink(Value x, Value limit);
Value shrink_backward(Value grad, Value x, Value limit);
Value hardswish(Value x);
Value hardswish_backward(Value grad, Value x);
Value hardsigmoid(Value x);
Value hardsigmoid_backward(Value grad, Value x);
Value softplus(Value x, Value beta, Value limit);
Value softplus_backward(Value grad, Value x, Value beta, Value limit);
Value log_sigmoid(Value x);
Value log_sigmoid_backward(Value grad, Value x);
Value mish(Value x);
Value mish_backward(Value grad, Value x);

Value elu(Value x, Value alpha, Value scale, Value input_scale);
Value elu_backward(Value grad, Value x, Value alpha, Value scale, Value input_scale);
Value elu_backward_from_result(Value grad, Value y, Value alpha, Value scale, Value input_scale);

}  // namespace ocl::ir::math
