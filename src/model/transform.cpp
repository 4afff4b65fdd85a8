// Maps parameters to unconstrained coordinates and back. It runs prior() to learn each support, since a bound may
// depend on the parameters before it.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <shoal/model/model_trace.hpp>
#include <shoal/model/transform.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/math.hpp>

#include "compiler/interpreter.hpp"
#include "distribution/limits.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

using Kind = Support::Kind;

// The logarithm of the least distance from a bound that counts as inside. Samplers clamp their draws just below this.
double least_log_gap() { return std::log(smallest_normal()) + 1; }

// The bounds of a support. One that is infinite at run time is replaced by a finite number, so that the arm of a select
// that is not chosen has no NaN derivative.
struct Bounds {
  explicit Bounds(const Support& support)
      : below(support.lower.value_or(-infinity) > -infinity),
        above(support.upper.value_or(infinity) < infinity),
        lower(select(below, support.lower.value_or(0), 0)),
        upper(select(above, support.upper.value_or(0), lower + 1)) {}

  // Chooses among four values, according to which of the bounds exist.
  Real pick(const Real& both, const Real& only_below, const Real& only_above, const Real& neither) const {
    return select(below, select(above, both, only_below), select(above, only_above, neither));
  }
  Bool surround(const Real& x) const { return (!below || x > lower) && (!above || x < upper); }
  // Whether `x` is far enough from the bounds to be trusted. The number next to a bound stands for every draw that
  // rounded to it, and so has more mass than its density says.
  Bool resolve(const Real& x) const {
    const double margin = 1.5 * roundoff();
    return (!below || x - lower > margin * abs(lower)) && (!above || upper - x > margin * abs(upper));
  }

  Bool below, above;
  Real lower, upper;
};

bool is_unbounded(const Support& support) {
  return support.kind == Kind::Continuous && !support.lower && !support.upper;
}

// Accumulates the log Jacobian, and whether every parameter can be told apart from its bounds.
struct Change {
  Real log_jacobian = 0;
  Bool resolved = true;
};

// The parameter at coordinate `u`. It adds the log Jacobian to `change`.
Real constrain_number(const Real& u, const Support& support, Change& change) {
  if (is_unbounded(support)) return u;
  const Bounds bounds(support);
  if (support.kind == Kind::Whole) {
    change.resolved = change.resolved && support.contains(u);
    return select(support.contains(u), u, select(bounds.below, bounds.lower, bounds.upper));
  }
  const Real width = bounds.upper - bounds.lower, gap = width * max(inv_logit(-abs(u)), smallest_normal());
  const Real x = bounds.pick(select(u < 0, bounds.lower + gap, bounds.upper - gap),
                             bounds.lower + representable(exp(u)), bounds.upper - representable(exp(-u)), u);
  change.log_jacobian += bounds.pick(log(width) - abs(u) - 2 * log1p_exp(-abs(u)), u, -u, 0);
  change.resolved =
      change.resolved && bounds.resolve(x) && (abs(u) < -least_log_gap() || !(bounds.below || bounds.above));
  return x;
}

Real unconstrain_number(const Real& x, const Support& support) {
  if (support.kind == Kind::Whole || is_unbounded(support)) return x;
  const Bounds bounds(support);
  const Real from_lower = log(representable(x - bounds.lower)), from_upper = log(representable(bounds.upper - x));
  return bounds.pick(from_lower - from_upper, from_lower, -from_upper, x);
}

// The proportions whose log ratios to the last one are `ratios`. It adds the log Jacobian to `change`.
Vector constrain_simplex(Vector ratios, Change& change) {
  const Real total = log_sum_exp(ratios);
  for (Real& element : ratios) {
    const Real log_share = element - total;
    change.log_jacobian += log_share;
    change.resolved = change.resolved && log_share > least_log_gap();
    element = max(exp(log_share), smallest_normal());
  }
  return ratios;
}

Support declared_support(const ParameterOutline& parameter) {
  const auto bound = [](double x) { return std::isfinite(x) ? std::optional<Real>(x) : std::nullopt; };
  return {parameter.kind, bound(parameter.lower), bound(parameter.upper)};
}

Vector subvector(const Vector& values, std::size_t first, std::size_t size) {
  return std::vector<Real>(values.begin() + first, values.begin() + first + size);
}

void check_size(const char* what, std::size_t given, std::size_t needed) {
  if (given != needed) throw InputError(fmt::format("{} {} were given, but there are {}", given, what, needed));
}

}  // namespace

