#include "passes/lower_complex.h"

#include <span>

#include "ir/complex/functions.h"
#include "ir/statements.h"
#include "support/error.h"

namespace ocl::passes {
namespace {

using namespace ir;
using complex::Parts;

constexpr int kWidestAccess = 16;

bool is_pair(Type type) { return is_complex(type.dtype) && !type.is_buffer(); }
Type part_of(Type type) { return type.with(part_type(type.dtype)); }

Parts compute_by_parts(Op op, std::span<const Parts> z) {
  switch (op) {
    case Op::Neg: return complex::negate(z[0]);
    case Op::Add: return complex::add(z[0], z[1]);
    case Op::Sub: return complex::subtract(z[0], z[1]);
    case Op::Mul: return complex::multiply(z[0], z[1]);
    case Op::Div: return complex::divide(z[0], z[1]);
    case Op::MulAdd: return complex::multiply_add(z[0], z[1], z[2]);
    case Op::Pow: return complex::pow(z[0], z[1]);
    case Op::Sqrt: return complex::sqrt(z[0]);
    case Op::Rsqrt: return complex::rsqrt(z[0]);
    case Op::Exp: return complex::exp(z[0]);
    case Op::Exp2: return complex::exp2(z[0]);
    case Op::Expm1: return complex::expm1(z[0]);
    case Op::Log: return complex::log(z[0]);
    case Op::Log2: return complex::log2(z[0]);
    case Op::Log10: return complex::log10(z[0]);
    case Op::Log1p: return complex::log1p(z[0]);
    case Op::Sin: return complex::sin(z[0]);
    case Op::Cos: return complex::cos(z[0]);
    case Op::Tan: return complex::tan(z[0]);
    case Op::Asin: return complex::asin(z[0]);
    case Op::Acos: return complex::acos(z[0]);
    case Op::Atan: return complex::atan(z[0]);
    case Op::Sinh: return complex::sinh(z[0]);
    case Op::Cosh: return complex::cosh(z[0]);
    case Op::Tanh: return complex::tanh(z[0]);
    case Op::Asinh: return complex::asinh(z[0]);
    case Op::Acosh: return complex::acosh(z[0]);
    case Op::Atanh: return complex::atanh(z[0]);
    default: fail<Unsupported>("{} is not defined for complex numbers", info(op).name);
  }
}

// complex32 is rounded once for the whole operation.
Values compute_widened(Op op, const Values& parts) {
  SmallVector<Parts, 3> operands;
  for (size_t i = 0; i < parts.size(); i += 2) {
    operands.push_back({widen(parts[i]), widen(parts[i + 1])});
  }
  const Parts result = compute_by_parts(op, {operands.begin(), operands.end()});
  return {cast_like(result.real, parts[0]), cast_like(result.imaginary, parts[0])};
}

// Unsigned, because twice a 32-bit index may not fit a signed one.
Value first_part(Value index) { return as_unsigned(index) * 2; }

// Covers `lanes` complex numbers with runs of parts. `visit` takes a run's index, the first of its
// lanes and their count, and whether it is aligned.
template <class Visit>
void for_each_run(Value index, int lanes, bool aligned, const Visit& visit) {
  const int width = index.lanes() > 1 ? 1 : std::min(lanes, kWidestAccess / 2);
  for (int i = 0; i < lanes; i += width) {
    visit(first_part(index.lanes() > 1 ? lane(index, i) : index + i), i, width,
          aligned || width == 1);
  }
}

Values load_parts(Value buffer, Value index, int lanes, bool aligned) {
  Values parts[2];
  for_each_run(index, lanes, aligned, [&](Value start, int /*first*/, int width, bool is_aligned) {
    const Value run = load_run(buffer, start, 2 * width, is_aligned);
    for (int i = 0; i < 2 * width; ++i) parts[i % 2].push_back(lane(run, i));
  });
  return {pack(parts[0]), pack(parts[1])};
}

void store_parts(Value buffer, Value index, Parts z, bool aligned) {
  for_each_run(index, z.real.lanes(), aligned,
               [&](Value start, int first, int width, bool is_aligned) {
                 Values run;
                 for (int i = first; i < first + width; ++i) {
                   run.push_back(lane(z.real, i));
                   run.push_back(lane(z.imaginary, i));
                 }
                 store_run(buffer, start, pack(run), is_aligned);
               });
}

// Not a Rewriter, which has one new value for each old one. Here a list of new values has both
// parts in the place of each complex number.
class ComplexLowering {
 public:
  explicit ComplexLowering(const Function& old) : old_(old), translation_(old.types.size()) {}

