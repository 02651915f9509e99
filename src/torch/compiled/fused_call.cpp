#include "torch/compiled/fused_call.h"

#include "torch/compiled/unfused.h"
#include "torch/dispatch/repetition.h"
#include "torch/precision.h"

namespace ocl::aten {

using kernels::fused::Node;
using kernels::fused::Opcode;

const Node& FusedCall::next() const {
  const kernels::fused::Program& program = kernel_.program();
  require(arguments_.size() < program.arguments.size(), "{} takes only {} arguments", program.name,
          program.arguments.size());
  return program[program.arguments[arguments_.size()]];
}

void FusedCall::add(const Tensor& tensor) {
  const Node& node = next();
  TORCH_CHECK(
      tensor.is_privateuseone() && tensor.get_device() == device_.value_or(tensor.get_device()),
      "Expected all tensors to be on one ocl device, but found ", tensor.device());
  require(node.opcode == Opcode::Buffer && node.dtype == dtype_of(tensor.scalar_type()),
          "argument {} of {} is not a tensor of {}", arguments_.size(), kernel_.program().name,
          c10::toString(tensor.scalar_type()));
  device_ = tensor.get_device();
  if (node.is_written) prepare_write(tensor);
  arguments_.push_back({address_of(tensor)});
  tensors_.push_back(&tensor);
}

void FusedCall::add(Number number) {
  const Node& node = next();
  require(node.opcode == Opcode::Argument, "argument {} of {} is not a number", arguments_.size(),
          kernel_.program().name);
  arguments_.push_back({.number = number.to(node.dtype)});
  tensors_.push_back(nullptr);
}

void FusedCall::run(int device) const {
  const kernels::Precision precision =
      kernel_.convolves() ? kernels::Precision{convolution_allows_tf32()} : matmul_precision();
  const int chosen = device_.value_or(device);
  OperatorCall call(/*can_repeat=*/true);
  call.run([&] { launch(chosen, precision); },
           [&] {
             Snapshots snapshots;
             std::vector<Tensor> tensors;
             for (const Tensor* it : tensors_) tensors.push_back(it ? snapshots.of(*it) : Tensor());
             call.keep(snapshots, [=, twin = *this]() mutable {
               for (size_t i = 0; i < tensors.size(); ++i) {
                 if (twin.tensors_[i] != nullptr) twin.tensors_[i] = &tensors[i];
               }
               twin.launch(chosen, precision);
             });
           });
}

void FusedCall::launch(int device, kernels::Precision precision) const try {
  kernel_.run(device, arguments_, precision);
} catch (const Unsupported&) {
  run_unfused({kernel_.program(), device, arguments_}, tensors_);
}

}  // namespace ocl::aten
