#include "graph/shared_launch.h"

#include <algorithm>
#include <utility>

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

bool SharedLaunch::is_independent_of(const Node& node) const {
  const auto is_written = [&](const Node* it) { return written_.contains(&it->storage()); };
  return !is_written(&node) && !read_.contains(&node.storage()) &&
         std::ranges::none_of(node.sources(), is_written);
}

bool SharedLaunch::has_room_for(const Node& node) const {
  return is_independent_of(node) && accesses_ + accesses_of(node) <= kernels::fused::kMostAccesses;
}

void SharedLaunch::add(const Node& node) {
  nodes_.push_back(&node);
  written_.insert(&node.storage());
  for (const Node* source : node.sources()) read_.insert(&source->storage());
  accesses_ += accesses_of(node);
}

std::vector<const Node*> gather_shared_launches(const std::vector<const Node*>& nodes) {
  constexpr size_t kFurthest = 24;  // keeps the time linear
  std::vector<const Node*> waiting = nodes;
  std::vector<const Node*> gathered;
  for (size_t first = 0; first < waiting.size(); ++first) {
    if (waiting[first] == nullptr) continue;
    const Node& leader = *waiting[first];
    gathered.push_back(&leader);
    if (!SharedLaunch::suits(leader)) continue;
    SharedLaunch shared, overtaken;
    shared.add(leader);
    for (size_t i = first + 1; i < std::min(first + kFurthest, waiting.size()); ++i) {
      if (waiting[i] == nullptr) continue;
      const Node& node = *waiting[i];
      const bool is_host_step = node.is_effect && node.body->op == Op::Routine;
      if (is_host_step || node.block != leader.block) break;
      if (overtaken.is_independent_of(node) && SharedLaunch::suits(node) &&
          shared.has_room_for(node)) {
        shared.add(node);
        gathered.push_back(std::exchange(waiting[i], nullptr));
      } else {
        overtaken.add(node);
      }
    }
  }
  return gathered;
}

}  // namespace ocl::graph
