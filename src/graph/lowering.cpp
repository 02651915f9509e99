#include "graph/lowering.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "graph/program_writer.h"
#include "graph/shared_launch.h"
#include "support/text.h"

namespace ocl::graph {
namespace {

using Home = Buffer::Home;
using Nodes = std::vector<const Node*>;

class Slots {
 public:
  int64_t add(double bytes) {
    bytes_.push_back(bytes);
    return std::ssize(bytes_) - 1;
  }
  // The free slot that is nearest in size, or else a new one.
  int64_t take(double bytes) {
    if (free_.empty()) return add(bytes);
    auto best = free_.lower_bound({bytes, 0});
    if (best == free_.end() ||
        (best != free_.begin() && bytes - std::prev(best)->first < best->first - bytes)) {
      --best;
    }
    const int64_t slot = free_.extract(best).value().second;
    bytes_[slot] = std::max(bytes_[slot], bytes);
    return slot;
  }
  void release(int64_t slot) { free_.emplace(bytes_[slot], slot); }

 private:
  std::vector<double> bytes_;
  std::set<std::pair<double, int64_t>> free_;  // by their bytes
};

class Lowering {
 public:
  Lowering(const Graph& graph, Weights& weights) : graph_(graph), weights_(weights) {}

  Function run() {
    function_.name = graph_.name;
    add_signature();
    for (const auto& [holds, complaint] : graph_.requirements) {
      function_.requirements.push_back({size(holds), complaint});
    }
    const Nodes called =
        needed([&](const Node& it) { return it.is_result() && !it.is_evaluated_once; }, true);
    for (const Node* node : called) {
      for (const Node* source : node->sources()) {
        if (source->is_evaluated_once && !buffers_.contains(source)) {
          add_buffer(*source, Home::Table, std::ssize(tables_));
          tables_.insert(source);
        }
      }
    }
    const auto is_set_up = [&](const Node& it) {
      return tables_.contains(&it) || (it.assertion && it.is_evaluated_once);
    };
    function_.setup = schedule(needed(is_set_up, false));
    function_.dispatches = schedule(graph_.is_fused ? gather_shared_launches(called) : called);
    return std::move(function_);
  }

 private:
  void add_signature() {
    for (int64_t i = 0; i < std::ssize(graph_.inputs); ++i) {
      const Shape& shape = graph_.inputs[i]->shape;
      for (int64_t d = 0; d < std::ssize(shape); ++d) {
        if (known(shape[d])) continue;
        sizes_[shape[d]] = std::ssize(function_.sizes);
        function_.sizes.push_back({Size::kDimension, {i, d}});
      }
      add_buffer(*graph_.inputs[i], Home::Input, i);
    }
    for (int64_t i = 0; i < std::ssize(graph_.outputs); ++i) {
      add_buffer(*graph_.outputs[i], Home::Output, i);
    }
  }

  // The computed nodes that the wanted ones need, in order.
  Nodes needed(const std::function<bool(const Node&)>& is_wanted, bool has_tables) const {
    std::set<const Node*> read;
    Nodes list;
    for (const auto& node : graph_.nodes | std::views::reverse) {
      if (node->body == nullptr || (has_tables && node->is_evaluated_once)) continue;
      if (!is_wanted(*node) && !read.contains(node.get())) continue;
      list.push_back(node.get());
      for (const Node* source : node->sources()) read.insert(source);
    }
    std::ranges::reverse(list);
    return list;
  }

  std::vector<Dispatch> schedule(const Nodes& nodes) {
    // Null for what another block reads: a loop may come back for it.
    std::map<const Node*, const Node*> last_user;
    for (const Node* node : nodes) {
      for (const Node* source : node->sources()) {
        const bool stays =
            source->is_variable() || (source->block != node->block && !node->is_evaluated_once);
        const auto [entry, is_new] = last_user.emplace(source, node);
        if (entry->second != nullptr) entry->second = stays ? nullptr : node;
      }
    }
    slots_ = {};
    std::vector<Dispatch> list;
    SharedLaunch shared;
    Ids unused_slots;  // which a shared launch may still be reading
    const auto end_launch = [&] {
      if (!shared.nodes().empty()) list.push_back(fused_dispatch(shared.nodes()));
      shared = {};
      for (const int64_t slot : std::exchange(unused_slots, {})) slots_.release(slot);
    };
    for (const Node* node : nodes) {
      const bool is_done = node->home != nullptr && is_at_home(*node, node->copied());
      const bool shares = !is_done && graph_.is_fused && SharedLaunch::suits(*node);
      if (shared.nodes().empty() || !(is_done || (shares && shared.has_room_for(*node))))
        end_launch();
      if (!node->is_result() && !tables_.contains(node) && node->home == nullptr) {
        add_buffer(*node, Home::Slot, slots_.take(node->elements() * byte_size(node->dtype)));
      }
      if (shares) {
        shared.add(*node);
      } else if (!is_done) {
        add_dispatches(*node, list);
      }
      for (const Node* source : node->sources()) {
        const Buffer& it = function_.buffers[buffer(*source)];
        if (it.home == Home::Slot && source->home == nullptr && last_user[source] == node)
          unused_slots.push_back(it.number);
      }
    }
    end_launch();
    for (Dispatch& it : list) {
      if (it.routine != Dispatch::kJump) continue;
      it.sizes[1] = size(index(labels_.at(function_.sizes[it.sizes[1]].operands[0])));
    }
    return list;
  }

