#include <cmath>

#include "ir/math.h"
#include "ir/special/bessel.h"
#include "ir/special/elementary.h"
#include "ir/special/gamma.h"
#include "ir/special/normal.h"
#include "ir/special/polynomials.h"
#include "torch/dispatch/pointwise_table.h"

namespace ocl::aten {
namespace {

using namespace at::meta;
namespace math = ir::math;
using math::Chebyshev;

void polygamma(const Pointwise& run, int64_t order, const Tensor& x) {
  if (order == 0) return run(math::digamma, x);
  const auto exponent = static_cast<double>(order + 1);
  run([](Value x, Value exponent, Value factor) { return factor * math::zeta(exponent, x); }, x,
      Scalar(exponent), Scalar((order % 2 == 0 ? -1 : 1) * std::tgamma(exponent)));
}

struct LogitMeta : at::TensorIteratorBase {
  void meta(const Tensor& self, std::optional<double> /*margin*/) {
    build_borrowing_unary_float_op(maybe_get_output(), self);
  }
};

// A negative margin means none.
void logit(const Pointwise& run, const Tensor& p, std::optional<double> margin) {
  if (!margin || *margin < 0) return run(math::logit, p);
  run([](Value p,
         Value low) { return math::logit(select(p < low, low, math::minimum(p, 1 - low))); },
      p, Scalar(*margin));
}

void logit_backward(const Pointwise& run, const Tensor& grad, const Tensor& p,
                    std::optional<double> margin) {
  const double low = margin.value_or(-1);
  run(math::logit_backward, grad, p, Scalar(std::max(low, 0.0)), Scalar(1 - std::max(low, 0.0)),
      Scalar(low < 0 ? std::nan("") : 0.0));
}

template <Value (*kFunction)(int, Value), int kOrder>
Value of_order(Value x) {
  return kFunction(kOrder, x);
}

template <Chebyshev kKind, class Meta, class ShiftedMeta>
void add_chebyshev(PointwiseTable& table, const char* name, const char* shifted_name) {
  table.row<Meta>(name, [](Value x, Value n) { return math::chebyshev(kKind, x, n); });
  table.row<ShiftedMeta>(shifted_name,
                         [](Value x, Value n) { return math::chebyshev(kKind, x + x - 1, n); });
}

}  // namespace

// PyTorch names the meta function after the operator.
#define SPECIAL(name, ...) table.row<structured_special_##name>("special_" #name, __VA_ARGS__)
#define CHEBYSHEV(letter, kind)                                            \
  add_chebyshev<kind, structured_special_chebyshev_polynomial_##letter,    \
                structured_special_shifted_chebyshev_polynomial_##letter>( \
      table, "special_chebyshev_polynomial_" #letter,                      \
      "special_shifted_chebyshev_polynomial_" #letter)

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  PointwiseTable table(library);
  table.row<structured_sinc>("sinc", math::sinc);
  table.choice<LogitMeta>("logit", logit);
  table.choice<structured_logit_backward>("logit_backward", logit_backward);
  SPECIAL(entr, math::entropy);
  SPECIAL(xlog1py, math::xlog1py);

  table.row<structured_lgamma>("lgamma", math::log_gamma);
  table.add("mvlgamma.out", at::native::mvlgamma_out);
  table.row<structured_digamma>("digamma", math::digamma);
  table.choice<structured_polygamma>("polygamma", polygamma);
  table.row<structured_igamma>("igamma", math::lower_gamma);
  table.row<structured_igammac>("igammac", math::upper_gamma);
  SPECIAL(zeta, math::zeta);

  table.row<structured_erfinv>("erfinv", math::inverse_erf);
  SPECIAL(erfcx, math::scaled_erfc);
  SPECIAL(ndtri, math::normal_quantile);
  SPECIAL(log_ndtr, math::log_normal_cdf);

  table.row<structured_i0>("i0", of_order<math::bessel_i, 0>);
  SPECIAL(i1, of_order<math::bessel_i, 1>);
  SPECIAL(i0e, of_order<math::scaled_bessel_i, 0>);
  SPECIAL(i1e, of_order<math::scaled_bessel_i, 1>);
  SPECIAL(bessel_j0, of_order<math::bessel_j, 0>);
  SPECIAL(bessel_j1, of_order<math::bessel_j, 1>);
  SPECIAL(bessel_y0, of_order<math::bessel_y, 0>);
  SPECIAL(bessel_y1, of_order<math::bessel_y, 1>);
  SPECIAL(modified_bessel_i0, of_order<math::bessel_i, 0>);
  SPECIAL(modified_bessel_i1, of_order<math::bessel_i, 1>);
  SPECIAL(modified_bessel_k0, of_order<math::bessel_k, 0>);
  SPECIAL(modified_bessel_k1, of_order<math::bessel_k, 1>);
  SPECIAL(scaled_modified_bessel_k0, of_order<math::scaled_bessel_k, 0>);
  SPECIAL(scaled_modified_bessel_k1, of_order<math::scaled_bessel_k, 1>);
  SPECIAL(spherical_bessel_j0, math::spherical_bessel_j0);
  SPECIAL(airy_ai, math::airy_ai);

  CHEBYSHEV(t, Chebyshev::T);
  CHEBYSHEV(u, Chebyshev::U);
  CHEBYSHEV(v, Chebyshev::V);
  CHEBYSHEV(w, Chebyshev::W);
  SPECIAL(hermite_polynomial_h, math::hermite);
  SPECIAL(hermite_polynomial_he, math::probabilists_hermite);
  SPECIAL(laguerre_polynomial_l, math::laguerre);
  SPECIAL(legendre_polynomial_p, math::legendre);
}

#undef CHEBYSHEV
#undef SPECIAL

}  // namespace ocl::aten
