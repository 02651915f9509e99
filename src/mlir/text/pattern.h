#pragma once

#include "mlir/text/reader.h"

namespace ocl::mlir {

// A form made from a literal, whose words are separated by blanks:
//
//   %   %*            an operand; any number of them
//   ^                 a successor
//   $key              a bare word or an attribute, kept as `key`
//   ?word             that word, if it is there, kept as an attribute of its name
//   {}                an optional dictionary of attributes
//   flags             any number of arith's, such as fastmath<fast> or a rounding mode
//   type   types      types that say nothing new
//   result   results  a result's type; one or more of them
//   result:tt.ptr     the same, but the type may be written without this name
//   signature         (inputs) -> results
//   region            a region
//   (? ... )          is read if its first word fits; if that is a comma, its second too
//
// Any other word stands for itself. So a cast is "% {} : type to result".
Form pattern(std::string_view words);

}  // namespace ocl::mlir
