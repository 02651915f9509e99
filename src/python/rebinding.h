#pragma once

#include <string_view>

namespace ocl {

// Makes a loaded library call `replacement` wherever it calls the function that it imports as
// `symbol`, by writing to its global offset table. Other libraries keep the original, so the
// replacement can call it. Throws if the library does not import the symbol.
void rebind_import(std::string_view library, std::string_view symbol, void* replacement);

}  // namespace ocl
