// Turns a Python distribution into a C++ one. The library's own are listed in distribution_list.inl, which
// generate/write_distributions.py makes from their headers. Any other is a user's class, whose methods are called back.

#include <map>
#include <shoal/distribution/distributions.hpp>
#include <shoal/support/error.hpp>

#include "bridge.hpp"
#include "parts.hpp"

namespace shoal::python {

template <class Law>
struct FromPython<Components<Law>> {
  static Argument<Components<Law>> argument(nb::handle list) {
    std::vector<Argument<std::shared_ptr<const Law>>> laws;
    for (const nb::handle law : list) laws.push_back(argument_from<std::shared_ptr<const Law>>(law));
    return [laws = std::move(laws)] {
      Components<Law> components;
      for (const auto& law : laws) components.laws.push_back(law());
      return components;
    };
  }
};

template <>
struct FromPython<AnyDistribution> {
  static Argument<AnyDistribution> argument(nb::handle object) {
    return [law = argument_from<std::shared_ptr<const Distribution>>(object)] { return AnyDistribution(law()); };
  }
};

template <>
struct FromPython<std::optional<Real>> {
  static Argument<std::optional<Real>> argument(nb::handle value) {
    if (value.is_none()) return [] { return std::nullopt; };
    return argument_from<Real>(value);
  }
};

Argument<Support> FromPython<Support>::argument(nb::handle object) {
  static const std::map<std::string, Support::Kind> kinds = {{"continuous", Support::Kind::Continuous},
                                                             {"whole", Support::Kind::Whole},
                                                             {"simplex", Support::Kind::Simplex},
                                                             {"ordered", Support::Kind::Ordered}};
  const auto bound = [&](const char* name) {
    return argument_from<std::optional<Real>>(nb::object(object.attr(name)));
  };
  return [kind = kinds.at(from_python<std::string>(object.attr("kind"))), lower = bound("lower"),
          upper = bound("upper"), periodic = nb::cast<bool>(object.attr("periodic"))] {
    return Support{.kind = kind, .lower = lower(), .upper = upper(), .periodic = periodic};
  };
}

namespace {

template <class Base>
using Constructors = std::map<std::string, std::function<Argument<std::shared_ptr<const Base>>(const nb::tuple&)>>;

struct LibraryDistributions : Constructors<Distribution>, Constructors<Multivariate> {
  template <class Law, class... Parameters>
  void add(const char* name, Law (*construct)(Parameters...)) {
    using Base = std::conditional_t<std::is_base_of_v<Distribution, Law>, Distribution, Multivariate>;
    Constructors<Base>::emplace(name, [construct](const nb::tuple& arguments) {
      return [law = with_arguments(construct, arguments)] { return std::shared_ptr<const Base>(new Law(law())); };
    });
  }

  LibraryDistributions() {
#include "distribution_list.inl"
  }
};

// What the two kinds of user's distribution share. `Value` is the type of a draw.
template <class Base, class Value>
class UsersLaw : public Base {
 public:
  explicit UsersLaw(nb::handle law) : law_(nb::borrow(law)) {}

  std::string name() const override { return from_python<std::string>(nb::object(law_.type().attr("__name__"))); }
  Support support() const override { return call<Support>("support"); }
  void check(Checks& checks) const override {
    with_library_errors([&] { helper("call_traced")(law_.attr("check"), nb::cast(checks, nb::rv_policy::reference)); });
  }
  Value sample() const override { return has("sample") ? call<Value>("sample") : Base::sample(); }
  Real log_density(const Value& x) const override {
    return has("log_density") ? call<Real>("log_density", x) : Base::log_density(x);
  }

 protected:
  bool has(const char* method) const { return nb::hasattr(law_, method); }
  template <class Result, class... Arguments>
  Result call(const char* method, const Arguments&... arguments) const {
    Outputs given;
    return call_python<Result>(nb::object(law_.attr(method)), given, arguments...)();
  }

