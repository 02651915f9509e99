#include "kernels/indexing/embedding.h"

#include "kernels/loops/addressed.h"
#include "kernels/loops/map.h"

namespace ocl::kernels {
namespace {

using namespace ir;

Range members(const Addressed::Staged& offsets, Value bag, Value count) {
  const Value total = cast(count, DType::I64);
  const Value last = offsets.sizes[0] - 1;
  const Value begin = cast(offsets.at({bag}), DType::I64);
  const Value end = select(bag < last, cast(offsets.at({min(bag + 1, last)}), DType::I64), total);
  const Value is_valid =
      (begin >= 0) & (begin <= end) & (end <= total) & ((bag > 0) | eq(begin, 0));
  report_if(~is_valid, Problem::InvalidValue);
  return {to_index(select(is_valid, begin, 0)), to_index(select(is_valid, end, 0))};
}

constexpr auto kReduceBag = [](Access out, Access winner, Value bag, Value column, Value sizes,
                               const Addressed::Staged& table, const Addressed::Staged& indices,
                               const Addressed::Staged& offsets, const Addressed::Staged& scales,
                               bool is_scaled, Value ignored, BagMode mode) {
  // The value, how many rows it covers, and the row that it came from.
  const Values empty = {table.zero(), index_constant(0), index_constant(0)};
  const Values result =
      loop(members(offsets, bag, indices.sizes[0]), empty, [&](Value i, const Values& state) {
        const Value given = cast(indices.at({i}), DType::I64);
        const Value exists = (given >= 0) & (given < cast(table.sizes[0], DType::I64));
        report_if(~exists, Problem::IndexOutOfRange, given, table.sizes[0]);
        const auto merge = [&] {
          const Value x = table.at({to_index(given), column});
          if (mode != BagMode::Max) {
            return Values{state[0] + (is_scaled ? x * scales.at({i}) : x), state[1] + 1, state[2]};
          }
          const Value wins = eq(state[1], 0) | (x > state[0]);
          return Values{select(wins, x, state[0]), state[1] + 1,
                        select(wins, to_index(given), state[2])};
        };
        return branch(exists & ne(given, ignored), merge, [&] { return state; });
      });
  const Value count = result[1];
  out.store(mode == BagMode::Mean ? result[0] / cast_like(max(count, 1), result[0]) : result[0]);
  winner.store(result[2]);
  when(eq(column, 0), [&] { store(sizes, bag, cast_like(count, sizes)); });
};

}  // namespace

void embedding_bag(const Bags& bags, BagMode mode, const View& out, const View& sizes,
                   const std::optional<View>& winners, const View& table) {
  map<Lanes::Scalar>("embedding_bag", kReduceBag, write(out), write_if(winners),
                     coordinate(out.sizes, 0), coordinate(out.sizes, 1), sizes.buffer(),
                     Addressed{table}, Addressed{bags.indices}, Addressed{bags.offsets},
                     Addressed{bags.scales.value_or(table)}, bags.scales.has_value(),
                     Number(bags.ignored), mode);
}

bool prefers_add_rows(const View& table) {
  return table.target().is_cpu() && is_float(table.dtype) && !is_narrow_float(table.dtype);
}

// Each core reads all the indices, and adds to those of the table's rows that are its own.
void add_rows(const View& table, const View& indices, const View& rows) {
  constexpr auto kDefinition = [](Kernel& /*kernel*/, Value table, Value indices, Value rows,
                                  Value count, Value height, Value width, const Divisor& cores,
                                  int lanes) {
    const Value whole = width - (width & (lanes - 1));
    loop({0, count}, [&](Value i) {
      const Value index = load(indices, i);
      const Value exists = (index >= 0) & (cast(index, DType::I64) < cast(height, DType::I64));
      report_if(~exists, Problem::IndexOutOfRange, index, height);
      const Value row = to_index(select(exists, index, 0));
      const auto add = [&](Value begin, Value end, int run) {
        loop({begin, end, run}, [&](Value column) {
          const Value to = row * width + column;
          store_run(table, to, load_run(table, to, run) + load_run(rows, i * width + column, run));
        });
      };
      when(exists & eq(divmod(row, cores).remainder, group_id()), [&] {
        add(index_constant(0), whole, lanes);
        add(whole, width, 1);
      });
    });
  };
  const Target& target = table.target();
  launch::launcher(table.device)
      .run("embedding_backward", {target.compute_units, 1},
           launch::with(kDefinition, table.buffer(), indices.buffer(), rows.buffer(),
                        indices.count(), table.sizes[0], table.sizes[1],
                        launch::Divisor{target.compute_units},
                        launch::Constant{target.vector_lanes}));
}

}  // namespace ocl::kernels
