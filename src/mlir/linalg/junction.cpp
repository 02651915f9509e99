#include "mlir/linalg/junction.h"

#include <algorithm>

// Branches between the blocks of a region.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

std::vector<Label::Parameter> parameters_for(const Importer& in, const ValueIds& values) {
  require<Unsupported>(!in.computes_element(),
                       "while an element is computed, a loop must have up to 1,024 steps that are "
                       "known when compiling");
  std::vector<Label::Parameter> list;
  for (const ValueId id : values) {
    const Type& type = in.type_of(id);
    require<Unsupported>(!type.is_unranked, "a tensor must have a rank");
    Shape& shape = list.emplace_back(Label::Parameter{Element(type).stored, {}}).shape;
    for (const int64_t size : type.shape) shape.push_back(size == kDynamic ? nullptr : index(size));
  }
  return list;
}

// The blocks that can be reached, each after those that dominate it.
std::vector<const Block*> reverse_postorder(const std::map<std::string_view, const Block*>& blocks,
                                            const Block& entry) {
  std::vector<const Block*> order;
  std::set<const Block*> seen = {&entry};
  for (std::vector<std::pair<const Block*, size_t>> path = {{&entry, 0}}; !path.empty();) {
    const Block* block = path.back().first;
    require(!block->operations.empty(), "a block is empty");
    const std::vector<Successor>& successors = block->operations.back().successors;
    if (path.back().second == successors.size()) {
      order.push_back(block);
      path.pop_back();
      continue;
    }
    const std::string_view label = successors[path.back().second++].label;
    require(blocks.contains(label) && blocks.at(label) != &entry, "no branch can lead to ^{}",
            label);
    if (seen.insert(blocks.at(label)).second) path.emplace_back(blocks.at(label), 0);
  }
  std::ranges::reverse(order);
  return order;
}

}  // namespace

Junction::Junction(Importer& in, const ValueIds& like, bool counts)
    : in_(in),
      counts_(counts),
      carried_(like.begin() + (counts && !like.empty() ? 1 : 0), like.end()),
      label_(in.graph(), parameters_for(in, carried_), counts ? 1 : 0) {}

Label::Arguments Junction::arguments(const Values& values) {
  Label::Arguments given;
  for (const Value& it : values) {
    if (counts_ && given.sizes.empty()) {
      given.sizes = {it.scalar};
    } else if (it.scalar == nullptr) {
      given.tensors.push_back(it.tensor);
    } else {
      const Element type(in_.type_of(carried_.at(given.tensors.size())));
      given.tensors.push_back(in_.compute(type.stored, {}, it.scalar));
    }
  }
  return given;
}

Values Junction::place() {
  const auto [tensors, sizes] = label_.place();
  Values values;
  if (counts_) values.push_back({sizes[0]});
  for (size_t i = 0; i < tensors.size(); ++i) {
    values.push_back(in_.type_of(carried_[i]).is_shaped() ? Value{.tensor = tensors[i]}
                                                          : Value{tensors[i].at({})});
  }
  return values;
}

Values Importer::run_blocks(const Region& region, const Values& arguments) {
  std::map<std::string_view, const Block*> blocks;
  for (const Block& it : region) blocks[it.label] = &it;
  const std::vector<const Block*> order = reverse_postorder(blocks, region[0]);
  std::map<std::string_view, Junction> starts;
  for (const Block* it : std::span(order).subspan(1))
    starts.try_emplace(it->label, *this, it->arguments);

  std::optional<Junction> end;
  for (const Block* block : order) {
    const Values left =
        run(*block, block == order[0] ? arguments : starts.at(block->label).place());
    const Operation& last = block->operations.back();
    if (last.successors.empty()) {
      if (!end) end.emplace(*this, last.operands);
      end->jump(left);
      continue;
    }
    const bool is_conditional = last.name == "cf.cond_br";
    require<Unsupported>(last.successors.size() == (is_conditional ? 2 : 1) &&
                             (is_conditional || last.name == "cf.br"),
                         "'{}' is not supported", last.name);
    // The generic form has the successors' operands among the operation's.
    size_t next = is_conditional ? 1 : 0;
    for (const Successor& it : last.successors) {
      Values given;
      for (const ValueId id : it.operands) given.push_back(values_.at(id));
      while (given.size() < blocks.at(it.label)->arguments.size()) given.push_back(left.at(next++));
      const bool may_pass = is_conditional && &it == last.successors.data();
      require(!may_pass || left.at(0).scalar != nullptr, "a branch's condition must be a scalar");
      may_pass ? starts.at(it.label).jump_if(left[0].scalar, given)
               : starts.at(it.label).jump(given);
    }
  }
  if (!end) fail("it never returns");
  return end->place();
}

}  // namespace ocl::mlir::linalg
