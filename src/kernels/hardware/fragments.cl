// How a block of a factor lies in local memory, and how fragments are loaded from it. A block has
// `places` rows of `a` or columns of `b`, and `depths` steps of depth. Its factor comes in runs of
// 16 bytes at most, which go along the depth or across it.

#if HAS_LDMATRIX

// Where element i of a line is stored. Runs change places, so that the same run of 8 neighbouring
// lines, which is what ldmatrix reads, lies in all the memory banks. `length` is a power of two.
INLINE int swizzle(int line, int i, int length) {
  const int runs = length / RUN;
  const int turn = runs >= 8 ? line % 8 : line / (8 / runs) % runs;
  return line * length + (i ^ (turn * RUN));
}

// wgmma wants lines of 128 bytes, so longer ones are cut into bands, each of `lines` lines.
#define BAND (8 * RUN)
INLINE int banded(int line, int i, int lines) {
  return i / BAND * (lines * BAND) + swizzle(line, i % BAND, BAND);
}

// A block keeps its factor's layout. ldmatrix cannot transpose TF32, so its lines across the depth
// are read word by word, four at a time.
INLINE int slot_of(bool along_depth, int place, int depth, int places, int depths) {
  if (along_depth) return swizzle(place, depth, depths);
  return IS_TF32 ? depth * places + (place ^ (depth % 4 * 8)) : swizzle(depth, place, places);
}

// Each of a fragment's four words comes from one of ldmatrix's matrices.
#define MATRICES(PLACE, DEPTH, block, along, place, depth, places, depths)                    \
  load_matrices(                                                                              \
      block + slot_of(along, (place) + PLACE(0, lane / 8 * RUN / 4) + (along) * (lane % 8),   \
                      (depth) + DEPTH(0, lane / 8 * RUN / 4) + !(along) * (lane % 8), places, \
                      depths),                                                                \
      !(along))

#if IS_TF32
#define WORD(e, PLACE, DEPTH, block, place, depth, places) \
  (block)[slot_of(false, (place) + PLACE(lane, e), (depth) + DEPTH(lane, e), places, 0)]
#define FOUR_WORDS(PLACE, DEPTH, block, place, depth, places) \
  (uint4)(WORD(0, PLACE, DEPTH, block, place, depth, places), \
          WORD(1, PLACE, DEPTH, block, place, depth, places), \
          WORD(2, PLACE, DEPTH, block, place, depth, places), \
          WORD(3, PLACE, DEPTH, block, place, depth, places))

INLINE uint4 rounded(uint4 x) {
  return (uint4)(round_to_tf32(x.s0), round_to_tf32(x.s1), round_to_tf32(x.s2),
                 round_to_tf32(x.s3));
}

#define FRAGMENT(PLACE, DEPTH, block, along, place, depth, places, depths)           \
  rounded(along ? MATRICES(PLACE, DEPTH, block, along, place, depth, places, depths) \
                : FOUR_WORDS(PLACE, DEPTH, block, place, depth, places))
#else
#define FRAGMENT MATRICES
#endif

#define load_a_fragment(block, along, place, depth, places, depths) \
  FRAGMENT(A_ROW, A_DEPTH, block, along, place, depth, places, depths)
#define load_b_fragment(block, along, place, depth, places, depths) \
  FRAGMENT(B_COLUMN, B_DEPTH, block, along, place, depth, places, depths)

#else

// Nothing can transpose a fragment as it is loaded, so every block has lines of 16 along the depth,
// and a fragment is one piece of memory. Unless a block read needs them in order, half of the lines
// swap their runs, which keeps 8 neighbouring lines out of each other's memory banks.
INLINE int slot_of(bool along_depth, int place, int depth, int places, int depths) {
  return (depth / 16 * places + place) * 16 +
         (depth % 16 ^ (HAS_BLOCK_READS ? 0 : (place & 4) * 2));
}

#define PIECE (A_ELEMENTS < RUN ? A_ELEMENTS : RUN)
typedef uint Piece __attribute__((ext_vector_type(PIECE / 2), may_alias));
typedef union {
  FragmentA whole;
  Piece pieces[A_ELEMENTS / PIECE];
} Pieces;

// `place` and `depth` are the lane's own.
INLINE FragmentA load_pieces(local Bits* block, int place, int depth, int places) {
  Pieces fragment;
  EACH(i, A_ELEMENTS / PIECE) {
    fragment.pieces[i] =
        *(local Piece*)(block + slot_of(true, place, depth + i * PIECE, places, 0));
  }
  return fragment.whole;
}

#define load_a_fragment(block, along, place, depth, places, depths) \
  load_pieces(block, (place) + A_ROW(lane, 0), (depth) + A_DEPTH(lane, 0), places)
#if HAS_BLOCK_READS
#define load_b_fragment(block, along, place, depth, places, depths) \
  read_block(block + slot_of(true, place, depth, places, depths))
#else
#define load_b_fragment(block, along, place, depth, places, depths) \
  load_pieces(block, (place) + B_COLUMN(lane, 0), (depth) + B_DEPTH(lane, 0), places)
#endif

INLINE __attribute__((overloadable)) uint4 as_four_words(uint run) { return run; }
INLINE __attribute__((overloadable)) uint4 as_four_words(uint2 run) { return run.xyxy; }
INLINE __attribute__((overloadable)) uint4 as_four_words(uint4 run) { return run; }

// Stores `count` neighbouring places of one depth, from a multiple of `count` on.
#define scatter_run(block, place, depth, places, run, count)                                \
  EACH(i_, count) {                                                                         \
    const uint4 words = as_four_words(run);                                                 \
    (block)[slot_of(false, (place) + i_, depth, places, 0)] = words[i_ / 2] >> i_ % 2 * 16; \
  }

// Copies are not asynchronous.
#define commit_copies()
#define wait_for_copies(pending)
#define wait_for_all_copies()

#endif
