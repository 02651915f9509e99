// How online_softmax.cl brings rows into local memory, with these callbacks:
//   memory_SIDE_PAIR()                    the buffer
//   locate_SIDE_PAIR(row, column)         a run's offset, or a negative number
//   row_stride_PAIR()                     of other rows, if they HAVE_ONE_STRIDE
//   memory_NAME(), locate_NAME(query)     of a query's statistics, and of its dropout words

// Other rows have two stages in turn. If they are queries, their statistics and words travel with
// them.
#define VISITS_QUERIES (!IS_FORWARD && SUMS_OV)
#define NUMBER_qk 0
#define NUMBER_ov 1
#define NUMBER_statistics 0
#define NUMBER_words 1
#define QUERY_BLOCK(name, stage) (blocks + ALL_ROWS + (2 * (stage) + NUMBER_##name) * OTHER * RUN)
#define ALL_BLOCKS (ALL_ROWS + VISITS_QUERIES * (3 + DROPS) * OTHER * RUN)

#if HAS_LDMATRIX

#define OTHER_BLOCK(pair, stage) (blocks + (2 * (stage) + NUMBER_##pair) * OTHER * PITCH)
#define OWN_BLOCK(pair) (blocks + (4 * OTHER + NUMBER_##pair * OWN) * PITCH)
#define ALL_ROWS ((4 * OTHER + OWN_BLOCKS * OWN) * PITCH)

// The group copies ROWS_A_TURN rows at once.
#define ROWS_A_TURN (GROUP_SIZE / (PITCH / RUN))
#define COPIED_ROW(n) (item / (PITCH / RUN) + (n) * ROWS_A_TURN)
#define COPIED_COLUMN (item % (PITCH / RUN) * RUN)
#define COPIED_SLOT(n, rows) \
  (slot(COPIED_ROW(0), COPIED_COLUMN, rows) + slot((n) * ROWS_A_TURN, 0, rows))

#define COPY_ROWS(side, pair, first, rows, block)                                              \
  _Pragma("nounroll") for (int n = 0; n < (rows) / ROWS_A_TURN; ++n) {                         \
    const Index offset = locate_##side##_##pair((first) + COPIED_ROW(n), COPIED_COLUMN);       \
    start_copy(block + COPIED_SLOT(n, rows), memory_##side##_##pair() + max(offset, (Index)0), \
               RUN, offset >= 0);                                                              \
  }

// Locating each run would take as many instructions as the softmax does.
#define COPY_WHOLE_ROWS(pair, first, stage)                                                 \
  {                                                                                         \
    const Index offset = locate_other_##pair((first) + COPIED_ROW(0), COPIED_COLUMN);       \
    const global Bits* from = memory_other_##pair() + max(offset, (Index)0);                \
    EACH(n, OTHER / ROWS_A_TURN) {                                                          \
      start_copy(OTHER_BLOCK(pair, stage) + COPIED_SLOT(n, OTHER), from, RUN, offset >= 0); \
      from += ROWS_A_TURN * row_stride_##pair();                                            \
    }                                                                                       \
  }

#define COPY_OTHER_ROWS(first, stage)                          \
  if (HAVE_ONE_STRIDE && (first) + OTHER <= last_other) {      \
    COPY_WHOLE_ROWS(qk, first, stage)                          \
    COPY_WHOLE_ROWS(ov, first, stage)                          \
  } else {                                                     \
    COPY_ROWS(other, qk, first, OTHER, OTHER_BLOCK(qk, stage)) \
    COPY_ROWS(other, ov, first, OTHER, OTHER_BLOCK(ov, stage)) \
  }

#define COPY_ENTRY(type, to, from) \
  start_copy((local Bits*)(to), from, sizeof(type) / sizeof(Bits), true)

#else

