#pragma once
/// \file
/// \ingroup diagnostics
/// Summaries of draws from a posterior, and the diagnostics of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

#include <cmath>
#include <shoal/support/dataset.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shoal {

/// A summary of one variable's draws. A statistic that the draws cannot give is NaN.
struct DrawSummary {
  std::string name;               ///< The variable's name.
  double mean = NAN;              ///< The mean of the draws.
  double sd = NAN;                ///< Their standard deviation.
  std::vector<double> quantiles;  ///< Their quantiles, at the levels asked for.

  double standard_error = NAN;  ///< For chains: the Monte Carlo standard error of `mean`.
  double r_hat = NAN;           ///< For chains: the larger of the rank-normalised split R-hat and the folded one.
  double ess_bulk = NAN;        ///< For chains: the effective sample size of the rank-normalised draws.
  double ess_tail = NAN;        ///< For chains: the lesser of the effective sample sizes of the 5% and 95% quantiles.
};

/// Summarises Markov chains of equal length, [chain][draw], as ArviZ does. The diagnostics need 4 draws in a chain.
/// The number of `threads` changes no result.
DrawSummary summarise_chains(std::string name, std::span<const double> draws, std::size_t chains,
                             std::span<const double> levels = {}, std::size_t threads = 1);

/// Summarises weighted particles, with no diagnostics. The weights may have any sum; empty ones count as equal.
DrawSummary summarise_weighted(std::string name, std::span<const double> values, std::span<const double> weights,
                               std::span<const double> levels = {});

/// The summaries of several variables, in the model's order.
struct DrawSummaries : std::vector<DrawSummary> {
  std::vector<double> levels = {0.025, 0.5, 0.975};  ///< The probability levels of the quantiles.

  using vector::operator[];
  /// The summary of the variable of that name. \throws InputError if there is none.
  const DrawSummary& operator[](std::string_view name) const;

  /// The names of the statistics that some variable has: "mean", "sd", "q2.5"... "r_hat", "ess_bulk", "ess_tail".
  std::vector<std::string> columns() const;
  /// One variable's values of the statistics that columns() names.
  std::vector<double> row(const DrawSummary& summary) const;
  /// Adds each statistic to a group, over the dimension "parameter".
  void write(Dataset::Group& group) const;
};

}  // namespace shoal
