#include "passes/pipeline.h"

#include "ir/printer.h"
#include "ir/verifier.h"
#include "passes/avoid_byte_selects.h"
#include "passes/check_capabilities.h"
#include "passes/expand_exponentials.h"
#include "passes/expand_remainders.h"
#include "passes/expand_small_angles.h"
#include "passes/guard_loops.h"
#include "passes/lower_atomics.h"
#include "passes/lower_complex.h"
#include "passes/lower_float64.h"
#include "passes/lower_shuffles.h"
#include "passes/lower_storage_types.h"
#include "passes/remove_dead_code.h"
#include "passes/round_quotients.h"
#include "passes/scalarize.h"
#include "passes/simplify.h"
#include "passes/skip_zero_quotients.h"
#include "passes/use_native_exp.h"
#include "passes/widen_unsigned.h"
#include "support/log.h"
#include "support/options.h"

namespace ocl::passes {

void lower(ir::Kernel& kernel, const ir::Target& target) {
  const bool logged = options::is_logged("ir");
  const auto check = [&](const char* step) {
    if (logged) log_line("{} after {}:\n{}", kernel.name, step, to_string(kernel));
    kernel.for_each_function(ir::verify);
  };
  const auto run = [&](const char* name, const auto& pass, const auto&... arguments) {
    kernel.for_each_function([&](ir::Function& f) { f = pass(f, arguments...); });
    check(name);
  };

  check("tracing");
  run("simplify", simplify);
  run("remove_dead_code", remove_dead_code);
  lower_shuffles(kernel, target);
  check("lower_shuffles");
  run("lower_complex", lower_complex);
  run("lower_atomics", lower_atomics, target);
  run("lower_storage_types", lower_storage_types);
  lower_float64(kernel, target);
  check("lower_float64");
  run("avoid_byte_selects", avoid_byte_selects, target);
  run("expand_small_angles", expand_small_angles, target);
  run("expand_exponentials", expand_exponentials, target);
  use_native_exp(kernel, target);
  check("use_native_exp");
  run("expand_remainders", expand_remainders, target);
  run("round_quotients", round_quotients, target);
  run("skip_zero_quotients", skip_zero_quotients, target);
  run("scalarize", scalarize, target);
  guard_loops(kernel, target);
  check("guard_loops");
  run("widen_unsigned", widen_unsigned, target);
  run("simplify", simplify);
  run("remove_dead_code", remove_dead_code);
  check_capabilities(kernel, target);
}

}  // namespace ocl::passes
