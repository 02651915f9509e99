#pragma once

#include <gmock/gmock.h>

#include "codegen/opencl.h"
#include "ir/statements.h"
#include "passes/pipeline.h"

// Kernels that are built and inspected without a device.
namespace ocl::test {

constexpr ir::Type buffer_of(ir::DType dtype) { return {dtype, 1, ir::Space::Global}; }

inline ir::Kernel trace(const ir::Types& parameters,
                        const std::function<void(const ir::Values&)>& body) {
  ir::Builder builder("test", parameters);
  body(builder.arguments());
  return {.name = "test", .main = builder.finish()};
}

inline int count(const ir::Function& function, ir::Op op) {
  int found = 0;
  walk(function.body, [&](const ir::Instruction& it) { found += it.op == op ? 1 : 0; });
  return found;
}

inline codegen::Program compile(ir::Kernel kernel, const ir::Target& target = {}) {
  passes::lower(kernel, target);
  return codegen::generate(kernel, target);
}

template <class Exception>
auto throws(const std::string& part_of_message) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(part_of_message));
}

}  // namespace ocl::test
