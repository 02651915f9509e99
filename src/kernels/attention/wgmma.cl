// The products of online_softmax.cl, by warpgroups of 64 own rows that stay in local memory.

#define PITCH WIDTH
#define OWN_BLOCKS (IS_FORWARD ? 1 : 2)
#define slot(row, column, rows) banded(row, column, rows)

#define LOAD_OWN(pair) COPY_ROWS(own, pair, own_begin(), OWN, OWN_BLOCK(pair))

#define MULTIPLY_ROWS(pair, products)                                                 \
  {                                                                                   \
    const Factor a = factor_at(OWN_BLOCK(pair) + item / 128 * 64 * BAND, OWN * BAND); \
    const Factor b = factor_at(OTHER_BLOCK(pair, stage) + step * BAND, OTHER * BAND); \
    begin_products();                                                                 \
    multiply_blocks(ITEM_OTHER, products, 0, a, 0, b, 0);                             \
    UNROLLED for (int d = 16; d < WIDTH; d += 16) {                                   \
      multiply_blocks(ITEM_OTHER, products, 1, further(a, banded(0, d, OWN)), 0,      \
                      further(b, banded(0, d, OTHER)), 0);                            \
    }                                                                                 \
    commit_products();                                                                \
  }

#define ADD_ROWS(pair, factors)                                                       \
  {                                                                                   \
    uint a[ITEM_OTHER / 16][4];                                                       \
    EACH(j, ITEM_OTHER / 16) EACH(word, 4) a[j][word] = PACKED(factors[0][j], word);  \
    const Factor b = factor_at(OTHER_BLOCK(pair, stage) + step * BAND, OTHER * BAND); \
    pin_words(a, ITEM_OTHER / 4);                                                     \
    pin(sums_##pair, WIDTH / 2);                                                      \
    begin_products();                                                                 \
    EACH(j, ITEM_OTHER / 16)                                                          \
    multiply_by_block(WIDTH, sums_##pair, a[j], further(b, 16 * j * BAND));           \
    commit_products();                                                                \
  }

#define FINISH_PRODUCTS(products, pending) \
  wait_for_products(pending);              \
  pin(products, ITEM_OTHER / 2);

#define FINISH_SUMS(pair) \
  wait_for_products(0);   \
  pin(sums_##pair, WIDTH / 2);
