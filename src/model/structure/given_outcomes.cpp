#include "model/structure/given_outcomes.hpp"

#include <fmt/core.h>

#include <shoal/distribution/distribution.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/math.hpp>
#include <utility>

namespace shoal {

GivenOutcomes::GivenOutcomes(const char* method, const Vector& outcomes)
    : method_(method), outcomes_(outcomes), largest_(outcomes.size()), outer_(std::exchange(current(), this)) {}

Vector GivenOutcomes::draw(std::size_t size, const Sample& sample, const LogDensity& log_density,
                           const DrawSite& site) {
  const Support* support = site.support;
  if (support == nullptr)
    throw ModelError(fmt::format("{} makes a draw with infinitely many outcomes{}", method_, line_));
  if (!in_sampler_) line_ = fmt::format(" ({})", site.where.text());
  if (support->kind != Support::Kind::Whole || !support->lower || !support->upper) {
    // A user's distribution may be made of finite draws, whatever support it declares.
    const bool was_in_sampler = std::exchange(in_sampler_, true);
    Vector values = sample();
    in_sampler_ = was_in_sampler;
    return values;
  }
  const Real largest = *support->upper - *support->lower;
  Vector values(size);
  for (Real& value : values) {
    const Real place = min(draws_, static_cast<double>(outcomes_.size() - 1));
    value = *support->lower + min(outcomes_[place], largest);
    largest_[place] = largest;
    draws_ += 1;
  }
  log_mass_ += log_density(values);
  return values;
}

Real GivenOutcomes::log_probability() const {
  Bool possible = true;
  for (std::size_t k = 0; k < outcomes_.size(); ++k) possible = possible && !(outcomes_[k] > largest_[k]);
  return select(possible, log_mass_, -INFINITY);
}

}  // namespace shoal
