#include "kernels/fourier/wide_pass.h"

#include "ir/barriers.h"
#include "ir/math.h"
#include "ir/statements.h"
#include "kernels/fourier/butterfly.h"
#include "kernels/loops/walk.h"
#include "kernels/schedule_log.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int kSide = 16;
constexpr int kButterfliesInGroup = 8;
constexpr int kWideGroup = kSide * kButterfliesInGroup;
// The padding keeps both sides of the exchange out of each other's memory banks.
constexpr int kLinePitch = kSide + 1;
constexpr int kButterflyPitch = kSide * kLinePitch + 2;

struct Seat {
  Value butterfly;  // of the group's
  Value member;
};

// Neighbouring work-items take whatever is nearer together in memory.
Seat seat_along(bool points) {
  if (points) return {local_id() / kSide, local_id() % kSide};
  return {local_id() % kButterfliesInGroup, local_id() / kButterfliesInGroup};
}

constexpr auto kWidePass = [](Kernel&, const StagedOperands& operands, const StagedAxis& axis,
                              Value count, Value out, Value in, Value out_step, Value in_step,
                              Value angle_step, Value sign, Value scale, bool stores_along_points,
                              bool loads_along_points, bool is_first) {
  const Value reals = allocate_local(DType::F32, int64_t{kButterfliesInGroup} * kButterflyPitch);
  const Value imaginaries =
      allocate_local(DType::F32, int64_t{kButterfliesInGroup} * kButterflyPitch);
  const auto number_of = [&](Seat seat) {
    return group_id() * kButterfliesInGroup + seat.butterfly;
  };
  // Where the butterfly is written, where it is read, and its frequency.
  const auto places_of = [&](Seat seat) {
    return axis.advance(origin(operands), min(number_of(seat), count - 1));
  };

  const Seat reader = seat_along(loads_along_points);
  const Values places = places_of(reader);
  Points points;
  for (int i = 0; i < kSide; ++i) {
    const Value z = load(in, places[1] + (reader.member + i * kSide) * in_step);
    points.push_back(make_complex(real_part(z), imaginary_part(z) * sign));
  }
  const Value member = cast_like(reader.member, angle_step);
  const Value angle = cast_like(places[2], angle_step) * angle_step;
  if (!is_first) twiddle(points, angle * kSide);
  points = transform(points);
  twiddle(points, member * -angle_of(1, kWideRadix));
  const Value own_turn = math::unit_at(angle * member);
  for (int i = 0; i < kSide; ++i) {
    const Value z = is_first ? points[i] : points[i] * own_turn;
    const Value slot = reader.butterfly * kButterflyPitch + reader.member + i * kLinePitch;
    store(reals, slot, real_part(z));
    store(imaginaries, slot, imaginary_part(z));
  }
  global_barrier();  // `out` may be `in`

  const Seat writer = seat_along(stores_along_points);
  for (int i = 0; i < kSide; ++i) {
    const Value slot = writer.butterfly * kButterflyPitch + writer.member * kLinePitch + i;
    points[i] = make_complex(load(reals, slot), load(imaginaries, slot));
  }
  points = transform(points);
  const Value first = places_of(writer)[0];
  when(number_of(writer) < count, [&] {
    for (int i = 0; i < kSide; ++i) {
      store(out, first + (writer.member + i * kSide) * out_step,
            make_complex(real_part(points[i]) * scale, imaginary_part(points[i]) * (scale * sign)));
    }
  });
};

}  // namespace

bool suits_wide_pass(const View& data) {
  return group_size_for(data.target()) >= kWideGroup && part_type(data.dtype) == DType::F32 &&
         !launch::PlainSchedules::are_chosen();
}

void run_wide_pass(const WidePass& pass) {
  if (pass.from.count() == 0) return;
  const Dims& shape = pass.from.sizes;
  const Operand places[] = {offsets(shape, pass.to.strides), offsets(shape, pass.from.strides),
                            coordinate(shape, pass.frequency_dim)};
  Operands operands;
  for (const Operand& it : places) operands.add(it);
  const Axis axis(operands, shape, memory_order(operands, shape, ~DimSet(), Operand::Kind::Write));
  const auto real = [](double value) { return Number(value).to(DType::F32); };
  log_schedule("gpu fft in local memory");
  launch::launcher(pass.out.device)
      .run("fft",
           {ceil_div(axis.count(), kButterfliesInGroup), kWideGroup,
            pass.in.count() * 4 * launch::kWorkPerElement},
           launch::with(kWidePass, operands, axis, axis.count(), pass.out.buffer(),
                        pass.in.buffer(), pass.out_step, pass.in_step, real(pass.angle_step),
                        real(pass.is_inverse ? -1 : 1), real(pass.scale), pass.out_step == 1,
                        pass.in_step == 1, shape[pass.frequency_dim] == 1));
}

}  // namespace ocl::kernels
