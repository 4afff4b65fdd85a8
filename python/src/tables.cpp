// Data on its way in, and results on their way out. Arrays of doubles cross as bytes, which numpy views.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <shoal/data/data.hpp>
#include <shoal/io/dataset_file.hpp>
#include <shoal/io/report.hpp>

#include "io/arrays.hpp"
#include "io/netcdf/location.hpp"
#include "parts.hpp"

namespace shoal::python {
namespace {

namespace nb = nanobind;
using Texts = std::vector<std::string>;
using Dimension = Dataset::Dimension;

nb::bytes bytes_of(const std::vector<double>& values) {
  return nb::bytes(values.data(), values.size() * sizeof(double));
}

std::vector<double> doubles_of(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  const auto* first = static_cast<const double*>(bytes.data());
  return {first, first + bytes.size() / sizeof(double)};
}

nb::tuple tuple_of(const Dimension& dimension) {
  return nb::make_tuple(dimension.name, dimension.kind, bytes_of(dimension.values), dimension.labels);
}

nb::tuple tuple_of(const Dataset::Variable& variable) {
  return nb::make_tuple(variable.name, variable.dimensions, bytes_of(variable.values), variable.dates);
}

template <class Item>
nb::list tuples_of(const std::vector<Item>& items) {
  nb::list list;
  for (const Item& item : items) list.append(tuple_of(item));
  return list;
}

// A group's variables, with elements such as mean[0] and mean[1] gathered as they are in a .nc file.
nb::list arrays_in(const Dataset& dataset, const std::string& group) {
  nb::list arrays;
  for (const io::Array& array : io::arrays_of(dataset.group(group))) {
    nb::list elements;
    for (const Dataset::Variable* element : array.elements) elements.append(element->name);
    arrays.append(nb::make_tuple(array.name, elements, tuples_of(array.axes)));
  }
  return arrays;
}

nb::tuple contents_of(const Dataset& dataset) {
  nb::list groups;
  for (const Dataset::Group& group : dataset.groups()) {
    groups.append(nb::make_tuple(group.name(), tuples_of(group.dimensions()), tuples_of(group.variables())));
  }
  return nb::make_tuple(dataset.attributes(), groups);
}

void add_dimension(Dataset::Group& group, nb::handle dimension) {
  const auto name = nb::cast<std::string>(dimension[0]);
  const auto kind = nb::cast<Dimension::Kind>(dimension[1]);
  if (kind == Dimension::Kind::Text) {
    group.labels(name, nb::cast<Texts>(dimension[3]));
  } else if (kind == Dimension::Kind::Counter) {
    group.counter(name, doubles_of(dimension[2]).size());
  } else {
    group.coordinates(name, doubles_of(dimension[2]), kind == Dimension::Kind::Date);
  }
}

void restore(Dataset& uninitialised, const nb::tuple& contents) {
  Dataset dataset;
  for (const nb::handle attribute : contents[0]) {
    dataset.set(nb::cast<std::string>(attribute[0]), nb::cast<Dataset::Value>(attribute[1]));
  }
  for (const nb::handle saved : contents[1]) {
    Dataset::Group& group = dataset.group(nb::cast<std::string>(saved[0]));
    for (const nb::handle dimension : saved[1]) add_dimension(group, dimension);
    for (const nb::handle variable : saved[2]) {
      group.add(nb::cast<std::string>(variable[0]), nb::cast<Texts>(variable[1]), doubles_of(variable[2]),
                nb::cast<bool>(variable[3]));
    }
  }
  new (&uninitialised) Dataset(std::move(dataset));
}

}  // namespace

void bind_tables(nb::module_& module) {
  nb::class_<Data>(module, "Data", "Named columns of equal length.")
      .def(nb::init<>())
      .def("add",
           [](Data& data, const std::string& name, const nb::bytes& values) { data.add(name, doubles_of(values)); })
      .def("add_text", [](Data& data, const std::string& name, const Texts& cells) { data.add_text(name, cells); });

  nb::enum_<Dimension::Kind>(module, "Coordinates")
      .value("Counter", Dimension::Kind::Counter)
      .value("Number", Dimension::Kind::Number)
      .value("Date", Dimension::Kind::Date)
      .value("Text", Dimension::Kind::Text);

  nb::class_<Dataset>(module, "Dataset", "Named groups of variables over shared dimensions.")
      .def("contents", contents_of)
      .def("arrays", arrays_in)
      .def("__getstate__", contents_of)
      .def("__setstate__", restore)
      .def("write", write_dataset)
      .def("html", [](const Dataset& dataset, const std::string& title) { return Report(title).add(dataset).html(); })
      .def("write_report", [](const Dataset& dataset, const std::string& title, const std::string& path) {
        Report(title).add(dataset).write(path);
      });
  module.def("read_dataset", [](const std::string& path) { return read_dataset(path); });
  module.def("use_netcdf_library", [](const std::string& path) { io::other_netcdf_library = path; });
}

}  // namespace shoal::python
