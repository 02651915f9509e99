#pragma once

#include <functional>

#include "ir/ieee.h"
#include "mlir/text/module.h"

// The operations of arith and math, element by element.
namespace ocl::mlir {

// Takes scalars or vectors of one width. Integers may be of either sign.
using ScalarFunction = std::function<ir::Value(const ir::Values& operands)>;

// How result number `which` of the operation is computed, as a `result`. Empty for any other
// operation, and for arith.constant (see numbers_of).
//
// Integers wrap. What MLIR leaves undefined gives some value, and never traps: a lane that a mask
// leaves out may well divide by zero.
ScalarFunction scalar_function(const Module& module, const Operation& operation, ir::DType result,
                               size_t which = 0);

// One of the above that needs no attribute, by its name. Empty if there is none.
ScalarFunction scalar_function(std::string_view name, size_t operand_count, ir::DType result);

// How the operation, or the one called `name` that stands for its region, rounds. Any way but the
// default is Unsupported except in a conversion.
ir::ieee::Rounding rounding_of(const Operation& operation, std::string_view name);
// A number of any type as a float, rounded once.
ir::Value to_float(ir::Value x, ir::DType dtype,
                   ir::ieee::Rounding rounding = ir::ieee::Rounding::NearestEven);

// Of arith.cmpi, such as "slt".
std::string_view integer_predicate(const Operation& comparison);
// Of arith.cmpf, such as "ogt".
std::string_view float_predicate(const Operation& comparison);
ir::Value compare_integers(std::string_view predicate, ir::Value a, ir::Value b);

}  // namespace ocl::mlir
