#include "kernels/linalg/jacobi.h"

#include "kernels/linalg/jacobi.cl.h"
#include "kernels/linalg/jacobi_order.cl.h"
#include "kernels/linalg/jacobi_values.cl.h"
#include "kernels/linalg/team.h"

namespace ocl::kernels::linalg {
namespace {

constexpr int kMostSweeps = 100;
// Columns that are only rounding errors can be so nearly parallel that they take a sweep each.
// After this many, those that are lost beside the largest element no longer ask for another.
constexpr int kPatientSweeps = 12;
constexpr int64_t kLargestForOneTeam = 64;
constexpr int64_t kNarrowestBlock = 4;
constexpr int64_t kWidestBlock = 16;
constexpr int64_t kWidestCpuBlock = 64;  // each launch moves the blocks between the cores' caches

// Wider blocks need fewer launches, and narrower ones give the device more teams.
int64_t block_width(const View& stack) {
  const int64_t size = column_count(stack);
  if (size <= kLargestForOneTeam) return ceil_div(size, 2);
  int64_t width = stack.target().is_cpu() ? kWidestCpuBlock : kWidestBlock;
  const int64_t pairs = batch_count(stack) * size / 2;
  while (width > kNarrowestBlock && 3 * pairs / width / 2 < stack.target().compute_units)
    width /= 2;
  return width;
}

}  // namespace

void rotate_until_settled(Spectrum spectrum, const View& stack) {
  const int64_t batch = batch_count(stack);
  const int64_t width = block_width(stack);
  const int64_t blocks = round_up(ceil_div(column_count(stack), width), 2);
  // The last even and the last odd sweep that each matrix needs, and then the greatest of all.
  const Scratch needed(stack.device, DType::I32, {batch + 1, 2, 1});
  const View most_needed = needed.view().slice(0, batch, 1);
  fill(needed.view(), 0);
  for (int32_t sweep = 0, last = 0; sweep <= last; ++sweep) {
    require(sweep < kMostSweeps, "the algorithm failed to converge in {} sweeps", kMostSweeps);
    for (int64_t round = 0; round < blocks - 1; ++round) {
      run_teams("jacobi", kLinalgJacobiSource, {batch * blocks / 2, team_size(stack)},
                {{"stack", stack},
                 {"sweeps_needed", needed.view()},
                 {"most_sweeps_needed", most_needed},
                 {"symmetric", spectrum == Spectrum::Eigenvalues},
                 {"block_width", width},
                 {"blocks", blocks},
                 {"sweep", sweep},
                 {"is_patient", sweep < kPatientSweeps},
                 {"largest_exponent", kWorkingExponent},
                 {"round_number", round}});
    }
    launch::launcher(stack.device).download(&last, most_needed.address, sizeof(last));
  }
}

void order_columns(Spectrum spectrum, const View& stack, int64_t height, const View& ordered,
                   const View& values) {
  const bool symmetric = spectrum == Spectrum::Eigenvalues;
  const RealWorkspace unordered(stack, column_count(stack), 1);
  const Teams teams = {unordered.count(), team_size(stack)};
  run_teams(
      "jacobi_values", kLinalgJacobiValuesSource, teams,
      {{"stack", stack}, {"values", unordered}, {"height", height}, {"symmetric", symmetric}});
  run_teams("jacobi_order", kLinalgJacobiOrderSource, teams,
            {{"stack", stack},
             {"values", unordered},
             {"ordered_stack", ordered},
             {"ordered_values", values},
             {"ascending", symmetric}});
}

}  // namespace ocl::kernels::linalg
