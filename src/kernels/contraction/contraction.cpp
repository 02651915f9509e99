#include "kernels/contraction/contraction.h"

#include "kernels/contraction/self_test.h"
#include "kernels/contraction/tiled.h"
#include "kernels/loops/rows.h"
#include "kernels/schedule_log.h"
#include "kernels/tuning/tuning.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Kind = Operand::Kind;

DType sum_type(DType dtype) {
  require<Unsupported>(dtype != DType::Bool, "there is no product of bool matrices");
  return is_integer(dtype) && byte_size(dtype) < 4 ? DType::I32 : compute_type(dtype);
}

std::span<const Operand> operands_of(const Formula* formula) {
  return formula == nullptr ? std::span<const Operand>() : formula->operands;
}

// The result, its addend, and then the operands of the formula that finishes it.
OperandList results_of(const Contraction& it) {
  OperandList results = {write(it.out), it.addend};
  for (const Operand& operand : operands_of(it.finish)) results.push_back(operand);
  return results;
}

// `results` are the nest's last operands.
void deliver(Value sum, const Epilogue::Staged& epilogue, Accesses results) {
  const bool has_addend = results[1].kind() != Kind::Absent;
  const Value value =
      epilogue.apply(sum, has_addend ? std::optional(results[1].load()) : std::nullopt);
  if (!epilogue.finish) return results[0].store(value);
  evaluate_here(epilogue.finish, results[2].index, value);
}

void contract_by_rows(const char* name, const Contraction& it, const Epilogue& epilogue) {
  log_schedule("product by rows");
  const int per_item =
      it.elements_per_item > 0 ? it.elements_per_item : tuning_of(it.out.device).matvec_elements;
  with_operands(
      [&](const Operands& operands, const launch::Closure<Row&>& program) {
        run_rows(name, Passes::Any, it.depth, operands, program, /*state_values=*/4, per_item);
      },
      [](Row& row, Access a, Accesses a_at, const Values& a_extents, Access b, Accesses b_at,
         const Values& b_extents, const Epilogue::Staged& epilogue, Accesses results) {
        const auto factor = [&](Access data, Accesses at, const Values& extents) {
          return cast_like(
              extents.empty() ? data.load() : data.load_or_zero(is_inside(at.load(), extents)),
              epilogue.alpha);
        };
        const Value sum = row.reduce(kSum, [&] {
          const Value left = factor(a, a_at, a_extents);
          return left * factor(b, b_at, b_extents);
        });
        deliver(sum, epilogue, results);
      },
      it.a.data, it.a.coordinates, it.a.extents, it.b.data, it.b.coordinates, it.b.extents,
      epilogue, results_of(it));
}

void add_partial_sums(const char* name, const Contraction& it, const Epilogue& epilogue,
                      const View& partials) {
  rows(
      name, DimSet().set(0),
      [](Row& row, Access partial, const Epilogue::Staged& epilogue, Accesses results) {
        deliver(row.reduce(kSum, [&] { return partial.load(); }), epilogue, results);
      },
      read(partials), epilogue, results_of(it));
}

Operands joined(const Operand& first, std::span<const Operand> rest) {
  Operands operands;
  operands.add(first);
  for (const Operand& operand : rest) operands.add(operand);
  return operands;
}

// The order in which each role's dimensions are counted through. All sides must agree on it.
struct Orders {
  Dims shape;
  Dims batch;
  Dims rows;
  Dims columns;
  Dims depth;

  int64_t count(const Dims& order) const {
    int64_t total = 1;
    for (const int64_t dim : order) total *= shape[dim];
    return total;
  }
  Extents extents() const { return {count(batch), count(rows), count(columns), count(depth)}; }

  // For a dense result, with the splits as a new first dimension.
  View lay_out(const View& memory, const Dims& sizes, int64_t splits) const {
    View view = memory.with_layout(sizes, Dims(sizes.size(), 0));
    int64_t stride = 1;
    for (const Dims* order : {&columns, &rows, &batch}) {
      for (const int64_t dim : *order)
        view.strides[dim] = std::exchange(stride, stride * shape[dim]);
    }
    view.sizes.insert(0, splits);
    view.strides.insert(0, stride);
    return view;
  }
};

std::optional<launch::Feature> feature_of(const Tile& tile, WordFormat format) {
  using launch::Feature;
  if (tile.uses_matrix_unit())
    return tile.kind == Tile::Kind::Wgmma ? Feature::Wgmma : Feature::Matrix;
  if (format == WordFormat::Widened) return std::nullopt;
  return format == WordFormat::HalfSums ? Feature::HalfSums : Feature::DotProducts;
}

