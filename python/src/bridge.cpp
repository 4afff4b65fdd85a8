#include "bridge.hpp"

#include <nanobind/stl/string.h>

#include <set>
#include <shoal/support/error.hpp>

#include "parts.hpp"
#include "trace/recorder.hpp"

namespace shoal::python {
namespace {

nb::object slot_or_number(const Real& value) {
  if (Recorder::active() == nullptr) return nb::float_(value.constant());
  nb::object slot = nb::inst_alloc(nb::type<PythonReal>());
  new (nb::inst_ptr<PythonReal>(slot)) PythonReal(value);
  nb::inst_mark_ready(slot);
  return slot;
}

nb::list slots_or_numbers(const Vector& values) {
  nb::list list;
  for (const Real& value : values) list.append(slot_or_number(value));
  return list;
}

}  // namespace

nb::object helper(const char* name) {
  static const nb::handle bridge = nb::module_::import_("shoal._bridge").release();
  return bridge.attr(name);
}

void with_library_errors(const std::function<void()>& work) {
  try {
    work();
  } catch (const nb::python_error& error) {
    if (!error.matches(helper("InputError"))) throw;
    const std::string message = nb::str(error.value()).c_str();
    if (error.matches(helper("ModelError"))) throw ModelError(message);
    throw InputError(message);
  }
}

SourceLine python_line() {
  static std::set<std::string> files;  // A SourceLine does not own its text. The interpreter's lock guards this set.
  const nb::object place = helper("user_line")();
  return {files.insert(nb::cast<std::string>(place[0])).first->c_str(), nb::cast<int>(place[1])};
}

nb::object to_python(const Real& value) { return helper("real_of")(slot_or_number(value)); }
nb::object to_python(const Bool& value) { return helper("condition_of")(slot_or_number(value)); }
nb::object to_python(const Vector& values) { return helper("array_of")(slots_or_numbers(values), values.size()); }

nb::object to_python(const Matrix& values) {
  return helper("array_of")(slots_or_numbers(values.elements()), values.rows(), values.columns());
}

Real FromPython<Real>::convert(nb::handle object) {
  if (PyFloat_CheckExact(object.ptr())) return PyFloat_AsDouble(object.ptr());
  const nb::object held = nb::isinstance<PythonReal>(object) ? nb::borrow(object) : helper("slot_of")(object);
  return nb::isinstance<PythonReal>(held) ? nb::inst_ptr<PythonReal>(held)->real : Real(nb::cast<double>(held));
}

Bool FromPython<Bool>::convert(nb::handle object) {
  return Recorder::condition(from_python<Real>(helper("truth")(object)));
}

Vector FromPython<Vector>::convert(nb::handle object) {
  const nb::object items = helper("elements_of")(object);
  std::vector<Real> elements;
  elements.reserve(nb::len(items));
  for (const nb::handle item : items) elements.push_back(from_python<Real>(item));
  return elements;
}

Matrix FromPython<Matrix>::convert(nb::handle object) {
  const nb::object rows = helper("rows_of")(object);
  if (nb::isinstance<Table>(rows)) return nb::cast<const Table&>(rows);
  Matrix matrix(nb::len(rows), nb::len(nb::object(rows[0])));
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    const nb::object row = rows[i];
    for (std::size_t j = 0; j < matrix.columns(); ++j) matrix(i, j) = from_python<Real>(row[j]);
  }
  return matrix;
}

std::string FromPython<std::string>::convert(nb::handle object) { return nb::str(object).c_str(); }

void define_any(nb::module_& module, const char* name, std::function<nb::object(const nb::tuple&)> function) {
  const std::string signature = std::string("def ") + name + "(*arguments: typing.Any) -> typing.Any";
  module.def(
      name, [function = std::move(function)](const nb::args& arguments) { return function(arguments); },
      nb::sig(signature.c_str()));
}

void bind_slots(nb::module_& module) {
  nb::class_<PythonReal>(module, "Slot", "A place on the tape, which holds one number for each particle.")
      .def("__init__", [](PythonReal* slot, nb::handle value) { new (slot) PythonReal(from_python<Real>(value)); })
      .def("assign", [](PythonReal& slot, nb::handle value) { slot.real = from_python<Real>(value); })
      .def("copy", [](const PythonReal& slot) { return slot_or_number(slot.real); });

  nb::class_<Table>(module, "Table", "Constants in rows and columns, from the bytes of an array of doubles.")
      .def("__init__", [](Table* table, const nb::bytes& bytes, std::size_t columns) {
        const auto* first = static_cast<const double*>(bytes.data());
        new (table) Table(std::vector(first, first + bytes.size() / sizeof(double)), columns);
      });

  module.def("blank_slots", [](std::size_t count) { return slots_or_numbers(Vector(count)); });
  module.def("is_tracing", [] { return Recorder::active() != nullptr; });
}

}  // namespace shoal::python
