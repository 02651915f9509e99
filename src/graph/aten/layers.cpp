#include <cmath>

#include "graph/aten/importer.h"
#include "graph/reductions.h"
#include "graph/routine_nodes.h"
#include "support/error.h"

// Matrix products, convolutions, pooling and attention.
namespace ocl::graph::aten {
namespace {

void append(Exprs& list, const Exprs& more) { list.insert(list.end(), more.begin(), more.end()); }

// Over the last two dimensions, and as wide as it is computed.
Expr matrix_product(Importer& in, const Tensor& a, const Tensor& b, const Shape& shape) {
  const size_t last = shape.size() - 1;
  in.require_equal(a.shape[last], b.shape[last - 1]);
  if (known(a.shape[last]) == 0) return literal(compute_type(a.node->dtype), 0);
  const Expr step = axis(kInnerAxis, a.shape[last]);
  const Exprs axes = axes_of(shape);
  return product(a.shape[last], a.at(replaced(axes, last, step)),
                 b.at(replaced(axes, last - 1, step)));
}

Tensor import_convolution(Importer& in) {
  const Tensor input = in.tensor("input");
  const Tensor weight = in.tensor("weight");
  const Shape& shape = in.shape();
  require<Unsupported>(is_float(in.dtype()) && input.shape.size() == weight.shape.size(),
                       "it takes a batch of floats");
  const bool is_transposed = in.integer("transposed") != 0;
  const size_t spatial = shape.size() - 2;
  const Expr first =
      is_transposed ? index(static_cast<int64_t>(spatial)) : flatten(axes_of(shape), shape);
  Exprs operands = {first, input.buffer(), weight.buffer(), in.size("groups")};
  for (const auto* name : {"stride", "padding", "dilation"})
    append(operands, in.sizes(name, spatial));
  Expr sum = nullptr;
  if (is_transposed) {
    for (const Shape& it : {shape, input.shape, weight.shape}) append(operands, it);
    sum = in.compute(in.dtype(), shape, routine("transposed_convolution", in.dtype(), operands))
              .at(axes_of(shape));
  } else {
    for (const Shape& it : {input.shape, weight.shape, shape}) {
      append(operands, it);
      for (auto size = it.begin(); size != it.end();) operands.push_back(count({++size, it.end()}));
    }
    sum = ExpressionPool::keep(
        {Op::Convolution, compute_type(in.dtype()), false, "convolution", 0, operands});
  }
  return in.result(in.has("bias") ? add(sum, in.tensor("bias").at({axis(1, shape[1])})) : sum);
}

// The window at each of the result's positions, whose taps are the inner axis.
struct PoolingWindow {
  PoolingWindow(const Importer& in, size_t spatial) {
    const Tensor source = in.tensor();
    const Shape sizes = in.sizes("kernel_size", spatial);
    const Exprs strides = in.has("stride") ? in.sizes("stride", spatial) : sizes;
    const Exprs padding = in.sizes("padding", spatial);
    const Exprs dilations =
        in.has("dilation") ? in.sizes("dilation", spatial) : Exprs(spatial, index(1));
    taps = count(sizes);
    const Exprs tap = unflatten(axis(kInnerAxis, taps), sizes);
    Exprs position = axes_of(in.shape());
    for (size_t i = 0; i < spatial; ++i) {
      const size_t d = position.size() - spatial + i;
      const Expr start = subtract(multiply(position[d], strides[i]), padding[i]);
      const Expr end = add(start, sizes[i]);
      position[d] = add(start, multiply(tap[i], dilations[i]));
      is_inside = both(is_inside, is_within(position[d], source.shape[d]));
      place = add(multiply(place, source.shape[d]), position[d]);
      padded = multiply(padded,
                        subtract(call("minimum", {end, add(source.shape[d], padding[i])}), start));
      inside = multiply(inside, subtract(call("minimum", {end, source.shape[d]}),
                                         call("maximum", {start, index(0)})));
    }
    element = source.at(position, is_inside);
  }