// A function of numbers that is traced once, and then evaluated by the interpreter.
struct Transform::HostCode {
  HostCode(std::size_t inputs, const std::function<std::vector<Real>(const Vector&)>& function) {
    Trace trace(Precision::Double);
    Vector in(inputs);
    for (std::size_t i = 0; i < inputs; ++i) in[i] = trace.column(i);
    std::size_t place = 0;
    for (const Real& value : function(in)) trace.output(place++, value);
    tape = trace.finish();
    graph = compile(*tape, Purpose::Explain);
  }

  std::vector<double> operator()(std::span<const double> in) const {
    const ParticleOutputs out = interpret(graph, {.columns = {in.begin(), in.end()}});
    if (out.fault) {
      const Message& message = tape->messages[out.fault->message];
      throw ModelError(fmt::format("{}{} ({})", message.text,
                                   out.fault->shown ? fmt::format(", but it is {}", *out.fault->shown) : "",
                                   message.where));
    }
    std::vector<double> values;
    values.reserve(out.columns.size());
    for (const auto& [place, value] : out.columns) values.push_back(value);
    return values;
  }

  std::shared_ptr<const Tape> tape;
  Graph graph;
};

Transform::Transform(const BoundModel& model, std::vector<double> values, std::vector<bool> free, Integers integers)
    : model_(model), values_(std::move(values)), free_(std::move(free)) {
  const std::vector<ParameterOutline>& all = model_.outline().parameters;
  for (std::size_t i = free_.empty() ? 0 : all.size(); i < all.size(); ++i) free_.push_back(all[i].has_prior);
  check_size("values of parameters", values_.size(), all.size());
  check_size("flags of parameters", free_.size(), all.size());

  std::map<std::size_t, std::tuple<std::size_t, Kind, bool>> found;
  {
    const Trace trace(Precision::Double);
    const Vector given = values_;
    ModelTrace(model_, given).prior_density(free_, [&](std::size_t first, std::size_t size, const Support& support) {
      found[first] = {size, support.kind, is_unbounded(support)};
      return subvector(given, first, size);
    });
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].kind == Kind::Simplex && free_[i] != free_[all[i].array_first]) {
      throw InputError(fmt::format("{} and {} belong to one simplex, so both must be estimated or both held",
                                   all[all[i].array_first].name, all[i].name));
    }
    if (!free_[i] || all[i].has_prior) continue;
    if (all[i].kind == Kind::Simplex) {
      found[all[i].array_first] = {all[i].array_size, Kind::Simplex, false};
    } else {
      found[i] = {1, all[i].kind, is_unbounded(declared_support(all[i]))};
    }
  }
  for (const auto& [first, group] : found) {
    const auto [size, kind, unbounded] = group;
    groups_.push_back({first, size, coordinates_.size(), all[first].has_prior});
    for (std::size_t i = 0; i < size - (kind == Kind::Simplex ? 1 : 0); ++i) {
      coordinates_.push_back({first + i, kind == Kind::Whole, kind == Kind::Whole || unbounded});
    }
  }
  if (integers == Integers::Refuse) {
    std::vector<std::size_t> every(size());
    std::iota(every.begin(), every.end(), 0);
    require_continuous("a continuous move", every);
  }

  forward_ = std::make_shared<const HostCode>(size(), [&](const Vector& coordinates) {
    const Point point = constrain(coordinates);
    std::vector<Real> out(point.parameters.begin(), point.parameters.end());
    out.insert(out.end(), {point.log_prior, point.log_jacobian});
    return out;
  });
  backward_ = std::make_shared<const HostCode>(all.size(), [&](const Vector& parameters) {
    Vector inside(all.size(), 1);
    const Vector coordinates = unconstrain(parameters, inside);
    std::vector<Real> out(coordinates.begin(), coordinates.end());
    out.insert(out.end(), inside.begin(), inside.end());
    return out;
  });
}

std::vector<std::size_t> Transform::find(std::string_view name) const {
  const std::vector<std::size_t> places = model_.outline().find_parameters(name);
  std::vector<std::size_t> found;
  for (std::size_t k = 0; k < size(); ++k) {
    if (std::ranges::count(places, coordinates_[k].parameter) > 0) found.push_back(k);
  }
  if (!found.empty()) return found;
  throw InputError(fmt::format("{} cannot be moved: it is {}", name,
                               free_[places[0]] ? "what the rest of its simplex leaves" : "held, or has no prior"));
}

