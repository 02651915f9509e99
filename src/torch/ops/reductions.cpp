#include "kernels/reduction/reductions.h"

#include "ir/math.h"
#include "kernels/pointwise/elementwise.h"
#include "torch/device/memory.h"
#include "torch/dispatch/table.h"

namespace ocl::aten {
namespace {

using namespace at::meta;
using at::OptionalIntArrayRef;
using kernels::Reducer;
using std::optional;

struct Reduction {
  const char* name;
  const Reducer& reducer;
  bool of_truths = false;

  void operator()(const Tensor& out, const Tensor& self, DimSet dims) const {
    kernels::reduce(name, reducer, of_truths ? DType::Bool : dtype_of(out.scalar_type()), view(out),
                    view(self), dims);
  }
};

constexpr Reduction kSum = {"sum", kernels::kSum};
constexpr Reduction kProduct = {"prod", kernels::kProduct};
constexpr Reduction kMax = {"max", kernels::kMax};
constexpr Reduction kMin = {"min", kernels::kMin};
constexpr Reduction kAny = {"any", kernels::kMax, true};
constexpr Reduction kAll = {"all", kernels::kMin, true};

DimSet one_or_all(optional<int64_t> dim, const Tensor& self) {
  return dim ? DimSet().set(wrap_dim(*dim, self)) : ~DimSet();
}

// The meta function has dealt with the ignored arguments: keepdim and dtype.
template <const Reduction& kReduction, class Dim, class... Ignored>
void over_dims(const Tensor& out, const Tensor& self, Dim dims, Ignored... /*ignored*/) {
  kReduction(out, self, dim_set(dims, self));
}

template <const Reduction& kReduction>
void over_all(const Tensor& out, const Tensor& self) {
  kReduction(out, self, ~DimSet());
}

// For `any` and `all`, an empty list of dimensions means none.
template <const Reduction& kReduction>
void over_listed(const Tensor& out, const Tensor& self, OptionalIntArrayRef dims, bool /*keep*/) {
  kReduction(out, self, dims.has_value() && dims->empty() ? DimSet() : dim_set(dims, self));
}

struct ExtremeMeta : at::impl::MetaBase {
  void meta(const Tensor& self) {
    TORCH_CHECK(self.numel() > 0,
                "Expected reduction dim to be specified for input.numel() == 0. Specify the "
                "reduction dim with the 'dim' argument.");
    set_output_raw_strided(0, {}, {}, self.options());
  }
};

Tensor trace(const Tensor& self) {
  TORCH_CHECK(self.dim() == 2, "trace: expected a matrix, but got tensor with dim ", self.dim());
  return self.diagonal().sum();
}

Tensor count_nonzero(const Tensor& self, IntArrayRef dims) { return self.ne(0).sum(dims); }

void sum_of_numbers(const Tensor& out, const Tensor& self, OptionalIntArrayRef dims, bool /*keep*/,
                    optional<ScalarType> /*dtype*/) {
  kernels::sum_of_numbers(view(out), view(self), dim_set(dims, self));
}

Tensor product_of_all(const Tensor& self, optional<ScalarType> dtype) {
  const bool widens = at::isIntegralType(self.scalar_type(), /*includeBool=*/true);
  Tensor out =
      allocate({}, self.options().dtype(dtype.value_or(widens ? at::kLong : self.scalar_type())));
  kProduct(out, self, ~DimSet());
  return out;
}

void mean(const Tensor& out, const Tensor& self, OptionalIntArrayRef dims, bool /*keep*/,
          optional<ScalarType> /*dtype*/) {
  kernels::mean(view(out), view(self), dim_set(dims, self));
}

void min_and_max(const Tensor& min, const Tensor& max, const Tensor& self, optional<int64_t> dim,
                 bool /*keep*/) {
  kMin(min, self, one_or_all(dim, self));
  kMax(max, self, one_or_all(dim, self));
}

template <const Reducer& kReducer>
void position_of_best(const Tensor& indices, const Tensor& self, optional<int64_t> dim,
                      bool /*keep*/) {
  require<Unsupported>(self.scalar_type() != at::kBool, "bools have no arg-maximum");
  kernels::arg_reduce(kReducer, std::nullopt, view(indices), view(self), one_or_all(dim, self));
}

template <const Reducer& kReducer>
void best_along(const Tensor& values, const Tensor& indices, const Tensor& self, int64_t dim,
                bool /*keep*/) {
  kernels::arg_reduce(kReducer, view(values), view(indices), view(self), one_or_all(dim, self));
}

void vector_norm(const Tensor& out, const Tensor& self, const Scalar& order,
                 OptionalIntArrayRef dims, bool /*keep*/, optional<ScalarType> /*dtype*/) {
  kernels::vector_norm(view(out), view(self), dim_set(dims, self), number(order).as_double());
}

template <class... Ignored>
void norm(const Tensor& out, const Tensor& self, const optional<Scalar>& order, IntArrayRef dims,
          bool keep, Ignored... /*dtype*/) {
  vector_norm(out, self, order.value_or(2), dims, keep, std::nullopt);
}

void renorm(const Tensor& out, const Tensor& self, const Scalar& order, int64_t dim,
            const Scalar& limit) {
  at::DimVector sizes(self.dim(), 1);
  sizes[wrap_dim(dim, self)] = self.size(dim);
  const ScalarType computed = compute_options(self).dtype().toScalarType();
  const Tensor norms = allocate(sizes, self.options().dtype(c10::toRealValueType(computed)));
  kernels::vector_norm(view(norms), view(self), (~DimSet()).reset(wrap_dim(dim, self)),
                       number(order).as_double());
  const DType dtype = dtype_of(computed);
  at::assert_no_internal_overlap(out);
  at::assert_no_partial_overlap(out, self);
  kernels::elementwise("renorm",
                       [](Value x, Value norm, Value limit) {
                         norm = real_part(norm);
                         limit = real_part(limit);
                         return select(norm > limit, ir::math::scaled(x, limit / (norm + 1e-7)), x);
                       },
                       dtype, view(out),
                       {operand(self, dtype), operand(norms, dtype), operand(limit, dtype)});
}

// Every element counts as the bits of an int64 or a float64.
void hash(const Tensor& out, const Tensor& self, IntArrayRef dims, bool /*keep*/, int64_t mode) {
  TORCH_CHECK(mode == 0, "Unknown hash_tensor mode: ", mode);
  const Tensor wide = self.to(self.is_floating_point() ? at::kDouble : at::kLong);
  kernels::reduce("hash_tensor", kernels::kExclusiveOr, DType::U64, view(out), view(wide).bits(),
                  dim_set(dims, self));
}

void assert_true(const Tensor& self) {
  TORCH_CHECK(self.is_nonzero(), "Expected Tensor with single nonzero value, but got zero");
}

void assert_with_message(const Tensor& self, std::string_view message) {
  TORCH_CHECK(self.is_nonzero(), message.empty() ? "Assertion is failed" : message);
}

bool equal(const Tensor& self, const Tensor& other) {
  TORCH_CHECK(self.device() == other.device(),
              "Cannot compare two tensors on different devices. Got: ", self.device(), " and ",
              other.device());
  return self.sizes() == other.sizes() && at::eq(self, other).all().item<bool>();
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  using Type = optional<ScalarType>;
  Table table(library);
  table.structured<structured_sum_dim_IntList>("sum.dim_IntList",
                                               over_dims<kSum, OptionalIntArrayRef, bool, Type>);
  table.structured<structured_mean_dim>("mean.dim", mean);
  table.structured<structured_prod_dim_int>("prod.dim_int",
                                            over_dims<kProduct, int64_t, bool, Type>);
  table.add("prod", product_of_all);
  table.structured<structured_linalg_vector_norm>("linalg_vector_norm", vector_norm);
  table.structured<structured_norm_ScalarOpt_dim>("norm.ScalarOpt_dim", norm<>);
  table.structured<structured_norm_ScalarOpt_dim_dtype>("norm.ScalarOpt_dim_dtype",
                                                        norm<ScalarType>);
  table.structured<structured_renorm>("renorm", renorm);
  table.structured<structured_sum_dim_IntList>("nansum", sum_of_numbers);
  table.add("count_nonzero.dim_IntList", count_nonzero);
  table.add("trace", trace);
  table.structured<structured_hash_tensor>("hash_tensor", hash);

  table.structured<ExtremeMeta>("max", over_all<kMax>);
  table.structured<ExtremeMeta>("min", over_all<kMin>);
  table.structured<structured_amax>("amax", over_dims<kMax, IntArrayRef, bool>);
  table.structured<structured_amin>("amin", over_dims<kMin, IntArrayRef, bool>);
  table.structured<structured_aminmax>("aminmax", min_and_max);
  table.structured<structured_max_dim>("max.dim", best_along<kernels::kArgMax>);
  table.structured<structured_min_dim>("min.dim", best_along<kernels::kArgMin>);
  table.structured<structured_argmax>("argmax", position_of_best<kernels::kArgMax>);
  table.structured<structured_argmin>("argmin", position_of_best<kernels::kArgMin>);

  table.structured<structured_any>("any", over_all<kAny>);
  table.structured<structured_any_dim>("any.dim", over_dims<kAny, int64_t, bool>);
  table.structured<structured_any_dims>("any.dims", over_listed<kAny>);
  table.structured<structured_all>("all", over_all<kAll>);
  table.structured<structured_all_dim>("all.dim", over_dims<kAll, int64_t, bool>);
  table.structured<structured_all_dims>("all.dims", over_listed<kAll>);
  table.add("equal", equal);
  table.add("_assert_async", assert_true);
  table.add("_assert_async.msg", assert_with_message);
}

}  // namespace ocl::aten