  Expr taps;
  Expr element;
  Expr is_inside = truth(true);
  Expr place = index(0);  // within a channel
  // How many taps are within the input and its padding, and within the input alone.
  Expr padded = index(1);
  Expr inside = index(1);
};

Tensors max_pooled(Importer& in, size_t spatial) {
  const PoolingWindow it(in, spatial);
  const Expr x = it.element;
  const Expr lowest = literal(x->dtype, ir::Number::lowest(x->dtype));
  const Tensor largest = in.result(reduction("maximum", it.taps, select(it.is_inside, x, lowest)));
  // PyTorch takes the first of the largest, or the last NaN.
  const Expr is_largest = both(it.is_inside, call("eq", {x, largest.at(axes_of(in.shape()))}));
  const Expr is_nan = is_float(x->dtype) ? both(it.is_inside, call("isnan", {x})) : truth(false);
  const Expr first =
      reduction("minimum", it.taps, select(is_largest, it.place, count(in.tensor().shape)));
  const Expr last = reduction("maximum", it.taps, select(is_nan, it.place, index(-1)));
  return {largest,
          in.compute(DType::I64, in.shape(), select(call("lt", {last, index(0)}), first, last))};
}

Tensor average_pooled(Importer& in, size_t spatial) {
  require<Unsupported>(is_float(in.dtype()), "it takes floats");
  const PoolingWindow it(in, spatial);
  const DType dtype = it.element->dtype;
  Expr divisor = in.integer("count_include_pad") != 0 ? it.padded : it.inside;
  if (in.has("divisor_override")) divisor = in.size("divisor_override");
  const Expr sum = reduction("add", it.taps, select(it.is_inside, it.element, literal(dtype, 0)));
  return in.result(call("divide", {sum, cast(divisor, dtype)}));
}

// As (batch, head, position, feature), where the batch stands for all dimensions before the heads.
Tensor in_heads(Importer& in, Tensor tensor, bool is_mask) {
  Shape shape = in.shape();
  shape.insert(shape.begin(), 4 - std::min<size_t>(shape.size(), 4), index(1));
  Shape& own = tensor.shape;
  own.insert(own.begin(), shape.size() - own.size(), index(1));
  const ptrdiff_t kept =
      is_mask || in.integer("enable_gqa") != 0 || known(own.end()[-3]) != 1 ? 3 : 2;
  std::copy(own.end() - kept, own.end(), shape.end() - kept);
  if (!is_mask || shape.size() > 4) tensor = in.expanded(tensor, shape);
  const auto heads = tensor.shape.end() - 3;
  return {tensor.node, {count({tensor.shape.begin(), heads}), heads[0], heads[1], heads[2]}};
}

Tensor import_attention(Importer& in) {
  require<Unsupported>(in.real("dropout_p") == 0, "dropout is not supported; call model.eval()");
  const Tensor query = in_heads(in, in.tensor("query"), false);
  const Tensor key = in_heads(in, in.tensor("key"), false);
  const Tensor value = in_heads(in, in.tensor("value"), false);
  require<Unsupported>(can_fuse_attention(in.dtype(), key.shape[3], value.shape[3]),
                       "its heads must have a fixed width of up to 512, and not be float64");
  for (const size_t d : {1, 2}) in.require_equal(key.shape[d], value.shape[d]);
  std::optional<Tensor> mask;
  if (in.has("attn_mask")) {
    mask = in_heads(in, in.tensor("attn_mask"), true);
    in.broadcast(mask->shape, replaced(query.shape, 3, key.shape[2]));
  }
  const double scale =
      in.has("scale") ? in.real("scale") : 1 / std::sqrt(static_cast<double>(key.shape[3]->number));
  const Shape shape = {query.shape[0], query.shape[2], query.shape[1], value.shape[3]};
  const Expr body = attention(query, key, value, mask, scale, in.integer("is_causal") != 0);
  return in.permuted(in.compute(in.dtype(), shape, body), {0, 2, 1, 3});
}

}  // namespace

void add_layer_rules(Rules& rules) {
  rules.add("mm.default bmm.default", [](Importer& in) {
    return in.result(matrix_product(in, in.tensor(), in.tensor("mat2"), in.shape()));
  });
  rules.add("addmm.default", [](Importer& in) {
    const DType dtype = compute_type(in.dtype());
    const auto scaled = [&](std::string_view name, Expr x) {
      return in.real(name) == 1 ? x : multiply(held_as(in.argument(name).scalar, dtype), x);
    };
    const Expr sum =
        scaled("alpha", matrix_product(in, in.tensor("mat1"), in.tensor("mat2"), in.shape()));
    return in.result(
        in.real("beta") == 0 ? sum : add(sum, scaled("beta", in.element("self", in.shape()))));
  });
  rules.add("convolution.default", import_convolution);
  for (const size_t spatial : {2, 3}) {
    rules.add_several(text("max_pool{}d_with_indices.default", spatial),
                      [=](Importer& in) { return max_pooled(in, spatial); });
    rules.add(text("avg_pool{}d.default", spatial),
              [=](Importer& in) { return average_pooled(in, spatial); });
  }
  rules.add("scaled_dot_product_attention.default", import_attention);
}

}  // namespace ocl::graph::aten
