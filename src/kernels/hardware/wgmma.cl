// Hopper's products of a warpgroup, which is 4 neighbouring warps. They read their factors from
// local memory, and run while the warps go on. emulated_wgmma.cl spells out what they do.
// matrix_source.cpp defines DEFERRED, and the instructions, whose operands it must number.

#define declare_blocks(name, count)                                            \
  uint name##_address;                                                         \
  asm volatile("{\n" DEFERRED ".shared .align 1024 .b8 blocks[%1];\n" DEFERRED \
               "mov.u32 %0, blocks;\n}"                                        \
               : "=r"(name##_address)                                          \
               : "n"((int)((count) * sizeof(Bits))));                          \
  local Bits* const name = (local Bits*)(size_t)name##_address

typedef ulong Factor;

// Fields are in units of 16 bytes. The top bits say that lines are swizzled within 128 bytes.
INLINE Factor factor_at(local Bits* first, int band_pitch) {
  const uint low = (address_of(first) & 0x3ffff) / 16 | (band_pitch / RUN) << 16;
  return upsample(1u << 30 | (8 * BAND / RUN), low);
}

#define further(factor, elements) ((factor) + (elements) / RUN)

#define show_blocks_to_products() asm volatile("fence.proxy.async.shared::cta;" ::: "memory")
#define begin_products() asm volatile(DEFERRED "wgmma.fence.sync.aligned;\n" ::: "memory")
#define commit_products() asm volatile(DEFERRED "wgmma.commit_group.sync.aligned;\n" ::: "memory")
#define wait_for_products(pending) \
  asm volatile(DEFERRED "wgmma.wait_group.sync.aligned %0;\n" ::"n"(pending) : "memory")

// The compiler believes that a product ends where it starts. This keeps other uses of its
// registers on their side of the instructions above.
#define pin(sums, count) \
  UNROLLED for (int n_ = 0; n_ < (count); ++n_) asm volatile("" : "+f"(((float*)(sums))[n_]))
#define pin_words(words, count) \
  UNROLLED for (int n_ = 0; n_ < (count); ++n_) asm volatile("" : "+r"(((uint*)(words))[n_]))

#define multiply_blocks(columns, sums, adds, a, a_across, b, b_across) \
  WITH_SUFFIX(wgmma_blocks_, columns)(((float*)(sums)), adds, a, a_across, b, b_across)
// sums += a times b, with `a` in 4 words as for `multiply`, and b's lines across the depth.
#define multiply_by_block(columns, sums, a, b) \
  WITH_SUFFIX(wgmma_registers_, columns)(((float*)(sums)), a, b)
#define WITH_SUFFIX(name, suffix) name##suffix
