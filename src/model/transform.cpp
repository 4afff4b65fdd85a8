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
#include "model/constraints.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

using detail::is_unbounded;
using Kind = Support::Kind;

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

Transform::Transform(const BoundModel& model, std::vector<double> values, std::vector<bool> free, Integers integers,
                     PriorPart part)
    : model_(model), values_(std::move(values)), free_(std::move(free)), part_(std::move(part)) {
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
    if (Support::is_joint(all[i].kind) && free_[i] != free_[all[i].array_first]) {
      throw InputError(fmt::format("{} and {} are constrained together, so both must be estimated or both held",
                                   all[all[i].array_first].name, all[i].name));
    }
    if (!free_[i] || all[i].has_prior) continue;
    if (Support::is_joint(all[i].kind)) {
      found[all[i].array_first] = {all[i].array_size, all[i].kind, false};
    } else {
      found[i] = {1, all[i].kind, is_unbounded(declared_support(all[i]))};
    }
  }
  for (const auto& [first, group] : found) {
    const auto [size, kind, unbounded] = group;
    groups_.push_back({first, size, coordinates_.size(), all[first].has_prior});
    for (std::size_t i = 0; i < detail::coordinate_count(kind, size); ++i) {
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

// Replaces each group of free parameters by what `choose` gives, and returns the prior's terms. Parameters without a
// prior go first, because the prior of another may read them.
template <class Choose>
auto Transform::visit(Vector& parameters, Choose choose) const {
  check_size("parameters", parameters.size(), values_.size());
  for (const Group& group : groups_) {
    if (group.has_prior) continue;
    std::ranges::copy(choose(group, declared_support(model_.outline().parameters[group.first])),
                      parameters.begin() + group.first);
  }
  ModelTrace model(model_, parameters);
  const auto chosen = [&](std::size_t first, std::size_t, const Support& support) {
    return choose(*std::ranges::lower_bound(groups_, first, {}, &Group::first), support);
  };
  ModelTrace::PriorTerms prior = model.prior_terms(free_, chosen, part_);
  parameters = model.parameters();
  return prior;
}

Transform::Point Transform::constrain(const Vector& coordinates, const Vector& held) const {
  check_size("coordinates", coordinates.size(), size());
  Vector parameters = held.empty() ? Vector(values_) : held;
  detail::Change change;
  const auto prior = visit(parameters, [&](const Group& group, const Support& support) {
    const std::size_t count = detail::coordinate_count(support.kind, group.size);
    return detail::constrained(subvector(coordinates, group.coordinate, count), support, change);
  });
  return {parameters, select(change.resolved, prior.log_prior, -infinity), change.log_jacobian,
          select(change.resolved, prior.log_start, -infinity), prior.log_weight};
}

Vector Transform::unconstrain(const Vector& parameters, Vector& inside) const {
  Vector coordinates(size()), given = parameters;
  visit(given, [&](const Group& group, const Support& support) {
    const Vector values = subvector(parameters, group.first, group.size);
    std::ranges::copy(detail::unconstrained(values, support), coordinates.begin() + group.coordinate);
    std::ranges::copy(detail::strictly_inside(values, support), inside.begin() + group.first);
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
  model.draw_start(free_, part_);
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
