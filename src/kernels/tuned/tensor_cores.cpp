#include "kernels/tuned/tensor_cores.h"

#include "kernels/tuned/emulated_ptx.cl.h"
#include "kernels/tuned/ptx.cl.h"
#include "kernels/tuned/swizzle.cl.h"

namespace ocl::kernels {

using namespace ir;

void use_tensor_cores(Kernel& kernel, const char* source, DType dtype, TensorCores kind) {
  kernel.tuned_source = kTunedSwizzleSource;
  kernel.tuned_source += kind == TensorCores::Native ? kTunedPtxSource : kTunedEmulatedPtxSource;
  kernel.tuned_source += source;
  kernel.defines.emplace_back("GROUP_SIZE", kernel.group_size);
  kernel.defines.emplace_back("IS_BFLOAT16", dtype == DType::BF16);
  kernel.defines.emplace_back("IS_TF32", dtype == DType::F32);
  kernel.type_names.emplace_back("Bits", Type{unsigned_of_size(byte_size(dtype))});
}

}  // namespace ocl::kernels
