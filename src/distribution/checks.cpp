// The conditions that distributions put on their arguments, and their error messages.

#include <shoal/distribution/distribution.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include <utility>

#include "distribution/limits.hpp"
#include "trace/overflow_scope.hpp"

namespace shoal {

Checks::Checks(std::string name, bool drawing) : name_(std::move(name)), drawing_(drawing) {}

void Checks::require(const Bool& valid, const std::string& message, const Real& shown) {
  conditions_.push_back({valid, name_ + ": " + message, shown});
}

void Checks::finite(const std::string& argument, const Real& x) {
  require(isfinite(x), "the " + argument + " must be finite", x);
}

void Checks::positive(const std::string& argument, const Real& x) {
  require(x > 0 && x < infinity, "the " + argument + " must be positive and finite", x);
}

void Checks::non_negative(const std::string& argument, const Real& x) {
  require(x >= 0 && x < infinity, "the " + argument + " must be finite and at least 0", x);
}

void Checks::scale(const std::string& argument, const Real& x) {
  drawing_ ? non_negative(argument, x) : positive(argument, x);
}

void Checks::probability(const std::string& argument, const Real& x) {
  require(x * (1 - x) >= 0, "the " + argument + " must be from 0 to 1", x);
}

void Checks::count(const std::string& argument, const Real& x) {
  require(abs(floor(x)) == x, "the " + argument + " must be a whole number, at least 0", x);
  require(x < 1 / roundoff(), "the " + argument + count_limit(), x);
}

void Checks::weights(const std::string& argument, const Vector& x) {
  for (const Real& weight : x) require(weight >= 0, "each of the " + argument + " must be at least 0", weight);
  positive("sum of the " + argument, sum(x));
}

void Checks::include(const Checks& part) {
  for (const Condition& condition : part.conditions_) require(condition.valid, condition.message, condition.shown);
}

Real Checks::attach(const Real& result, SourceLine where) const {
  Real guarded = result;
  for (const Condition& condition : conditions_) {
    guarded = checked_number(guarded, condition.valid, condition.message, condition.shown, where);
  }
  return guarded;
}

}  // namespace shoal
