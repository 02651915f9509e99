#include <algorithm>
#include <array>

#include "graph/passes/passes.h"
#include "support/error.h"

namespace ocl::graph {
namespace {

struct Pass {
  const char* name;
  void (*run)(Graph&, const PassOptions&);
};

constexpr std::array<Pass, 5> kPasses = {
    {{"import", [](Graph&, const PassOptions&) {}},
     {"dead-code", [](Graph& graph, const PassOptions&) { remove_dead_code(graph); }},
     {"constants",
      [](Graph& graph, const PassOptions& options) {
        if (options.evaluates_constants) evaluate_constants(graph);
      }},
     {"fusion",
      [](Graph& graph, const PassOptions& options) {
        fuse(graph, !options.fuses);
        graph.is_fused = options.fuses;
      }},
     {"in-place", [](Graph& graph, const PassOptions&) { work_in_place(graph); }}}};

}  // namespace

void check_pass_name(const std::string& name) {
  std::vector<std::string> names = {"all"};
  for (const Pass& pass : kPasses) names.emplace_back(pass.name);
  require(name.empty() || std::ranges::count(names, name) > 0,
          "'{}' is not a pass. Valid values: {}.", name, join(names));
}

void run_passes(Graph& graph, const PassOptions& options) {
  for (const auto& [name, run] : kPasses) {
    run(graph, options);
    if (options.print_after == name || options.print_after == "all") {
      options.print(text("// after {}\n{}", name, to_string(graph)));
    }
  }
}

}  // namespace ocl::graph
