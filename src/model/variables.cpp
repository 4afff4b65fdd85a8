// Forwards each statement on a model's variables to the Tracer that is running the model.

#include <fmt/core.h>

#include <shoal/support/error.hpp>
#include <shoal/trace/math.hpp>

#include "model/sources.hpp"
#include "model/tracer.hpp"

namespace shoal {
namespace {

const std::string& declared_name(const detail::Place& place) {
  return declarations_of(*place.model).all[place.declaration].name;
}

detail::Tracer& tracer_of(const detail::Place& place) {
  return detail::Tracer::current(place.model, declared_name(place).c_str());
}

}  // namespace

Real detail::read(const Place& place) { return tracer_of(place).read(place); }
void detail::assign(const Place& place, const Real& value) { tracer_of(place).assign(place, value); }

std::size_t detail::checked_index(const Place& array, std::ptrdiff_t index, std::size_t size) {
  if (index >= 0 && static_cast<std::size_t>(index) < size) return static_cast<std::size_t>(index);
  throw ModelError(fmt::format("index {} is outside {}, which has {} elements", index, declared_name(array), size));
}

void detail::check_size(const Place& array, std::size_t given, std::size_t size) {
  if (given == size) return;
  throw ModelError(fmt::format("{} values are assigned to {}, which has {}", given, declared_name(array), size));
}

Real Input::after(const Real& elapsed, SourceLine where) const {
  return tracer_of(place()).after(place(), elapsed, where);
}

void draw(const detail::Drawn& variable, const Distribution& law, SourceLine where) {
  tracer_of(variable).draw(variable, law, where);
}

void draw(const detail::DrawnTogether& variables, const Multivariate& law, SourceLine where) {
  for (const detail::Drawn& variable : variables) tracer_of(variable);
  detail::Tracer::current(nullptr, "draw()").draw(variables, law, where);
}

void draw(const detail::DrawnTogether& variables, const Distribution& law, SourceLine where) {
  for (const detail::Drawn& variable : variables) draw(variable, law, where);
}

void factor(const Real& log_factor, SourceLine where) {
  detail::Tracer::current(nullptr, "factor()").factor(log_factor, where);
}

Real previous(const State& state, const Real& first_value) {
  return tracer_of(state.place()).previous(state.place(), first_value);
}

Real previous(const Observed& observed, const Real& first_value) {
  return tracer_of(observed.place()).previous(observed.place(), first_value);
}

Bool missing(const Observed& observed) { return tracer_of(observed.place()).missing(observed.place()); }
Bool missing(const Observations::Element& observed) { return tracer_of(observed.place()).missing(observed.place()); }
Bool missing(const Real& value) { return ask_missing(value); }

Real count_present(const Observations& observations) {
  Real count = 0;
  for (const Observed& observed : observations) count += !missing(observed);
  return count;
}

Bool isnan(const Observed& observed) { return missing(observed); }
Bool isnan(const Observations::Element& observed) { return missing(observed); }
Bool isfinite(const Observed& observed) { return !missing(observed) && isfinite(Real(observed)); }
Bool isfinite(const Observations::Element& observed) { return !missing(observed) && isfinite(Real(observed)); }

}  // namespace shoal
