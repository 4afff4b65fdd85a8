#pragma once
// Angles among a model's variables, and their summaries. The plain mean of -3.1 and 3.1 points the wrong way, so an
// angle's mean is the direction of its mean unit vector, and its sd is sqrt(-2 log R), where R is that vector's length
// (Mardia and Jupp, "Directional Statistics", 2000, section 2.3).

#include <map>
#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/diagnostics/draws.hpp>
#include <shoal/engine/sampler.hpp>
#include <shoal/model/bound_model.hpp>

#include "trace/angle_finder.hpp"

namespace shoal {

// The variables of a model that are angles. It finds them by tracing each method and looking for values that are
// wrapped to one turn.
class Angles {
 public:
  // Finds the model's angles. It looks at the observations too only if they are `simulated`.
  explicit Angles(const BoundModel& model, bool simulated = false);

  // The range of the named variable, or nothing if it is not an angle.
  std::optional<AngleRange> operator[](const std::string& name) const;
  bool any() const { return !ranges_.empty(); }
  // Makes the traced step record the cosine and then the sine of each of the named values that is an angle.
  void record(Particle& particle, const std::vector<std::string>& names, const Vector& values) const;

 private:
  std::map<std::string, AngleRange> ranges_;
};

// Appends the moments of each of `variables` in one tick of one filter. The tick's monitors are those variables, and
// then the cosine and sine of each one that has a range, as Angles::record() leaves them.
void append_moments(std::vector<Records::Moments>& moments, const Records& ticks, std::size_t tick, std::size_t filter,
                    const std::vector<std::optional<AngleRange>>& variables);

// The moments of a mixture whose components have the moments `parts`. The shares sum to 1, and a component whose share
// is 0 is ignored even if its moments are NaN.
Records::Moments pooled_moments(std::span<const Records::Moments> parts, std::span<const double> shares,
                                const std::optional<AngleRange>& range);

// As summarise_weighted() and summarise_chains(), for a variable that may be an angle. An angle's quantiles and
// diagnostics are those of its values within half a turn of its mean.
DrawSummary summarise_weighted(std::string name, std::span<const double> values, std::span<const double> weights,
                               std::span<const double> levels, const std::optional<AngleRange>& range);
DrawSummary summarise_chains(std::string name, std::span<const double> draws, std::size_t chains,
                             std::span<const double> levels, std::size_t threads,
                             const std::optional<AngleRange>& range);
// Moves each angle by whole turns to within half a turn of `mean`.
void unwrap(std::span<double> angles, double mean, const AngleRange& range);

// The summary of an angle in one column of particles, which it copies to the host. `shares` are as for
// Population::quantiles().
DrawSummary summarise_angle(const Population& population, std::size_t column, std::span<const double> levels,
                            std::span<const double> shares, const AngleRange& range);

// As append_quantiles(), for variables that may be angles.
void append_quantiles(EstimateList& list, const Population& population, std::span<const std::size_t> columns,
                      std::span<const double> levels, std::span<const double> shares, const Angles& angles);

}  // namespace shoal
