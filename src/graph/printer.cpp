#include <map>

#include "graph/graph.h"
#include "support/text.h"

namespace ocl::graph {
namespace {

constexpr size_t kLongestInPlace = 200;

// Short indices are written in place, and every other value gets a line.
class Printer {
 public:
  std::string lines;

  std::string print(Expr root) {
    for (const Expr it : subexpressions(root, true)) {
      if (names_.contains(it)) continue;
      std::string words = describe(*it);
      if (words.size() > kLongestInPlace ||
          (!it->is_index && it->op != Op::Constant && it->op != Op::Buffer && !it->is_size)) {
        const std::string name = text("v{}", count_++);
        lines += text("    {} = {} : {}\n", name, words, name_of(it->dtype));
        words = name;
      }
      names_[it] = words;
    }
    return names_[root];
  }

 private:
  std::string describe(const Expression& it) {
    std::vector<std::string> x;
    for (const Expr operand : it.operands) x.push_back(names_[operand]);
    switch (it.op) {
      case Op::Constant:
        return known(&it) ? text("{}", it.number) : text("{}", it.value().as_double());
      case Op::Symbol: return text("s{}", it.number);
      case Op::Axis: return it.number == kInnerAxis ? "r" : text("i{}", it.number);
      case Op::Buffer: return text("%{}", it.node->id);
      case Op::Load:
        return text("%{}[{}]{}", it.node->id, x[0], known(it.operands[1]) ? "" : " if " + x[1]);
      case Op::Cast:
      case Op::AsIndex: return text("cast({})", x[0]);
      case Op::Bitcast: return text("bitcast({})", x[0]);
      default: break;
    }
    if (it.is_index && it.name == "add") return join(x, " + ");
    if (it.is_index && it.name == "multiply") return join(x, "*");
    return text("{}({})", it.name, join(x));
  }

  std::map<Expr, std::string> names_;
  int count_ = 0;
};

}  // namespace

std::string to_string(const Graph& graph) {
  std::string out = text("function {}\n", graph.name);
  for (const auto& [holds, complaint] : graph.requirements) {
    Printer printer;
    const std::string condition = printer.print(holds);
    out += text("  require {}  // {}\n{}", condition, complaint, printer.lines);
  }
  for (const auto& node : graph.nodes) {
    Printer printer;
    std::vector<std::string> sizes;
    for (const Expr size : node->shape) sizes.push_back(printer.print(size));
    out += text("  %{} : {}[{}] = ", node->id, name_of(node->dtype), join(sizes));
    if (node->body == nullptr) {
      const char* other = node->variable || node->is_variable() ? "variable\n" : "input\n";
      out += node->data ? text("constant of {} bytes\n", node->data->bytes) : other;
      continue;
    }
    const std::string result = printer.print(node->body);
    const char* kind = node->assertion ? "assert" : (node->is_evaluated_once ? "once" : "compute");
    if (node->home != nullptr) out += text("in %{} ", node->home->id);
    out += text("{} {}  // {}\n{}", kind, result, join(node->origins), printer.lines);
  }
  std::vector<std::string> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Node* output : graph.outputs) outputs.push_back(text("%{}", output->id));
  return out + text("  return {}\n", join(outputs));
}

}  // namespace ocl::graph
