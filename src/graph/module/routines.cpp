#include "graph/module/routines.h"

#include <bit>
#include <map>

#include "kernels/attention/attention.h"
#include "kernels/convolution/convolution.h"
#include "kernels/fused/functions.h"
#include "kernels/pointwise/elementwise.h"
#include "kernels/reduction/scan.h"
#include "kernels/sorting/sort.h"

namespace ocl::graph {
namespace {

using namespace kernels;

void run_copy(RoutineCall& call) {
  const Dims shape = call.sizes(3);
  const View out = call.buffer(shape);
  copy(out, call.buffer(shape));
}

Routine running(const Reducer& reducer) {
  return [&reducer](RoutineCall& call) {
    const Dims shape = call.sizes(3);
    const View out = call.buffer(shape);
    scan("scan", reducer, out, call.buffer(shape), 1);
  };
}

// Gives the positions that the sorted elements come from.
Routine sorting(SortOrder order) {
  return [order](RoutineCall& call) {
    const Dims shape = call.sizes(3);
    const View out =
        call.buffer({shape[0], call.sizes_left() > 0 ? call.size() : shape[1], shape[2]});
    const View in = call.buffer(shape);
    const Scratch values(in.device, in.dtype, out.sizes);
    sort(values.view(), out, in, 1, order);
  };
}

void run_attention(RoutineCall& call) {
  const double scale = call.real();
  const bool is_causal = call.size() != 0;
  const View flat = call.buffer();
  const auto next = [&] { return call.buffer(call.sizes(4)); };
  Attention it = {
      .query = next(), .key = next(), .value = next(), .scale = scale, .is_causal = is_causal};
  const Dims& queries = it.query.sizes;
  const Dims shape = {queries[0], queries[2], queries[1], it.value.sizes[3]};
  require(product(shape) == flat.count(), "attention's result has the wrong size");
  if (it.key.count() == 0) return fill(flat, 0);
  if (call.buffers_left() > 0) {
    View mask = next();
    for (size_t d = 0; d < mask.rank(); ++d) mask.strides[d] *= mask.sizes[d] == 1 ? 0 : 1;
    it.bias = mask.with_layout({queries[0], queries[1], queries[2], it.key.sizes[2]}, mask.strides);
  }
  const Scratch statistics(flat.device, DType::F32, {queries[0], queries[1], queries[2], 2});
  attend(it, flat.with_layout(shape, contiguous_strides(shape)).transposed(1, 2),
         statistics.view());
}

void run_transposed_convolution(RoutineCall& call) {
  const size_t spatial = call.size();
  Convolution geometry = {.groups = call.size()};
  for (Dims* it : {&geometry.stride, &geometry.padding, &geometry.dilation})
    *it = call.sizes(spatial);
  const auto next = [&] { return call.buffer(call.sizes(spatial + 2)); };
  const View out = next();
  const View in = next();
  convolve_transposed(geometry, out, in, next(), std::nullopt);
}

}  // namespace

Dims RoutineCall::sizes(size_t count) {
  require(count <= sizes_.size(), "a routine has too few sizes");
  Dims taken;
  for (const int64_t size : sizes_.first(count)) taken.push_back(size);
  sizes_ = sizes_.subspan(count);
  return taken;
}

double RoutineCall::real() { return std::bit_cast<double>(size()); }

View RoutineCall::buffer() {
  require(!buffers_.empty(), "a routine has too few buffers");
  return std::exchange(buffers_, buffers_.subspan(1))[0];
}

View RoutineCall::buffer(const Dims& shape) {
  const View flat = buffer();
  require(flat.count() == product(shape), "a routine's buffer has the wrong size");
  return flat.with_layout(shape, contiguous_strides(shape));
}

const Routine& find_routine(std::string_view name) {
  static const std::map<std::string_view, Routine> table = {
      {"copy", run_copy},
      {"scan_add", running(kSum)},
      {"scan_multiply", running(kProduct)},
      {"scan_maximum", running(kMax)},
      {"scan_minimum", running(kMin)},
      {"scan_maximumf", running(fused::find_reduction("reduce_maximumf")->reducer)},
      {"scan_minimumf", running(fused::find_reduction("reduce_minimumf")->reducer)},
      {"sort_ascending", sorting(SortOrder::Ascending)},
      {"sort_descending", sorting(SortOrder::Descending)},
      {"attention", run_attention},
      {"transposed_convolution", run_transposed_convolution},
      {"packed_matmul", run_packed_matmul},
      {"packed_layers", run_packed_layers},
      {"packed_experts", run_packed_experts},
      {"unpack", run_unpack}};
  const auto found = table.find(name);
  require(found != table.end(), "'{}' is not a routine", printable(name));
  return found->second;
}

}  // namespace ocl::graph
