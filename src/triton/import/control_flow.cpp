#include <utility>

#include "mlir/text/scanner.h"
#include "triton/import/importer.h"

namespace ocl::mlir::triton {
namespace {

// Each jump of cf counts too.
constexpr int kMaxDepth = 2 * kMaxNesting;

}  // namespace

const Region& Importer::region(size_t i) const {
  require(i < op_->regions.size() && !op_->regions[i].empty(), "a region is missing");
  return op_->regions[i];
}

Items Importer::import_region(const Region& blocks, const Items& arguments) {
  return import_from(blocks, blocks[0], arguments);
}

// Triton writes loops in scf, and uses cf only to return early. So each side of a jump simply takes
// a copy of all that follows it.
Items Importer::import_from(const Region& blocks, const Block& block, const Items& arguments) {
  require<Unsupported>(++depth_ <= kMaxDepth,
                       "recursion, loops made of jumps, and more than {} nested calls and jumps "
                       "are not supported",
                       kMaxDepth);
  imported_ += block.operations.size() + 1;
  require<Unsupported>(imported_ <= kMaxNodes,
                       "a kernel is limited to {} operations after inlining", kMaxNodes);
  bind(block.arguments, arguments);
  Items results;
  for (const Operation& operation : block.operations) {
    const std::string_view name = operation.name;
    const bool jumps = name == "cf.br" || name == "cf.cond_br";
    if (!jumps && !name.ends_with(".return") && name != "scf.yield" && name != "scf.condition") {
      import_operation(operation);
      continue;
    }
    const Operation* outer = std::exchange(op_, &operation);
    if (name == "cf.cond_br") {
      results =
          choose(operand(0), [&] { return follow(blocks, 0); }, [&] { return follow(blocks, 1); });
    } else {
      results = jumps ? follow(blocks, 0) : items(operation.operands);
    }
    op_ = outer;
    break;
  }
  // What a block defined must not be used by the other side of a branch.
  for (const ValueId value : block.arguments) items_.erase(value);
  for (const Operation& operation : block.operations) {
    for (const ValueId value : operation.results) items_.erase(value);
  }
  --depth_;
  return results;
}

Items Importer::follow(const Region& blocks, size_t which) {
  require(which < op_->successors.size(), "a successor is missing");
  const Successor& successor = op_->successors[which];
  const auto target = std::ranges::find(blocks, successor.label, &Block::label);
  require(target != blocks.end(), "there is no block ^{}", successor.label);
  std::span<const ValueId> passed = successor.operands;
  const size_t count = target->arguments.size();
  if (passed.empty() && count <= op_->operands.size()) {  // the generic form
    const bool is_last = which + 1 == op_->successors.size();
    require(is_last || count < op_->operands.size(), "it has too few operands");
    passed = std::span(op_->operands).subspan(is_last ? op_->operands.size() - count : 1, count);
  }
  return import_from(blocks, *target, items(passed));
}

Items Importer::choose(const Node* condition, const std::function<Items()>& if_true,
                       const std::function<Items()>& if_false) {
  require(condition->dtype == DType::Bool && condition->shape.empty(),
          "the condition must be one i1");
  Statement statement = {.action = Action::If, .inputs = {condition}, .bodies = {Body(), Body()}};
  Items sides[2];
  graph_.inside(statement.bodies[0], [&] { sides[0] = if_true(); });
  graph_.inside(statement.bodies[1], [&] { sides[1] = if_false(); });
  require(std::ranges::equal(sides[0], sides[1], {}, &Item::type, &Item::type),
          "the branches give different types");
  Items results = sides[0];
  for (size_t i = 0; i < results.size(); ++i) {
    const std::optional<Origin> origin = results[i].origin =
        common_origin(sides[0][i], sides[1][i]);
    for (size_t side = 0; side < 2; ++side) {
      Body& body = statement.bodies[side];
      Item& given = sides[side][i];
      if (origin) graph_.inside(body, [&] { given = rebased(given, *origin); });
      body.yields.insert(body.yields.end(), given.parts.begin(), given.parts.end());
    }
    for (size_t part = 0; part < results[i].parts.size(); ++part) {
      const Node* a = sides[0][i].parts[part];
      const Node* variable = graph_.stored(a->dtype, a->shape);
      graph_.edit(variable).operands = {a, sides[1][i].parts[part]};
      statement.outputs.push_back(results[i].parts[part] = variable);
    }
  }
  append(std::move(statement));
  return results;
}

void Importer::call() {
  if (op_->name == "scf.execute_region") return bind(op_->results, import_region(region(0), {}));
  const std::string_view name = attribute(*op_, "callee").text;
  const auto callee = functions_.find(name);
  require(callee != functions_.end() && !callee->second->regions.empty() &&
              !callee->second->regions[0].empty(),
          "the function @{} is not defined", name);
  bind(op_->results, import_region(callee->second->regions[0], items(op_->operands)));
}

void Importer::branch() {
  const bool has_else = op_->regions.size() > 1 && !op_->regions[1].empty();
  bind(op_->results, choose(
                         operand(0), [&] { return import_region(region(0), {}); },
                         [&] { return has_else ? import_region(region(1), {}) : Items(); }));
}

}  // namespace ocl::mlir::triton
