#include "kernels/contraction/complex_product.h"

#include "kernels/loops/map.h"
#include "kernels/loops/rows.h"
#include "kernels/pointwise/elementwise.h"

// A complex product is a real one with twice the depth. One factor is read where it is, as pairs.
// The other is copied, each element as the 2 x 2 matrix that multiplies a pair by it. So the nest
// gains two last dimensions: the part of the first factor, and the part of the result.
namespace ocl::kernels {
namespace {

using namespace ir;

// It is worth writing the result across its rows to copy a factor that is this many times smaller.
constexpr int64_t kMuchSmaller = 4;

enum class PartsAlong : uint8_t { Depth, Result };

Operand as_pairs(Operand complex, PartsAlong along) {
  complex.buffer.dtype = part_type(complex.buffer.dtype);
  complex.buffer.extent *= 2;
  complex.first *= 2;
  for (int64_t& stride : complex.strides) stride *= 2;
  for (const PartsAlong dim : {PartsAlong::Depth, PartsAlong::Result}) {
    complex.sizes.push_back(dim == along ? 2 : 1);
    complex.strides.push_back(1);
  }
  return complex;
}

// Without the dimensions that only repeat it.
Operand without_repeats(Operand operand) {
  for (size_t d = 0; d < operand.sizes.size(); ++d) {
    if (operand.strides[d] == 0) operand.sizes[d] = std::min<int64_t>(operand.sizes[d], 1);
  }
  return operand;
}

bool is_contiguous_in(const View& view, DimSet dims) {
  for (size_t d = 0; d < view.rank(); ++d) {
    if (dims[d] && view.sizes[d] > 1 && view.strides[d] == 1) return true;
  }
  return false;
}

// Copying the factor along which the result is contiguous keeps the real result so.
bool prefers_to_expand_a(const Contraction& it) {
  const int64_t a = product(without_repeats(it.a.data).sizes);
  const int64_t b = product(without_repeats(it.b.data).sizes);
  return is_contiguous_in(it.out, it.rows) ? a < kMuchSmaller * b : kMuchSmaller * a < b;
}

// A factor as a real matrix that is contiguous along its own side of the result.
class Expanded {
 public:
  Expanded(const Operand& factor, DimSet side, DimSet depth)
      : source_(without_repeats(factor)),
        memory_(factor.device, factor.buffer.dtype, {2, product(source_.sizes)}),
        first_rows_(memory_.view().with_layout(source_.sizes, source_.strides)) {
    int64_t stride = 1;
    const auto lay_out = [&](DimSet dims) {
      for (size_t d = first_rows_.rank(); d-- > 0;) {
        if (dims[d]) first_rows_.strides[d] = std::exchange(stride, stride * first_rows_.sizes[d]);
      }
    };
    lay_out(side);
    row_length_ = std::exchange(stride, 2 * stride);
    lay_out(depth);
    lay_out(~(side | depth));
  }

  // With the elements times `scale`.
  void fill(Number scale, bool is_conjugated, bool other_is_conjugated) const {
    View second_rows = first_rows_;
    second_rows.address += row_length_ * byte_size(second_rows.dtype);
    map(
        "complex_factor",
        [](Access first, Access second, Value z, Value scale, Value sign, Value other_sign,
           bool is_scaled) {
          z = make_complex(real_part(z), imaginary_part(z) * sign);
          if (is_scaled) z = z * scale;
          first.store(z);
          second.store(make_complex(-imaginary_part(z) * other_sign, real_part(z) * other_sign));
        },
        write(first_rows_), write(second_rows), source_, scale.to(compute_type(second_rows.dtype)),
        sign_for(is_conjugated), sign_for(other_is_conjugated), !scale.equals(1));
  }

