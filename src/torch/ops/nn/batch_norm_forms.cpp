#include "torch/ops/layers.h"

// The other names of batch norm, which exported and compiled programs call.
namespace ocl::aten {
namespace {

using In = const Tensor&;
using Maybe = const OptionalTensor&;
using Triple = std::tuple<Tensor, Tensor, Tensor>;
using Outs = std::tuple<Tensor&, Tensor&, Tensor&>;

// The statistics of a narrow float are float32, as on CUDA, but may go where the CPU's would.
Outs deliver_all(const Triple& results, Tensor& out, Tensor& mean, Tensor& inverse) {
  const auto deliver_statistic = [&](Tensor& to, const Tensor& made) -> Tensor& {
    return deliver(to, to.dtype() == out.dtype() ? made.to(to.dtype()) : made);
  };
  return {deliver(out, std::get<0>(results)), deliver_statistic(mean, std::get<1>(results)),
          deliver_statistic(inverse, std::get<2>(results))};
}

// The schemas differ in whether they admit to writing the running statistics.
template <class Running>
Triple with_running(In in, Maybe weight, Maybe bias, Running running_mean, Running running_variance,
                    bool training, double momentum, double epsilon) {
  return at::native_batch_norm(in, weight, bias, running_mean, running_variance, training, momentum,
                               epsilon);
}

template <class Running>
Outs with_running_out(In in, Maybe weight, Maybe bias, Running running_mean,
                      Running running_variance, bool training, double momentum, double epsilon,
                      Tensor& out, Tensor& mean, Tensor& inverse) {
  return deliver_all(with_running<Running>(in, weight, bias, running_mean, running_variance,
                                           training, momentum, epsilon),
                     out, mean, inverse);
}

Triple without_running(In in, Maybe weight, Maybe bias, bool training, double momentum,
                       double epsilon) {
  return at::native_batch_norm(in, weight, bias, {}, {}, training, momentum, epsilon);
}

Outs without_running_out(In in, Maybe weight, Maybe bias, bool training, double momentum,
                         double epsilon, Tensor& out, Tensor& mean, Tensor& inverse) {
  return deliver_all(without_running(in, weight, bias, training, momentum, epsilon), out, mean,
                     inverse);
}

// The last result is room that only cuDNN uses.
std::tuple<Tensor, Tensor, Tensor, Tensor> with_update(In in, Maybe weight, Maybe bias,
                                                       Tensor& running_mean,
                                                       Tensor& running_variance, double momentum,
                                                       double epsilon) {
  return std::tuple_cat(at::native_batch_norm(in, weight, bias, running_mean, running_variance,
                                              /*training=*/true, momentum, epsilon),
                        std::tuple(in.new_empty({0}, at::kByte)));
}

std::tuple<Tensor&, Tensor&, Tensor&, Tensor&> with_update_out(
    In in, Maybe weight, Maybe bias, Tensor& running_mean, Tensor& running_variance,
    double momentum, double epsilon, Tensor& out, Tensor& mean, Tensor& inverse, Tensor& room) {
  room.resize_({0});
  return std::tuple_cat(
      with_running_out<Tensor&>(in, weight, bias, running_mean, running_variance,
                                /*training=*/true, momentum, epsilon, out, mean, inverse),
      std::tie(room));
}

Triple backward(In grad, In in, In weight, Maybe running_mean, Maybe running_variance, Maybe mean,
                Maybe inverse, bool training, double epsilon, std::array<bool, 3> wanted,
                In /*room*/) {
  return at::native_batch_norm_backward(grad, in, weight, running_mean, running_variance, mean,
                                        inverse, training, epsilon, wanted);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("native_batch_norm.out", with_running_out<Maybe>);
  table.add("_native_batch_norm_legit", with_running<Tensor&>);
  table.add("_native_batch_norm_legit.out", with_running_out<Tensor&>);
  table.add("_native_batch_norm_legit.no_stats", without_running);
  table.add("_native_batch_norm_legit.no_stats_out", without_running_out);
  table.add("_batch_norm_with_update", with_update);
  table.add("_batch_norm_with_update.out", with_update_out);
  table.add("batch_norm_backward", backward);
}

}  // namespace
}  // namespace ocl::aten
