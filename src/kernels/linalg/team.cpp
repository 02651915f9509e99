#include "kernels/linalg/team.h"

#include "ir/statements.h"
#include "kernels/handwritten/callbacks.h"
#include "kernels/linalg/scalar.cl.h"
#include "kernels/linalg/team.cl.h"
#include "kernels/loops/walk.h"

namespace ocl::kernels::linalg {
namespace {

using namespace ir;

constexpr int kSmallTeam = 32;
// With more than this for each member to do, products that use the whole device are faster.
constexpr int64_t kMostIterations = 400'000;

struct NamedList {
  std::initializer_list<Named> list;

  std::vector<Named::Staged> stage(launch::Arguments& arguments) const {
    std::vector<Named::Staged> staged;
    for (const Named& named : list) {
      Named::Staged one = arguments(named);
      if (arguments.is_tracing()) staged.push_back(std::move(one));
    }
    return staged;
  }
};

constexpr auto kDefinition = [](Kernel& kernel, const char* source, int held, int held_width,
                                const std::vector<Named::Staged>& arguments) {
  constexpr const char* kSuffixes[] = {"", "_next", "_down", "_across", "_rows", "_columns"};
  const DType scalar = arguments[0].values[0].dtype();
  const DType real = part_type(scalar);
  kernel.handwritten_source = with_loop_macros(kLinalgScalarSource) + kLinalgTeamSource + source;
  kernel.defines = {{"TEAM", kernel.group_size},        {"HELD", held},
                    {"HELD_WIDTH", held_width},         {"BLOCK", static_cast<int>(kBlock)},
                    {"IS_FLOAT64", real == DType::F64}, {"IS_COMPLEX", is_complex(scalar)}};
  kernel.type_names = {{"Index", {Builder::active().index_type()}},
                       {"Real", {real}},
                       {"Scalar", {real, is_complex(scalar) ? 2 : 1}},
                       {"Real4", {real, 4}}};
  add_callback(kernel, "team_number", {}, [](const Values&) { return Values{group_id()}; });
  for (const Named::Staged& argument : arguments) {
    for (size_t i = 0; i < argument.values.size(); ++i) {
      add_callback(kernel, std::string(argument.name) + kSuffixes[i], {},
                   [&](const Values&) { return Values{argument.values[i]}; });
    }
  }
};

}  // namespace

int team_size(const View& a) {
  return row_count(a) <= 2 * kBlock ? small_team_size(a) : group_size_for(a.target());
}

int small_team_size(const View& a) { return std::min(kSmallTeam, group_size_for(a.target())); }

int64_t panel_width(const View& a) {
  if (a.target().is_cpu()) return kBlock;
  const int64_t limit = a.target().faults.loop_limit;
  const int64_t budget = limit > 0 ? limit * 3 / 4 : kMostIterations;
  const int64_t rows_each = ceil_div(row_count(a), team_size(a));
  const auto fits = [&](int64_t width) { return 2 * width * (width + 8) * rows_each <= budget; };
  require<Unsupported>(limit == 0 || fits(1), "columns of {} elements are too long for the driver",
                       row_count(a));
  int64_t width = kBlock;
  while (width > 1 && !fits(width)) width /= 2;
  return width;
}

Named::Staged Named::stage(launch::Arguments& arguments) const {
  arguments(launch::Constant{name});
  if (view == nullptr) return {name, {arguments(number)}};
  return {
      name,
      {arguments(view->buffer()), arguments(view->strides[0]), arguments(view->strides[1]),
       arguments(view->strides[2]), arguments(row_count(*view)), arguments(column_count(*view))}};
}

void run_teams(const char* name, const char* source, Teams teams,
               std::initializer_list<Named> arguments) {
  if (teams.count == 0) return;
  launch::launcher(arguments.begin()->view->device)
      .run(name, {teams.count, teams.size},
           launch::with(kDefinition, launch::Constant{source}, launch::Constant{teams.held},
                        launch::Constant{teams.held_width}, NamedList{arguments}));
}

}  // namespace ocl::kernels::linalg
