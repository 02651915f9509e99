#include "graph/shared_launch.h"

#include <algorithm>

#include "graph/program_writer.h"
#include "kernels/fused/limits.h"

namespace ocl::graph {
namespace {

int accesses_of(const Node& node) {
  const auto is_access = [](Expr it) { return it->op == Op::Load || it->op == Op::Buffer; };
  return static_cast<int>(find(node.body, is_access).size()) + 1;
}

}  // namespace

bool SharedLaunch::suits(const Node& node) {
  constexpr size_t kMostSteps = 200;
  const Expression& body = *node.body;
  const auto is_own = [&](const Node* it) { return &it->storage() == &node.storage(); };
  if (body.is_scatter()) {
    if (!is_own(body.operands[0]->node)) return false;  // it starts with a copy
  } else if (body.op == Op::Routine || body.reduces || node.assertion ||
             std::ranges::any_of(node.sources(), is_own)) {
    return false;
  }
  const int64_t elements = known(count(loops_of(node))).value_or(0);
  return elements > 0 && elements <= kernels::fused::kMostSmallElements &&
         subexpressions(&body).size() <= kMostSteps;
}

bool SharedLaunch::has_room_for(const Node& node) const {
  const auto is_written = [&](const Node* it) { return written_.contains(&it->storage()); };
  return !is_written(&node) && !read_.contains(&node.storage()) &&
         std::ranges::none_of(node.sources(), is_written) &&
         accesses_ + accesses_of(node) <= kernels::fused::kMostAccesses;
}

void SharedLaunch::add(const Node& node) {
  nodes_.push_back(&node);
  written_.insert(&node.storage());
  for (const Node* source : node.sources()) read_.insert(&source->storage());
  accesses_ += accesses_of(node);
}

}  // namespace ocl::graph
