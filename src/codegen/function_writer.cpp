#include "codegen/function_writer.h"

#include <optional>

#include "codegen/syntax.h"
#include "ir/barriers.h"
#include "support/text.h"

namespace ocl::codegen {
namespace {

using namespace ir;

class FunctionWriter {
 public:
  FunctionWriter(const Function& function, const DriverFaults& faults)
      : function_(function), faults_(faults), names_(function.types.size()) {
    const Values& arguments = function.body.arguments;
    for (size_t i = 0; i < arguments.size(); ++i) names_[arguments[i].id] = argument_name(i);
  }

  std::string run() {
    write(function_.body);
    if (!function_.body.yields.empty()) line("return {};", name(function_.body.yields[0]));
    return out_;
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> pattern, Args&&... arguments) {
    out_ += std::string(2 * depth_, ' ') + text(pattern, std::forward<Args>(arguments)...) + "\n";
  }

  Type type(Value value) const { return function_.type_of(value); }
  const std::string& name(Value value) const { return names_[value.id]; }
  const std::string& new_name(Value value) { return names_[value.id] = text("v{}", counter_++); }

  void define(Value value, const std::string& initializer) {
    line("{} {} = {};", type_name(type(value)), new_name(value), initializer);
  }

  void write(const Block& block) {
    for (const Instruction& instruction : block.instructions) {
      if (is_pure(instruction.op)) {
        write_expression(instruction);
      } else if (instruction.op == Op::If) {
        write_if(instruction);
      } else if (is_loop(instruction.op)) {
        write_loop(instruction);
      } else {
        write_memory(instruction);
      }
    }
  }

  void write_expression(const Instruction& it) {
    std::vector<Operand> operands;
    for (const Value value : it.operands) operands.push_back({name(value), type(value)});
    const std::string code = expression(it.op, operands, type(it.results[0]), it.attribute);
    if (it.op == Op::Constant) {
      names_[it.results[0].id] = code;
    } else {
      define(it.results[0], code);
    }
  }

  std::string address(const Instruction& it) const {
    return name(it.operands[0]) + " + " + name(it.operands[1]);
  }

  // Empty if the access needs vloadn or vstoren.
  std::string lvalue(const Instruction& it, Type data) const {
    if (data.lanes == 1) return text("{}[{}]", name(it.operands[0]), name(it.operands[1]));
    if (it.attribute != kAligned) return "";
    const char* space = type(it.operands[0]).space == Space::Global ? "global" : "local";
    return text("*({} {}*)({})", space, type_name(data), address(it));
  }

  bool is_moved_as_bytes(Type data) const {
    return faults_.splits_narrow_vectors && byte_size(data.dtype) < 4;
  }

  // Some drivers would access narrow lanes one by one. Scalar words would break C's aliasing rules.
  std::optional<Type> as_words(const Instruction& it, Type data) const {
    const int bytes = data.lanes * byte_size(data.dtype);
    if (it.attribute != kAligned || byte_size(data.dtype) >= 4 || bytes < 8) return std::nullopt;
    return Type{DType::U32, bytes / 4};
  }

  std::string atomic(const Instruction& it, const char* operation) const {
    const DType dtype = type(it.operands[0]).dtype;
    if (is_float(dtype)) return text("atomic_{}_float", operation);
    return text("{}_{}", byte_size(dtype) == 8 ? "atom" : "atomic", operation);
  }

  // On a Radeon, Mesa's fence leaves stale lines in the compute unit's cache. Only a volatile load
  // goes past them.
  std::string volatile_load(const Instruction& it) const {
    const Type data = type(it.results[0]);
    std::vector<std::string> lanes;
    lanes.reserve(data.lanes);
    for (int i = 0; i < data.lanes; ++i) {
      lanes.push_back(
          text("((volatile global {}*)({}))[{}]", type_name({data.dtype}), address(it), i));
    }
    return text("({})({})", type_name(data), join(lanes));
  }

