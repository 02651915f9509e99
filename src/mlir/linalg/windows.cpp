#include <algorithm>

#include "mlir/linalg/structured.h"

// Convolutions and pooling.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

// The dimensions of the input, the window and the result: n is the batch, g the group, c the
// input's channel, f the result's, and d, h and w are spatial.
struct Layout {
  std::string_view input;
  std::string_view window;
  std::string_view result;
};

// clang-format off
const auto& layouts() {
  static const std::map<std::string_view, Layout> table = {
      {"linalg.conv_1d", {"w", "w", "w"}},
      {"linalg.conv_2d", {"hw", "hw", "hw"}},
      {"linalg.conv_3d", {"dhw", "dhw", "dhw"}},
      {"linalg.conv_1d_ncw_fcw", {"ncw", "fcw", "nfw"}},
      {"linalg.conv_1d_nwc_wcf", {"nwc", "wcf", "nwf"}},
      {"linalg.conv_2d_nchw_fchw", {"nchw", "fchw", "nfhw"}},
      {"linalg.conv_2d_nchw_fchw_q", {"nchw", "fchw", "nfhw"}},
      {"linalg.conv_2d_nhwc_hwcf", {"nhwc", "hwcf", "nhwf"}},
      {"linalg.conv_2d_nhwc_hwcf_q", {"nhwc", "hwcf", "nhwf"}},
      {"linalg.conv_2d_nhwc_fhwc", {"nhwc", "fhwc", "nhwf"}},
      {"linalg.conv_2d_nhwc_fhwc_q", {"nhwc", "fhwc", "nhwf"}},
      {"linalg.conv_2d_ngchw_gfchw", {"ngchw", "gfchw", "ngfhw"}},
      {"linalg.conv_2d_ngchw_gfchw_q", {"ngchw", "gfchw", "ngfhw"}},
      {"linalg.conv_2d_ngchw_fgchw", {"ngchw", "fgchw", "ngfhw"}},
      {"linalg.conv_2d_nhwgc_gfhwc", {"nhwgc", "gfhwc", "nhwgf"}},
      {"linalg.conv_3d_ncdhw_fcdhw", {"ncdhw", "fcdhw", "nfdhw"}},
      {"linalg.conv_3d_ndhwc_dhwcf", {"ndhwc", "dhwcf", "ndhwf"}},
      {"linalg.depthwise_conv_1d_ncw_cw", {"ngw", "gw", "ngw"}},
      {"linalg.depthwise_conv_1d_nwc_wc", {"nwg", "wg", "nwg"}},
      {"linalg.depthwise_conv_1d_nwc_wcm", {"nwg", "wgf", "nwgf"}},
      {"linalg.depthwise_conv_2d_nchw_chw", {"nghw", "ghw", "nghw"}},
      {"linalg.depthwise_conv_2d_nhwc_hwc", {"nhwg", "hwg", "nhwg"}},
      {"linalg.depthwise_conv_2d_nhwc_hwc_q", {"nhwg", "hwg", "nhwg"}},
      {"linalg.depthwise_conv_2d_nhwc_hwcm", {"nhwg", "hwgf", "nhwgf"}},
      {"linalg.depthwise_conv_3d_ncdhw_cdhw", {"ngdhw", "gdhw", "ngdhw"}},
      {"linalg.depthwise_conv_3d_ndhwc_dhwc", {"ndhwg", "dhwg", "ndhwg"}},
      {"linalg.pooling_ncw_max", {"ngw", "w", "ngw"}},
      {"linalg.pooling_ncw_sum", {"ngw", "w", "ngw"}},
      {"linalg.pooling_nwc_max", {"nwg", "w", "nwg"}},
      {"linalg.pooling_nwc_min", {"nwg", "w", "nwg"}},
      {"linalg.pooling_nwc_sum", {"nwg", "w", "nwg"}},
      {"linalg.pooling_nchw_max", {"nghw", "hw", "nghw"}},
      {"linalg.pooling_nchw_sum", {"nghw", "hw", "nghw"}},
      {"linalg.pooling_nhwc_max", {"nhwg", "hw", "nhwg"}},
      {"linalg.pooling_nhwc_min", {"nhwg", "hw", "nhwg"}},
      {"linalg.pooling_nhwc_sum", {"nhwg", "hw", "nhwg"}},
      {"linalg.pooling_ndhwc_max", {"ndhwg", "dhw", "ndhwg"}},
      {"linalg.pooling_ndhwc_min", {"ndhwg", "dhw", "ndhwg"}},
      {"linalg.pooling_ndhwc_sum", {"ndhwg", "dhw", "ndhwg"}}};
  return table;
}
// clang-format on

bool is_spatial(char letter) { return letter == 'd' || letter == 'h' || letter == 'w'; }

struct Window {
  Window(Importer& in, const Operation& operation) : layout(layouts().at(operation.name)) {
    std::ranges::copy_if(layout.input, std::back_inserter(spatial), is_spatial);
    const auto read = [&](std::string_view key) {
      const Attribute* given = operation.find(key);
      if (given == nullptr) return Exprs(spatial.size(), index(1));
      const Value value = in.constant(*given);
      const Exprs list =
          value.elements.empty() ? Exprs(spatial.size(), value.tensor.node->body) : value.elements;
      require(list.size() == spatial.size() && list[0] != nullptr &&
                  std::ranges::all_of(list, [](Expr it) { return known(it) > 0; }),
              "'{}' must be {} positive integers", key, spatial.size());
      Exprs indices;
      for (const Expr it : list) indices.push_back(index(it->number));
      return indices;
    };
    strides = read("strides");
    dilations = read("dilations");
  }

