#include "bridge.hpp"

#include <nanobind/stl/string.h>

#include <set>
#include <shoal/support/error.hpp>

#include "parts.hpp"
#include "trace/recorder.hpp"

namespace shoal::python {
namespace {

// A helper that is called for each number, and so is looked up only once.
nb::handle kept_helper(const char* name) { return helper(name).release(); }

Real& real_in(nb::handle slot) { return nb::inst_ptr<PythonReal>(slot)->real; }

nb::object slot_or_float(nb::handle number) {
  static const nb::handle real = kept_helper("Real"), slot_of = kept_helper("slot_of"),
                          slot = nb::str("_slot").release();
  if (PyFloat_CheckExact(number.ptr()) || nb::isinstance<PythonReal>(number)) return nb::borrow(number);
  return number.type().is(real) ? nb::getattr(number, slot) : slot_of(number);
}

std::vector<Argument<Real>> numbers_in(nb::handle items) {
  std::vector<Argument<Real>> numbers;
  for (const nb::handle item : items) numbers.push_back(argument_from<Real>(item));
  return numbers;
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

void rethrow_at(SourceLine line) {
  const nb::object rethrow = nb::cpp_function([thrown = std::current_exception()] { std::rethrow_exception(thrown); });
  with_library_errors([&] { helper("call_at")(rethrow, line.file, line.line); });
  throw;
}

SourceLine python_line() {
  static std::set<std::string> files;  // A SourceLine does not own its text. The interpreter's lock guards this set.
  static const nb::handle user_line = kept_helper("user_line");
  const nb::object place = user_line();
  return {files.insert(nb::cast<std::string>(place[0])).first->c_str(), nb::cast<int>(place[1])};
}

nb::object Outputs::slot(const Real& value) {
  if (Recorder::active() == nullptr) return nb::float_(value.constant());
  const nb::object slot = nb::inst_alloc(nb::type<PythonReal>());
  new (nb::inst_ptr<PythonReal>(slot)) PythonReal(value);
  nb::inst_mark_ready(slot);
  return slots_.emplace_back(slot);
}

nb::list Outputs::slots(const Vector& values) {
  nb::list list;
  for (const Real& value : values) list.append(slot(value));
  return list;
}

nb::object Outputs::to_python(const Real& value) {
  static const nb::handle real = kept_helper("Real");
  return Recorder::active() == nullptr ? slot(value) : real(slot(value));
}

nb::object Outputs::to_python(const Bool& value) {
  static const nb::handle condition = kept_helper("Bool");
  return Recorder::active() == nullptr ? nb::bool_(Real(value).constant() != 0) : condition(slot(value));
}

nb::object Outputs::to_python(const Vector& values) { return helper("array_of")(slots(values), values.size()); }

nb::object Outputs::to_python(const Matrix& values) {
  return helper("array_of")(slots(values.elements()), values.rows(), values.columns());
}

void Outputs::put(const Real& value) { new (nb::inst_ptr<PythonReal>(slots_.at(next_++))) PythonReal(value); }

void Outputs::put(const Vector& values) {
  for (const Real& value : values) put(value);
}

Argument<Real> FromPython<Real>::argument(nb::handle object) {
  nb::object held = slot_or_float(object);
  if (nb::isinstance<PythonReal>(held)) return [held = std::move(held)] { return real_in(held); };
  return [number = nb::cast<double>(held)] { return Real(number); };
}

Argument<Bool> FromPython<Bool>::argument(nb::handle object) {
  static const nb::handle truth = kept_helper("truth");
  return [number = argument_from<Real>(truth(object))] { return Recorder::condition(number()); };
}

Argument<Vector> FromPython<Vector>::argument(nb::handle object) {
  return [numbers = numbers_in(helper("elements_of")(object))]() -> Vector {
    std::vector<Real> elements;
    elements.reserve(numbers.size());
    for (const Argument<Real>& number : numbers) elements.push_back(number());
    return elements;
  };
}

Argument<Elements> FromPython<Elements>::argument(nb::handle object) {
  nb::list numbers;
  for (const nb::handle item : helper("elements_of")(object)) numbers.append(slot_or_float(item));
  return [numbers, copy = argument_from<Vector>(numbers)] {
    Elements elements = {copy, {}};
    Recorder* const recorder = Recorder::active();
    for (const nb::handle number : numbers) {
      const bool is_traced = recorder != nullptr && nb::isinstance<PythonReal>(number);
      const std::optional<Slot> slot = is_traced ? recorder->slot_of(real_in(number)) : std::nullopt;
      if (!slot) return Elements{copy, {}};
      elements.slots.push_back(*slot);
    }
    return elements;
  };
}

Argument<Matrix> FromPython<Matrix>::argument(nb::handle object) {
  const nb::object given = helper("rows_of")(object);
  if (nb::isinstance<Table>(given)) return [table = nb::cast<Table>(given)]() -> Matrix { return table; };
  std::vector<std::vector<Argument<Real>>> rows;
  for (const nb::handle row : given) rows.push_back(numbers_in(row));
  return [rows = std::move(rows)] {
    Matrix matrix(rows.size(), rows[0].size());
    for (std::size_t i = 0; i < matrix.rows(); ++i) {
      for (std::size_t j = 0; j < matrix.columns(); ++j) matrix(i, j) = rows[i][j]();
    }
    return matrix;
  };
}

Argument<std::string> FromPython<std::string>::argument(nb::handle object) {
  return [text = std::string(nb::str(object).c_str())] { return text; };
}

void define_any(nb::module_& module, const char* name, std::function<nb::object(const nb::tuple&)> function) {
  const std::string signature = std::string("def ") + name + "(*arguments: typing.Any) -> typing.Any";
  module.def(
      name, [function = std::move(function)](const nb::args& arguments) { return function(arguments); },
      nb::sig(signature.c_str()));
}

void bind_slots(nb::module_& module) {
  const nb::class_<PythonReal> slot(module, "Slot", "A place on the tape, which holds one number for each particle.");
  define_any(module, "new_slot", [](const nb::tuple& value) {
    return perform(argument_from<Real>(value[0]), std::mem_fn(&Outputs::slot), false);
  });
  define_any(module, "blank_slots", [](const nb::tuple& count) {
    const auto blanks = [size = nb::cast<std::size_t>(count[0])] { return Vector(size); };
    return perform(blanks, std::mem_fn(&Outputs::slots), false);
  });
  module.def("overwrite", [](nb::pointer_and_handle<PythonReal> slot, nb::handle value) {
    perform([held = nb::borrow(slot.h), number = argument_from<Real>(value)] { real_in(held) = number(); }, nullptr);
  });

  module.def("recorded",
             [] { return Recorder::active() == nullptr ? 0 : Recorder::active()->tape().instructions.size(); });

  nb::class_<Table>(module, "Table", "Constants in rows and columns, from the bytes of an array of doubles.")
      .def("__init__", [](Table* table, const nb::bytes& bytes, std::size_t columns) {
        const auto* first = static_cast<const double*>(bytes.data());
        new (table) Table(std::vector(first, first + bytes.size() / sizeof(double)), columns);
      });
}

}  // namespace shoal::python
