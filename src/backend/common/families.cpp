// The part of Population::squared_shares() that is the same on every backend.

#include <cmath>

#include "backend/common/checks.hpp"
#include "backend/common/quantiles.hpp"

namespace shoal {

Families::Families(std::size_t particles, std::size_t founders) : starts((particles + 31) / 32) {
  require_input(founders > 0, "a family needs at least 1 founder");
  for (std::size_t first = 0; first < particles; first += founders) starts[first / 32] |= 1U << first % 32;
}

double squared_shares_from(const Population& population, const Families& families, const SumFamilies& sum_runs) {
  check_families(population.shape, families);
  const double top = population.summarize({std::vector<histogram::Scale>(1)}).tops[0];
  if (!std::isfinite(top)) return NAN;
  histogram::FamilyMasses all = {};
  for (const histogram::FamilyMasses& run : sum_runs({top, heaviest_mass(population.shape.particles)})) {
    all.mass += run.mass;
    if (run.has_start != 0) {
      all.tail += run.head;
      all = with_squares(start_family(all), run.low, run.high);
    }
    all.tail += run.tail;
  }
  all = start_family(all);
  return (0x1p64 * static_cast<double>(all.high) + static_cast<double>(all.low)) /
         std::pow(static_cast<double>(all.mass), 2);
}

}  // namespace shoal
