// Every vendor's spelling in portable OpenCL C, for tests; it also says what a spelling must
// define. A subgroup is SUBGROUP_WIDTH neighbouring work-items. Here they exchange values at
// barriers, so the whole group must take the same path.

#undef UNROLLED
#define UNROLLED _Pragma("nounroll")

#define MOST_COPIES (HAS_LDMATRIX ? 256 : 1)

#define LANE (get_local_id(0) % SUBGROUP_WIDTH)
#define EXCHANGE_WORDS 256

typedef ushort __attribute__((may_alias)) half_word;
typedef Bits __attribute__((may_alias)) AnyBits;

typedef struct {
  local uint* shared;
  int turn;
  local Bits* to[MOST_COPIES];
  const global Bits* from[MOST_COPIES];
  int count[MOST_COPIES];
  int batch[MOST_COPIES];
  int started, finished, batches;
} Emulator;

#define begin_matrix_kernel()                                                \
  local uint shared_words[2 * GROUP_SIZE / SUBGROUP_WIDTH * EXCHANGE_WORDS]; \
  Emulator emulator;                                                         \
  emulator.shared = shared_words;                                            \
  emulator.turn = emulator.started = emulator.finished = emulator.batches = 0

// Lets a subgroup's lanes read what the others wrote to local memory.
#define subgroup_barrier() barrier(CLK_LOCAL_MEM_FENCE)

// With two places in turn, one barrier an exchange is enough.
INLINE local uint* next_exchange(Emulator* it) {
  it->turn ^= 1;
  return it->shared + (get_local_id(0) / SUBGROUP_WIDTH * 2 + it->turn) * EXCHANGE_WORDS;
}

// The numbers in 8 words, in an order of its own.
INLINE float16 unpack(local uint* words) {
  const uint8 bits = vload8(0, words);
#if IS_TF32
  return (float16)(as_float8(bits & ~0x1fff), (float8)0);
#elif IS_BFLOAT16
  return as_float16((uint16)(bits << 16, bits & ~0xffff));
#else
  return vload_half16(0, (const half*)&bits);
#endif
}

INLINE float sum_of(float16 x) { return dot(x.s0123 + x.s4567 + x.s89ab + x.scdef, (float4)1); }

// A lane's SUMS += the product of the subgroup's fragments.
#define multiply(sums, a, b) emulate_multiply(&emulator, sums, SUMS, a, b)
INLINE void emulate_multiply(Emulator* it, float* sums, int count, FragmentA a, FragmentB b) {
  local uint* rows = next_exchange(it);
  local uint* columns = rows + EXCHANGE_WORDS / 2;
  UNROLLED for (int e = 0; e < A_ELEMENTS; ++e) {
    const int at = HARDWARE_A_ROW(LANE, e) * FRAGMENT_DEPTH + HARDWARE_A_DEPTH(LANE, e);
    ((local AnyBits*)rows)[at] = ((AnyBits*)&a)[e];
  }
  UNROLLED for (int e = 0; e < B_ELEMENTS; ++e) {
    const int at = HARDWARE_B_COLUMN(LANE, e) * FRAGMENT_DEPTH + HARDWARE_B_DEPTH(LANE, e);
    ((local AnyBits*)columns)[at] = ((AnyBits*)&b)[e];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED for (int e = 0; e < count; ++e) {
    sums[e] += sum_of(unpack(rows + 8 * HARDWARE_SUM_ROW(LANE, e)) *
                      unpack(columns + 8 * HARDWARE_SUM_COLUMN(LANE, e)));
  }
}

// The value of the lane whose number differs in these bits.
#define swap_lanes(value, mask) emulate_swap_lanes(&emulator, value, mask)
INLINE float emulate_swap_lanes(Emulator* it, float value, int mask) {
  local uint* values = next_exchange(it);
  values[LANE] = as_uint(value);
  barrier(CLK_LOCAL_MEM_FENCE);
  return as_float(values[LANE ^ mask]);
}

#if HAS_BLOCK_READS
// 256 consecutive elements, dealt out to the lanes in turn: in pairs to 8 lanes, singly to 16.
INLINE FragmentB read_block(local Bits* first) {
  const int piece = 16 / SUBGROUP_WIDTH;
  FragmentB b;
  UNROLLED for (int e = 0; e < B_ELEMENTS; ++e) {
    ((AnyBits*)&b)[e] = first[e / piece * 16 + LANE * piece + e % piece];
  }
  return b;
}
#endif

#if HAS_LDMATRIX
#define multiply_8_columns(sums, a, b) emulate_multiply(&emulator, sums, 4, a, (uint4)(b, 0, 0))

// Four matrices of 8 lines; lane l names line l % 8 of matrix l / 8, and gets from each matrix word
// l % 4 of line l / 4. Transposed, a matrix's 8 x 8 halves of words are mirrored first.
#define load_matrices(line, transposed) emulate_load_matrices(&emulator, line, transposed)
INLINE uint4 emulate_load_matrices(Emulator* it, local Bits* line, bool transposed) {
  local uint* words = next_exchange(it);
  for (int i = 0; i < 8; ++i) {
    const int place = transposed ? LANE / 8 * 64 + i * 8 + LANE % 8 : LANE * 8 + i;
    ((local half_word*)words)[place] = ((local half_word*)line)[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return (uint4)(words[LANE], words[32 + LANE], words[64 + LANE], words[96 + LANE]);
}

// Copies `count` elements, or zeros. They arrive as late as they may; until then their place holds
// NaN.
#define start_copy(to, from, count, exists) emulate_start_copy(&emulator, to, from, count, exists)
INLINE void emulate_start_copy(Emulator* it, local Bits* to, const global void* from, int count,
                               bool exists) {
  const int slot = it->started++ % MOST_COPIES;
  it->to[slot] = to;
  it->from[slot] = exists ? from : 0;
  it->count[slot] = count;
  it->batch[slot] = it->batches;
  for (int i = 0; i < count; ++i) to[i] = (Bits)-1;
}

// Ends a batch of copies.
#define commit_copies() ++emulator.batches

// Finishes the work-item's own copies, but for those of the last `pending` batches.
#define wait_for_copies(pending) emulate_wait(&emulator, pending)
#define wait_for_all_copies() emulate_wait(&emulator, -1)
INLINE void emulate_wait(Emulator* it, int pending) {
  for (; it->finished < it->started; ++it->finished) {
    const int slot = it->finished % MOST_COPIES;
    if (it->batch[slot] >= it->batches - pending) break;
    for (int i = 0; i < it->count[slot]; ++i)
      it->to[slot][i] = it->from[slot] ? it->from[slot][i] : 0;
  }
}

INLINE uint mask_and_set(uint word, uint mask, uint bits) { return word & mask | bits; }

INLINE uint round_to_tf32(uint bits) { return isfinite(as_float(bits)) ? bits + 0x1000 : bits; }
#endif

// To about 22 bits.
INLINE float fast_exp2(float x) { return exp2(x); }

// Rounds two numbers to the factors' type.
INLINE uint pack_pair(float low, float high) {
  const float2 pair = (float2)(low, high);
#if IS_BFLOAT16
  const uint2 bits = as_uint2(pair);
  const uint2 rounded = select(bits + 0x7fff + (bits >> 16 & 1), (uint2)-1, isnan(pair)) >> 16;
  return rounded.s0 | rounded.s1 << 16;
#else
  uint word;
  vstore_half2_rte(pair, 0, (half*)&word);
  return word;
#endif
}