void Transform::require_continuous(const std::string& move, std::span<const std::size_t> coordinates) const {
  for (const std::size_t k : coordinates) {
    if (!coordinates_.at(k).whole) continue;
    const std::string& name = model_.outline().parameters[coordinates_[k].parameter].name;
    throw ModelError(
        fmt::format("{} cannot change the parameter {}, which is a whole number: hold it with {}, or sum over its "
                    "values in the model",
                    move, name, option_name("fix", name + "=VALUE")));
  }
}

// Replaces each group of free parameters by what `choose` gives, and returns the log prior. Parameters without a prior
// go first, because the prior of another may read them.
template <class Choose>
Real Transform::visit(Vector& parameters, Choose choose) const {
  check_size("parameters", parameters.size(), values_.size());
  for (const Group& group : groups_) {
    if (group.has_prior) continue;
    std::ranges::copy(choose(group, declared_support(model_.outline().parameters[group.first])),
                      parameters.begin() + group.first);
  }
  ModelTrace model(model_, parameters);
  const Real log_prior = model.prior_density(free_, [&](std::size_t first, std::size_t, const Support& support) {
    return choose(*std::ranges::lower_bound(groups_, first, {}, &Group::first), support);
  });
  parameters = model.parameters();
  return log_prior;
}

Transform::Point Transform::constrain(const Vector& coordinates, const Vector& held) const {
  check_size("coordinates", coordinates.size(), size());
  Vector parameters = held.empty() ? Vector(values_) : held;
  Change change;
  const Real log_prior = visit(parameters, [&](const Group& group, const Support& support) {
    Vector values(group.size);
    const bool simplex = support.kind == Kind::Simplex;
    for (std::size_t i = 0; i < group.size - (simplex ? 1 : 0); ++i) {
      const Real& u = coordinates[group.coordinate + i];
      values[i] = simplex ? u : constrain_number(u, support, change);
    }
    return simplex ? constrain_simplex(values, change) : values;
  });
  return {parameters, select(change.resolved, log_prior, -infinity), change.log_jacobian};
}

Vector Transform::unconstrain(const Vector& parameters, Vector& inside) const {
  Vector coordinates(size()), given = parameters;
  visit(given, [&](const Group& group, const Support& support) {
    const Vector values = subvector(parameters, group.first, group.size);
    const auto log_share = [&](std::size_t i) { return log(max(values[i], smallest_normal())); };
    for (std::size_t i = 0; i < group.size; ++i) {
      if (support.kind != Kind::Simplex) {
        coordinates[group.coordinate + i] = unconstrain_number(values[i], support);
      } else if (i + 1 < group.size) {
        coordinates[group.coordinate + i] = log_share(i) - log_share(group.size - 1);
      }
      inside[group.first + i] = support.kind == Kind::Whole ? support.contains(values[i])
                                : support.kind == Kind::Simplex
                                    ? support.contains(values) && values[i] > 0
                                    : isfinite(values[i]) && Bounds(support).surround(values[i]);
    }
    return values;
  });
  return coordinates;
}

Vector Transform::unconstrain(const Vector& parameters) const {
  Vector inside(parameters.size());
  return unconstrain(parameters, inside);
}

Bool Transform::contains(const Vector& parameters) const {
  Vector inside(parameters.size(), 1);
  unconstrain(parameters, inside);
  return sum(inside) == static_cast<double>(inside.size());
}

Vector Transform::draw() const {
  ModelTrace model(model_, values_);
  model.draw_prior(free_);
  return unconstrain(model.parameters());
}

Transform::HostPoint Transform::constrain_on_host(std::span<const double> coordinates) const {
  check_size("coordinates", coordinates.size(), size());
  const std::vector<double> out = (*forward_)(coordinates);
  return {{out.begin(), out.end() - 2}, out[values_.size()], out.back()};
}

std::vector<double> Transform::unconstrain_on_host(std::span<const double> parameters) const {
  check_size("parameters", parameters.size(), values_.size());
  std::vector<double> out = (*backward_)(parameters);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (out[size() + i] != 0) continue;
    const ParameterOutline& parameter = model_.outline().parameters[i];
    throw InputError(fmt::format("the parameter {} is {}, which is not strictly inside {}: give {}", parameter.name,
                                 parameters[i],
                                 parameter.has_prior ? "the support of its prior" : "its declared support",
                                 option_name("set", parameter.name + "=VALUE")));
  }
  out.resize(size());
  return out;
}

}  // namespace shoal
