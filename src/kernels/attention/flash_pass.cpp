#include "kernels/attention/flash_pass.h"

#include "ir/statements.h"

namespace ocl::kernels {
namespace {

using namespace ir;

Value minus_infinity(Value model) { return like(model, Number::lowest(model.dtype())); }

}  // namespace

Lines::Staged Lines::stage(launch::Arguments& arguments) const {
  arguments(view.has_value());
  if (!view) return {};
  Dims strides = view->strides;
  if (strides.size() == 4) strides.insert(0, 0);
  return {true, arguments(view->buffer()), arguments(strides), arguments(view->sizes.back())};
}

AttentionShape shape_of(Pass pass, const Attention& attention) {
  const Dims& keys = attention.key.sizes;
  const std::optional<Sequences>& sequences = attention.sequences;
  const int64_t batch = sequences ? sequences->keys.sizes[0] : keys[0];
  int64_t own = attention.query.sizes[1] / keys[1] *
                (sequences ? sequences->longest_query : attention.query.sizes[2]);
  int64_t other = sequences ? sequences->longest_key : keys[2];
  if (pass == Pass::KeyGradient) std::swap(own, other);
  return {pass,    attention.key.dtype,      batch * keys[1],       own, other,
          keys[3], attention.value.sizes[3], attention.has_backward};
}

launch::Grid FlashPass::grid() const {
  const AttentionShape shape = shape_of(pass, attention);
  const AttentionTile& tile = schedule.tile;
  const int64_t tiles = shape.heads * ceil_div(shape.own, tile.own) * schedule.slices;
  // At most two products of each width, at half a matrix product's speed. Decoding waits for
  // memory.
  const int64_t rows = std::max<int64_t>(4 * int64_t{tile.own}, launch::kWorkPerElement);
  const int64_t work = tiles * rows * shape.other * (shape.qk_width + shape.ov_width) *
                       (shape.dtype == DType::F64 ? 32 : 1);
  return {tiles * schedule.splits, tile.group_size, work};
}

FlashPass::Staged FlashPass::stage(launch::Arguments& arguments) const {
  const AttentionShape shape = shape_of(pass, attention);
  const AttentionTile& tile = schedule.tile;
  const int64_t key_heads = attention.key.sizes[1];
  const int64_t sharing_heads = attention.query.sizes[1] / key_heads;
  const Cut own = {shape.own, tile.own};
  const Cut other = {shape.other, round_up(ceil_div(shape.other, schedule.splits), tile.other)};
  arguments.record_magnitude(grid().groups);
  const int64_t everything = attention.key.sizes[2] * sharing_heads;
  arguments.record_magnitude(everything + shape.own + shape.other + tile.other * sharing_heads);
  // Only with matrix instructions is a division worth a kernel of its own.
  const bool may_share_heads = sharing_heads > 1 || !tile.uses_matrix_unit();
  const auto rows_of = [&](View Sequences::* side) {
    if (!attention.sequences) return Lines();
    return Lines{((*attention.sequences).*side).unsqueeze(0).unsqueeze(0)};
  };
  return {arguments(pass),
          arguments(launch::Constant{tile}),
          arguments(may_share_heads),
          arguments(attention.is_causal ? int64_t{0} : everything),
          arguments(Lines{attention.query}),
          arguments(Lines{attention.key}),
          arguments(Lines{attention.value}),
          arguments(Lines{attention.bias}),
          arguments(words),
          arguments(window),
          arguments(statistics),
          arguments(grad_out),
          arguments(qk_sums),
          arguments(ov_sums),
          arguments(Number(attention.scale).to(compute_type(shape.dtype))),
          arguments(attention.dropout),
          arguments(own),
          arguments(other),
          arguments(launch::Divisor{own.pieces}),
          arguments(launch::Divisor{schedule.slices}),
          arguments(launch::Divisor{schedule.splits}),
          arguments(launch::Divisor{key_heads}),
          arguments(launch::Divisor{sharing_heads}),
          arguments(ScoringArgument{attention.scoring, steps.straddles()}),
          arguments(Lines{steps.view()}),
          arguments(rows_of(&Sequences::queries)),
          arguments(rows_of(&Sequences::keys))};
}

struct FlashPass::Staged::Group {
  Value batch;
  Value key_head;
  Value split;
  Value slice;
  Value tile;
};

// Neighbouring groups read the same other rows. Under a causal mask the longest rows start first.
FlashPass::Staged::Group FlashPass::Staged::group() const {
  const auto [after_tile, number] = divmod(group_id(), own_tiles);
  const auto [after_slice, slice] = divmod(after_tile, slices);
  const auto [after_split, split] = divmod(after_slice, splits);
  const auto [batch, key_head] = divmod(after_split, key_heads);
  return {batch, key_head, split, slice,
          has_queries(Side::Own) ? own_tiles.value - 1 - number : number};
}

Value FlashPass::Staged::own_begin() const { return own_rows.begin(group().tile); }
Value FlashPass::Staged::own_end() const {
  const Value end = own_rows.end(group().tile);
  return key_sequences.is_present ? min(end, row_count(Side::Own)) : end;
}
Value FlashPass::Staged::first_column() const { return group().slice * tile.width; }

Value FlashPass::Staged::other_begin() const {
  const Value begin = other_rows.begin(group().split);
  if (has_queries(Side::Own)) return begin;
  return max(begin, own_begin() * sharing_heads.value - lookahead);
}

Value FlashPass::Staged::other_end() const {
  Value end = other_rows.end(group().split);
  if (key_sequences.is_present) {
    end = select(own_begin() < own_end(), min(end, row_count(Side::Other)), 0);
  }
  if (has_queries(Side::Other)) return end;
  return min(end, divmod(own_end() - 1 + lookahead, sharing_heads).quotient + 1);
}

// In keys, rounded up so that steps stay aligned.
Value FlashPass::Staged::mask_window(bool ahead) const {
  const Value keys = cast_like(ir::load(window.buffer, index_constant(ahead ? 0 : 1)), lookahead);
  return (keys + (tile.other - 1)) / tile.other * tile.other;
}

Value FlashPass::Staged::window_begin() const {
  if (!window.is_present) return other_begin();
  if (has_queries(Side::Other))
    return max(other_begin(), (own_begin() - mask_window(true)) * sharing_heads.value);
  const Value first_position = divmod(own_begin(), sharing_heads).quotient;
  return max(other_begin(), first_position / tile.other * tile.other - mask_window(false));
}

Value FlashPass::Staged::window_end() const {
  if (!window.is_present) return other_end();
  if (has_queries(Side::Other))
    return min(other_end(), (own_end() + mask_window(false)) * sharing_heads.value);
  return min(other_end(), divmod(own_end() - 1, sharing_heads).quotient + 1 + mask_window(true));
}

std::pair<Value, Value> FlashPass::Staged::query_and_key(Value own, Value other) const {
  return has_queries(Side::Own) ? std::pair(own, other) : std::pair(other, own);
}

Value FlashPass::Staged::step_entry(Value other) const {
  const Group at = group();
  const Values& strides = steps.strides;
  const Value from_end = max(steps.width - 1 - other / tile.other, 0);
  return to_index(ir::load(steps.buffer, at.batch * strides[1] + at.key_head * strides[2] +
                                             at.tile * strides[3] + from_end));
}

Value FlashPass::Staged::visible_from(Value other) const {
  return steps.is_present ? (step_entry(other) >> 1) * tile.other : other;
}

Value FlashPass::Staged::is_masked(Value other) const {
  return steps.is_present ? eq(step_entry(other) & 1, 1) : constant(DType::Bool, true);
}

Value FlashPass::Staged::sequence_entry(Side side, int which) const {
  const Lines::Staged& sequences = has_queries(side) ? query_sequences : key_sequences;
  return to_index(ir::load(sequences.buffer, 2 * group().batch + which));
}

Value FlashPass::Staged::row_count(Side side) const {
  if (!key_sequences.is_present) return (side == Side::Own ? own_rows : other_rows).length;
  const Value length = sequence_entry(side, 1);
  return has_queries(side) ? length * sharing_heads.value : length;
}

std::pair<Value, Value> FlashPass::Staged::split_row(Side side, Value row) const {
  row = min(row, row_count(side) - 1);
  if (key_sequences.is_present) row = max(row, 0);
  if (!may_share_heads || !has_queries(side)) return {group().key_head, row};
  const auto [position, head] = divmod(row, sharing_heads);
  return {group().key_head * sharing_heads.value + head, position};
}

Value FlashPass::Staged::start(const Lines::Staged& lines, Side side, Value row) const {
  const Group at = group();
  const Values& strides = lines.strides;
  const Value base =
      at.split * strides[0] +
      (key_sequences.is_present ? sequence_entry(side, 0) * strides[3] : at.batch * strides[1]);
  const auto [head, position] = split_row(side, row);
  return base + head * strides[2] + position * strides[3];
}

Values FlashPass::Staged::place_of(Value own, Value other) const {
  const auto [row, column] = query_and_key(own, other);
  const auto [head, position] = split_row(query_side(), row);
  return {group().batch, head, position, split_row(key_side(), column).second};
}

const Lines::Staged& FlashPass::Staged::input(Side side, Pair pair) const {
  if (has_queries(side)) return pair == Pair::Qk ? query : grad_out;
  return pair == Pair::Qk ? key : value;
}

Value FlashPass::Staged::locate(Side side, Pair pair, Value row, Value column) const {
  const Lines::Staged& lines = input(side, pair);
  const Value end = side == Side::Own ? own_end() : other_end();
  return select((row < end) & (column < lines.width), start(lines, side, row) + column, -1);
}

Value FlashPass::Staged::load(Side side, Pair pair, Value row, Value column, int lanes) const {
  const Value offset = locate(side, pair, row, column);
  const bool is_aligned = lanes <= line_alignment(key.buffer.dtype());
  const Value buffer = input(side, pair).buffer;
  if (tile.kind != AttentionTile::Kind::Gpu)
    return select(offset >= 0, load_run(buffer, max(offset, 0), lanes, is_aligned), 0);
  // A select would wait for the load, which has a whole step to arrive.
  return branch(
      offset >= 0, [&] { return Values{load_run(buffer, offset, lanes, is_aligned)}; },
      [&] { return Values{splat(constant(buffer.dtype(), 0), lanes)}; })[0];
}

Value FlashPass::Staged::logit(Value own, Value other, Value product) const {
  if (scoring.changes_scores) {
    return scoring.call(Scoring::Result::Score, product * scale, place_of(own, other));
  }
  if (!bias.is_present) return product * scale;
  const auto [row, column] = query_and_key(own, other);
  const Value offset =
      start(bias, query_side(), row) + min(column, bias.width - 1) * bias.strides[4];
  const Value entry = ir::load(bias.buffer, offset);
  if (entry.dtype() == DType::Bool) return select(entry, product * scale, minus_infinity(scale));
  return mul_add(product, scale, cast_like(entry, scale));
}

Value FlashPass::Staged::hide(Value own, Value other, Value logit) const {
  const auto [row, column] = query_and_key(own, other);
  const Value is_visible =
      (other < other_end()) & (column * sharing_heads.value <= row + lookahead);
  return select(is_visible, logit, minus_infinity(logit));
}

Value FlashPass::Staged::may_hide(Value first_other, int count) const {
  const Value is_ragged = first_other + count > other_end();
  const Value first_query = query_and_key(own_begin(), first_other).first;
  const Value last_key = query_and_key(own_end(), first_other + count).second - 1;
  return is_ragged | (last_key * sharing_heads.value > first_query + lookahead);
}

Value FlashPass::Staged::mask(Value own, Value other, Value logit) const {
  return select(scoring.is_visible(logit, place_of(own, other)), logit, minus_infinity(logit));
}

Value FlashPass::Staged::slope(Value own, Value other, Value product) const {
  return scoring.call(Scoring::Result::Slope, product * scale, place_of(own, other));
}

Value FlashPass::Staged::key_position(Value own, Value other) const {
  const Value column = query_and_key(own, other).second;
  return key_sequences.is_present ? sequence_entry(key_side(), 0) + column : column;
}

Value FlashPass::Staged::query_entry(const Lines::Staged& lines, Value row, int width,
                                     int which) const {
  const Value first = start(lines, query_side(), row);
  // The driver makes one load of those for a query's several entries.
  if (first.lanes() == 1) return lane(load_run(lines.buffer, first, width, true), which);
  return ir::load(lines.buffer, first + which);
}

Value FlashPass::Staged::drop(Value own, Value other, Value weight) const {
  if (!words.is_present) return weight;
  const Value row = query_and_key(own, other).first;
  return weight * dropout.factor(query_entry(words, row, 2, 0), query_entry(words, row, 2, 1),
                                 key_position(own, other));
}

Summary FlashPass::Staged::summary(Value own, Value other) const {
  const Value row = query_and_key(own, other).first;
  const auto entry = [&](int which) { return query_entry(statistics, row, 4, which); };
  return {entry(0), entry(1), entry(2)};
}

void FlashPass::Staged::store_sums(Pair pair, Value own, Value column, Value run) const {
  const Lines::Staged& lines = sums(pair);
  when((own < own_end()) & (column < lines.width), [&] {
    store_run(lines.buffer, start(lines, Side::Own, own) + column,
              cast_like(pair == Pair::Qk ? run * scale : run, lines.buffer),
              run.lanes() <= line_alignment(key.buffer.dtype()));
  });
}

void FlashPass::Staged::store_statistics(Value own, Value largest, Value total) const {
  when((own < own_end()) & eq(group().slice, 0), [&] {
    store_run(statistics.buffer, start(statistics, Side::Own, own), pack({largest, total}));
  });
}

Value shift_for(Value largest) { return select(eq(largest, minus_infinity(largest)), 0, largest); }

Value normalizer_for(Value total) { return select(eq(total, 0), 0, 1 / total); }

Value log_weight(Value logit, const Summary& query) {
  return (logit - query.shift) - query.log_total;
}

Value logit_gradient(Value weight, Value weight_gradient, const Summary& query) {
  return weight * (weight_gradient - query.product);
}

}  // namespace ocl::kernels
