#include "kernels/fused/callback.h"

#include "kernels/fused/tracer.h"

namespace ocl::kernels::fused {

Callback::Callback(const Program& program, size_t given, size_t results,
                   std::vector<launch::Buffer> buffers, const Dims& indices)
    : program_(program),
      given_(given),
      first_result_(program.size() - static_cast<int>(results)),
      buffers_(std::move(buffers)),
      indices_(indices) {
  const NodeIds wanted = program.find(Opcode::Buffer);
  const NodeIds numbers =
      program.find([](const Node& it) { return it.opcode == Opcode::Argument && it.is_index; });
  require(std::ranges::equal(wanted, buffers_,
                             [&](NodeId id, const launch::Buffer& buffer) {
                               return program[id].dtype == buffer.dtype;
                             }) &&
              numbers.size() == indices_.size() &&
              program.arguments.size() == wanted.size() + numbers.size() + given,
          "{} was given other arguments than it takes", program.name);
  const auto is_cast = [](const Node& node) { return node.opcode == Opcode::Cast; };
  require(
      first_result_ >= 0 && std::ranges::all_of(std::span(program.nodes).last(results), is_cast),
      "{} does not end with {} results", program.name, results);
}

const Node& Callback::result(size_t which) const {
  return program_[program_.nodes[first_result_ + which].operands[0]];
}

Callback::Staged Callback::stage(launch::Arguments& arguments) const {
  using Kind = Source::Kind;
  Staged staged = {{arguments(launch::Constant{&program_})}, {}, first_result_};
  Binding::Staged& binding = staged.binding;
  for (size_t i = 0; i < given_; ++i) binding.scalars.push_back({});
  const auto add = [](Kind kind, auto& list, Value value) {
    list.push_back(value);
    return Source{kind, static_cast<int>(list.size() - 1)};
  };
  int given = 0;
  for (const Node& node : program_.nodes) {
    Source source = {Kind::Computed};
    if (node.opcode == Opcode::Buffer) {
      source = add(Kind::Buffer, binding.buffers, arguments(buffers_[binding.buffers.size()]));
    } else if (node.opcode == Opcode::Argument) {
      source = node.is_index
                   ? add(Kind::Index, binding.indices, arguments(indices_[binding.indices.size()]))
                   : Source{Kind::Scalar, given++};
    } else if (node.is_float_zero()) {
      source = add(Kind::Scalar, binding.scalars, arguments(node.number));
    }
    staged.sources.push_back(source);
  }
  return staged;
}

Value Callback::Staged::operator()(size_t result, const Values& given) const {
  Binding::Staged bound = binding;
  bound.sources = &sources;
  std::ranges::copy(given, bound.scalars.begin());
  return trace_value(bound, first_result + static_cast<int>(result));
}

}  // namespace ocl::kernels::fused
