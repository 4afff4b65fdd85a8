#pragma once
// Converts the values of traced code between Python and C++, so that binding a function of the language takes one line.
// What a Python value means (an array, a model's variable) is decided in shoal/_bridge.py, which these functions call.

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <shoal/distribution/distribution.hpp>
#include <shoal/trace/matrix.hpp>
#include <string>
#include <tuple>
#include <type_traits>

namespace shoal::python {

namespace nb = nanobind;

// A Real that Python owns. Its destructor never runs, because the recorder takes the destruction of an outer Real
// inside a branch for a lost change. In Python that only means that a name was bound to another value.
struct PythonReal {
  explicit PythonReal(const Real& value) : real(value) {}
  ~PythonReal() {}  // NOLINT(modernize-use-equals-default): the default would be deleted, because of the union
  union {
    Real real;
  };
};

// A function of shoal/_bridge.py.
nb::object helper(const char* name);

// Calls `work`. If Python raises one of shoal's errors in it, this throws the C++ one, which the library may catch.
void with_library_errors(const std::function<void()>& work);

// The line of the user's Python that is running.
SourceLine python_line();

nb::object to_python(const Real& value);
nb::object to_python(const Bool& value);
nb::object to_python(const Vector& values);
nb::object to_python(const Matrix& values);

// FromPython<T>::convert(object) gives something that can be passed as a T.
template <class T>
struct FromPython {
  static T convert(nb::handle object) { return nb::cast<T>(object); }
};

#define SHOAL_FROM_PYTHON(Type)             \
  template <>                               \
  struct FromPython<Type> {                 \
    static Type convert(nb::handle object); \
  }
SHOAL_FROM_PYTHON(Real);
SHOAL_FROM_PYTHON(Bool);
SHOAL_FROM_PYTHON(Vector);
SHOAL_FROM_PYTHON(Matrix);
SHOAL_FROM_PYTHON(Support);
SHOAL_FROM_PYTHON(std::string);
SHOAL_FROM_PYTHON(std::shared_ptr<const Distribution>);
SHOAL_FROM_PYTHON(std::shared_ptr<const Multivariate>);
#undef SHOAL_FROM_PYTHON

template <class T>
decltype(auto) from_python(nb::handle object) {
  return FromPython<std::remove_cvref_t<T>>::convert(object);
}

// A distribution, which lives for as long as the call that it is passed to.
template <class Law>
struct HeldLaw {
  std::shared_ptr<const Law> law;
  operator const Law&() const { return *law; }
};

template <class Law>
requires std::is_same_v<Law, Distribution> || std::is_same_v<Law, Multivariate>
struct FromPython<Law> {
  static HeldLaw<Law> convert(nb::handle object) { return {from_python<std::shared_ptr<const Law>>(object)}; }
};

// Calls the user's code, and converts its result. An error in it names the Python line.
template <class Result, class... Arguments>
Result call_python(nb::handle function, const Arguments&... arguments) {
  std::optional<std::conditional_t<std::is_void_v<Result>, bool, Result>> result;
  with_library_errors([&] {
    const nb::object returned = helper("call_traced")(function, to_python(arguments)...);
    if constexpr (!std::is_void_v<Result>) result.emplace(from_python<Result>(returned));
  });
  if constexpr (!std::is_void_v<Result>) return *result;
}

template <class Result, class... Arguments>
struct FromPython<std::function<Result(Arguments...)>> {
  static std::function<Result(Arguments...)> convert(nb::handle function) {
    return [function](Arguments... arguments) { return call_python<Result>(function, arguments...); };
  }
};

// Calls `function` with Python's arguments, converted from left to right. A SourceLine parameter takes none of them.
template <class... Parameters, class Function>
decltype(auto) apply_to_python(const Function& function, const nb::tuple& arguments) {
  constexpr std::size_t wanted = (0 + ... + !std::is_same_v<Parameters, SourceLine>);
  if (arguments.size() != wanted) throw nb::type_error("wrong number of arguments");
  [[maybe_unused]] std::size_t next = 0;
  [[maybe_unused]] const auto convert = [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_same_v<T, SourceLine>) {
      return python_line();
    } else {
      return from_python<T>(arguments[next++]);
    }
  };
  using Converted = std::tuple<decltype(convert(std::type_identity<Parameters>()))...>;
  return std::apply(function, Converted{convert(std::type_identity<Parameters>())...});
}

// Defines a function of the module that calls one of the language. Naming the signature picks among overloads.
template <class Signature>
void define(nb::module_& module, const char* name, Signature* function);

void define_any(nb::module_& module, const char* name, std::function<nb::object(const nb::tuple&)> function);

template <class Result, class... Parameters>
void define_typed(nb::module_& module, const char* name, Result (*function)(Parameters...)) {
  define_any(module, name, [function](const nb::tuple& arguments) -> nb::object {
    if constexpr (std::is_void_v<Result>) {
      apply_to_python<Parameters...>(function, arguments);
      return nb::none();
    } else if constexpr (std::is_base_of_v<nb::handle, Result>) {
      return apply_to_python<Parameters...>(function, arguments);
    } else {
      return to_python(apply_to_python<Parameters...>(function, arguments));
    }
  });
}

template <class Signature>
void define(nb::module_& module, const char* name, Signature* function) {
  define_typed(module, name, function);
}

}  // namespace shoal::python
