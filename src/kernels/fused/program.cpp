#include "kernels/fused/program.h"

#include <charconv>
#include <map>

namespace ocl::kernels::fused {
namespace {

constexpr size_t kAny = 64;

struct Syntax {
  Opcode opcode;
  size_t fewest;
  size_t most;
};

// clang-format off
constexpr std::pair<std::string_view, Syntax> kSyntax[] = {
    {"buffer", {Opcode::Buffer, 1, 1}},      {"argument", {Opcode::Argument, 0, 0}},
    {"constant", {Opcode::Constant, 0, 0}},  {"loop", {Opcode::Loop, 1, 1}},
    {"inner_loop", {Opcode::InnerLoop, 1, 1}}, {"as_index", {Opcode::AsIndex, 2, 2}},
    {"cast", {Opcode::Cast, 1, 1}},          {"bitcast", {Opcode::Bitcast, 1, 1}},
    {"load", {Opcode::Load, 2, 3}},          {"check", {Opcode::Check, 3, 3}},
    {"part", {Opcode::Part, 1, 1}},          {"product", {Opcode::Product, 2, 2}},
    {"narrowing_product", {Opcode::Product, 2, 2}},
    {"convolution", {Opcode::Convolution, 3, kAny}},
    {"store", {Opcode::Store, 3, 4}},        {"atomic_add", {Opcode::AtomicAdd, 3, 4}},
    {"assert", {Opcode::Assert, 1, 1}}};
constexpr std::pair<std::string_view, Opcode> kIndexArithmetic[] = {
    {"add", Opcode::Add},             {"multiply", Opcode::Multiply},
    {"floor_divide", Opcode::Divide}, {"remainder", Opcode::Modulo},
    {"minimum", Opcode::Minimum},     {"maximum", Opcode::Maximum}};
// clang-format on

template <class T>
T parse_literal(const std::string& word) {
  T value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  require(error == std::errc() && end == word.data() + word.size(), "'{}' is not a number", word);
  return value;
}

Number parse_number(const std::string& word, DType dtype) {
  if (is_float(dtype)) return Number(parse_literal<double>(word)).to(dtype);
  if (dtype == DType::U64) return parse_literal<uint64_t>(word);
  return Number(parse_literal<int64_t>(word)).to(dtype);
}

class Parser {
 public:
  void read(std::vector<std::string> words) {
    if (words.size() == 2 && words[0] == "kernel") {
      program_.name = identifier(words[1]);
      return;
    }
    std::string result;
    if (words.size() > 2 && words[1] == "=") {
      result = words[0];
      words.erase(words.begin(), words.begin() + 2);
    }
    require(words.size() >= 2, "an operation and a type are needed");
    Node node = {.name = words[0]};
    read_type(node, words[1]);
    const Syntax syntax = read_operation(node, words[0]);
    node.opcode = syntax.opcode;
    read_operands(node, std::span(words).subspan(2));
    require(node.operands.size() >= syntax.fewest && node.operands.size() <= syntax.most,
            "{} does not take {} operands", words[0], node.operands.size());
    check_operands(node);
    infer(node);
    require(result.empty() || names_.emplace(result, program_.size()).second,
            "'{}' is defined twice", result);
    if (node.opcode == Opcode::Buffer || node.opcode == Opcode::Argument) {
      node.number = program_.arguments.size();
      program_.arguments.push_back(program_.size());
    }
    if (node.is_store()) program_.nodes[node.operands[0]].is_written = true;
    program_.nodes.push_back(std::move(node));
  }

  Program finish() {
    require(!program_.name.empty(), "a fused kernel has no name");
    return std::move(program_);
  }

 private:
  static void read_type(Node& node, const std::string& word) {
    node.is_index = word == "index";
    if (node.is_index) return;
    for (node.dtype = DType::Bool; word != name_of(node.dtype);) {
      require(node.dtype != DType::F64, "'{}' is not a type", word);
      node.dtype = static_cast<DType>(static_cast<int>(node.dtype) + 1);
    }
  }

