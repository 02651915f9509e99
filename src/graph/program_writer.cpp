#include "graph/program_writer.h"

#include <algorithm>
#include <map>

#include "graph/kernel_form.h"
#include "graph/narrow_bits.h"
#include "support/error.h"
#include "support/numeric.h"

namespace ocl::graph {
namespace {

constexpr size_t kMostNamedFunctions = 4;
// The host works out a condition on sizes that is deeper than this.
constexpr int kDeepestCondition = 64;

// Such as matmul_add_erf.
std::string kernel_name(const Node& node) {
  if (node.body->is_scatter()) return std::string(node.body->name);
  if (node.body->op == Op::Check) return short_identifier(node.assertion.value_or(""));
  if (node.assertion) return short_identifier("assert_" + *node.assertion);
  if (node.body->moves) return node.body->loads ? "copy" : "fill";
  Exprs steps = find(node.body, [](Expr it) {
    return it->is_reduction() || (it->op == Op::Call && !it->is_index && it->dtype != DType::Bool);
  });
  const auto is_commonplace = [](Expr it) {
    return it->name == "add" || it->name == "subtract" || it->name == "select";
  };
  std::ranges::stable_sort(
      steps, {}, [&](Expr it) { return std::pair(!it->is_reduction(), is_commonplace(it)); });
  std::vector<std::string> names;
  for (const Expr it : steps) {
    if (names.size() < kMostNamedFunctions && std::ranges::count(names, it->name) == 0) {
      names.emplace_back(it->name);
    }
  }
  return names.empty() ? "convert" : join(names, "_");
}

// OpenCL C lets a compiler assume that signed integers never overflow.
bool must_wrap(const Expression& it) {
  return !it.is_index && is_signed_integer(it.dtype) && byte_size(it.dtype) >= 4 &&
         (it.name == "add" || it.name == "subtract" || it.name == "multiply");
}

class Writer {
 public:
  // With `shared_steps`, the kernel has one loop of so many, and each node takes its first few.
  explicit Writer(std::optional<int64_t> shared_steps) : shared_steps_(shared_steps) {}

  // Starts a node's part. Returns where its loops have a position for it.
  Expr begin(const Shape& shape, Expr body) {
    if (shared_steps_) return take_share(shape, *shared_steps_);
    open_loops(shape, body);
    return truth(true);
  }

  void effect(const std::string& words, Expr mask) {
    effects_ += known(mask) == 1 ? words + "\n" : text("{} {}\n", words, value(mask));
  }

  std::string value(Expr x) {
    if (!names_.contains(x)) {
      const std::string name = define(*x);
      names_[x] = name;
    }
    return names_[x];
  }

  std::string buffer(const Node& node, bool as_bits = false) {
    const DType dtype = as_bits ? DType::U16 : node.dtype;
    const auto [entry, is_new] =
        buffer_numbers_.emplace(std::pair(&node, dtype), text_.buffers.size());
    if (is_new) {
      text_.buffers.push_back(&node);
      buffers_ += text("b{0} = buffer {1} n{0}\n", entry->second, name_of(dtype));
    }
    return text("b{}", entry->second);
  }

  KernelText finish(const std::string& name) {
    std::string sizes;
    for (size_t i = 0; i < text_.sizes.size(); ++i) sizes += text("s{} = argument index\n", i);
    for (size_t i = 0; i < text_.buffers.size(); ++i) {
      sizes += text("n{} = argument index\n", i);
      text_.sizes.push_back(count(text_.buffers[i]->shape));
    }
    text_.program = text("kernel {}\n{}{}{}{}", name, sizes, buffers_, lines_, effects_);
    return text_;
  }

 private:
  void open_loops(const Shape& shape, Expr body) {
    const KernelForm form(shape, body);
    const Exprs axes = axes_of(shape);
    if (form.contraction != nullptr && form.contraction->op == Op::Convolution) {
      const Expr flat = axis(kMostAxes, count(shape));
      loops_[kMostAxes] = line("loop index " + value(count(shape)));
      const Exprs parts = unflatten(flat, shape);
      for (size_t d = 0; d < shape.size(); ++d) loops_[d] = value(parts[d]);
      return;
    }
    for (size_t d = 0; d < shape.size(); ++d) {
      if (form.row_axis != d && !known(axes[d])) loops_[d] = line("loop index " + value(shape[d]));
    }
    if (loops_.empty()) line("loop index " + value(index(1)));
    if (form.reductions.empty()) return;
    loops_[kInnerAxis] = line("inner_loop index " + value(form.reductions[0]->operands[0]));
    if (form.row_axis) loops_[*form.row_axis] = loops_[kInnerAxis];
  }

  // Past its end the positions start again, so that its loads stay in range.
  Expr take_share(Shape shape, int64_t steps) {
    if (loops_.empty()) loops_[kMostAxes] = line("loop index " + value(index(steps)));
    std::erase_if(names_, [](const auto& it) { return (it.first->axes & ~bit(kMostAxes)) != 0; });
    const Expr flat = axis(kMostAxes, index(steps));
    const Expr elements = count(shape);
    shape.insert(shape.begin(), index(ceil_div(steps, known(elements).value_or(1))));
    const Exprs parts = unflatten(flat, shape);
    for (size_t d = 1; d < shape.size(); ++d) loops_[d - 1] = value(parts[d]);
    return known(elements) == steps ? truth(true) : call("lt", {flat, elements});
  }

