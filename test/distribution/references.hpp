#pragma once
// Each law of one number, beside its exact functions in long double and a grid of arguments.

#include <shoal/distribution/distribution.hpp>

#include "common/compiled.hpp"

namespace shoal::test {

using Exact = long double;
using Arguments = std::vector<Exact>;

enum Function { density, cdf, survival };

struct Reference {
  std::string name;
  std::function<std::unique_ptr<Distribution>(const Reals&)> make;
  std::function<Exact(Function, const Arguments&, Exact x)> exact;  // for any x
  Rows grid;                                                        // every value is a float
  bool whole = false;
  bool has_cdf = true;
  bool counts_trials = false;  // its first argument is a whole number
  // For a truncated law, the probability that its functions are divided by.
  std::function<Exact(const Arguments&)> divisor;

  // The least float at which the CDF reaches `tail` or, if `upper`, the survival function falls to it.
  double quantile(const Arguments& arguments, double tail, bool upper) const;
};

inline constexpr std::size_t most_arguments = 4;

const std::vector<Reference>& references();

double normal_quantile(double probability);

// Checks counts against the probabilities of their cells by Pearson's test, at a level of one in a million.
void check_fit(const Values& counts, const Values& probabilities);

}  // namespace shoal::test
