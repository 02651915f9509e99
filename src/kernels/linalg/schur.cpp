#include "kernels/linalg/balance.cl.h"
#include "kernels/linalg/francis.cl.h"
#include "kernels/linalg/hessenberg.cl.h"
#include "kernels/linalg/scaling.h"
#include "kernels/linalg/schur_blocks.cl.h"
#include "kernels/linalg/schur_vectors.cl.h"
#include "kernels/linalg/team.h"
#include "kernels/linalg/unit_vectors.cl.h"
#include "kernels/loops/map.h"

// Eigenvalues of general matrices: balancing, Hessenberg form, then QR iteration to Schur form.
// One team works on a whole matrix, so a batch fills the device and a large matrix does not.
namespace ocl::kernels::linalg {
namespace {

using namespace ir;

constexpr int64_t kLargestForSchur = 512;
constexpr int64_t kMostSweepsForEachRow = 30;

// The iterations that a team's member may make in one launch.
int64_t member_budget(const View& a) {
  constexpr int64_t kForOneWave = 1'000'000;
  const Target& target = a.target();
  if (target.is_cpu()) return int64_t{1} << 30;
  if (target.faults.loop_limit > 0) return target.faults.loop_limit / 2;
  return kForOneWave / ceil_div(batch_count(a), target.compute_units);
}

void iterate_to_blocks(const View& stack, Teams teams, int64_t budget) {
  const int64_t size = column_count(stack);
  const int64_t turns = std::max<int64_t>(budget / (size * (3 * size / teams.size + 8)), 1);
  const Scratch progress(stack.device, DType::I32, {teams.count + 1, 2, 1});
  const View flag = progress.view().slice(0, teams.count, 1);
  fill(progress.view(), 0);
  const int64_t most_turns = kMostSweepsForEachRow * std::max<int64_t>(size, 10);
  for (int64_t done = 0; done < most_turns; done += turns) {
    run_teams("francis", kLinalgFrancisSource, teams,
              {{"stack", stack},
               {"progress", progress.view()},
               {"is_unfinished", flag},
               {"turns", std::min(turns, most_turns)}});
    int32_t is_unfinished = 0;
    launch::launcher(stack.device).download(&is_unfinished, flag.address, sizeof(is_unfinished));
    if (is_unfinished == 0) return;
    fill(flag, 0);
  }
  fail("the algorithm failed to converge in {} sweeps", most_turns);
}

}  // namespace

void decompose_general(const View& a, const View& values, const std::optional<View>& vectors) {
  if (a.count() == 0) return;
  const int64_t size = row_count(a);
  const Teams teams = {batch_count(a), team_size(a)};
  const int64_t budget = member_budget(a);
  const int64_t for_a_column = 6 * size * ceil_div(size, teams.size);
  require<Unsupported>(size <= kLargestForSchur, "the host is faster above {} rows",
                       kLargestForSchur);
  const int64_t for_balancing = 48 * size;
  require<Unsupported>(
      a.target().faults.loop_limit == 0 || for_balancing + for_a_column <= budget / 4,
      "the matrix is too large for the driver");

  const Workspace scaled(a, size, size);
  const RealWorkspace unit(a, 1, 1);
  scale_to(0, scaled, a, unit);
  const Workspace stack(a, 2 * size, size);
  run_teams("balance", kLinalgBalanceSource, teams,
            {{"input", scaled},
             {"stack", stack},
             {"scratch", Workspace(a, 2 * size, 1)},
             {"places", Workspace(a, size, 1, DType::I32)}});
  const int64_t width = std::max<int64_t>(budget / for_a_column, 1);
  for (int64_t first = 0; first < size - 2; first += width) {
    run_teams("hessenberg", kLinalgHessenbergSource, teams,
              {{"stack", stack},
               {"first_column", first},
               {"end_column", std::min(first + width, size - 2)}});
  }
  iterate_to_blocks(stack, teams, budget);

  const int64_t was_real = is_complex(a.dtype) ? 0 : 1;
  const Workspace schur(values, 2 * size, size);
  copy(schur, stack);
  run_teams("schur_blocks", kLinalgSchurBlocksSource, teams,
            {{"stack", schur}, {"was_real", was_real}});
  const View triangle = rows_from(schur, size);
  const View diagonal = triangle.with_layout(
      values.sizes, {triangle.strides[0], triangle.strides[1] + triangle.strides[2], 0});
  map(
      "eigenvalues",
      [](Access out, Value value, Value unit) {
        out.store(make_complex(real_part(value) * unit, imaginary_part(value) * unit));
      },
      write(values), read(diagonal), read(unit));
  if (!vectors) return;

  const Teams for_columns = {teams.count * size, small_team_size(a)};
  const Workspace of_triangle(values, size, size);
  run_teams("schur_vectors", kLinalgSchurVectorsSource, for_columns,
            {{"triangle", triangle}, {"vectors", of_triangle}});
  const Workspace unscaled(values, size, size);
  multiply(unscaled, rows_of(schur, 0, size), of_triangle);
  run_teams(
      "unit_vectors", kLinalgUnitVectorsSource, for_columns,
      {{"input", unscaled}, {"vectors", *vectors}, {"values", diagonal}, {"was_real", was_real}});
}

}  // namespace ocl::kernels::linalg
