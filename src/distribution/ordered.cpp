// The order statistics of any continuous distribution.

#include <algorithm>
#include <shoal/distribution/restricted.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/math.hpp>

namespace shoal {
namespace {

// Sorts by the odd-even merges of Batcher, "Sorting networks and their applications" (1968), whose comparisons do not
// depend on the values.
void sort_by_network(Vector& x) {
  const std::size_t size = x.size();
  for (std::size_t run = 1; run < size; run *= 2) {
    for (std::size_t stride = run; stride > 0; stride /= 2) {
      for (std::size_t first = stride % run; first + stride < size; first += 2 * stride) {
        for (std::size_t i = first; i < std::min(first + stride, size - stride); ++i) {
          if (i / (2 * run) != (i + stride) / (2 * run)) continue;
          const Real smaller = min(x[i], x[i + stride]);
          x[i + stride] = max(x[i], x[i + stride]);
          x[i] = smaller;
        }
      }
    }
  }
}

}  // namespace

Ordered::Ordered(AnyDistribution law, std::size_t size, SourceLine where) : law_(std::move(law)), size_(size) {
  if (size == 0) throw ModelError(where.text() + ": Ordered needs at least one element");
  if (const Support own = law_->support(); own.kind != Support::Kind::Continuous || own.periodic) {
    throw ModelError(where.text() + ": Ordered needs a continuous distribution on a line, and " + law_->name() +
                     " is not one");
  }
}

Support Ordered::support() const {
  const Support own = law_->support();
  return Support::ordered(own.lower, own.upper);
}

void Ordered::check(Checks& checks) const { law_->check(checks); }

Vector Ordered::sample() const {
  Vector x(size_);
  for (Real& element : x) element = law_->sample();
  sort_by_network(x);
  return x;
}

Real Ordered::log_density(const Vector& x) const {
  Real total = std::lgamma(static_cast<double>(size_) + 1);
  for (const Real& element : x) total += law_->log_density(element);
  return total;
}

std::shared_ptr<const Multivariate> Ordered::proper_substitute(double typical) const {
  const auto substitute = law_->proper_substitute(typical);
  return substitute ? std::make_shared<const Ordered>(AnyDistribution(substitute), size_) : nullptr;
}

}  // namespace shoal