 private:
  nb::object law_;
};

struct UsersDistribution : UsersLaw<Distribution, Real> {
  using UsersLaw::UsersLaw;
  Real log_cdf(const Real& x) const override {
    return has("log_cdf") ? call<Real>("log_cdf", x) : UsersLaw::log_cdf(x);
  }
  std::optional<MeanVariance> moments() const override {
    if (!has("moments")) return std::nullopt;
    const auto both = call<Vector>("moments");
    return MeanVariance{both[0], both[1]};
  }
  Real log_survival(const Real& x) const override {
    return has("log_survival") ? call<Real>("log_survival", x) : UsersLaw::log_survival(x);
  }
};

struct UsersMultivariate : UsersLaw<Multivariate, Vector> {
  using UsersLaw::UsersLaw;
  std::size_t size() const override { return call<std::size_t>("size"); }
  std::optional<Real> log_marginal_density(const Vector& x) const override {
    if (!has("log_marginal_density")) return std::nullopt;
    return call<Real>("log_marginal_density", x);
  }
};

template <class Base, class Users>
Argument<std::shared_ptr<const Base>> law_from(nb::handle object, const char* base_class) {
  static const LibraryDistributions library;
  const nb::object call = helper("constructor_of")(object, base_class);
  if (call.is_none()) {
    Transcript::give_up();  // Each tracing may need other methods of the user's class.
    return [law = std::make_shared<Users>(object)] { return law; };
  }
  return library.Constructors<Base>::at(from_python<std::string>(call[0]))(nb::borrow<nb::tuple>(call[1]));
}

void bind_checks(nb::module_& module) {
  nb::class_<Checks> checks(module, "Checks", "The conditions that a distribution puts on its arguments.");
  const std::initializer_list<std::pair<const char*, void (Checks::*)(const std::string&, const Real&)>> kinds = {
      {"finite", &Checks::finite}, {"positive", &Checks::positive},       {"non_negative", &Checks::non_negative},
      {"scale", &Checks::scale},   {"probability", &Checks::probability}, {"count", &Checks::count}};
  for (const auto& [name, check] : kinds) {
    checks.def(name, [check = check](Checks& self, const char* argument, nb::handle value) {
      (self.*check)(argument, from_python<Real>(value));
    });
  }
  checks.def("weights", [](Checks& self, const char* argument, nb::handle values) {
    self.weights(argument, from_python<Vector>(values));
  });
  checks.def("require", [](Checks& self, nb::handle valid, const char* message, nb::handle shown) {
    self.require(from_python<Bool>(valid), message, from_python<Real>(shown));
  });
}

}  // namespace

Argument<std::shared_ptr<const Distribution>> FromPython<std::shared_ptr<const Distribution>>::argument(
    nb::handle object) {
  return law_from<Distribution, UsersDistribution>(object, "Distribution");
}

Argument<std::shared_ptr<const Multivariate>> FromPython<std::shared_ptr<const Multivariate>>::argument(
    nb::handle object) {
  return law_from<Multivariate, UsersMultivariate>(object, "Multivariate");
}

void bind_distributions(nb::module_& module) {
  using OfNumber = Real(const Distribution&, const Real&, SourceLine);
  using OfVector = Real(const Multivariate&, const Vector&, SourceLine);
  define<Real(const Distribution&, SourceLine)>(module, "draw_number", draw);
  define<Vector(const Multivariate&, SourceLine)>(module, "draw_vector", draw);
  define<OfNumber>(module, "log_density", log_density);
  define<OfNumber>(module, "log_cdf", log_cdf);
  define<OfNumber>(module, "log_survival", log_survival);
  define<OfVector>(module, "joint_log_density", log_density);
  define<OfVector>(module, "log_marginal_density", log_marginal_density);
  define(module, "correlation_matrix", correlation_matrix);
  define(module, "correlation_cholesky", correlation_cholesky);
  bind_checks(module);
}

}  // namespace shoal::python
