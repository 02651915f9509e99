#pragma once

#include "graph/graph.h"

namespace ocl::graph {

// Small nodes of any shapes that are independent of each other, and so can be one kernel. A step of
// decoding has many: the rotary embedding of a query, and the writes of a key and a value.
class SharedLaunch {
 public:
  // Whether it can be in one at all.
  static bool suits(const Node& node);

  bool is_independent_of(const Node& node) const;
  bool has_room_for(const Node& node) const;
  void add(const Node& node);
  const std::vector<const Node*>& nodes() const { return nodes_; }

 private:
  std::vector<const Node*> nodes_;
  std::set<const Node*> read_, written_;  // by their storage
  int accesses_ = 0;
};

// Moves each small node up to an earlier one that it can share a launch with.
std::vector<const Node*> gather_shared_launches(const std::vector<const Node*>& nodes);

}  // namespace ocl::graph
