// A loop over registers must be unrolled, or the compiler puts its array in memory.
#define UNROLLED _Pragma("unroll")
#define EACH(i, count) UNROLLED for (int i = 0; i < (count); ++i)