  void write_memory(const Instruction& it) {
    const auto operand = [&](size_t i) { return name(it.operands[i]); };
    switch (it.op) {
      case Op::Allocate:
        return line("local {} {}[{}] __attribute__((aligned(128)));",
                    type_name({type(it.results[0]).dtype}), new_name(it.results[0]), it.attribute);
      case Op::Load: {
        if (follows_device_fence_ && type(it.operands[0]).space == Space::Global) {
          return define(it.results[0], volatile_load(it));
        }
        const Type data = type(it.results[0]);
        if (const auto words = as_words(it, data)) {
          return define(it.results[0], text("as_{}({})", type_name(data), lvalue(it, *words)));
        }
        const std::string place = lvalue(it, data);
        if (place.empty() && is_moved_as_bytes(data)) {
          return line("{0} {1}; __builtin_memcpy(&{1}, {2}, sizeof {1});", type_name(data),
                      new_name(it.results[0]), address(it));
        }
        return define(it.results[0],
                      place.empty() ? text("vload{}(0, {})", data.lanes, address(it)) : place);
      }
      case Op::Store: {
        const Type data = type(it.operands[2]);
        if (const auto words = as_words(it, data)) {
          return line("{} = as_{}({});", lvalue(it, *words), type_name(*words), operand(2));
        }
        const std::string place = lvalue(it, data);
        if (!place.empty()) return line("{} = {};", place, operand(2));
        if (is_moved_as_bytes(data)) {
          return line("{{ {} run = {}; __builtin_memcpy({}, &run, sizeof run); }}", type_name(data),
                      operand(2), address(it));
        }
        return line("vstore{}({}, 0, {});", data.lanes, operand(2), address(it));
      }
      case Op::Prefetch: return line("prefetch_past({}, {});", address(it), it.attribute);
      case Op::AtomicAdd: return line("{}({}, {});", atomic(it, "add"), address(it), operand(2));
      case Op::AtomicSwapIf:
        return define(it.results[0], text("{}({}, {}, {})", atomic(it, "cmpxchg"), address(it),
                                          operand(2), operand(3)));
      case Op::Report:
        return line("report(status, {}, reporter, {}, {});", it.attribute, operand(0), operand(1));
      case Op::LoadMatrices:
        return define(it.results[0], text("load_matrices({}, {})", address(it), it.attribute));
      case Op::ShuffleXor:
        return define(it.results[0], text("shuffle_xor({}, {})", operand(0), operand(1)));
      case Op::MatrixMultiply: return write_matrix_multiply(it);
      default: return write_barrier(static_cast<BarrierKind>(it.attribute));
    }
  }

  void write_matrix_multiply(const Instruction& it) {
    const Value result = it.results[0];
    std::vector<std::string> lanes;
    std::vector<std::string> elements;
    for (int i = 0; i < type(result).lanes; ++i) {
      lanes.push_back(text("{}.s{:x}", name(it.operands[0]), i));
      elements.push_back(text("s[{}]", i));
    }
    line("{} {};", type_name(type(result)), new_name(result));
    line("{{ float s[] = {{{}}}; multiply(s, {}, {}); {} = ({})({}); }}", join(lanes),
         name(it.operands[1]), name(it.operands[2]), name(result), type_name(type(result)),
         join(elements));
  }

  void write_barrier(BarrierKind kind) {
    switch (kind) {
      case BarrierKind::Local: return line("barrier(CLK_LOCAL_MEM_FENCE);");
      case BarrierKind::Global: return line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
      case BarrierKind::Fence: return line("mem_fence(CLK_GLOBAL_MEM_FENCE);");
      case BarrierKind::DeviceFence: follows_device_fence_ = true; return line("device_fence();");
      case BarrierKind::PtxFence: return line(R"(asm volatile("membar.gl;" ::: "memory");)");
    }
  }

  // Writes a block whose last yields go to `targets`.
  void write_nested(const Block& block, const Values& targets) {
    ++depth_;
    write(block);
    const size_t skipped = block.yields.size() - targets.size();
    for (size_t i = 0; i < targets.size(); ++i) {
      line("{} = {};", name(targets[i]), name(block.yields[skipped + i]));
    }
    --depth_;
  }

  void write_if(const Instruction& it) {
    for (const Value result : it.results) line("{} {};", type_name(type(result)), new_name(result));
    line("if ({}) {{", name(it.operands[0]));
    write_nested(it.blocks[0], it.results);
    if (!it.blocks[1].instructions.empty() || !it.results.empty()) {
      line("}} else {{");
      write_nested(it.blocks[1], it.results);
    }
    line("}}");
  }

  // The results are the loop's variables. The body works on copies, so that it may permute them.
  void write_loop(const Instruction& it) {
    const Block& body = it.blocks[0];
    follows_device_fence_ |= has_barrier(body, BarrierKind::DeviceFence);
    const size_t count = it.results.size();
    for (size_t i = 0; i < count; ++i) {
      define(it.results[i], name(it.operands[it.operands.size() - count + i]));
    }
    if (it.op == Op::For) {
      if (it.attribute > 0) line("#pragma unroll {}", it.attribute);
      const Value index = body.arguments[0];
      line("for ({0} {1} = {2}; {1} < {3}; {1} += {4}) {{", type_name(type(index)), new_name(index),
           name(it.operands[0]), name(it.operands[1]), name(it.operands[2]));
    } else {
      line("for (;;) {{");
    }
    ++depth_;
    for (size_t i = 0; i < count; ++i) {
      define(body.arguments[body.arguments.size() - count + i], name(it.results[i]));
    }
    --depth_;
    write_nested(body, it.results);
    if (it.op == Op::DoWhile) line("  if (!{}) break;", name(body.yields[0]));
    line("}}");
  }

  const Function& function_;
  const DriverFaults& faults_;
  std::vector<std::string> names_;
  std::string out_;
  size_t depth_ = 1;
  int counter_ = 0;
  bool follows_device_fence_ = false;
};

}  // namespace

std::string argument_name(size_t position) { return text("a{}", position); }

std::string write_body(const Function& function, const DriverFaults& faults) {
  return FunctionWriter(function, faults).run();
}

}  // namespace ocl::codegen
