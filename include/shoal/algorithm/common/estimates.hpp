#pragma once
/// \file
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
  std::string name;                            ///< The variable's.
  std::vector<double> mean;                    ///< By row.
  std::vector<double> sd;                      ///< By row.
  std::vector<std::vector<double>> quantiles;  ///< By level, then by row.

  /// Saves or restores it.
  void serialize(Archive& archive) {
    archive.record("Estimates").field("name", name).field("mean", mean).field("sd", sd).field("quantiles", quantiles);
  }
};

/// The Estimates of several variables, in the model's order.
struct EstimateList : std::vector<Estimates> {
  using vector::operator[];
  /// Those of the variable of that name. \throws InputError if there is none.
  const Estimates& operator[](std::string_view name) const;

  /// Adds empty estimates for each name, with room for `levels` quantiles.
  void add(const std::vector<std::string>& names, std::size_t levels = 0);
  /// Adds variables over "time" to a group: `x_mean`, `x_sd` and `x_q2.5`, or `x_mean[2]` for an element of an array.
  /// A `kind` such as "predicted" gives `x_predicted_mean`.
  void write(Dataset::Group& group, std::span<const double> levels, const std::string& kind = "") const;
};

/// `x_mean` for ("x", "mean"), and `x_mean[2]` for ("x[2]", "mean").
std::string statistic_name(const std::string& variable, const std::string& statistic);

/// `q2.5` for 0.025, and `q50` for 0.5.
std::string quantile_name(double level);

/// \throws InputError unless each level is from 0 to 1, and is given once.
void check_quantile_levels(std::span<const double> levels);

/// For each level p, the least value at or below which lies a share p of the weight; NaN if a value of any weight is.
/// With no `weights` they are equal. It takes linear time.
std::vector<double> weighted_quantiles(std::span<const double> values, std::span<const double> weights,
                                       std::span<const double> levels);

/// Adds a row of Population::quantiles() to each of `list`, from its place in `columns`.
void append_quantiles(EstimateList& list, const Population& population, std::span<const std::size_t> columns,
                      std::span<const double> levels, std::span<const double> shares = {});

/// log(mean(exp(x))), without overflow.
double log_mean_exp(std::span<const double> x);

}  // namespace shoal
