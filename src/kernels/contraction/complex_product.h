#pragma once

#include "kernels/contraction/contraction.h"

namespace ocl::kernels {

// Which factors stand for their complex conjugates.
struct Conjugated {
  bool a = false;
  bool b = false;
};

// A contraction of real or complex numbers. The complex ones have no bounds, decoder or activation.
void contract(const char* name, const Contraction& contraction, Conjugated conjugated);

}  // namespace ocl::kernels