  static Syntax read_operation(Node& node, const std::string& word) {
    for (const auto& [name, syntax] : kSyntax) {
      if (name == word) return syntax;
    }
    for (const auto& [name, opcode] : kIndexArithmetic) {
      if (name == word && node.is_index) return {opcode, 2, 2};
    }
    require(!node.is_index, "'{}' is not an operation on indices", word);
    if (const Reduction* reduction = find_reduction(word)) {
      node.reducer = &reduction->reducer;
      return {Opcode::Reduce, reduction->values, reduction->values};
    }
    node.function = find_function(word);
    require(node.function != nullptr, "'{}' is not an operation", word);
    return {Opcode::Call, 1, kAny};
  }

  void read_operands(Node& node, std::span<const std::string> words) const {
    if (node.opcode == Opcode::Constant || node.opcode == Opcode::Part) {
      require(!words.empty(), "a number is needed");
      node.number = parse_number(words[0], node.opcode == Opcode::Part ? DType::I64 : node.dtype);
      words = words.subspan(1);
    }
    for (const std::string& word : words) {
      const auto found = names_.find(word);
      require(found != names_.end(), "'{}' is not defined", word);
      node.operands.push_back(found->second);
    }
  }

  // The IR's verifier sees to the types of values.
  void check_operands(const Node& node) const {
    const bool takes_indices = node.opcode <= Opcode::Maximum;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Node& operand = program_[node.operands[i]];
      const bool is_convolution = node.opcode == Opcode::Convolution;
      const bool wants_buffer = node.is_access() ? i == 0 : is_convolution && i < 2;
      const bool wants_index = takes_indices || (is_convolution && i >= 2) ||
                               (i == 1 && (node.is_access() || node.opcode == Opcode::AsIndex));
      require((operand.opcode == Opcode::Buffer) == wants_buffer && !operand.is_effect() &&
                  (operand.is_index || !wants_index),
              "operand {} is of the wrong kind", i + 1);
    }
    if (node.opcode == Opcode::Part) {
      const Node& state = program_[node.operands[0]];
      require(state.opcode == Opcode::Reduce && node.which() < state.operands.size(),
              "there is no such part");
    }
  }

  void infer(Node& node) const {
    const auto any = [&](const auto& holds) {
      return std::ranges::any_of(node.operands, [&](NodeId id) { return holds(program_[id]); });
    };
    node.is_inner = node.opcode == Opcode::InnerLoop ||
                    (!node.is_reduction() && any([](const Node& it) { return it.is_inner; }));
    for (const NodeId id : node.operands) node.pass = std::max(node.pass, program_[id].pass);
    if (node.is_reduction()) ++node.pass;

    const bool has_host_form = node.opcode == Opcode::Argument || node.opcode == Opcode::Constant ||
                               (node.opcode == Opcode::Cast && is_float(compute_type(node.dtype)) &&
                                !is_narrow_float(node.dtype)) ||
                               (node.opcode == Opcode::Call && is_float(node.dtype) &&
                                !is_narrow_float(node.dtype) && node.function->on_host != nullptr);
    node.is_host =
        has_host_form && !node.is_index && !any([](const Node& it) { return !it.is_host; });

    // A long row is reduced in several launches, and the early ones see made-up results.
    const bool reports =
        node.opcode == Opcode::Check ||
        (node.function != nullptr && node.function->divides && is_integer(node.dtype));
    require(!reports || node.pass == 0, "nothing can be checked after a reduction");
  }

  Program program_;
  std::map<std::string, NodeId> names_;
};

}  // namespace

Program parse(std::string_view source) {
  Parser parser;
  for (const std::string& line : split(source, '\n')) {
    try {
      parser.read(split(line, ' '));
    } catch (const Error& error) {
      fail("in '{}' of a fused kernel: {}", line, error.what());
    }
  }
  return parser.finish();
}

}  // namespace ocl::kernels::fused
