#include "algorithm/tempering/student_mixture.hpp"

#include <algorithm>
#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

namespace shoal::tempering {

void StudentMixture::add(StudentFit component, double log_mass) {
  components.push_back(std::move(component));
  log_masses.push_back(log_mass);
}

double StudentMixture::log_total() const {
  return components.empty() ? -INFINITY : log_mean_exp(log_masses) + std::log(static_cast<double>(components.size()));
}

std::vector<double> StudentMixture::log_densities(std::span<const Snapshot::Draw> draws) const {
  std::vector<std::vector<double>> by_component;
  for (const StudentFit& component : components) by_component.push_back(component.log_densities(draws));
  const double offset = log_mean_exp(log_masses);
  std::vector<double> values(draws.size()), terms(components.size());
  for (std::size_t i = 0; i < draws.size(); ++i) {
    for (std::size_t k = 0; k < terms.size(); ++k) terms[k] = log_masses[k] + by_component[k][i];
    values[i] = log_mean_exp(terms) - offset;
  }
  return values;
}

// The components are rows of tables, so the size of the traced code does not depend on their number.
StaticTarget::Reference StudentMixture::traced() const {
  if (components.size() == 1) return components.front().traced();
  const std::size_t size = components.front().mean().size();
  const double nu = components.front().degrees_of_freedom(), total = log_total();
  const auto count = static_cast<double>(components.size()), width = static_cast<double>(size);
  std::vector<double> all_means, all_factors, all_inverses, constants, cumulative = {0};
  for (std::size_t k = 0; k < components.size(); ++k) {
    std::ranges::copy(components[k].mean(), std::back_inserter(all_means));
    std::ranges::copy(components[k].square_factor(), std::back_inserter(all_factors));
    std::ranges::copy(components[k].whitening(), std::back_inserter(all_inverses));
    constants.push_back(log_masses[k] - total + components[k].log_constant());
    cumulative.push_back(cumulative.back() + std::exp(log_masses[k] - total));
  }
  const Table means(all_means, size);

  const auto random_point = [=, factors = Table(all_factors, size), below = Table(cumulative)] {
    const Real u = standard_uniform();
    Real chosen = 0;
    repeat(count, [&](const Real& k) { chosen = select(u >= below[k], k, chosen); });
    const Vector standard = standard_student(size, nu);
    Vector point = means.row(chosen);
    for (std::size_t i = 0; i < size; ++i)
      point[i] += dot(factors.row(chosen * width + static_cast<double>(i)), standard);
    return point;
  };
  const auto density = [=, inverses = Table(all_inverses, size), log_constants = Table(constants)](const Vector& x) {
    Real log_density = -INFINITY;
    repeat(count, [&](const Real& k) {
      const Vector offset = x - means.row(k);
      Real distance = 0;
      repeat(width, [&](const Real& row) { distance += square(dot(inverses.row(k * width + row), offset)); });
      log_density = log_sum_exp(log_density, log_constants[k] - (nu + width) / 2 * log1p(distance * (1 / nu)));
    });
    return log_density;
  };
  return {random_point, density};
}

}  // namespace shoal::tempering