  // The window's spatial loops have capital letters.
  Structured nest(size_t operands) const {
    std::string letters;
    const auto named = [&](char letter) {
      if (letters.find(letter) == std::string::npos) letters += letter;
      return loop(letters.find(letter));
    };
    const auto tap = [&](char letter) { return named(static_cast<char>(std::toupper(letter))); };
    std::vector<Exprs> maps(std::max<size_t>(operands, 3));
    for (const char it : layout.result) maps.back().push_back(named(it));
    for (const char it : layout.window) maps[1].push_back(is_spatial(it) ? tap(it) : named(it));
    for (const char it : layout.input) {
      const size_t d = spatial.find(it);
      maps[0].push_back(is_spatial(it)
                            ? add(multiply(named(it), strides[d]), multiply(tap(it), dilations[d]))
                            : named(it));
    }
    return {letters.size(), maps};
  }

  Layout layout;
  std::string spatial;
  Exprs strides;
  Exprs dilations;
};

// Appends a tensor's sizes and then its strides, in the order of the handwritten kernels: `order`
// has the letters that each of their dimensions is made of. False unless those lie side by side.
bool describe(Exprs& list, const Shape& shape, std::string_view letters,
              const std::vector<std::string>& order) {
  Exprs strides;
  for (std::string wanted : order) {
    std::erase_if(wanted, [&](char it) { return letters.find(it) == std::string_view::npos; });
    const size_t first = letters.find(wanted);
    if (first == std::string_view::npos) return false;
    const auto end = shape.begin() + static_cast<ptrdiff_t>(first + wanted.size());
    list.push_back(count({end - std::ssize(wanted), end}));
    strides.push_back(count({end, shape.end()}));
  }
  list.insert(list.end(), strides.begin(), strides.end());
  return true;
}

// False if the handwritten kernels cannot take it.
bool import_tuned(Importer& in, const Window& it) {
  const Layout& layout = it.layout;
  const Tensor padded = in.tensor(0);
  const Tensor weight = in.tensor(1);
  const Tensor initial = in.tensor(2);
  const DType dtype = padded.node->dtype;
  if (!is_float(dtype) || weight.node->dtype != dtype || layout.input[0] != 'n' ||
      (initial.node->dtype != dtype && initial.node->dtype != compute_type(dtype)) ||
      known(count(padded.shape)) == 0 || known(count(weight.shape)) == 0) {
    return false;
  }
  Exprs padding = in.operand(0).padding;
  for (size_t d = 0; d < padding.size(); ++d) {
    if (!is_spatial(layout.input[d]) && known(padding[d]) != 0) padding.clear();
  }
  const Tensor input = padding.empty() ? padded : in.operand(0).unpadded;
  padding.resize(padded.shape.size(), index(0));

  const Expr groups = layout.input.find('g') == std::string_view::npos
                          ? index(1)
                          : padded.shape[layout.input.find('g')];
  Exprs operands = {flatten(axes_of(initial.shape), initial.shape), input.buffer(), weight.buffer(),
                    groups};
  operands.insert(operands.end(), it.strides.begin(), it.strides.end());
  Expr has_every_window = truth(true);
  std::vector<std::string> order(2);
  for (size_t d = 0; d < it.spatial.size(); ++d) {
    const char letter = it.spatial[d];
    order.emplace_back(1, letter);
    operands.push_back(padding[layout.input.find(letter)]);
    const Expr reach =
        multiply(subtract(weight.shape[layout.window.find(letter)], index(1)), it.dilations[d]);
    const Expr windows =
        ceil_divide(subtract(padded.shape[layout.input.find(letter)], reach), it.strides[d]);
    has_every_window =
        both(has_every_window, call("eq", {windows, initial.shape[layout.result.find(letter)]}));
  }
  operands.insert(operands.end(), it.dilations.begin(), it.dilations.end());
  const auto add_tensor = [&](const Tensor& tensor, std::string_view letters, const char* first,
                              const char* second) {
    order[0] = first;
    order[1] = second;
    return describe(operands, tensor.shape, letters, order);
  };
  if (known(has_every_window) == 0 || !add_tensor(input, layout.input, "n", "gc") ||
      !add_tensor(weight, layout.window, "gf", "c") ||
      !add_tensor(initial, layout.result, "n", "gf")) {
    return false;
  }
  in.require_that(has_every_window, "a convolution's result does not have its input's size");
  const Expr sum = ExpressionPool::keep(
      {Op::Convolution, compute_type(dtype), false, "convolution", 0, operands});
  const Expr start = initial.at(axes_of(initial.shape));
  const Element type(in.result_type());
  in.give(in.compute(initial.shape, type.hold(start == type.zero() ? sum : add(start, sum))));
  return true;
}

void import_window(Importer& in, const Operation& operation) {
  const Window window(in, operation);
  Structured nest = window.nest(operation.operands.size());
  nest.body = multiply_and_add(in, false);
  if (operation.name.starts_with("linalg.pooling")) {
    nest.body = [&](const Shape& /*extents*/, const Exprs& x) -> Exprs {
      const Element type(in.result_type());
      std::string_view merge = type.format ? "arith.addf" : "arith.addi";
      if (operation.name.ends_with("max")) merge = type.format ? "arith.maximumf" : "arith.maxsi";
      if (operation.name.ends_with("min")) merge = type.format ? "arith.minimumf" : "arith.minsi";
      return {scalar_operation(merge, {x.back(), convert(x[0], Element(in.operand_type(0)), type)},
                               type, type)};
    };
  } else if (operation.operands.size() == 3) {
    extents_of(in, nest);
    if (!in.reduces_in_order() && import_tuned(in, window)) return;
  }
  import_structured(in, operation, nest);
}

}  // namespace

void add_window_rules(Rules& rules) {
  for (const auto& [name, layout] : layouts()) rules[name] = import_window;
}

}  // namespace ocl::mlir::linalg
