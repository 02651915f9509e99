#pragma once

#include "graph/control.h"
#include "mlir/linalg/importer.h"

namespace ocl::mlir::linalg {

// A label that takes MLIR's values. Scalars travel as tensors, but for a loop's counter, which
// stays with the host.
class Junction {
 public:
  // It takes values of the types of `like`. With `counts`, the first is such a counter.
  Junction(Importer& in, const ValueIds& like, bool counts = false);

  void jump(const Values& values) { label_.jump(arguments(values)); }
  void jump_if(Expr condition, const Values& values) {
    label_.jump_if(condition, arguments(values));
  }
  Values place();

 private:
  graph::Label::Arguments arguments(const Values& values);

  Importer& in_;
  bool counts_;
  ValueIds carried_;
  graph::Label label_;
};

}  // namespace ocl::mlir::linalg