  Function run() {
    const Values& parameters = old_.body.arguments;
    Types types;
    for (const Value parameter : parameters) types.push_back(part_of(old_.type_of(parameter)));
    Builder builder(old_.name, types);
    Values arguments;
    for (size_t i = 0; i < parameters.size(); ++i) {
      arguments.push_back(builder.arguments()[i]);
      if (is_pair(old_.type_of(parameters[i]))) arguments.push_back(builder.arguments()[i + 1]);
    }
    return builder.finish(lower(old_.body, arguments));
  }

 private:
  Values lower(const Block& block, const Values& arguments) {
    bind(block.arguments, arguments);
    for (const Instruction& instruction : block.instructions) {
      bind(instruction.results, lower(instruction, translate(instruction.operands)));
    }
    return translate(block.yields);
  }

  Values lower(const Instruction& old, const Values& x) {
    const auto is_split = [&](Value value) { return is_complex(old_.type_of(value).dtype); };
    const bool takes_complex = std::ranges::any_of(old.operands, is_split);
    if (old.op == Op::Complex) return x;
    if (old.op == Op::Bitcast)
      return {bitcast(x[0], part_type(old_.type_of(old.results[0]).dtype))};
    if (old.op == Op::Allocate && is_split(old.results[0])) {
      return {allocate_local(part_type(old_.type_of(old.results[0]).dtype), 2 * old.attribute)};
    }
    if (!takes_complex || !old.blocks.empty()) return copy(old, x);

    const int lanes = old.results.empty() ? 1 : old_.type_of(old.results[0]).lanes;
    const auto which = static_cast<int>(old.attribute);
    switch (old.op) {
      case Op::RealPart: return {x[0]};
      case Op::ImaginaryPart: return {x[1]};
      case Op::Eq: return {eq(x[0], x[2]) & eq(x[1], x[3])};
      case Op::Ne: return {ne(x[0], x[2]) | ne(x[1], x[3])};
      case Op::Select: return {select(x[0], x[1], x[3]), select(x[0], x[2], x[4])};
      case Op::Splat: return {splat(x[0], lanes), splat(x[1], lanes)};
      case Op::Lane: return {lane(x[0], which), lane(x[1], which)};
      case Op::Pack: return {pack_every_other(x, 0), pack_every_other(x, 1)};
      case Op::Load: return load_parts(x[0], x[1], lanes, old.attribute == kAligned);
      case Op::Store: store_parts(x[0], x[1], {x[2], x[3]}, old.attribute == kAligned); return {};
      case Op::Prefetch: prefetch(x[0], first_part(x[1]), which); return {};
      case Op::AtomicAdd:
        for (const int part : {0, 1}) atomic_add(x[0], first_part(x[1]) + part, x[2 + part]);
        return {};
      default: return compute_widened(old.op, x);
    }
  }

  static Value pack_every_other(const Values& values, size_t first) {
    Values lanes;
    for (size_t i = first; i < values.size(); i += 2) lanes.push_back(values[i]);
    return pack(lanes);
  }

  Values copy(const Instruction& old, const Values& operands) {
    Instruction instruction = {old.op, operands, old.attribute};
    for (const Block& block : old.blocks) {
      instruction.blocks.push_back(Builder::active().block(
          lowered_types(block.arguments),
          [&](const Values& arguments) { return lower(block, arguments); }));
    }
    return Builder::active().emit(std::move(instruction), lowered_types(old.results));
  }

  size_t count_for(Value old) const { return is_pair(old_.type_of(old)) ? 2 : 1; }

  Types lowered_types(const Values& old_values) const {
    Types types;
    for (const Value old : old_values) {
      types.insert(types.end(), count_for(old), part_of(old_.type_of(old)));
    }
    return types;
  }

  Values translate(const Values& old_values) const {
    Values values;
    for (const Value old : old_values) {
      values.append(translation_[old.id].begin(), translation_[old.id].end());
    }
    return values;
  }

  void bind(const Values& old_values, const Values& values) {
    const Value* next = values.begin();
    for (const Value old : old_values) {
      translation_[old.id] = Values(next, next + count_for(old));
      next += count_for(old);
    }
  }

  const Function& old_;
  std::vector<Values> translation_;
};

}  // namespace

Function lower_complex(Function function) {
  const bool has_complex = std::ranges::any_of(function.types, is_complex, &Type::dtype);
  return has_complex ? ComplexLowering(function).run() : std::move(function);
}

}  // namespace ocl::passes
