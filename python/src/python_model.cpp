#include "python_model.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>
#include <map>
#include <shoal/support/error.hpp>
#include <variant>

#include "bridge.hpp"
#include "model/named_model.hpp"
#include "model/tracer.hpp"
#include "parts.hpp"

namespace shoal::python {
namespace {

// One variable, or one element of an array of them. The model owns it.
struct Element {
  std::variant<Parameter*, State*, Observed*, Input*, Derived*> variable;
  const Observations* observations = nullptr;  // Its array, if it is in one of that kind.

  const detail::Place& place() const {
    return std::visit([](const Variable* own) -> const detail::Place& { return own->place(); }, variable);
  }
  template <class Kind>
  Kind& as(const char* refusal) const {
    if (!std::holds_alternative<Kind*>(variable)) throw ModelError(refusal);
    return *std::get<Kind*>(variable);
  }
  detail::Drawn drawn() const {
    if (std::holds_alternative<Parameter*>(variable)) return *std::get<Parameter*>(variable);
    if (std::holds_alternative<State*>(variable)) return *std::get<State*>(variable);
    return as<Observed>("draw() takes a Parameter, a State or an Observed, and not an Input or a Derived");
  }
};

// An element, or the one of its array at a traced index.
class Target {
 public:
  explicit Target(const Element& element) : element(element) {}
  Target(const Element& first, const Real& index, SourceLine where)
      : element(first), position_(std::in_place, index, where) {}

  template <class Place>
  Place located(Place place) const {
    if (position_) place.position = &*position_;
    return place;
  }
  detail::Place place() const { return located(element.place()); }
  detail::Drawn drawn() const { return located(element.drawn()); }

  Element element;

 private:
  std::optional<Position> position_;
};

}  // namespace

// Python gives the pair (element, index or None).
template <>
struct FromPython<Target> {
  static Argument<Target> argument(nb::handle pair) {
    const auto element = nb::cast<Element>(pair[0]);
    if (pair[1].is_none()) return [element] { return Target(element); };
    return [element, index = argument_from<Real>(pair[1]), line = python_line()] {
      return Target(element, index(), line);
    };
  }
};

template <>
struct FromPython<std::deque<Target>> {
  static Argument<std::deque<Target>> argument(nb::handle pairs) {
    std::vector<Argument<Target>> each;
    for (const nb::handle pair : pairs) each.push_back(argument_from<Target>(pair));
    return [each = std::move(each)] {
      std::deque<Target> targets;
      for (const Argument<Target>& target : each) targets.push_back(target());
      return targets;
    };
  }
};

namespace {

class PythonModel : public detail::NamedModel {
 public:
  explicit PythonModel(nb::handle model) : name_(from_python<std::string>(nb::object(model.type().attr("__name__")))) {
    with_library_errors([&] { bound_ = model.attr("_bind")(nb::cast(this, nb::rv_policy::reference)); });
  }
  ~PythonModel() override {
    const nb::gil_scoped_acquire lock;
    tracers_.clear();
    bound_.attr("_release")();
    bound_.reset();
  }

  std::string name() const override { return name_; }
  void prior() override { trace("prior"); }
  void initial() override { trace("initial"); }
  void move() override { trace("move"); }
  void observe() override { trace("observe"); }
  void derive() override { trace("derive"); }
  void propose() override { trace("propose"); }
  void propose_initial() override { trace("propose_initial"); }
  void look_ahead() override { trace("look_ahead"); }

  // The model, for a look at whole columns. Another tracing may have other data, so a transcript would not hold for it.
  PythonModel& reading_data() {
    Transcript::give_up();
    return *this;
  }

