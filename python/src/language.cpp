// The functions of traced code: arithmetic, control flow, arrays, solvers and derivatives.

#include <shoal/compiler/derivative.hpp>
#include <shoal/compiler/rosenbrock.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/integrate.hpp>
#include <shoal/trace/math.hpp>
#include <shoal/trace/spline.hpp>
#include <shoal/trace/trace.hpp>

#include "bridge.hpp"
#include "parts.hpp"
#include "trace/recorder.hpp"

namespace shoal::python {

template <>
struct FromPython<StepControl> {
  static Argument<StepControl> argument(nb::handle object) {
    StepControl control;
    const auto given = nb::borrow<nb::dict>(object);
    const auto take = [&]<class T>(const char* name, T& member) {
      if (!given[name].is_none()) member = nb::cast<T>(given[name]);
    };
    take("relative", control.relative);
    take("absolute", control.absolute);
    take("most_steps", control.most_steps);
    take("longest", control.longest);
    return [control] { return control; };
  }
};

namespace {

using R = const Real&;
using B = const Bool&;
using V = const Vector&;
using M = const Matrix&;
using Line = SourceLine;
using Body = const std::function<void()>&;

// Functions that have numpy's meaning have numpy's names here.
void bind_arithmetic(nb::module_& module) {
  const std::initializer_list<std::pair<const char*, Real (*)(R)>> unary = {{"negative", operator- },
                                                                             {"absolute", abs},
                                                                             {"sqrt", sqrt},
                                                                             {"cbrt", cbrt},
                                                                             {"exp", exp},
                                                                             {"expm1", expm1},
                                                                             {"exp2", exp2},
                                                                             {"log", log},
                                                                             {"log1p", log1p},
                                                                             {"log2", log2},
                                                                             {"log10", log10},
                                                                             {"sin", sin},
                                                                             {"cos", cos},
                                                                             {"tan", tan},
                                                                             {"arcsin", asin},
                                                                             {"arccos", acos},
                                                                             {"arctan", atan},
                                                                             {"sinh", sinh},
                                                                             {"cosh", cosh},
                                                                             {"tanh", tanh},
                                                                             {"arcsinh", asinh},
                                                                             {"arccosh", acosh},
                                                                             {"arctanh", atanh},
                                                                             {"erf", erf},
                                                                             {"erfc", erfc},
                                                                             {"gammaln", lgamma},
                                                                             {"gamma", tgamma},
                                                                             {"floor", floor},
                                                                             {"ceil", ceil},
                                                                             {"trunc", trunc},
                                                                             {"round_half_away", round},
                                                                             {"square", square},
                                                                             {"logit", logit},
                                                                             {"expit", inv_logit},
                                                                             {"log1p_exp", log1p_exp},
                                                                             {"detached", detached}};
  const std::initializer_list<std::pair<const char*, Real (*)(R, R)>> binary = {{"add", operator+ },
                                                                                 {"subtract", operator- },
                                                                                  {"multiply", operator* },
                                                                                   {"divide", operator/ },
                                                                                    {"fmod", fmod},
                                                                                    {"pow", pow},
                                                                                    {"arctan2", atan2},
                                                                                    {"hypot", hypot},
                                                                                    {"minimum", min},
                                                                                    {"maximum", max},
                                                                                    {"fmin", fmin},
                                                                                    {"fmax", fmax},
                                                                                    {"copysign", copysign},
                                                                                    {"logaddexp", log_sum_exp}};
  const std::initializer_list<std::pair<const char*, Bool (*)(R, R)>> comparisons = {
      {"less", operator<},
       {"less_equal", operator<= },
        {"greater", operator> }, {"greater_equal", operator>= }, {"equal", operator== }, {"not_equal", operator!= } };
  for (const auto& [name, function] : unary) define(module, name, function);
  for (const auto& [name, function] : binary) define(module, name, function);
  for (const auto& [name, function] : comparisons) define(module, name, function);
  define<Bool(R)>(module, "isnan", isnan);
  define<Bool(R)>(module, "isinf", isinf);
  define<Bool(R)>(module, "isfinite", isfinite);
  define<Bool(B)>(module, "logical_not", operator!);
  define<Bool(B, B)>(module, "logical_and", operator&&);
  define<Bool(B, B)>(module, "logical_or", operator||);
  define<Real(B, R, R)>(module, "select", select);
  define(module, "standard_uniform", standard_uniform);
  define(module, "standard_normal", standard_normal);
}

void bind_control(nb::module_& module) {
  define<void(B, Body, Body)>(module, "branch", branch);
  define<void(R, const std::function<void(R)>&, Line)>(module, "repeat", repeat);
  define(
      module, "collect", +[](std::size_t count, const std::function<Real(R)>& element, Line where) {
        Vector all(count);
        repeat(
            static_cast<double>(count), [&](R pass) { all[pass] = element(pass); }, where);
        return all;
      });
  define(module, "repeat_until", repeat_until);
  define(module, "require", require);
  define(
      module, "fail_at", +[](const std::string& message, const std::string& file, int line) {
        require(false, message, {file.c_str(), line});
      });
  define(module, "checked", checked);
  define(module, "substep_count", substep_count);
  define<void(R, double, const std::function<void(R)>&, Line)>(module, "substeps", substeps);
  define<void(R, R, double, const std::function<void(R, R)>&, Line)>(module, "timed_substeps", substeps);
}

Real load(const Elements& values, R index, Line where) {
  const Position position(index, where);
  if (!values.slots.empty()) {
    Recorder& recorder = *Recorder::active();
    if (const auto array = recorder.array_in_place(values.slots))
      return recorder.load(*array, checked_position(position, values.slots.size()));
  }
  const Vector copy = values.copy();
  return copy[position];
}

void bind_arrays(nb::module_& module) {
  define(module, "load", load);
  define(
      module, "stored", +[](V values, R index, R value, Line where) {
        Vector changed = values;
        changed[Position(index, where)] = value;
        return changed;
      });
  define(
      module, "look_up", +[](const Table& table, R row, R column, Line where) { return table(row, column, where); });
  define<Real(V)>(module, "log_sum_exp", log_sum_exp);
  define<Vector(M, V)>(module, "matrix_times_vector", operator*);
  define<Matrix(M, M)>(module, "matrix_times_matrix", operator*);
  define(module, "periodic_spline_basis", periodic_spline_basis);
  define(module, "cholesky", cholesky);
  define(module, "solve_lower", solve_lower);
  define(module, "solve_upper", solve_upper);
  define<Vector(M, V, Line)>(module, "solve_vector", solve);
  define<Matrix(M, M, Line)>(module, "solve_matrix", solve);
  define(module, "inverse", inverse);
  define(module, "determinant", determinant);
}

void bind_calculus(nb::module_& module) {
  using F = const VectorField&;
  using TimedF = const TimedVectorField&;
  define<Vector(F, V, R, double, Line)>(module, "rk4", rk4);
  define<Vector(TimedF, V, R, R, double, Line)>(module, "timed_rk4", rk4);
  define<Vector(F, V, R, const StepControl&, Line)>(module, "dormand_prince", dormand_prince);
  define<Vector(TimedF, V, R, R, const StepControl&, Line)>(module, "timed_dormand_prince", dormand_prince);
  define<Vector(F, V, R, const StepControl&, Line)>(module, "rosenbrock", rosenbrock);
  define<Vector(TimedF, V, R, R, const StepControl&, Line)>(module, "timed_rosenbrock", rosenbrock);
  define<Vector(F, F, V, R, double, Line)>(module, "euler_maruyama", euler_maruyama);
  define<Vector(TimedF, TimedF, V, R, R, double, Line)>(module, "timed_euler_maruyama", euler_maruyama);
  define<Vector(F, const MatrixField&, V, R, double, Line)>(module, "matrix_euler_maruyama", euler_maruyama);
  define<Vector(TimedF, const TimedMatrixField&, V, R, R, double, Line)>(module, "timed_matrix_euler_maruyama",
                                                                         euler_maruyama);
  define(module, "value_and_gradient", value_and_gradient);
  define(module, "value_and_jacobian", value_and_jacobian);
}

}  // namespace

void bind_language(nb::module_& module) {
  bind_arithmetic(module);
  bind_control(module);
  bind_arrays(module);
  bind_calculus(module);
}

}  // namespace shoal::python