  // `sizes` are those of the factor, repeats included.
  Operand as_real(const Dims& sizes) const {
    Operand real = as_pairs(read(first_rows_), PartsAlong::Result);
    real.buffer.extent = 2 * memory_.view().count();
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (real.sizes[d] != sizes[d]) real.strides[d] = 0;
      real.sizes[d] = sizes[d];
    }
    real.sizes[sizes.size()] = 2;
    real.strides[sizes.size()] = 2 * row_length_;
    return real;
  }

 private:
  Number sign_for(bool is_conjugated) const {
    return Number(is_conjugated ? -1 : 1).to(part_type(compute_type(first_rows_.dtype)));
  }

  Operand source_;
  Scratch memory_;
  View first_rows_;
  int64_t row_length_ = 0;
};

bool is_real(Number number) { return number.imaginary().as_double() == 0; }

bool has_one(const View& out, DimSet side) {
  for (size_t d = 0; d < out.rank(); ++d) {
    if (side[d] && out.sizes[d] > 1) return false;
  }
  return true;
}

// With a vector for a factor, memory is the limit, and complex arithmetic reads it only once.
void multiply_by_rows(const char* name, const Contraction& it, Conjugated conjugated) {
  const DType dtype = compute_type(it.out.dtype);
  rows(
      name, it.depth,
      [](Row& row, Access out, Access addend, Access a, Access b, Value alpha, Value beta,
         Conjugated conjugated, bool is_scaled) {
        Value sum = row.reduce(kSum, [&] {
          const Value left = conjugated.a ? conjugate(a) : a.load();
          return left * (conjugated.b ? conjugate(b) : b.load());
        });
        if (is_scaled) sum = sum * alpha;
        out.store(addend.kind() == Operand::Kind::Absent ? sum : sum + beta * addend.load());
      },
      write(it.out), it.addend, it.a.data, it.b.data, it.alpha.to(dtype), it.beta.to(dtype),
      launch::Constant{conjugated}, !it.alpha.equals(1));
}

}  // namespace

void contract(const char* name, const Contraction& contraction, Conjugated conjugated) {
  const Contraction& it = contraction;
  if (!is_complex(it.out.dtype)) return contract(name, it);
  if (it.out.count() == 0) return;
  if (has_one(it.out, it.rows) || has_one(it.out, it.columns)) {
    return multiply_by_rows(name, it, conjugated);
  }

  const bool expands_a = prefers_to_expand_a(it);
  const Operand& copied = (expands_a ? it.a : it.b).data;
  const Expanded expanded(copied, expands_a ? it.rows : it.columns, it.depth);
  expanded.fill(is_real(it.alpha) ? 1 : it.alpha, expands_a ? conjugated.a : conjugated.b,
                expands_a ? conjugated.b : conjugated.a);

  Contraction real = it;
  const Operand out = as_pairs(write(it.out), PartsAlong::Result);
  real.out = it.out.as(out.buffer.dtype).with_layout(out.sizes, out.strides);
  (expands_a ? real.a : real.b).data = expanded.as_real(copied.sizes);
  (expands_a ? real.b : real.a).data = as_pairs((expands_a ? it.b : it.a).data, PartsAlong::Depth);
  real.depth.set(it.out.rank());
  (expands_a ? real.rows : real.columns).set(it.out.rank() + 1);
  real.alpha = is_real(it.alpha) ? it.alpha.real() : 1;
  real.beta = is_real(it.beta) ? it.beta.real() : 1;

  std::optional<Scratch> scaled;
  if (it.addend.is_memory() && !is_real(it.beta)) {
    const View& addend = scaled.emplace(it.out.device, it.out.dtype, it.addend.sizes).view();
    elementwise(name, [](Value x, Value beta) { return x * beta; }, addend.dtype, addend,
                {it.addend, scalar(it.beta.to(compute_type(addend.dtype)))});
    real.addend = read(addend);
  }
  if (it.addend.is_memory()) real.addend = as_pairs(real.addend, PartsAlong::Result);
  contract(name, real);
}

}  // namespace ocl::kernels
