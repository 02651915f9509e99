#include <utility>

#include "triton/import/importer.h"

namespace ocl::mlir::triton {

void Importer::import_operation(const Operation& operation) {
  static const std::unordered_map<std::string_view, Handler> handlers = {
      {"arith.constant", &Importer::constant},
      {"cf.assert", &Importer::assertion},
      {"gpu.barrier", &Importer::fence},
      {"llvm.intr.assume", &Importer::nothing},
      {"scf.execute_region", &Importer::call},
      {"scf.for", &Importer::for_loop},
      {"scf.if", &Importer::branch},
      {"scf.while", &Importer::while_loop},
      {"tt.addptr", &Importer::add_to_pointer},
      {"tt.advance", &Importer::advance_block},
      {"tt.approx_divf", &Importer::renamed},
      {"tt.assert", &Importer::assertion},
      {"tt.atomic_cas", &Importer::atomic},
      {"tt.atomic_load", &Importer::atomic},
      {"tt.atomic_poll", &Importer::poll},
      {"tt.atomic_rmw", &Importer::atomic},
      {"tt.atomic_store", &Importer::atomic},
      {"tt.bitcast", &Importer::cast_bits},
      {"tt.broadcast", &Importer::view},
      {"tt.call", &Importer::call},
      {"tt.cat", &Importer::join},
      {"tt.clampf", &Importer::clamp},
      {"tt.descriptor_gather", &Importer::descriptor_access},
      {"tt.descriptor_load", &Importer::descriptor_access},
      {"tt.descriptor_reduce", &Importer::descriptor_access},
      {"tt.descriptor_scatter", &Importer::descriptor_access},
      {"tt.descriptor_store", &Importer::descriptor_access},
      {"tt.dot", &Importer::dot},
      {"tt.dot_scaled", &Importer::scaled_dot},
      {"tt.elementwise_inline_asm", &Importer::refuse_assembly},
      {"tt.expand_dims", &Importer::view},
      {"tt.extern_elementwise", &Importer::library_call},
      {"tt.fp_to_fp", &Importer::convert_float},
      {"tt.gather", &Importer::gather},
      {"tt.get_num_programs", &Importer::grid_input},
      {"tt.get_program_id", &Importer::grid_input},
      {"tt.grid_dependency_launch_dependents", &Importer::nothing},
      {"tt.grid_dependency_wait", &Importer::nothing},
      {"tt.histogram", &Importer::histogram},
      {"tt.int_to_ptr", &Importer::cast_bits},
      {"tt.join", &Importer::join},
      {"tt.load", &Importer::load},
      {"tt.make_range", &Importer::range},
      {"tt.make_tensor_descriptor", &Importer::make_block},
      {"tt.make_tensor_ptr", &Importer::make_block},
      {"tt.map_elementwise", &Importer::apply},
      {"tt.mulhiui", &Importer::renamed},
      {"tt.precise_divf", &Importer::renamed},
      {"tt.precise_sqrt", &Importer::renamed},
      {"tt.print", &Importer::print},
      {"tt.ptr_to_int", &Importer::cast_bits},
      {"tt.reduce", &Importer::reduce_or_scan},
      {"tt.reshape", &Importer::view},
      {"tt.scan", &Importer::reduce_or_scan},
      {"tt.splat", &Importer::view},
      {"tt.split", &Importer::split},
      {"tt.store", &Importer::store},
      {"tt.trans", &Importer::view},
      {"tt.unsplat", &Importer::view},
      {"ttg.barrier", &Importer::fence},
      {"ub.poison", &Importer::poison},
  };
  // An error leaves `op_` at its operation.
  const Operation* outer = std::exchange(op_, &operation);
  if (const auto handler = handlers.find(operation.name); handler != handlers.end()) {
    (this->*handler->second)();
  } else if (!import_arithmetic()) {
    fail<Unsupported>("this operation is not supported");
  }
  const Attribute* promise = operation.find("tt.divisibility");
  if (promise != nullptr && operation.results.size() == 1) record_multiple(*promise);
  op_ = outer;
}

void Importer::refuse_assembly() {
  fail<Unsupported>("inline assembly cannot run on an OpenCL device");
}

}  // namespace ocl::mlir::triton
