#include "triton/import/importer.h"

namespace ocl::mlir::triton {
namespace {

constexpr size_t kBounds = 3;
constexpr int kMostShifts = 8;

}  // namespace

Items Importer::declare_state(Statement& loop, Items initial) {
  for (size_t i = 0; i < initial.size(); ++i) {
    if (roaming_.contains({op_, i})) initial[i] = rebased(initial[i], Origin());
    for (const Node*& part : initial[i].parts) {
      loop.inputs.push_back(part);
      const Node* variable = graph_.stored(part->dtype, part->shape);
      graph_.edit(variable).operands = {part};
      loop.outputs.push_back(part = variable);
    }
  }
  return initial;
}

void Importer::yield_state(Statement& loop, const Items& state, Items next) {
  require(std::ranges::equal(state, next, {}, &Item::type, &Item::type),
          "the loop's body gives other types than it takes");
  for (size_t i = 0; i < state.size(); ++i) {
    if (const std::optional<Origin> origin = state[i].origin) {
      if (common_origin(state[i], next[i]) != origin) roaming_.emplace(op_, i);
      next[i] = rebased(next[i], *origin);
    }
    for (size_t part = 0; part < next[i].parts.size(); ++part) {
      graph_.edit(state[i].parts[part]).operands.push_back(next[i].parts[part]);
      loop.bodies[0].yields.push_back(next[i].parts[part]);
    }
  }
}

// The scalar that `next` is more than `variable`, or null.
const Node* Importer::shift_between(const Node* variable, const Node* next) {
  const Node* shift = graph_.constant(variable->dtype, 0);
  for (int i = 0; next != variable; ++i) {
    const bool adds = next->algebra == Algebra::Add;
    if (i == kMostShifts || (!adds && next->algebra != Algebra::Subtract)) return nullptr;
    const size_t side = adds && graph_.uniform(next->operands[0]) != nullptr ? 0 : 1;
    const Node* step = graph_.uniform(next->operands[side]);
    if (step == nullptr) return nullptr;
    shift = graph_.arith(adds ? "arith.addi" : "arith.subi", {shift, step});
    next = next->operands[1 - side];
  }
  return shift;
}

// A block of pointers that all move alike becomes its first value plus a scalar variable. That
// keeps its structure in sight of pointer analysis, and saves its registers.
void Importer::separate_shifts(Statement& loop) {
  Body& body = loop.bodies[0];
  const size_t count = loop.outputs.size();
  for (size_t i = 0; i < count; ++i) {
    const Node* block = loop.outputs[i];
    if (block->bits() == 0 || !is_integer(block->dtype)) continue;
    const Node*& next = body.yields[body.yields.size() - count + i];
    const Node* step = shift_between(block, next);
    if (step == nullptr) continue;
    const Node*& first = loop.inputs[loop.inputs.size() - count + i];
    const Node* shift = loop.outputs[i] = graph_.stored(block->dtype, {});
    Node& sum = graph_.edit(block);
    sum.kind = Node::Kind::Map;
    sum.operands = {first, shift};
    sum.function = scalar_function("arith.addi", 2, block->dtype);
    sum.algebra = Algebra::Add;
    first = graph_.constant(block->dtype, 0);
    next = graph_.arith("arith.addi", {shift, step});
    graph_.edit(shift).operands = {step};
  }
}

void Importer::for_loop() {
  Statement loop = {.action = Action::For, .bodies = {Body()}};
  loop.inputs = {operand(0), operand(1), operand(2)};
  const DType dtype = loop.inputs[0]->dtype;
  for (const Node* bound : loop.inputs) {
    require(bound->shape.empty() && bound->dtype == dtype && is_integer(dtype),
            "the bounds must be integers of one type");
  }
  loop.is_unsigned = op_->find("unsignedCmp") != nullptr;
  const Node* index = graph_.stored(dtype, {});
  graph_.edit(index).operands = {loop.inputs[0], loop.inputs[2]};
  loop.bodies[0].arguments = {index};
  const Items state = declare_state(loop, items(std::span(op_->operands).subspan(kBounds)));
  graph_.inside(loop.bodies[0], [&] {
    Items arguments = state;
    arguments.insert(arguments.begin(), Item{{index}});
    yield_state(loop, state, import_region(region(0), arguments));
    separate_shifts(loop);
  });
  append(std::move(loop));
  bind(op_->results, state);
}

// The test is imported twice, before the loop and at the end of its body. The state is what the
// test passes on.
void Importer::while_loop() {
  const auto test = [&](const Items& arguments, Items& passed) {
    passed = import_region(region(0), arguments);
    require(!passed.empty() && passed[0].type->name == "i1", "the condition must be one i1");
    const Node* goes_on = passed[0].parts[0];
    passed.erase(passed.begin());
    return goes_on;
  };
  Items first;
  const Node* starts = test(items(op_->operands), first);
  const auto repeat = [&] {
    Statement loop = {.action = Action::While, .bodies = {Body()}};
    Items state = declare_state(loop, first);
    graph_.inside(loop.bodies[0], [&] {
      Items next;
      const Node* goes_on = test(import_region(region(1), state), next);
      loop.bodies[0].yields = {goes_on};
      yield_state(loop, state, next);
      separate_shifts(loop);
    });
    append(std::move(loop));
    return state;
  };
  bind(op_->results, choose(starts, repeat, [&] { return first; }));
}

}  // namespace ocl::mlir::triton
