#pragma once

#include "kernels/linalg/blocks.h"

// Runs the OpenCL C kernels of this folder, in which a team of work-items shares one piece of one
// matrix. team.cl has what they are written with. Sizes and strides are all parameters, so there
// is one kernel for each type and size of team.
namespace ocl::kernels::linalg {

// One work-item on a CPU. On a GPU, a small or a large group.
int team_size(const View& a);

// For work that is cut into many more pieces than a device has compute units.
int small_team_size(const View& a);

// How many columns of `a` a team factors in one launch: a block, or fewer if they are very long.
int64_t panel_width(const View& a);

// A kernel's argument. It sees a number as `name()`, and a view as MATRIX(name, batch) or,
// for its first column, as SCALARS or VECTOR.
struct Named {
  struct Staged {
    const char* name;
    Values values;
  };

  Named(const char* name, int64_t number) : name(name), number(number) {}
  Named(const char* name, const View& view) : name(name), view(&view) {}
  Staged stage(launch::Arguments& arguments) const;

  const char* name;
  int64_t number = 0;
  const View* view = nullptr;
};

struct Teams {
  int64_t count;
  int size;
  // For a kernel that keeps rows in registers: HELD for each member, of HELD_WIDTH columns.
  int held = 0;
  int held_width = 0;
};

// The first argument is a view, and gives the device and the types `Scalar` and `Real`.
void run_teams(const char* name, const char* source, Teams teams,
               std::initializer_list<Named> arguments);

}  // namespace ocl::kernels::linalg