  std::string line(const std::string& words) {
    lines_ += text("v{} = {}\n", count_, words);
    return text("v{}", count_++);
  }

  std::string define(const Expression& it) {
    const std::string type = it.is_index ? "index" : name_of(it.dtype);
    if (it.op == Op::Axis) return loops_.at(it.number);
    if (it.op == Op::Buffer) return buffer(*it.node);
    if (it.is_size && it.is_index) {
      text_.sizes.push_back(&it);
      return text("s{}", text_.sizes.size() - 1);
    }
    if (it.is_size && it.depth > kDeepestCondition) {
      const std::string number = value(select(&it, index(1), index(0)));
      return line(text("ne bool {} {}", number, value(index(0))));
    }
    if (it.op == Op::Constant) {
      if (is_float(it.dtype)) return line(text("constant {} {}", type, it.value().as_double()));
      if (it.dtype != DType::U64) return line(text("constant {} {}", type, it.number));
      return line(text("constant u64 {}", static_cast<uint64_t>(it.number)));
    }

    std::vector<std::string> x;
    const bool has_idle_mask = it.op == Op::Load && known(it.operands[1]) == 1;
    for (size_t i = it.is_reduction() ? 1 : 0; i < it.operands.size() - (has_idle_mask ? 1 : 0);
         ++i) {
      x.push_back(value(it.operands[i]));
    }
    std::string_view operation = it.name;
    switch (it.op) {
      case Op::Cast: operation = "cast"; break;
      case Op::Bitcast: operation = "bitcast"; break;
      case Op::AsIndex: operation = "as_index"; break;
      case Op::Product: operation = "product"; break;
      case Op::Load:
        return line(
            text("load {} {} {}", type, buffer(*it.node, it.dtype == DType::U16), join(x, " ")));
      default: break;
    }
    if (!must_wrap(it)) return line(text("{} {} {}", operation, type, join(x, " ")));
    const char* natural = name_of(ir::unsigned_of_size(byte_size(it.dtype)));
    for (std::string& operand : x) operand = line(text("bitcast {} {}", natural, operand));
    return line(
        text("bitcast {} {}", type, line(text("{} {} {}", operation, natural, join(x, " ")))));
  }

  std::optional<int64_t> shared_steps_;
  KernelText text_;
  std::map<size_t, std::string> loops_;
  std::map<Expr, std::string> names_;
  std::map<std::pair<const Node*, DType>, size_t> buffer_numbers_;
  std::string buffers_;
  std::string lines_;
  std::string effects_;
  int count_ = 0;
};

void write_elements(Writer& writer, const Node& node) {
  const Expr body = with_exact_bitcasts(node.body);
  const Expr mask = writer.begin(node.shape, body);
  if (node.assertion) return writer.effect("assert bool " + writer.value(body), mask);
  // The store rounds.
  const bool rounds_alike = unrounded(body) != body && body->operands[0]->dtype == node.dtype;
  const Expr bits =
      body->reduces || body->op == Op::Constant ? nullptr : moved_bits(body, node.dtype);
  const std::string value =
      writer.value(bits != nullptr ? bits : (rounds_alike ? unrounded(body) : body));
  const std::string position = writer.value(flatten(axes_of(node.shape), node.shape));
  const std::string buffer = writer.buffer(node, bits != nullptr);
  writer.effect(text("store {} {} {} {}", name_of(bits != nullptr ? DType::U16 : node.dtype),
                     buffer, position, value),
                mask);
}

void write_scatter(Writer& writer, const Node& node) {
  const Exprs& x = node.body->operands;
  const Shape shape = loops_of(node);
  const auto element = [&](Expr buffer) { return Tensor{buffer->node, shape}.at(axes_of(shape)); };
  const Expr place = element(x[1]);
  const Expr mask = writer.begin(shape, place);
  const std::string position = writer.value(clamped(place, count(node.shape)));
  const std::string value =
      writer.value(x[2]->op == Op::Buffer ? element(x[2]) : with_exact_bitcasts(x[2]));
  writer.effect(text("{} {} {} {} {}", node.body->name == "scatter" ? "store" : "atomic_add",
                     name_of(node.dtype), writer.buffer(node), position, value),
                both(mask, call("le", {index(0), place})));
}

}  // namespace

Shape loops_of(const Node& node) {
  if (!node.body->is_scatter()) return node.shape;
  const Exprs& x = node.body->operands;
  return x[2]->op == Op::Buffer ? Shape{count(x[1]->node->shape)} : Shape(x.begin() + 3, x.end());
}

KernelText write_kernel(std::span<const Node* const> nodes) {
  int64_t steps = 0;
  std::vector<std::string> names;
  for (const Node* node : nodes) {
    steps = std::max(steps, known(count(loops_of(*node))).value_or(0));
    const std::string name = kernel_name(*node);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  Writer writer(nodes.size() > 1 ? std::optional(steps) : std::nullopt);
  for (const Node* node : nodes) {
    (node->body->is_scatter() ? write_scatter : write_elements)(writer, *node);
  }
  return writer.finish(short_identifier(join(names, "_")));
}

}  // namespace ocl::graph
