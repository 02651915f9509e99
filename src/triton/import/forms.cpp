#include "triton/import/forms.h"

#include "mlir/text/core_forms.h"
#include "mlir/text/pattern.h"

namespace ocl::mlir::triton {
namespace {

const Type* loaded_through(Reader& in, const Type* pointers) {
  const Type& pointer = pointers->element();
  if (pointer.name != "tt.ptr") return pointers;  // old IR gives the result's type
  if (!pointers->is_shaped()) return pointer.parts[0];
  return in.keep(Type{.name = "tensor", .shape = pointers->shape, .parts = pointer.parts});
}

void read_access(Reader& in, Operation& operation) {
  in.operands(operation.operands);
  while (in.sees_word()) {  // hints for caches
    in.word();
    in.expect("=");
    in.word_or_attribute();
  }
  in.optional_dictionary(operation.attributes);
  in.expect(":");
}

void load_form(Reader& in, Operation& operation) {
  read_access(in, operation);
  const Type* written = in.type();
  in.add_result(operation, in.accept("->") ? in.type() : loaded_through(in, written));
}

void store_form(Reader& in, Operation& operation) {
  read_access(in, operation);
  in.types();
}

void descriptor_load_form(Reader& in, Operation& operation) {
  static const Form start = pattern("% [ %* ]");
  start(in, operation);
  load_form(in, operation);
}

void split_form(Reader& in, Operation& operation) {
  static const Form start = pattern("% {} : type -> result");
  start(in, operation);
  in.add_result(operation, in.type_of(operation.results[0]));
}

void unsplat_form(Reader& in, Operation& operation) {
  static const Form start = pattern("% {} :");
  start(in, operation);
  in.add_result(operation, &in.type()->element());
}

// The scales stand beside their factors here, and last in the generic form.
void scaled_dot_form(Reader& in, Operation& operation) {
  static const Form rest = pattern(
      "% lhs = $a_elem_type rhs = $b_elem_type {} : type (? , type ) * type (? , type ) -> result");
  ValueIds scales;
  Attribute counts = {Attribute::Kind::Array};
  counts.items.assign(3, in.keep(Attribute{.kind = Attribute::Kind::Integer, .integer = 1}));
  for (int factor = 0; factor < 2; ++factor) {
    operation.operands.push_back(in.operand());
    const bool is_scaled = in.accept("scale");
    if (is_scaled) scales.push_back(in.operand());
    counts.items.push_back(is_scaled ? counts.items[0] : in.keep({Attribute::Kind::Integer}));
    in.expect(",");
  }
  rest(in, operation);
  operation.operands.insert(operation.operands.end(), scales.begin(), scales.end());
  operation.attributes["operandSegmentSizes"] = in.keep(std::move(counts));
}

void barrier_form(Reader& in, Operation& operation) {
  do {
    in.word();
  } while (in.accept("|"));
  in.optional_dictionary(operation.attributes);
}

void add_types(Forms& forms) {
  forms.types["tt.ptr"] = [](Reader& in, Type& type) { type.parts = {in.type()}; };
  forms.types["tt.tensordesc"] = [](Reader& in, Type& type) {
    if (in.sees("tensor")) {
      type.parts = {in.type()};
    } else {
      Type block = {"tensor"};
      in.shape_and_element(block);
      type.parts = {in.keep(std::move(block))};
    }
  };
}

Forms make_forms() {
  Forms forms = core_forms();
  add_types(forms);
  forms.add({"tt.func"}, function_form);
  forms.add({"tt.return", "tt.reduce.return", "tt.scan.return", "tt.map_elementwise.return"},
            terminator_form());
  forms.add({"tt.load"}, load_form);
  forms.add({"tt.store"}, store_form);
  forms.add({"tt.descriptor_load"}, descriptor_load_form);
  forms.add({"tt.split"}, split_form);
  forms.add({"tt.unsplat"}, unsplat_form);
  forms.add({"tt.dot_scaled"}, scaled_dot_form);
  forms.add({"ttg.barrier"}, barrier_form);
  forms.add({"tt.int_to_ptr", "tt.ptr_to_int", "tt.bitcast", "tt.splat", "tt.expand_dims",
             "tt.broadcast", "tt.cat", "tt.join", "tt.trans", "tt.histogram"},
            pattern("%* {} : type -> result"));
  forms.add({"tt.precise_sqrt", "tt.precise_divf", "tt.approx_divf", "tt.mulhiui", "tt.make_range"},
            pattern("%* {} : result"));
  forms.add({"tt.get_program_id", "tt.get_num_programs"}, pattern("$axis {} : result"));
  forms.add({"tt.gather", "tt.descriptor_gather"}, pattern("% [ %* ] {} : signature"));
  forms.add({"tt.atomic_load", "tt.atomic_cas"}, pattern("$sem , $scope , %* {} : signature"));
  forms.add({"gpu.barrier", "tt.grid_dependency_wait", "tt.grid_dependency_launch_dependents"},
            pattern("{}"));
  constexpr std::pair<std::string_view, std::string_view> kPatterns[] = {
      {"tt.addptr", "% , % {} : result , type"},
      {"tt.advance", "% , [ %* ] {} : result:tt.ptr"},
      {"tt.assert", "% , $message (? , $file , $function , $line ) {} : type"},
      {"tt.atomic_poll", "$sem , $scope , %* (? timeout % ) {} : types -> result"},
      {"tt.atomic_rmw", "$atomic_rmw_op , $sem , $scope , %* {} : signature"},
      {"tt.atomic_store", "$sem , $scope , %* {} : type"},
      {"tt.call", "$callee ( %* ) {} : signature"},
      {"tt.clampf", "%* , propagateNan = $propagateNan {} : result"},
      {"tt.descriptor_reduce", "$kind , % [ %* ] , % {} : types"},
      {"tt.descriptor_scatter", "% [ %* ] , % {} : types"},
      {"tt.descriptor_store", "% [ %* ] , % {} : types"},
      {"tt.dot", "%* (? , inputPrecision = $inputPrecision ) {} : type * type -> result"},
      {"tt.elementwise_inline_asm", "$asm_string {} (? %* : types ) -> results"},
      {"tt.extern_elementwise", "%* {} : signature"},
      {"tt.fp_to_fp", "% {} (? , rounding = $rounding ) : type -> result"},
      {"tt.make_tensor_descriptor", "% , [ %* ] , [ %* ] {} : type , result:tt.tensordesc"},
      {"tt.make_tensor_ptr", "% , [ %* ] , [ %* ] , [ %* ] {} : result:tt.ptr"},
      {"tt.print", "$prefix {} (? : %* : types )"},
      {"tt.reshape", "% ?allow_reorder ?efficient_layout {} : type -> result"},
      {"llvm.intr.assume", "% : type"},
  };
  for (const auto& [name, words] : kPatterns) forms.add({name}, pattern(words));
  return forms;
}

}  // namespace

const Forms& triton_forms() {
  static const Forms forms = make_forms();
  return forms;
}

}  // namespace ocl::mlir::triton
