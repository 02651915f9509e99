#include "kernels/reductions.h"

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
}

}  // namespace ocl::aten
