#pragma once
/// \file
/// \ingroup filtering
/// Summaries of weighted particles through time.

#include <shoal/support/archive.hpp>
#include <shoal/support/dataset.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shoal {

class Population;

/// One variable's distribution at each row.
struct Estimates {
  std::string name;                            ///< The variable's name.
  std::vector<double> mean;                    ///< Its mean at each row.
  std::vector<double> sd;                      ///< Its standard deviation at each row.
  std::vector<std::vector<double>> quantiles;  ///< Its quantiles: [level][row].

  /// Saves it to an archive, or restores it from one.
  void serialize(Archive& archive) {
    archive.record("Estimates").field("name", name).field("mean", mean).field("sd", sd).field("quantiles", quantiles);
  }
};

/// The Estimates of several variables, in the model's order.
struct EstimateList : std::vector<Estimates> {
  using vector::operator[];
  /// The estimates of the variable of that name. \throws InputError if there is none.
  const Estimates& operator[](std::string_view name) const;

  /// Adds empty estimates for each name, with room for `levels` quantiles.
  void add(const std::vector<std::string>& names, std::size_t levels = 0);
  /// Adds variables over "time", or else "row", to a group: `x_mean`, `x_sd` and `x_q2.5`, or `x_mean[2]` for an
  /// element of an array. A `kind` such as "predicted" gives `x_predicted_mean`.
  void write(Dataset::Group& group, std::span<const double> levels, const std::string& kind = "") const;
};

/// The name of a statistic in a result: `x_mean` for ("x", "mean"), and `x_mean[2]` for ("x[2]", "mean").
std::string statistic_name(const std::string& variable, const std::string& statistic);

/// The name of a quantile in a result: `q2.5` for the level 0.025, and `q50` for 0.5.
std::string quantile_name(double level);

/// \throws InputError unless each level is from 0 to 1, and is given once.
void check_quantile_levels(std::span<const double> levels);

/// For each level p, the least value at or below which lies a share p of the total weight. The quantiles are NaN if a
/// value with a positive weight is NaN. Empty `weights` stand for equal ones. The time taken is linear in the values.
std::vector<double> weighted_quantiles(std::span<const double> values, std::span<const double> weights,
                                       std::span<const double> levels);

/// Adds one row of Population::quantiles() to the estimates in `list`. `columns` gives the population's column for
/// each.
void append_quantiles(EstimateList& list, const Population& population, std::span<const std::size_t> columns,
                      std::span<const double> levels, std::span<const double> shares = {});

/// log(mean(exp(x))), without overflow.
double log_mean_exp(std::span<const double> x);

}  // namespace shoal