// Rows that are multiplied by own rows get a block, and rows that are summed a transposed one.
#define MULTIPLIED (IS_FORWARD ? 1 : 2)
#define SUMMED (VISITS_QUERIES ? 2 : 1)
#define STAGE (OTHER * (MULTIPLIED * DEPTH + SUMMED * WIDTH))
#define OTHER_BLOCK(pair, stage) (blocks + (stage) * STAGE + NUMBER_##pair * OTHER * DEPTH)
#define TRANSPOSED_BLOCK(pair, stage) \
  (blocks + (stage) * STAGE + OTHER * (MULTIPLIED * DEPTH + NUMBER_##pair % SUMMED * WIDTH))
#define ALL_ROWS (2 * STAGE)

// Work-items take runs in the order in which a block has them.
#define COPIES(features) ((OTHER * (features) / RUN + GROUP_SIZE - 1) / GROUP_SIZE)
#define COPIED_ROW (item / 2 % OTHER)
#define COPIED_COLUMN(n) \
  ((item / (2 * OTHER) + (n) * (GROUP_SIZE / (2 * OTHER))) * 16 + item % 2 * RUN)
#define IS_COPIED(n, features) \
  (OTHER * (features) / RUN % GROUP_SIZE == 0 || COPIED_COLUMN(n) < (features))

#define FETCH_RUNS(pair, first, from, features) \
  uint4 runs[COPIES(features)];                 \
  EACH(n, COPIES(features))                     \
  runs[n] = load_other_##pair((first) + COPIED_ROW, (from) + COPIED_COLUMN(n));

#define COPY_BLOCK(pair, first, stage)                                                      \
  {                                                                                         \
    FETCH_RUNS(pair, first, 0, DEPTH)                                                       \
    EACH(n, COPIES(DEPTH)) if (IS_COPIED(n, DEPTH)) {                                       \
      *(local uint4*)(OTHER_BLOCK(pair, stage) +                                            \
                      slot_of(true, COPIED_ROW, COPIED_COLUMN(n), OTHER, DEPTH)) = runs[n]; \
    }                                                                                       \
  }

#define COPY_TRANSPOSED(pair, first, stage)                                                    \
  {                                                                                            \
    FETCH_RUNS(pair, first, first_column(), WIDTH)                                             \
    EACH(n, COPIES(WIDTH)) if (IS_COPIED(n, WIDTH)) {                                          \
      scatter_run(TRANSPOSED_BLOCK(pair, stage), COPIED_COLUMN(n), COPIED_ROW, WIDTH, runs[n], \
                  RUN)                                                                         \
    }                                                                                          \
  }

#define COPY_OTHER_ROWS(first, stage)                \
  COPY_BLOCK(qk, first, stage)                       \
  if (!IS_FORWARD) COPY_TRANSPOSED(qk, first, stage) \
  if (!IS_FORWARD) COPY_BLOCK(ov, first, stage)      \
  if (SUMS_OV) COPY_TRANSPOSED(ov, first, stage)

#define COPY_ENTRY(type, to, from) *(to) = *(global type*)(from)

#endif

#if VISITS_QUERIES
#define COPY_OF_QUERIES(name, type, first, stage)                  \
  if (item < OTHER) {                                              \
    COPY_ENTRY(type, (local type*)QUERY_BLOCK(name, stage) + item, \
               memory_##name() + locate_##name((first) + item));   \
  }
#define FETCH_OF_OWN(name, type)
#define OF_QUERY(name, type) (((local type*)QUERY_BLOCK(name, stage))[WEIGHT_IN_BLOCK])
#else
#define COPY_OF_QUERIES(name, type, first, stage)
#define FETCH_OF_OWN(name, type)         \
  type own_##name[FRAGMENTS][LANE_ROWS]; \
  EACH_ROW own_##name[i][r] = *(global type*)(memory_##name() + locate_##name(OWN_ROW(i, r)));
#define OF_QUERY(name, type) own_##name[i][ROW_OF(e)]
#endif

#if DROPS
#define COPY_WORDS(first, stage) COPY_OF_QUERIES(words, Words, first, stage)
#define DROPOUT_FACTOR AT(dropout_factor, OF_QUERY(words, Words))
#else
#define COPY_WORDS(first, stage)
#define DROPOUT_FACTOR 1
#endif

#define COPY_OTHER(first, stage)                        \
  COPY_OTHER_ROWS(first, stage)                         \
  COPY_OF_QUERIES(statistics, Statistics, first, stage) \
  COPY_WORDS(first, stage)
