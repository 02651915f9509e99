#include "launch/arguments.h"

#include <bit>

#include "launch/tracing/kernel_facts.h"

namespace ocl::launch {
namespace {

using ir::DType;

int shift_for(uint64_t divisor) { return static_cast<int>(std::bit_width(divisor - 1)); }

uint64_t magic_for(uint64_t divisor) {
  return (((uint64_t{1} << shift_for(divisor)) - divisor) << 32) / divisor + 1;
}

}  // namespace

ir::Values Arguments::operator()(const Dims& indices) {
  (*this)(Constant{static_cast<uint16_t>(indices.size())});
  ir::Values values;
  for (const int64_t index : indices) values.push_back((*this)(index));
  return values;
}

ir::Value Arguments::operator()(const Buffer& buffer) {
  record_magnitude(std::max(buffer.extent, buffer.packed_count));
  if (tracing_ && staged_buffers != nullptr && buffer.address >= runtime::segment_start(0)) {
    staged_buffers->push_back({static_cast<int>(slots_.size()), buffer});
  }
  return add(Kind::Buffer, buffer.dtype, static_cast<int64_t>(buffer.address));
}

ir::Divisor Arguments::operator()(const Divisor& divisor) {
  const int64_t value = std::max<int64_t>(divisor.value, 1);  // an empty range divides nothing
  return {(*this)(value), add(Kind::Magic, DType::U32, value), add(Kind::Shift, DType::U32, value)};
}

ir::Value Arguments::scalar(ir::Number number) {
  DType dtype = compute_type(number.dtype());
  if (byte_size(dtype) < 4) dtype = DType::I32;
  const int64_t bits = part_type(dtype) == DType::F32
                           ? std::bit_cast<int32_t>(static_cast<float>(number.real().as_double()))
                           : number.bits();
  const ir::Value parameter = add(Kind::Scalar, dtype, bits);
  if (is_complex(dtype)) scalar(number.imaginary());  // lower_complex looks for it here
  return parameter;
}

ir::Types Arguments::parameter_types() const {
  ir::Types types;
  for (const Slot& slot : slots_) {
    types.push_back({slot.kind == Kind::Index ? index_type() : slot.dtype, 1,
                     slot.kind == Kind::Buffer ? ir::Space::Global : ir::Space::Value});
  }
  return types;
}

void Arguments::append_to(KernelArguments& list, int parameter,
                          runtime::Address placeholder) const {
  const Slot& slot = slots_[parameter];
  const auto bits = static_cast<uint64_t>(slot.bits);
  switch (slot.kind) {
    case Kind::Index: return list.push_back({bits, byte_size(index_type())});
    case Kind::Scalar: return list.push_back({bits, byte_size(part_type(slot.dtype))});
    case Kind::Magic: return list.push_back({magic_for(bits), 4});
    case Kind::Shift: return list.push_back({static_cast<uint64_t>(shift_for(bits)), 4});
    case Kind::Buffer: {
      // A view of an empty tensor is a null pointer plus some offset.
      const runtime::Address address = bits < runtime::segment_start(0) ? placeholder : bits;
      list.push_back({address, runtime::KernelArgument::kMemory});
      return list.push_back({runtime::offset_in_segment(address), 8});
    }
  }
}

}  // namespace ocl::launch
