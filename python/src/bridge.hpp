#pragma once
// Converts the values of traced code between Python and C++, so that binding a function of the language takes one line.
// What a Python value means (an array, a model's variable) is decided in shoal/_bridge.py, which these functions call.

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <shoal/compiler/derivative.hpp>
#include <shoal/distribution/distribution.hpp>
#include <shoal/trace/matrix.hpp>
#include <string>
#include <tuple>
#include <type_traits>

#include "trace/tape.hpp"
#include "transcript.hpp"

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

// The numbers of a list or an array, with the tape's variable for each if all of them have one.
struct Elements {
  std::function<Vector()> copy;
  std::vector<Slot> slots;
};

// A function of shoal/_bridge.py.
nb::object helper(const char* name);

// Calls `work`. If Python raises one of shoal's errors in it, this throws the C++ one, which the library may catch.
void with_library_errors(const std::function<void()>& work);

// Throws the InputError that is being handled again, as it would read had it passed through this line of Python.
[[noreturn]] void rethrow_at(SourceLine line);

// The line of the user's Python that is running.
SourceLine python_line();

// The PythonReals in which Python was given some values. When a transcript is replayed, the new values go into the same
// ones, and so reach the later calls that had those as arguments.
class Outputs {
 public:
  nb::object to_python(const Real& value);
  nb::object to_python(const Bool& value);
  nb::object to_python(const Vector& values);
  nb::object to_python(const Matrix& values);
  nb::object to_python(const ValueAndGradient& found) { return pair(found.value, found.gradient); }
  nb::object to_python(const ValueAndJacobian& found) { return pair(found.value, found.jacobian); }
  // These give the PythonReals themselves. Outside a trace they give floats.
  nb::object slot(const Real& value);
  nb::list slots(const Vector& values);

  // Takes values of the types and sizes that were converted, in the same order.
  template <class... Values>
  void refill(const Values&... values) {
    next_ = 0;
    (put(values), ...);
  }

 private:
  nb::object pair(const auto& first, const auto& second) {
    const nb::object converted = to_python(first);
    return nb::make_tuple(converted, to_python(second));
  }
  void put(const Real& value);
  void put(const Vector& values);
  void put(const Matrix& values) { put(values.elements()); }
  void put(const ValueAndGradient& found) { put(found.value), put(found.gradient); }
  void put(const ValueAndJacobian& found) { put(found.value), put(found.jacobian); }

  std::vector<nb::object> slots_;
  std::size_t next_ = 0;
};

// Gives the C++ value of an argument, each time that the call is made, without running any Python.
template <class T>
using Argument = std::function<T()>;

// FromPython<T>::argument(object) gives an Argument whose value can be passed as a T.
template <class T>
struct FromPython {
  static Argument<T> argument(nb::handle object) {
    return [value = nb::cast<T>(object)] { return value; };
  }
};

#define SHOAL_FROM_PYTHON(Type)                        \
  template <>                                          \
  struct FromPython<Type> {                            \
    static Argument<Type> argument(nb::handle object); \
  }
SHOAL_FROM_PYTHON(Real);
SHOAL_FROM_PYTHON(Bool);
SHOAL_FROM_PYTHON(Vector);
SHOAL_FROM_PYTHON(Elements);
SHOAL_FROM_PYTHON(Matrix);
SHOAL_FROM_PYTHON(Support);
SHOAL_FROM_PYTHON(std::string);
SHOAL_FROM_PYTHON(std::shared_ptr<const Distribution>);
SHOAL_FROM_PYTHON(std::shared_ptr<const Multivariate>);
#undef SHOAL_FROM_PYTHON

template <class T>
auto argument_from(nb::handle object) {
  return FromPython<std::remove_cvref_t<T>>::argument(object);
}

template <class T>
auto from_python(nb::handle object) {
  return argument_from<T>(object)();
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
  static Argument<HeldLaw<Law>> argument(nb::handle object) {
    return [law = argument_from<std::shared_ptr<const Law>>(object)] { return HeldLaw<Law>{law()}; };
  }
};