// Each failed self-test takes a feature from the target.
Tiling tested_tiling(int device, const Extents& extents, Factors factors) {
  while (true) {
    const Target& target = launch::launcher(device).target();
    const Tiling tiling = choose_tiling(target, extents, factors, tuning_of(device).products);
    const auto feature = feature_of(tiling.tile, word_format_for(target, factors));
    if (!feature || passes_self_test(device, *feature, factors.dtype)) return tiling;
  }
}

void contract_by_tiles(const char* name, const Contraction& it, const Epilogue& epilogue,
                       const Factor& left, const Factor& right, const Orders& orders,
                       const std::optional<Tiling>& given) {
  launch::Launcher& launcher = launch::launcher(it.out.device);
  const Operands a_operands = joined(left.data, left.coordinates);
  const Operands b_operands =
      joined(right.data, right.formula != nullptr ? right.formula->operands
                                                  : std::span<const Operand>(right.coordinates));
  const Matrix a(a_operands, left.extents, {orders.shape, orders.batch, orders.rows, orders.depth});
  const Matrix b(b_operands, right.extents,
                 {orders.shape, orders.batch, orders.columns, orders.depth}, right.decode,
                 right.formula);
  const DType stored = left.data.buffer.dtype;
  const auto has_long_runs = [&](const Matrix& factor) {
    return factor.has_aligned_runs(factor.is_closer_along_inner(),
                                   std::max(kShortestLongRunBytes / byte_size(stored), 1));
  };
  const Factors factors = {stored,
                           it.precision,
                           has_long_runs(a) && has_long_runs(b),
                           !right.is_computed() && b.dtype() == stored,
                           a.is_closer_along_inner() && b.is_closer_along_inner(),
                           right.decode != nullptr};
  const Tiling tiling = given ? *given : tested_tiling(it.out.device, orders.extents(), factors);

  const auto multiply = [&](const OperandList& results, const Epilogue& finish,
                            int64_t split_stride) {
    const Operands operands = joined(results[0], std::span(results).subspan(1));
    const Dims unbounded;
    const Matrix result(operands, unbounded,
                        {orders.shape, orders.batch, orders.rows, orders.columns});

    run_tiled(name, launcher, {a, b, result, finish, tiling, factors, split_stride});
  };
  if (tiling.splits == 1) return multiply(results_of(it), epilogue, 0);

  log_schedule("product with a split depth");
  const DType dtype = epilogue.alpha.dtype();
  const Scratch memory(it.out.device, dtype, {tiling.splits, it.out.count()});
  const View partials = orders.lay_out(memory.view(), it.out.sizes, tiling.splits);
  Operand first_split = write(partials.slice(0, 0, 1));
  first_split.buffer = partials.buffer();
  multiply({first_split, {}}, {Number(1).to(dtype), epilogue.beta}, it.out.count());
  add_partial_sums(name, it, epilogue, partials);
}

}  // namespace

void contract(const char* name, const Contraction& contraction,
              const std::optional<Tiling>& tiling) {
  const Contraction& it = contraction;
  const DType dtype = sum_type(it.a.data.buffer.dtype);
  const Epilogue epilogue = {it.alpha.to(dtype), it.beta.to(dtype), it.activation, it.finish};
  const Operand out = write(it.out);
  Operands all;
  for (const Operand* operand : {&out, &it.b.data, &it.a.data, &it.addend}) all.add(*operand);
  all.device();  // throws unless they share one
  if (it.out.count() == 0) return;

  const Dims shape = all.broadcast_shape();
  const auto order = [&](DimSet dims) { return memory_order(all, shape, dims, Kind::Write); };
  Orders orders = {shape, order(~(it.rows | it.columns | it.depth)), order(it.rows),
                   order(it.columns), order(it.depth)};
  const Extents extents = orders.extents();
  const bool is_skinny = std::min(extents.rows, extents.columns) <= kSkinny && !it.b.is_computed();
  if (extents.depth == 0 || (is_skinny && !tiling)) return contract_by_rows(name, it, epilogue);

  // Results are stored along the columns, so the direction that is nearer together must be those.
  const bool transposes = !it.b.is_computed() && !orders.rows.empty() && !orders.columns.empty() &&
                          it.out.strides[orders.rows[0]] < it.out.strides[orders.columns[0]];
  if (transposes) std::swap(orders.rows, orders.columns);
  contract_by_tiles(name, it, epilogue, transposes ? it.b : it.a, transposes ? it.a : it.b, orders,
                    tiling);
}

}  // namespace ocl::kernels
