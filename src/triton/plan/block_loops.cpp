#include "triton/plan/planner.h"

namespace ocl::mlir::triton {
namespace {

using Kind = Node::Kind;

class BlockLoopFinder {
 public:
  BlockLoopFinder(Plan& plan, const std::set<const Node*>& materialized)
      : plan_(plan), materialized_(materialized) {
    visit(plan.program.body);
  }

  Draft draft;

 private:
  BlockLoop* add(const Statement& statement, const Shape& shape, const Nodes& outputs) {
    BlockLoop* block_loop = &(plan_.block_loops[outputs[0]] = {&statement, shape, outputs});
    draft.block_loops.push_back(block_loop);
    for (const Node* output : outputs) draft.makers[output] = block_loop;
    return block_loop;
  }

  void follow(Read read) {
    const Node* node = read.value;
    if (!seen_.emplace(node, read.sources).second) return;
    if (node->kind == Kind::Stored || materialized_.contains(node)) {
      plan_.used.insert(node);
      return draft.reads.push_back(std::move(read));
    }
    // Such a scalar is inside a function, whose statements are followed one by one.
    if (node->kind != Kind::Map || node->bits() > 0) follow_operands(read);
  }

  void follow_operands(const Read& read) {
    const Node& node = *read.value;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      Read inner = read;
      inner.value = node.operands[i];
      std::vector<int>& bits = inner.sources;
      if (node.kind == Kind::View) {
        bits = node.sources;
        for (int& bit : bits) bit = bit < 0 ? Read::kFixed : read.sources[bit];
      } else if (node.kind == Kind::Gather && i == 0) {
        const auto axis = bits.begin() + lowest_bit(node.shape, node.which);
        bits.insert(bits.erase(axis, axis + node.shape[node.which]), inner.value->shape[node.which],
                    Read::kAnywhere);
      }
      bits.resize(inner.value->bits());
      follow(std::move(inner));
    }
  }

  Read whole(ProgramPoint point, BlockLoop* block_loop, const Node* node) {
    seen_.clear();
    Read read = {point, block_loop, node, std::vector<int>(node->bits())};
    std::iota(read.sources.begin(), read.sources.end(), 0);
    return read;
  }

  // The last values go to the statement's variables.
  void assign(ProgramPoint point, const Statement& control, const Nodes& values) {
    const size_t others = values.size() - control.outputs.size();
    for (size_t i = 0; i < values.size(); ++i) {
      BlockLoop* block_loop = i < others ? nullptr : draft.makers.at(control.outputs[i - others]);
      follow(whole(point, block_loop, values[i]));
    }
  }

  void visit_control(const Statement& control) {
    for (const Node* variable : control.outputs) add(control, variable->shape, {variable});
    if (control.is_loop()) {
      assign(&control, control, control.inputs);
    } else {
      follow(whole(&control, nullptr, control.inputs[0]));
    }
    for (const Body& body : control.bodies) {
      visit(body);
      assign(&body, control, body.yields);
    }
  }

  void visit(const Body& body) {
    for (const Statement& it : body.statements) {
      if (it.is_control()) {
        visit_control(it);
      } else if (it.action == Action::Compute) {
        const Node* map = it.outputs[0];
        if (materialized_.contains(map))
          follow_operands(whole(&it, add(it, map->shape, it.outputs), map));
      } else if (it.action != Action::Fence) {
        const Node* space = it.action == Action::Reduce ? it.inputs[0] : it.outputs[0];
        BlockLoop* block_loop = add(it, space->shape, it.outputs);
        for (size_t i = 0; i < it.inputs.size(); ++i) {
          Read read = whole(&it, block_loop, it.inputs[i]);
          if (it.action == Action::Dot && i < 2) read.factor = i;
          follow(std::move(read));
        }
        for (const Body& function : it.bodies) follow_captures(it, function);
      }
    }
  }

  // A function on single elements may use the scalars around it.
  void follow_captures(const Statement& user, const Body& function) {
    const auto capture = [&](const Nodes& nodes) {
      for (const Node* node : nodes) follow(whole(&user, nullptr, node));
    };
    capture(function.yields);
    for (const Statement& inner : function.statements) {
      capture(inner.action == Action::Compute ? inner.outputs[0]->operands : inner.inputs);
      for (const Body& nested : inner.bodies) follow_captures(user, nested);
    }
  }

  Plan& plan_;
  const std::set<const Node*>& materialized_;
  std::set<std::pair<const Node*, std::vector<int>>> seen_;
};

}  // namespace

Draft find_block_loops(Plan& plan, const std::set<const Node*>& materialized) {
  return BlockLoopFinder(plan, materialized).draft;
}

}  // namespace ocl::mlir::triton
