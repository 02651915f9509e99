#include <bit>

#include "ir/subgroups.h"
#include "triton/emit/emitter.h"

// Dot products on a row of ir/matrix_instruction.h.
namespace ocl::mlir::triton {
namespace {

using namespace ir;

// Of a fragment's depth, and of its columns.
constexpr int kFragmentBits = 4;
// One of ldmatrix's matrices is 8 x 8 elements.
constexpr int kMatrixBits = 3;
constexpr int kLongestLoadBits = 3;

// A layout's bits in a block's index, where its two coordinates start at these bits.
struct PlacedLayout {
  const FragmentLayout& layout;
  int outer;
  int inner;

  // Which bit of the index each bit of the lane's, or of the element's, number is.
  std::map<int, int> bits_from(FragmentBit::Source source) const {
    std::map<int, int> found;
    for (int i = 0; i < kFragmentBits; ++i) {
      if (layout.outer[i].source == source) found[layout.outer[i].which] = outer + i;
      if (layout.inner[i].source == source) found[layout.inner[i].which] = inner + i;
    }
    return found;
  }

  std::vector<int> element_bits(int from = 0) const {
    std::vector<int> bits;
    for (const auto& [which, bit] : bits_from(FragmentBit::Source::Element)) {
      if (which >= from) bits.push_back(bit);
    }
    return bits;
  }
};

}  // namespace

// A factor's fragment, in words. `corner` gives its rows or columns.
Value Emitter::fragment(const Statement& dot, size_t which, const Position& corner, int round) {
  const MatrixInstruction& instruction = *plan_.matrix_instruction;
  const Node* factor = dot.inputs[which];
  const int depth_bits = dot.inputs[0]->shape[1];
  std::vector<Bit> depth(depth_bits);
  for (int bit = kFragmentBits; bit < depth_bits; ++bit)
    depth[bit].which = round >> (bit - kFragmentBits) & 1;
  const Position start = factor_position(dot, which, corner.lane(0), depth);
  const PlacedLayout placed = which == 0 ? PlacedLayout{instruction.a, depth_bits, 0}
                                         : PlacedLayout{instruction.b, 0, factor->shape[1]};

  for (const bool is_transposed : {false, true}) {
    if (instruction.loads != FragmentLoads::Ldmatrix) break;
    // Each lane names a line of 8 elements, which must be an aligned run in local memory.
    Position line = start;
    line.lane_bits = kMatrixBits;
    for (int i = 0; i < kMatrixBits; ++i) {
      line.bits[(is_transposed ? placed.outer : placed.inner) + i] = {Bit::kLane, i};
      line.bits[(is_transposed ? placed.inner : placed.outer) + i] = {item_.id, i};
    }
    const std::vector<int> word_bits = placed.element_bits(1);
    for (int i = 0; i < 2; ++i) line.bits[word_bits[i]] = {item_.id, kMatrixBits + i};
    const auto [source, place] = plan_.source_of(factor, line);
    const auto placement = plan_.placements.find(source);
    if (placement == plan_.placements.end()) break;
    const std::optional<int> array = placement->second.array;
    if (!array || arrays_[*array].offset || !is_run(placement->second, place)) continue;
    return load_matrices(arrays_[*array].buffer,
                         index_in_array(placement->second, place.lane(0), states_[source]),
                         is_transposed);
  }

  Position run = start;
  const int length = std::max(FragmentLayout::vector_length(placed.layout.outer),
                              FragmentLayout::vector_length(placed.layout.inner));
  run.lane_bits = std::min(std::countr_zero<unsigned>(length), kLongestLoadBits);
  for (const auto& [item, bit] : placed.bits_from(FragmentBit::Source::Lane))
    run.bits[bit] = {item_.id, item};
  for (int i = 0; i < run.lane_bits; ++i) run.bits[placed.element_bits()[i]] = {Bit::kLane, i};
  Values words;
  for (const Position& where : unrolled(run, placed.element_bits(run.lane_bits))) {
    const Value halves = cast(as_unsigned(at(factor, where)), DType::U32);
    for (int i = 0; i < run.lanes(); i += 2)
      words.push_back(lane(halves, i) | (lane(halves, i + 1) << 16));
  }
  return pack(words);
}

void Emitter::emit_matrix_dot(const Statement& dot) {
  const Node* output = dot.outputs[0];
  const BlockLoop& block_loop = block_loop_of(output);
  const Position start = start_of(block_loop);
  const std::vector<int> in_fragment =
      PlacedLayout{plan_.matrix_instruction->sums, block_loop.shape[1], 0}.element_bits(
          start.lane_bits);
  std::vector<int> bits = step_bits(block_loop);
  std::erase_if(bits, [&](int bit) { return std::ranges::count(in_fragment, bit) > 0; });
  const Positions corners = unrolled(start, bits);

  Values sums;
  for (const Position& corner : corners) {
    Values own;
    for (const Position& where : unrolled(corner, in_fragment)) {
      const Value run = widen(at(dot.inputs[2], where));
      for (int i = 0; i < where.lanes(); ++i) own.push_back(lane(run, i));
    }
    sums.push_back(pack(own));
  }
  for (int round = 0; round < 1 << (dot.inputs[0]->shape[1] - kFragmentBits); ++round) {
    std::map<std::pair<size_t, Position>, Value> loaded;
    const auto factor = [&](size_t which, const Position& corner) {
      const auto [found, is_new] =
          loaded.try_emplace({which, factor_position(dot, which, corner, {})});
      if (is_new) found->second = fragment(dot, which, corner, round);
      return found->second;
    };
    for (size_t i = 0; i < sums.size(); ++i) {
      const Value a = factor(0, corners[i]);
      sums[i] = multiply_fragments(sums[i], a, factor(1, corners[i]));
    }
  }
  for (size_t i = 0; i < corners.size(); ++i) {
    int element = 0;
    for (const Position& where : unrolled(corners[i], in_fragment)) {
      Values run;
      for (int n = 0; n < where.lanes(); ++n) run.push_back(lane(sums[i], element++));
      write(output, where, pack(run));
    }
  }
}

}  // namespace ocl::mlir::triton
