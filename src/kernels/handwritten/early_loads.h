#pragma once

#include "kernels/handwritten/callbacks.h"

namespace ocl::kernels {

// Cuts a callback in two, so that a kernel can do other work while its loads arrive. `fetch(own)`
// only loads, and gives the words whose type is returned. `finish(own, words)` does the rest.
ir::Type add_split_callback(ir::Kernel& kernel, const std::string& fetch, const std::string& finish,
                            const ir::Types& own, const ir::BlockBody& body);

}  // namespace ocl::kernels
