#include "kernels/pointwise/complex.h"
#include "ir/math.h"
#include "torch/dispatch/pointwise_table.h"
#include "torch/ops/composed.h"

// Pointwise operators between complex numbers and real ones.
namespace ocl::aten {
namespace {

namespace math = ir::math;

// The result is real, also for a complex input. With kIsFloat, an integer input gives a float.
template <bool kIsFloat>
struct RealValuedMeta : at::TensorIteratorBase {
  void meta(const Tensor& self) {
    const Tensor& out = maybe_get_output();
    if (!self.is_complex()) {
      return kIsFloat ? build_borrowing_unary_float_op(out, self)
                      : build_borrowing_unary_op(out, self);
    }
    // PyTorch takes a complex `out`, but refuses to work in place, and both look alike from here.
    require<Unsupported>(!out.is_same(self), "a complex tensor cannot become real in place");
    const ScalarType real = c10::toRealValueType(self.scalar_type());
    TORCH_CHECK(!out.defined() || c10::canCast(real, out.scalar_type()), "result type ", real,
                " can't be cast to the desired output type ", out.scalar_type());
    at::TensorIteratorConfig config;
    config.check_all_same_dtype(false).declare_static_dtype(real);
    build(config.add_output(out).add_const_input(self));
  }
};

struct FromPartsMeta : at::TensorIteratorBase {
  void meta(const Tensor& a, const Tensor& b) {
    const auto is_part = [](ScalarType type) {
      return type == at::kHalf || type == at::kFloat || type == at::kDouble;
    };
    // What else PyTorch takes, and what it says of the rest, differs between its releases.
    require<Unsupported>(is_part(a.scalar_type()) && is_part(b.scalar_type()),
                         "its kernel takes float16, float32 and float64");
    TORCH_CHECK(a.scalar_type() == b.scalar_type(), "Expected object of scalar type ",
                a.scalar_type(), " but got scalar type ", b.scalar_type(), " for second argument");
    const Tensor& out = maybe_get_output();
    const ScalarType type = c10::toComplexType(a.scalar_type());
    TORCH_CHECK(!out.defined() || out.scalar_type() == type, "Expected object of scalar type ",
                type, " but got scalar type ", out.scalar_type(), " for argument 'out'");
    at::TensorIteratorConfig config;
    config.check_all_same_dtype(false).declare_static_dtype(type);
    build(config.add_output(out).add_const_input(a).add_const_input(b));
  }
};

Tensor& conjugate_into(const Tensor& self, Tensor& out) { return deliver(out, self.conj()); }

// A lazy conjugation commutes with this one, so it can stay.
Tensor& conjugate_in_place(Tensor& self) {
  if (!self.is_complex()) return self;
  at::assert_no_internal_overlap(self);
  kernels::copy_conjugate(stored_view(self), stored_view(self));
  return self;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  PointwiseTable table(library);
  table.row<RealValuedMeta<false>>("abs", math::abs);
  table.row<RealValuedMeta<true>>("angle", math::angle);
  table.row<FromPartsMeta>("complex", [](Value x, Value y) { return make_complex(x, y); });
  table.row<FromPartsMeta>(
      "polar", [](Value size, Value angle) { return math::scaled(math::unit_at(angle), size); });
  table.add("conj_physical.out", conjugate_into);
  table.add("conj_physical_", conjugate_in_place);
}

}  // namespace ocl::aten
