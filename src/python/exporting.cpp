#include "python/exporting.h"

#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include "graph/aten/importer.h"
#include "graph/control.h"
#include "graph/module/host_array.h"
#include "graph/module_builder.h"
#include "support/error.h"
#include "support/interned.h"
#include "support/output_file.h"

namespace ocl {
namespace {

namespace py = pybind11;

// Python holds these, and tensors, only while their function is being written.
struct GraphScalar {
  graph::Expr expression;
};
using GraphScalars = std::vector<GraphScalar>;

graph::Exprs expressions_of(const GraphScalars& scalars) {
  graph::Exprs list;
  for (const GraphScalar& it : scalars) list.push_back(it.expression);
  return list;
}

graph::Shape constant_shape(const graph::Ids& sizes) {
  graph::Shape shape;
  for (const int64_t size : sizes) shape.push_back(graph::index(size));
  return shape;
}

graph::aten::Argument graph_argument(py::handle value) {
  using namespace graph;
  if (py::isinstance<Tensor>(value)) return {.tensor = value.cast<Tensor>()};
  if (py::isinstance<GraphScalar>(value)) return {.scalar = value.cast<GraphScalar>().expression};
  if (py::isinstance<py::bool_>(value)) return {.scalar = truth(value.cast<bool>())};
  if (py::isinstance<py::int_>(value)) return {.scalar = index(value.cast<int64_t>())};
  if (py::isinstance<py::float_>(value))
    return {.scalar = literal(DType::F64, value.cast<double>())};
  if (py::isinstance<py::str>(value)) return {.text = value.cast<std::string>()};
  graph::aten::Argument list;
  if (value.is_none()) return list;
  for (const py::handle item : value) list.items.push_back(graph_argument(item));
  return list;
}

class FunctionWriter {
 public:
  FunctionWriter(graph::ModuleBuilder& builder, graph::Graph& graph)
      : builder_(builder), graph_(graph), importer_(graph) {}

  static void bind(py::module_& module);

 private:
  using Results = std::vector<std::pair<std::string, std::optional<GraphScalars>>>;

  graph::aten::Tensors call(const std::string& name, const py::dict& arguments,
                            const Results& results, const std::string& origin) {
    graph::aten::Call made = {.name = name, .origin = origin};
    for (const auto& [key, value] : arguments)
      made.arguments[key.cast<std::string>()] = graph_argument(value);
    for (const auto& [type, shape] : results) {
      made.results.push_back({graph::parse_element(type),
                              shape ? std::optional(expressions_of(*shape)) : std::nullopt});
    }
    return importer_.run(made);
  }

  graph::ModuleBuilder& builder_;
  graph::Graph& graph_;
  graph::aten::Importer importer_;
};

void FunctionWriter::bind(py::module_& module) {
  using namespace graph;
  using Writer = FunctionWriter;
  py::class_<Writer>(module, "FunctionWriter")
      .def("add_input",
           [](Writer& it, const std::string& type, const Ids& sizes) {
             return it.importer_.add_input(parse_element(type), sizes);
           })
      .def("add_output", [](Writer& it, const Tensor& tensor) { it.importer_.add_output(tensor); })
      .def("constant",
           [](Writer& it, const std::string& type, const Ids& sizes,
              const std::shared_ptr<Data>& data) {
             return it.graph_.append(
                 {.dtype = parse_element(type), .shape = constant_shape(sizes), .data = data});
           })
      .def("variable",
           [](Writer& it, const std::string& name, const std::string& type, const Ids& sizes) {
             return it.builder_.variable(it.graph_, {name, parse_element(type), sizes});
           })
      .def("snapshot",
           [](Writer& it, const Tensor& variable) { return snapshot(it.graph_, variable); })
      .def("assign",
           [](Writer& it, const Tensor& variable, const Tensor& value) {
             require(variable.shape == value.shape,
                     "a buffer cannot be replaced by a tensor of another shape");
             assign(it.graph_, variable, value);
           })
      .def("call", &Writer::call)
      .def("scalar",
           [](Writer& /*it*/, const std::string& function, const py::list& operands) {
             Exprs list;
             for (const py::handle it : operands) list.push_back(graph_argument(it).scalar);
             if (function == "constant") return GraphScalar{list.at(0)};
             return GraphScalar{function == "float" ? cast(list.at(0), DType::F32)
                                                    : graph::call(intern(function), list)};
           })
      .def("read",
           [](Writer& it, const Tensor& tensor) {
             return GraphScalar{
                 as_size(it.graph_, cast(Tensor{tensor.node, {}}.at({}), DType::I64))};
           })
      .def("require", [](Writer& it, GraphScalar holds, const std::string& complaint) {
        it.graph_.require_that(holds.expression, complaint);
      });
}

}  // namespace

void bind_exporting(py::module_& module) {
  using namespace graph;
  const py::class_<GraphScalar> scalars(module, "GraphScalar");
  py::class_<Tensor>(module, "GraphTensor").def("size", [](const Tensor& it, size_t dim) {
    return GraphScalar{it.shape.at(dim)};
  });
  py::class_<Data, std::shared_ptr<Data>>(module, "GraphData")
      .def(py::init<int64_t, std::function<std::string()>>());
  FunctionWriter::bind(module);
  py::class_<ModuleBuilder>(module, "ModuleBuilder")
      .def(py::init())
      .def("add",
           [](ModuleBuilder& builder, const std::string& name, bool is_initializer,
              const py::function& write) {
             const ExpressionPool pool;
             Graph graph = {name};
             FunctionWriter writer(builder, graph);
             write(py::cast(&writer, py::return_value_policy::reference));
             builder.add(graph, {}, is_initializer);
           })
      .def("save", [](const ModuleBuilder& builder, const std::string& path) {
        save_file(path, [&](std::FILE* file) { builder.write(file); });
      });
  module.def("can_export",
             [](const std::string& name) { return graph::aten::rules().find(name) != nullptr; });
}

}  // namespace ocl
