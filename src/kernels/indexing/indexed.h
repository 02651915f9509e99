#pragma once

#include "kernels/indexing/indexing.h"
#include "kernels/loops/access.h"

namespace ocl::kernels {

struct Element {
  Value buffer;
  Value offset;
  Value exists;
};

// A tensor under an Indexing, as an argument of a body.
struct Indexed {
  struct Staged {
    Value buffer;
    Values sizes;
    Values strides;
    bool wraps;

    // `place` is what Indexed::place gave.
    Element locate(Accesses place) const;
  };

  Indexed(const char* name, const View& tensor, const Indexing& indexing);

  // The offset that the followed dimensions give, then each index.
  OperandList place() const;
  Staged stage(launch::Arguments& arguments) const;

  View tensor;
  const Indexing& indexing;
};

}  // namespace ocl::kernels
