#include "distribution/gamma_sampler.hpp"

#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>
#include <shoal/trace/trace.hpp>

#include "distribution/count_sampler.hpp"
#include "distribution/limits.hpp"
#include "distribution/normal_quantile.hpp"

namespace shoal {
namespace {

// The normal draw of one rejection attempt. In double precision it is made by inverting a uniform, because a block of
// random words then holds only one pair. Two uniforms fit in one block, whereas a normal and a uniform need two.
Real attempts_normal() {
  if (in_single()) return standard_normal();
  const Real u = standard_uniform();
  return normal_above(u, 1 - u);
}

// Marsaglia and Tsang, "A simple method for generating gamma variables" (2000). A shape below 1 is raised by 1, and
// the caller multiplies by U^(1 / shape).
Real raised_draw(const Real& shape) {
  const Real d = select(shape < 1, shape + 1, shape) - 1.0 / 3, c = 1 / (3 * sqrt(d));
  Real cube = 1;
  repeat_until([&] {
    const Real z = attempts_normal(), u = standard_uniform(), root = 1 + c * z;
    cube = square(root) * root;
    // Both comparisons test for rejection, so that a NaN is accepted and the loop ends.
    Bool rejected = u > 1 - 0.0331 * square(square(z));
    branch(rejected, [&] { rejected = cube <= 0 || log(u) > square(z) / 2 + d * (log(cube) - (cube - 1)); });
    return !rejected;
  });
  return d * cube;
}

}  // namespace

Real gamma_draw(const Real& shape) {
  Real x = raised_draw(shape);
  branch(shape < 1, [&] { x *= exp(log(standard_uniform()) * (1 / shape)); });
  return x;
}

// The factors U^(1 / shape) are kept as logarithms until the largest is known, as all of them may underflow.
Vector proportions_draw(const Vector& shapes) {
  Vector parts = shapes, log_factors(shapes.size());
  Bool any_small = false;
  for (const Real& shape : shapes) any_small = any_small || shape < 1;
  for_each_position(parts.size(), [&](const Real& i) { parts[i] = raised_draw(parts[i]); });
  branch(any_small, [&] {
    Real top = -largest_finite();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      log_factors[i] = select(shapes[i] < 1, max(log(standard_uniform()) * (1 / shapes[i]), -largest_finite()), 0);
      top = max(top, log_factors[i]);
    }
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] *= exp(log_factors[i] - top);
  });
  return parts / sum(parts);
}

}  // namespace shoal
