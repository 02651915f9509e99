#include "kernels/convolution/direct.h"

#include "ir/c_math.h"
#include "ir/math.h"
#include "kernels/contraction/matrix.h"
#include "kernels/loops/walk.h"

namespace ocl::kernels {
namespace {

using namespace ir;

Values spatial_part(const Values& all) { return {all.begin() + kY, all.end()}; }

Value count_of(const Values& sizes) {
  Value count = index_constant(1);
  for (const Value size : sizes) count = count * size;
  return count;
}

// `start`, followed by the coordinates of element `number` in a box of these sizes.
Values place_in_box(Values start, Value number, const Values& sizes) {
  const size_t first = start.size();
  start.resize(first + sizes.size(), number);
  for (size_t d = sizes.size(); d-- > 0;) {
    start[first + d] = number % sizes[d];
    number = number / sizes[d];
  }
  return start;
}

Value any_is_not_finite(const Strided::Staged& tensor, const Values& start, const Values& box) {
  return loop({0, count_of(box), 1, 1}, {constant(DType::Bool, false)},
              [&](Value i, const Values& found) {
                const Value element = tensor.load(tensor.offset(place_in_box(start, i, box)));
                return Values{found[0] | ~math::is_finite(element)};
              })[0];
}

// A weight that is not finite spoils all results that leave one remainder by the stride. So the
// first few results spare most calls a look at the weights.
Value has_bad_weight(const DirectSum::Staged& direct, Value group, Value channel) {
  const Layer::Staged& it = direct.layer;
  Values corner = spatial_part(it.out.sizes);
  for (size_t d = 0; d < corner.size(); ++d) corner[d] = min(corner[d], direct.stride[d]);
  const Values filter(it.weight.sizes.begin() + kChannel, it.weight.sizes.end());
  return branch(
      any_is_not_finite(it.out, {index_constant(0), group, channel}, corner),
      [&] { return Values{any_is_not_finite(it.weight, {group, channel}, filter)}; },
      [&] { return Values{constant(DType::Bool, false)}; })[0];
}

// A work-group takes a channel of the result.
constexpr auto kMendChannel = [](Kernel& kernel, const DirectSum::Staged& direct) {
  const Layer::Staged& it = direct.layer;
  const Value group = group_id() / it.out.sizes[kChannel];
  const Value channel = group_id() % it.out.sizes[kChannel];
  const Value is_spoiled = allocate_local(DType::I32, 1);
  when(eq(local_id(), 0), [&] {
    store(is_spoiled, index_constant(0), cast(has_bad_weight(direct, group, channel), DType::I32));
  });
  barrier();
  const Values plane = spatial_part(it.out.sizes);
  const Value area = count_of(plane);
  const Value end = select(ne(load(is_spoiled, index_constant(0)), 0), it.out.sizes[0] * area, 0);
  loop({local_id(), end, kernel.group_size, 1}, [&](Value i) {
    const Values place = place_in_box({i / area, group, channel}, i % area, plane);
    const Value at = it.out.offset(place);
    when(math::is_nan(it.out.load(at)),
         [&] { it.out.store(at, it.add_bias(direct.at(place), group, channel)); });
  });
  barrier();  // PoCL 3.1 can take a branch that ends a kernel for uniform
};

// Whether a tap of some result of a transposed layer falls beside its input.
bool reaches_outside(const Layer& layer) {
  const Convolution& it = layer.geometry;
  for (size_t d = 0; d < it.stride.size(); ++d) {
    const int64_t span = (layer.weight.sizes[kY + d] - 1) * it.dilation[d];
    if (span >= it.padding[d] + it.stride[d] ||
        layer.out.sizes[kY + d] + it.padding[d] > layer.in.sizes[kY + d] * it.stride[d]) {
      return true;
    }
  }
  return false;
}

}  // namespace

DirectSum::Staged DirectSum::stage(launch::Arguments& arguments) const {
  const Convolution& it = layer.geometry;
  return {arguments(layer), arguments(it.stride), arguments(it.padding), arguments(it.dilation),
          arguments(is_transposed)};
}

Value DirectSum::Staged::at(const Values& place) const {
  const Values taps = spatial_part(layer.weight.sizes);
  const Value zero = index_constant(0);
  const auto add_tap = [&](Value number, const Values& so_far) {
    const Values tap = place_in_box({place[1], place[kChannel], zero}, number, taps);
    Values source = {place[0], place[1], zero};
    Value exists = constant(DType::Bool, true);
    for (size_t d = 0; d < taps.size(); ++d) {
      const Value reach = tap[kY + d] * dilation[d] - padding[d];
      if (is_transposed) exists = exists & eq((place[kY + d] - reach) % stride[d], 0);
      source.push_back(is_transposed ? (place[kY + d] - reach) / stride[d]
                                     : place[kY + d] * stride[d] + reach);
    }
    exists = exists & is_inside(spatial_part(source), spatial_part(layer.in.sizes));
    const auto add_channel = [&](const Values& state) {
      const Value channel = state[0];
      const auto factor = [&](const Strided::Staged& tensor, const Values& first) {
        return tensor.load(tensor.offset(first) + channel * tensor.stride(kChannel));
      };
      const Value sum = mul_add(factor(layer.weight, tap), factor(layer.in, source), state[1]);
      // Stopping at NaN keeps a step quick in which everything has overflowed.
      return Values{(channel + 1 < layer.in.sizes[kChannel]) & ~math::is_nan(sum), channel + 1,
                    sum};
    };
    return branch(
        exists, [&] { return Values{do_while({zero, so_far[0]}, add_channel)[1]}; },
        [&] { return so_far; });
  };
  return loop({0, count_of(taps), 1, 1}, {constant(layer.sum_type(), 0)}, add_tap)[0];
}

void mend_transposed(const Layer& layer) {
  const bool has_terms = layer.out.count() > 0 && layer.in.count() > 0;
  if (!is_float(layer.in.dtype) || !has_terms || !reaches_outside(layer)) return;
  launch::launcher(layer.in.device)
      .run("convolution_mend",
           {layer.groups() * layer.out_channels(), group_size_for(layer.in.target())},
           launch::with(kMendChannel, DirectSum{layer, true}));
}

}  // namespace ocl::kernels