  // Keeps the variable or the array that `declare` gives, and returns its elements.
  template <class Declare>
  std::vector<Element> keep(const Declare& declare) {
    const std::shared_ptr<decltype(declare())> declared(new auto(declare()));
    variables_.push_back(declared);
    if constexpr (std::is_base_of_v<Variable, decltype(declare())>) {
      return {{declared.get()}};
    } else {
      std::vector<Element> elements;
      for (auto& element : *declared) elements.push_back({&element});
      if constexpr (std::is_same_v<decltype(declare()), Observations>) {
        for (Element& element : elements) element.observations = declared.get();
      }
      return elements;
    }
  }

 private:
  void trace(const char* method) {
    const nb::gil_scoped_acquire lock;
    tracers_[method].trace([&] { with_library_errors([&] { bound_.attr("_trace")(method); }); });
  }

  std::string name_;
  std::vector<std::shared_ptr<void>> variables_;
  nb::object bound_;
  std::map<std::string, MethodTracer> tracers_;
};

using Name = const std::string&;
using Names = const std::vector<std::string>&;

// Binds a member of Model that declares a variable or an array.
template <class Declared, class... Parameters>
auto declaring(Declared (Model::*declare)(Parameters...)) {
  return [declare](PythonModel& model, Parameters... arguments) {
    return model.keep([&] { return (model.*declare)(arguments...); });
  };
}

// Each has the name and the arguments of the member of Model, so that Python picks among overloads as C++ does.
void bind_declarations(nb::class_<PythonModel>& model) {
  using Size = std::size_t;
  using Keys = const Labels&;
  using Values = const std::vector<double>&;
  model.def("parameter", declaring<Parameter, Name, double, const Support&>(&Model::parameter));
  model.def("parameters", declaring<Parameters, Name, Values, const Support&>(&Model::parameters));
  model.def("parameters", declaring<Parameters, Name, Keys, Values, const Support&>(&Model::parameters));
  model.def("correlations", declaring(&Model::correlations));
  model.def("cholesky_correlations", declaring(&Model::cholesky_correlations));
  model.def("state", declaring(&Model::state));
  model.def("states", declaring<States, Name, Size>(&Model::states));
  model.def("states", declaring<States, Name, Keys>(&Model::states));
  model.def("counter", declaring(&Model::counter));
  model.def("counters", declaring<States, Name, Size, const Reset&>(&Model::counters));
  model.def("counters", declaring<States, Name, Keys, const Reset&>(&Model::counters));
  model.def("derived", declaring<Derived, Name>(&Model::derived));
  model.def("derived", declaring<Array<Derived>, Name, Size>(&Model::derived));
  model.def("derived", declaring<Array<Derived>, Name, Keys>(&Model::derived));
  model.def("observed", declaring<Observed, Name>(&Model::observed));
  model.def("observed", declaring<Observed, Name, Keys>(&Model::observed));
  model.def("observations", declaring<Observations, Name, Size>(&Model::observations));
  model.def("observations", declaring<Observations, Name, Keys>(&Model::observations));
  model.def("observations", declaring<Observations, Names>(&Model::observations));
  model.def("observation_list", declaring(&Model::observation_list));
  model.def("input", declaring<Input, Name, Interpolation>(&Model::input));
  model.def("input", declaring<Input, Name, Keys>(&Model::input));
  model.def("inputs", declaring<Inputs, Name, Size, Interpolation>(&Model::inputs));
  model.def("inputs", declaring<Inputs, Name, Keys, Interpolation>(&Model::inputs));
  model.def("inputs", declaring<Inputs, Names, Interpolation>(&Model::inputs));
}

void bind_declaration_arguments(nb::module_& module) {
  nb::class_<Support>(module, "Support").def("__init__", [](Support* support, nb::handle given) {
    new (support) Support(from_python<Support>(given));
  });
  nb::class_<Labels>(module, "Labels").def(nb::init<std::vector<std::string>>());
  nb::class_<Reset>(module, "Reset")
      .def(nb::init<>())
      .def_static("every", Reset::every)
      .def_static("after", Reset::after);
  nb::enum_<Interpolation>(module, "Interpolation")
      .value("Linear", Interpolation::Linear)
      .value("Step", Interpolation::Step);
}

// Each tracing notes the options that a method reads, so the reading is part of its transcript.
template <class Value>
Value option_of(PythonModel& model, Name name, const Value& fallback) {
  perform([&model, name, fallback] { model.option<Value>(name, fallback); }, nullptr);
  return model.option<Value>(name, fallback);
}

void bind_surroundings(nb::class_<PythonModel>& model) {
  model.def("start_at", [](PythonModel& self, double time, bool is_date) {
    self.start_at(time);
    self.starts_at_date = is_date;
  });
  model.def("note_date", [](PythonModel& self) { self.uses_dates = true; });
  model.def("add_block", [](PythonModel& self, Name name, const std::vector<Element>& elements) {
    std::vector<BlockMember> members;
    for (const Element& element : elements) {
      std::visit([&](const Variable* variable) { members.emplace_back(*variable); }, element.variable);
    }
    self.add_block(name, members);
  });
  model.def("set_distances", [](PythonModel& self, const Table& distances) { self.set_distances(distances); });
  model.def("flag_option", option_of<bool>);
  model.def("whole_option", option_of<int>);
  model.def("number_option", option_of<double>);
  model.def("text_option", option_of<std::string>);
  model.def("column", [](PythonModel& self, Name name) {
    const std::vector<double>& values = self.reading_data().column(name);
    return nb::bytes(values.data(), values.size() * sizeof(double));
  });
  model.def("has_column", [](PythonModel& self, Name name) { return self.reading_data().has_column(name); });
  model.def("column_names", [](PythonModel& self) { return self.reading_data().column_names(); });
  model.def("levels", [](PythonModel& self, Name name) { return self.reading_data().levels(name).names(); });
}

void bind_statements(nb::module_& module) {
  using Line = SourceLine;
  define(
      module, "time", +[](PythonModel* model) { return model->time(); });
  define(
      module, "dt", +[](PythonModel* model) { return model->dt(); });
  define(
      module, "read", +[](const Target& target) { return detail::read(target.place()); });
  define(
      module, "assign", +[](const Target& target, const Real& value) { detail::assign(target.place(), value); });
  define(
      module, "draw_into",
      +[](const Target& target, const Distribution& law, Line where) { draw(target.drawn(), law, where); });
  define(
      module, "draw_together", +[](const std::deque<Target>& targets, const Multivariate& law, Line where) {
        detail::DrawnTogether variables = std::initializer_list<detail::Drawn>();
        for (const Target& target : targets) variables.push_back(target.drawn());
        draw(variables, law, where);
      });
  define<void(const Real&, Line)>(module, "factor", factor);
  define(
      module, "previous", +[](const Element& element, const Real& first) {
        if (std::holds_alternative<State*>(element.variable))
          return previous(*std::get<State*>(element.variable), first);
        return previous(element.as<Observed>("previous() takes a State or an Observed"), first);
      });
  define(
      module, "missing_observation", +[](const Target& target) {
        return detail::Tracer::current(target.place().model, "missing()").missing(target.place());
      });
  define(
      module, "count_present", +[](const Element& first) { return count_present(*first.observations); });
  define<Bool(const Real&)>(module, "missing_value", missing);
  define(
      module, "after", +[](const Element& element, const Real& elapsed, Line where) {
        return element.as<Input>("only an Input has after()").after(elapsed, where);
      });
}

}  // namespace

std::unique_ptr<Model> construct_model(nb::handle python_model) {
  const nb::gil_scoped_acquire lock;
  return std::make_unique<PythonModel>(python_model);
}

void bind_model(nb::module_& module) {
  const nb::class_<Element> element(module, "Element", "One variable, or one element of an array of them.");
  nb::class_<PythonModel> model(module, "Model", "The C++ side of a model, during one call.");
  bind_declaration_arguments(module);
  bind_declarations(model);
  bind_surroundings(model);
  bind_statements(module);
}

}  // namespace shoal::python