// Calls the user's code, and returns its result as an Argument. An error in it names the Python line.
template <class Result, class... Values>
Argument<Result> call_python(nb::handle function, Outputs& given, const Values&... values) {
  Argument<Result> result = {};
  with_library_errors([&] {
    nb::list arguments;
    (arguments.append(given.to_python(values)), ...);
    const nb::object returned = helper("call_traced")(function, *arguments);
    if constexpr (std::is_void_v<Result>) {
      result = [] {};
    } else {
      result = argument_from<Result>(returned);
    }
  });
  return result;
}

// A Python function that the library calls, such as a loop's body. Within a transcript its Python runs only once.
template <class Result, class... Values>
class Callback {
 public:
  explicit Callback(nb::handle function) : function_(nb::borrow(function)) {
    if (Transcript* outer = Transcript::current()) transcript_.emplace(*outer);
  }

  Result operator()(Values... values) {
    if (!transcript_ || transcript_->needs_python()) {
      Outputs given;
      return call_python<Result>(function_, given, values...)();
    }
    if (transcript_->is_written()) {
      given_.refill(values...);
      transcript_->replay();
    } else {
      transcript_->write([&] { result_ = call_python<Result>(function_, given_, values...); });
    }
    return result_();
  }

 private:
  nb::object function_;
  std::optional<Transcript> transcript_;
  Outputs given_;
  Argument<Result> result_;
};

template <class Result, class... Values>
struct FromPython<std::function<Result(Values...)>> {
  static Argument<std::function<Result(Values...)>> argument(nb::handle function) {
    return [callback = std::make_shared<Callback<Result, Values...>>(function)] { return std::ref(*callback); };
  }
};

// `function` with Python's arguments, which are converted from left to right. A SourceLine parameter takes none of
// them.
template <class Result, class... Parameters>
auto with_arguments(Result (*function)(Parameters...), const nb::tuple& given) {
  constexpr std::size_t wanted = (0 + ... + !std::is_same_v<Parameters, SourceLine>);
  if (given.size() != wanted) throw nb::type_error("wrong number of arguments");
  [[maybe_unused]] std::size_t next = 0;
  [[maybe_unused]] const auto convert = [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_same_v<T, SourceLine>) {
      return [line = python_line()] { return line; };
    } else {
      return argument_from<T>(given[next++]);
    }
  };
  using Arguments = std::tuple<decltype(convert(std::type_identity<Parameters>()))...>;
  return [function, arguments = Arguments{convert(std::type_identity<Parameters>())...}] {
    return std::apply([function](const auto&... each) { return function(each()...); }, arguments);
  };
}

// Makes a call of the library, converts its result with `convert(outputs, result)`, and adds the call to the current
// transcript. Finding the user's line is slow, so `names_line` is false for a call that cannot fail.
template <class Call, class Convert>
nb::object perform(Call call, const Convert& convert, bool names_line = true) {
  Transcript* const transcript = Transcript::current();
  const SourceLine line = transcript != nullptr && names_line ? python_line() : SourceLine("", 0);
  try {
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
      if (transcript != nullptr) transcript->add(std::move(call), line);
      return nb::none();
    } else {
      Outputs outputs;
      nb::object result = convert(outputs, call());
      if (transcript == nullptr) return result;
      transcript->add([call = std::move(call), outputs = std::move(outputs)]() mutable { outputs.refill(call()); },
                      line);
      return result;
    }
  } catch (...) {
    Transcript::give_up();  // The Python may catch the error, and go on in another way.
    throw;
  }
}

// Defines a function of the module that calls one of the language. Naming the signature picks among overloads.
template <class Signature>
void define(nb::module_& module, const char* name, Signature* function);

void define_any(nb::module_& module, const char* name, std::function<nb::object(const nb::tuple&)> function);

template <class Result, class... Parameters>
void define_typed(nb::module_& module, const char* name, Result (*function)(Parameters...)) {
  define_any(module, name, [function](const nb::tuple& arguments) {
    constexpr bool is_arithmetic =
        (... && (std::is_same_v<Parameters, const Real&> || std::is_same_v<Parameters, const Bool&>));
    const auto convert = [](Outputs& outputs, const auto& result) { return outputs.to_python(result); };
    return perform(with_arguments(function, arguments), convert, !is_arithmetic);
  });
}

template <class Signature>
void define(nb::module_& module, const char* name, Signature* function) {
  define_typed(module, name, function);
}

}  // namespace shoal::python
