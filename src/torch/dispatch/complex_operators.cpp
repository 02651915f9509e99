#include "torch/dispatch/complex_operators.h"

#include <string_view>

#include "torch/dispatch/operator_names.h"

namespace ocl::aten {
namespace {

// A name stands for all of its overloads, in place too.
// clang-format off
constexpr std::string_view kOperators[] = {
    // Making and moving
    "_efficientzerotensor", "_local_scalar_dense", "arange", "cat", "channel_shuffle", "complex",
    "conj_physical", "copy", "eye", "fill", "flip", "linspace", "logspace", "narrow_copy", "normal",
    "polar", "roll", "tril", "triu", "uniform", "zero",
    // Pointwise
    "abs", "acos", "acosh", "add", "addcdiv", "addcmul", "angle", "asin", "asinh", "atan", "atanh",
    "cos", "cosh", "div", "eq", "exp", "exp2", "expm1", "isnan", "lerp", "log", "log10", "log1p",
    "log2", "logaddexp", "logical_and", "logical_not", "logical_or", "logical_xor", "masked_fill",
    "mul", "nan_to_num", "ne", "neg", "pow", "reciprocal", "rsqrt", "rsub", "sgn", "sigmoid",
    "sigmoid_backward", "silu", "sin", "sinc", "sinh", "sqrt", "sub", "tan", "tanh",
    "tanh_backward", "where",
    // Reductions and scans
    "_assert_async", "_logcumsumexp", "all", "any", "count_nonzero", "cumprod", "cumsum", "equal",
    "linalg_vector_norm", "mean", "norm", "prod", "renorm", "std", "std_mean", "sum", "trace",
    "var", "var_mean",
    // Indexing
    "_index_put_impl", "embedding_dense_backward", "gather", "index",
    "index_add", "index_copy", "index_fill", "index_select", "masked_scatter", "masked_select",
    "nonzero", "nonzero_static", "put", "scatter", "scatter_add", "take",
    // Windows and padding
    "col2im", "im2col", "reflection_pad1d", "reflection_pad1d_backward", "reflection_pad2d",
    "reflection_pad2d_backward", "reflection_pad3d", "reflection_pad3d_backward",
    "replication_pad1d", "replication_pad1d_backward", "replication_pad2d",
    "replication_pad2d_backward", "replication_pad3d", "replication_pad3d_backward",
    "unfold_backward",
    // Products and transforms
    "_fft_c2c", "_fft_c2r", "_fft_r2c", "addbmm", "addmm", "addmv", "addr", "baddbmm", "bmm", "dot",
    "linalg_cross", "mm", "vdot",
    // Linear algebra
    "_cholesky_solve_helper", "_linalg_det", "_linalg_eigh", "_linalg_slogdet", "_linalg_solve_ex",
    "_linalg_eigvals", "_linalg_svd", "cholesky_inverse", "geqrf", "linalg_cholesky_ex",
    "linalg_eig", "linalg_eigvals", "linalg_householder_product",
    "linalg_inv_ex", "linalg_ldl_factor_ex", "linalg_ldl_solve", "linalg_lstsq", "linalg_lu",
    "linalg_lu_factor_ex", "linalg_lu_solve", "linalg_matrix_exp", "linalg_matrix_sqrth",
    "linalg_polar", "linalg_qr", "linalg_solve_triangular", "lu_unpack", "ormqr",
    "triangular_solve",
};
// clang-format on

}  // namespace

bool takes_complex(const c10::OperatorHandle& op) {
  return is_listed(op.operator_name().name, kOperators);
}

}  // namespace ocl::aten
