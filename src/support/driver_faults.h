#pragma once

#include <cstdint>

namespace ocl {

// What is wrong with a driver. runtime/known_faults.cpp says which has what.
struct DriverFaults {
  // The driver silently ends a work-item's loops after this many iterations in all. 0: no limit.
  int64_t loop_limit = 0;
  // It silently ignores the conditions of branches that are nested this deep. 0: no limit.
  int nesting_limit = 0;
  // Inside a branch, its compiler nests each further branch in the one before.
  bool nests_branches = false;
  // Its compiler crashes or hangs on a selection between an 8-bit constant and an 8-bit variable.
  bool crashes_on_byte_select = false;
  // Its compiler makes invalid code of a global atomic, unless it takes the operands for unsigned.
  bool mistypes_atomics = false;
  // Its math library may call a function that it does not define, so sin, cos and tan do not link.
  bool lacks_denormal_flush = false;
  // a * b + c takes two instructions, unless Clang is told to contract whatever it can.
  bool splits_multiply_add = false;
  // It loads and stores a vector word by word, so a store fills a quarter of each memory sector.
  bool splits_vector_accesses = false;
  // Its vloadn and vstoren take 8-bit and 16-bit lanes one by one.
  bool splits_narrow_vectors = false;
  // Its exp is software, though the GPU has an exp2 that is good to 2 ulp.
  bool has_slow_exp = false;
  // % is undefined if an operand is negative.
  bool needs_positive_remainders = false;
  // Its compiler takes a conversion to float16 and back for no change.
  bool drops_half_rounding = false;
  // Where it may contract, its compiler also reorders float arithmetic.
  bool reorders_arithmetic = false;
  // It gets the order of a widened 32-bit integer against a 64-bit literal wrong.
  bool misorders_widened_integers = false;
  // Its compiler may abort on an operation across a subgroup.
  bool aborts_on_shuffles = false;
  // Its compiler gives two registers to a value that a loop changes more than once in a round.
  bool duplicates_loop_state = false;
  // mem_fence orders accesses only as the work-item's own group sees them.
  bool fence_has_group_scope = false;
  // -cl-opt-disable changes nothing.
  bool ignores_opt_disable = false;
  // In a float32 vector with a lane of 2^23 or more, sin, cos and tan are wrong for lanes below
  // 2^-7.
  bool loses_small_angles = false;
  // Its compiler has a record of ending the process.
  bool compiler_aborts = false;
  // Its compiler takes one kernel at a time, whatever threads ask.
  bool builds_in_turn = false;
  // It holds much of the host's memory for each program.
  bool has_large_programs = false;
  // The device is reset when one kernel runs for about two seconds.
  bool has_watchdog = false;
  // After the device is lost, commands do nothing and still report success.
  bool hides_device_loss = false;
  // clFinish waits only for commands that no flush has sent off yet.
  bool finish_skips_flushed = false;
  // A queue that can time its commands waits for the device after each one.
  bool profiling_stalls = false;
  // The driver submits commands by itself, and a flush drains the device.
  bool flush_stalls = false;
  // A mapping is a copy on the host, even where the device shares the host's memory.
  bool maps_through_copy = false;
  // A write to bytes of a buffer that only kernels have touched does not wait for those kernels.
  bool uploads_overtake = false;
  // Buffers above CL_DEVICE_MAX_MEM_ALLOC_SIZE work.
  bool understates_largest_buffer = false;
};

}  // namespace ocl
