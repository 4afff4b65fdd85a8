#include "backend/common/lines.hpp"

#include <cmath>

#include "backend/common/program.hpp"
#include "backend/common/quantiles.hpp"

namespace shoal {

Lineages::Lineages(std::size_t particles) : starts(particles / 32, UINT32_MAX) {
  if (particles % 32 != 0) starts.push_back((1U << particles % 32) - 1);
}

void Strands::append(const sifting::Strand& run) {
  joined.mass += run.mass;
  if (run.cut != 0) {
    joined.open += run.head;
    joined = with_squares(cut_strand(joined), run.low, run.high);
  }
  joined.open += run.open;
}

double Population::squared_shares(const Lineages& lines) const {
  check_lines(shape, lines);
  const double top = survey({std::vector<sifting::Scale>(1)}).tops[0];
  if (!std::isfinite(top)) return NAN;
  const sifting::Strand all = cut_strand(weigh_lines(lines, {{{top, heaviest_mass(shape.particles)}}}).joined);
  return (0x1p64 * static_cast<double>(all.high) + static_cast<double>(all.low)) /
         std::pow(static_cast<double>(all.mass), 2);
}

}  // namespace shoal