  static bool is_at_home(const Node& node, const Node* source) {
    return source != nullptr && &source->storage() == node.home;
  }

  Dispatch dispatch(std::string_view routine, const KernelText& kernel, const std::string& origin) {
    Dispatch made = {std::string(routine), kernel.program, origin};
    for (const Node* it : kernel.buffers) made.buffers.push_back(buffer(*it));
    for (const Expr it : kernel.sizes) made.sizes.push_back(size(it));
    return made;
  }

  Dispatch fused_dispatch(const Nodes& nodes) {
    std::vector<std::string> origins;
    for (const Node* node : nodes) {
      for (const std::string& it : node->origins) {
        if (std::ranges::count(origins, it) == 0) origins.push_back(it);
      }
    }
    return dispatch(Dispatch::kFused, write_kernel(nodes), join(origins));
  }

  void add_dispatches(const Node& node, std::vector<Dispatch>& list) {
    const auto append = [&](std::string_view routine, const KernelText& arguments) {
      list.push_back(dispatch(routine, arguments, join(node.origins)));
    };
    const Expression& body = *node.body;
    if (body.is_scatter() && !is_at_home(node, body.operands[0]->node)) {
      append("copy",
             {"", {&node, body.operands[0]->node}, {index(1), count(node.shape), index(1)}});
    }
    if (body.op != Op::Routine || body.is_scatter()) return list.push_back(fused_dispatch({&node}));
    if (body.name == kLabel) return void(labels_[body.operands[0]->number] = std::ssize(list));
    KernelText arguments = {node.setting};
    if (!node.is_effect) arguments.buffers.push_back(&node);
    for (const Expr it : body.operands) {
      it->op == Op::Buffer ? arguments.buffers.push_back(it->node) : arguments.sizes.push_back(it);
    }
    append(body.name, arguments);
  }

  void add_buffer(const Node& node, Home home, int64_t number) {
    Buffer added = {home, number, node.dtype};
    for (const Expr it : node.shape) added.shape.push_back(size(it));
    buffers_[&node] = std::ssize(function_.buffers);
    function_.buffers.push_back(std::move(added));
  }

  int64_t buffer(const Node& node) {
    if (buffers_.contains(&node)) return buffers_[&node];
    if (node.home != nullptr) {
      const Buffer shared = function_.buffers[buffer(*node.home)];
      add_buffer(node, shared.home, shared.number);
    } else if (node.variable) {
      add_buffer(node, Home::Variable, *node.variable);
    } else if (node.is_variable()) {
      add_buffer(node, Home::Slot, slots_.add(0));
    } else {
      const auto [entry, is_new] = weights_.numbers.emplace(node.data.get(), weights_.list.size());
      if (is_new) weights_.list.push_back(node.data);
      add_buffer(node, Home::Weight, entry->second);
    }
    return buffers_[&node];
  }

  // Without recursion: an unrolled loop makes a long chain.
  int64_t size(Expr root) {
    const auto is_missing = [&](Expr it) { return !sizes_.contains(it); };
    for (Exprs path = {root}; is_missing(root);) {
      const Expr x = path.back();
      if (const auto next = std::ranges::find_if(x->operands, is_missing);
          next != x->operands.end()) {
        path.push_back(*next);
        continue;
      }
      Size added = known(x) ? Size{Size::kConstant, {x->number}} : Size{std::string(x->name), {}};
      if (x->op == Op::Symbol) added.function = Size::kRegister;
      for (const Expr operand : x->operands) added.operands.push_back(sizes_[operand]);
      sizes_[x] = std::ssize(function_.sizes);
      function_.sizes.push_back(std::move(added));
      path.pop_back();
    }
    return sizes_[root];
  }

  const Graph& graph_;
  Weights& weights_;
  Function function_;
  std::map<Expr, int64_t> sizes_;
  std::map<const Node*, int64_t> buffers_;
  std::set<const Node*> tables_;
  Slots slots_;
  std::map<int64_t, int64_t> labels_;  // their positions among the dispatches
};

}  // namespace

Function lower(const Graph& graph, Weights& weights) { return Lowering(graph, weights).run(); }

}  // namespace ocl::graph
