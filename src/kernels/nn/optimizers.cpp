#include "kernels/nn/optimizers.h"

#include <cmath>

#include "ir/math.h"
#include "kernels/loops/map.h"

namespace ocl::kernels {
namespace {

using namespace ir;

Value is_finite(Value x) { return fabs(x) < Number::highest(x.dtype()); }

// What the optimizers have in common.
struct Update {
  Update(Row& chunk, Accesses parts, Accesses settings)
      : chunk(chunk),
        parameter(parts[0]),
        stored_gradient(parts[1]),
        loss_scale(settings[1]),
        rate(as_parameter(settings[0])),
        is_wanted(eq(settings[2].load(), 0)),
        decay(settings[3]),
        sign(settings[4]) {}

  Value as_parameter(Value value) const { return cast(value, compute_type(parameter.dtype())); }

  // A parameter that is infinite stays so if there is no decay.
  Value with_decay(Value x, Value factor) const {
    return select(eq(decay, 0), x, mul_add(factor * decay, parameter.load(), x));
  }

  // `next` takes the gradient to descend, and gives the parameter.
  void each(const std::function<Value(Value gradient)>& next) const {
    when(is_wanted, [&] {
      chunk.each([&] {
        Value gradient = as_parameter(stored_gradient);
        if (loss_scale.kind() == Operand::Kind::Read) {
          gradient = gradient / as_parameter(loss_scale);
          stored_gradient.store(gradient);
        }
        parameter.store(next(sign * gradient));
      });
    });
  }
  Value decayed_gradient(Value gradient) const { return with_decay(gradient, like(decay, 1)); }

  Row& chunk;
  Access parameter;
  Access stored_gradient;
  Access loss_scale;
  Value rate;
  Value is_wanted;
  Value decay;
  Value sign;
};

// Host values, in the type that the parameters are computed in.
struct Numbers {
  explicit Numbers(const DenseCalls& calls)
      : dtype(calls.list.empty() ? DType::F32 : compute_type(calls.list[0].parts[0].dtype)) {}

  Operand operator()(double value) const { return scalar(Number(value).to(dtype)); }
  // The settings of an Update.
  OperandList operator()(const OptimizerStep& step) const {
    return {step.learning_rate, read_or(step.loss_scale, 1), read_or(step.found_infinity, 0),
            (*this)(step.weight_decay), (*this)(step.maximizes ? -1 : 1)};
  }

  DType dtype;
};

}  // namespace

// A beta is so near 1 that float32 would lose digits of 1 - beta, so it comes in other forms.
void adam(const DenseCalls& calls, const OptimizerStep& step, const Adam& options) {
  const Numbers as(calls);
  multi_tensor(
      options.decouples_decay ? "fused_adamw" : "fused_adam", calls,
      [](Row& chunk, Accesses parts, Accesses settings, Value rest1, Value log_beta1, Value beta2,
         Value rest2, Value log_beta2, Value epsilon, bool decouples_decay) {
        const Update update(chunk, parts, settings);
        const Value steps = update.as_parameter(parts[5]);
        const Value step_size = update.rate / -expm1(steps * log_beta1);
        const Value correction = 1 / sqrt(-expm1(steps * log_beta2));
        update.each([&](Value gradient) {
          Value parameter = update.parameter;
          if (decouples_decay) {
            parameter = update.with_decay(parameter, -update.rate);
          } else {
            gradient = update.decayed_gradient(gradient);
          }
          const Value mean = math::lerp(update.as_parameter(parts[2]), gradient, rest1);
          const Value mean_square =
              mul_add(rest2 * gradient, gradient, beta2 * update.as_parameter(parts[3]));
          const Value largest = parts[4].kind() == Operand::Kind::Absent
                                    ? mean_square
                                    : math::maximum(update.as_parameter(parts[4]), mean_square);
          parts[2].store(mean);
          parts[3].store(mean_square);
          parts[4].store(largest);
          return parameter - step_size * mean / mul_add(sqrt(largest), correction, epsilon);
        });
      },
      as(step), as(1 - options.beta1), as(std::log(options.beta1)), as(options.beta2),
      as(1 - options.beta2), as(std::log(options.beta2)), as(options.epsilon),
      options.decouples_decay);
}

void sgd(const DenseCalls& calls, const OptimizerStep& step, const Sgd& options) {
  const Numbers as(calls);
  multi_tensor(
      "fused_sgd", calls,
      [](Row& chunk, Accesses parts, Accesses settings, Value momentum, Value undamped,
         Value is_first_step, Value is_nesterov) {
        const Update update(chunk, parts, settings);
        update.each([&](Value gradient) {
          Value direction = update.decayed_gradient(gradient);
          if (parts[2].kind() != Operand::Kind::Absent) {
            const Value velocity =
                select(is_first_step, direction,
                       mul_add(undamped, direction, momentum * update.as_parameter(parts[2])));
            parts[2].store(velocity);
            direction = select(is_nesterov, mul_add(momentum, velocity, direction), velocity);
          }
          return mul_add(-update.rate, direction, update.parameter.load());
        });
      },
      as(step), as(options.momentum), as(1 - options.dampening), scalar(options.is_first_step),
      scalar(options.is_nesterov));
}

void adagrad(const DenseCalls& calls, const OptimizerStep& step, double rate_decay,
             double epsilon) {
  const Numbers as(calls);
  multi_tensor(
      "fused_adagrad", calls,
      [](Row& chunk, Accesses parts, Accesses settings, Value rate_decay, Value epsilon) {
        const Update update(chunk, parts, settings);
        const Value rate = update.rate / (1 + (update.as_parameter(parts[3]) - 1) * rate_decay);
        update.each([&](Value gradient) {
          gradient = update.decayed_gradient(gradient);
          const Value squares = mul_add(gradient, gradient, update.as_parameter(parts[2]));
          parts[2].store(squares);
          return update.parameter.load() - rate * gradient / (sqrt(squares) + epsilon);
        });
      },
      as(step), as(rate_decay), as(epsilon));
}

void unscale(const DenseCalls& calls, const View& found_infinity, const View& inverse_scale) {
  multi_tensor(
      "unscale", calls,
      [](Row& chunk, Accesses parts, Value inverse_scale, Value found_infinity) {
        chunk.each([&] {
          const Value x = parts[0];
          when(any_lane(~is_finite(x)), [&] {
            store(found_infinity, index_constant(0), constant(found_infinity.dtype(), 1));
          });
          parts[0].store(x * cast_like(inverse_scale, x));
        });
      },
      read(inverse_scale), found_infinity.buffer());
}

void update_loss_scale(const View& scale, const View& good_steps, const View& found_infinity,
                       double growth, double backoff, int64_t interval) {
  map<Lanes::Scalar>(
      "update_loss_scale",
      [](Access scale, Access good_steps, Value found_infinity, Value growth, Value backoff,
         Value interval) {
        const Value failed = ne(found_infinity, 0);
        const Value steps = good_steps.load() + 1;
        const Value is_due = eq(cast_like(steps, interval), interval);
        const Value now = scale;
        const Value grown = select(is_due & is_finite(now * growth), now * growth, now);
        scale.store(select(failed, now * backoff, grown));
        good_steps.store(select(failed | is_due, 0, steps));
      },
      write(scale), write(good_steps), read(found_infinity), Number(growth).to(scale.dtype),
      Number(backoff).to(scale.dtype), Number(interval));
}

}  // namespace ocl::kernels
