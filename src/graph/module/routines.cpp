#include "graph/module/routines.h"

#include <map>

#include "kernels/fused/functions.h"
#include "kernels/pointwise/elementwise.h"
#include "kernels/reduction/scan.h"
#include "kernels/sorting/sort.h"

namespace ocl::graph {
namespace {

using namespace kernels;

Routine running(const Reducer& reducer) {
  return [&reducer](const View& out, const View& in) { scan("scan", reducer, out, in, 1); };
}

// Gives the positions that the sorted elements come from.
Routine sorting(SortOrder order) {
  return [order](const View& out, const View& in) {
    const Scratch values(in.device, in.dtype, in.sizes);
    sort(values.view(), out, in, 1, order);
  };
}

}  // namespace

const Routine& find_routine(std::string_view name) {
  static const std::map<std::string_view, Routine> table = {
      {"copy", kernels::copy},
      {"scan_add", running(kSum)},
      {"scan_multiply", running(kProduct)},
      {"scan_maximum", running(kMax)},
      {"scan_minimum", running(kMin)},
      {"scan_maximumf", running(fused::find_reduction("reduce_maximumf")->reducer)},
      {"scan_minimumf", running(fused::find_reduction("reduce_minimumf")->reducer)},
      {"sort_ascending", sorting(SortOrder::Ascending)},
      {"sort_descending", sorting(SortOrder::Descending)}};
  const auto found = table.find(name);
  require(found != table.end(), "'{}' is not a routine", printable(name));
  return found->second;
}

}  // namespace ocl::graph
