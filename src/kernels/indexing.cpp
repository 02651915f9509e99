#include "kernels/indexing.h"

#include "kernels/elementwise.h"
#include "kernels/map.h"

namespace ocl::kernels {
namespace {

using namespace ir;

struct Element {
  Value buffer;
  Value offset;
  Value exists;
};

struct Indexed {
  struct Staged {
    Value buffer;
    Values sizes;
    Values strides;
    bool wraps;

    // `place` is what Indexed::place gave.
    Element locate(Accesses place) const {
      Element element = {buffer, place[0], constant(DType::Bool, true)};
      for (int i = 1; i < place.count; ++i) {
        const Value given = cast(place[i], DType::I64);
        const Value size = cast(sizes[i - 1], DType::I64);
        const Value index = wraps ? select(given < 0, given + size, given) : given;
        const Value is_valid = (index >= 0) & (index < size);
        report_if(~is_valid, Problem::IndexOutOfRange, given, size);
        element.exists = element.exists & is_valid;
        element.offset = element.offset + to_index(select(is_valid, index, 0)) * strides[i - 1];
      }
      return element;
    }
  };

  Indexed(const char* name, const View& tensor, const Indexing& indexing)
      : tensor(tensor), indexing(indexing) {
    require<IndexError>(tensor.count() > 0 || product(indexing.shape) == 0,
                        "{}: index is out of bounds for a dimension of size 0", name);
  }

  // The offset that the followed dimensions give, then each index.
  OperandList place() const {
    Dims strides;
    for (const int64_t dim : indexing.followed) {
      strides.push_back(dim == Indexing::kNone ? 0 : tensor.strides[dim]);
    }
    OperandList list = {on_device(tensor.device, offsets(indexing.shape, strides))};
    for (const Indexing::Index& index : indexing.indices) list.push_back(read(index.values));
    return list;
  }

  Staged stage(launch::Arguments& arguments) const {
    Dims sizes;
    Dims strides;
    for (const Indexing::Index& index : indexing.indices) {
      sizes.push_back(tensor.sizes[index.dim]);
      strides.push_back(tensor.strides[index.dim]);
    }
    return {arguments(tensor.buffer()), arguments(sizes), arguments(strides),
            arguments(indexing.wraps)};
  }

  View tensor;
  const Indexing& indexing;
};

void scatter_bits(const char* name, const View& tensor, const Indexing& indexing,
                  const Operand& source) {
  const Indexed indexed(name, tensor.bits(), indexing);
  map<Lanes::Scalar>(
      name,
      [](Access source, Accesses place, const Indexed::Staged& tensor) {
        const Element to = tensor.locate(place);
        when(to.exists,
             [&] { store(to.buffer, to.offset, bitcast(source.load_exact(), to.buffer.dtype())); });
      },
      source, indexed.place(), indexed);
}

void add_atomically(const char* name, const View& tensor, const Indexing& indexing,
                    const View& source) {
  const Indexed indexed(name, tensor, indexing);
  map<Lanes::Scalar>(
      name,
      [](Value source, Accesses place, const Indexed::Staged& tensor) {
        const Element to = tensor.locate(place);
        when(to.exists, [&] { atomic_add(to.buffer, to.offset, cast_like(source, to.buffer)); });
      },
      read(source), indexed.place(), indexed);
}

}  // namespace

Indexing Indexing::along(size_t dim, const Dims& shape, const View& index) {
  Indexing indexing = {shape, {}, {{dim, index}}};
  for (size_t d = 0; d < shape.size(); ++d) {
    indexing.followed.push_back(d == dim ? kNone : static_cast<int64_t>(d));
  }
  return indexing;
}

void gather(const char* name, const View& out, const View& tensor, const Indexing& indexing) {
  const Indexed indexed(name, tensor.bits(), indexing);
  map(
      name,
      [](Access out, Accesses place, const Indexed::Staged& tensor) {
        const Element from = tensor.locate(place);
        out.store(load(from.buffer, from.offset));
      },
      write(out.bits()), indexed.place(), indexed);
}

void scatter(const char* name, const View& tensor, const Indexing& indexing, const View& source) {
  scatter_bits(name, tensor, indexing, read(source.bits()));
}

void scatter(const char* name, const View& tensor, const Indexing& indexing, Number value) {
  scatter_bits(name, tensor, indexing, scalar_bits(value, tensor.dtype));
}

void scatter_add(const char* name, const View& tensor, const Indexing& indexing,
                 const View& source) {
  if (byte_size(tensor.dtype) >= 4) return add_atomically(name, tensor, indexing, source);
  // Atomics need 32 bits; narrow floats also gain by being rounded only once.
  const Scratch wide(tensor.device, is_float(tensor.dtype) ? DType::F32 : DType::I32, tensor.sizes);
  copy(wide.view(), tensor);
  add_atomically(name, wide.view(), indexing, source);
  copy(tensor, wide.view());
}

void list_coordinates(const View& out, const View& mask, const View& running_count) {
  OperandList coordinates;
  for (size_t dim = 0; dim < mask.rank(); ++dim) coordinates.push_back(coordinate(mask.sizes, dim));
  map<Lanes::Scalar>(
      "nonzero",
      [](Value is_set, Value count, Accesses coordinates, Value out, const Values& strides) {
        when(is_set, [&] {
          for (int d = 0; d < coordinates.count; ++d) {
            store(out, (to_index(count) - 1) * strides[0] + d * strides[1],
                  cast_like(coordinates[d], out));
          }
        });
      },
      read(mask), read(running_count), coordinates, out.buffer(), out.strides);
}

}  // namespace ocl::kernels
