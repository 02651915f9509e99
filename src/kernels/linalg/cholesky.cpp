#include "kernels/linalg/cholesky.cl.h"
#include "kernels/linalg/cholesky_panel.cl.h"
#include "kernels/linalg/team.h"
#include "kernels/loops/walk.h"

namespace ocl::kernels::linalg {
namespace {

constexpr int kPanelTeam = 4 * kBlock;

// `panel` is some columns, from the diagonal down. Those to their left are already subtracted. If
// there are `diagonals`, they get the factor of each block that has rows below it.
void factor_panel(const View& panel, int64_t offset, const View& info, const View& diagonals) {
  const int64_t width = column_count(panel);
  if (width == kBlock && offset < row_count(diagonals)) {
    const int64_t each = ceil_div(row_count(panel) - kBlock, kPanelTeam - kBlock);
    return run_teams("cholesky", kLinalgCholeskyPanelSource,
                     {batch_count(panel) * each, kPanelTeam},
                     {{"panel", panel},
                      {"diagonal", rows_from(diagonals, offset)},
                      {"info", info},
                      {"offset", offset},
                      {"teams_each", each}});
  }
  if (width <= kBlock) {
    const View block = rows_of(panel, 0, width);
    run_teams("cholesky", kLinalgCholeskySource, {batch_count(block), team_size(block)},
              {{"block", block}, {"info", info}, {"offset", offset}});
    if (row_count(panel) == width) return;
    // The rows below are divided by the block's adjoint, and so their transpose by its conjugate.
    copy_conjugate(block, block);
    solve_triangular(block, transposed(rows_from(panel, width)), Triangle::Lower, Diagonal::Stored);
    copy_conjugate(block, block);
    return;
  }
  const int64_t half = half_in_blocks(width);
  const View left = columns_of(panel, 0, half);
  const View right = rows_from(columns_from(panel, half), half);
  factor_panel(left, offset, info, diagonals);
  subtract_product(right, rows_from(left, half), transposed(rows_of(left, half, width)),
                   {.b = true});
  factor_panel(right, offset + half, info, diagonals);
}

}  // namespace

void factor_cholesky(const View& a, const View& info) {
  const int64_t blocks = group_size_for(a.target()) < kPanelTeam ? 0 : (row_count(a) - 1) / kBlock;
  const Workspace diagonals(a, blocks * kBlock, kBlock);
  factor_panel(a, 0, info, diagonals);
  const auto as_blocks = [&](const View& it, int64_t across) {
    return it.with_layout(
        {batch_count(a), blocks, kBlock, kBlock},
        {it.strides[0], kBlock * (it.strides[1] + across), it.strides[1], it.strides[2]});
  };
  if (blocks > 0) copy(as_blocks(a, a.strides[2]), as_blocks(diagonals, 0));
  if (row_count(a) > kBlock) copy_lower(a, a, Diagonal::Stored);
}

}  // namespace ocl::kernels::linalg
