#include "kernels/handwritten/callbacks.h"

#include "kernels/handwritten/loops.cl.h"

namespace ocl::kernels {

using namespace ir;

void add_callback(Kernel& kernel, const std::string& name, const Types& own,
                  const BlockBody& body) {
  const Builder& main = Builder::active();
  Types types = types_of(main.arguments());
  const size_t shared = types.size();
  types.insert(types.end(), own.begin(), own.end());
  Builder builder(name, types, main.index_type());
  const Values& all = builder.arguments();
  kernel.callbacks.push_back(builder.finish(body(Values(all.begin() + shared, all.end()))));
}

std::string with_loop_macros(const std::string& source) { return kHandwrittenLoopsSource + source; }

}  // namespace ocl::kernels
