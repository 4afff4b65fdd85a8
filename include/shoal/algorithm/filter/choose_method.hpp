#pragma once
/// \file
/// \ingroup filtering
/// Choosing the filter for a job that needs only the likelihood of the whole data, or smoothed paths.

#include <optional>
#include <shoal/algorithm/filter/batch_filter.hpp>
#include <span>
#include <string>
#include <vector>

namespace shoal {

/// The job that choose_method() chooses for.
struct MethodChoiceOptions {
  /// The variance that is wanted of a log-likelihood, summed over the units of a panel.
  double variance = 1;
  /// The particles in each filter, if the job has fixed them. 0 chooses them, for `variance`.
  std::size_t particles = 0;
  std::size_t least_particles = 16;      ///< The fewest particles that may be chosen.
  std::size_t most_particles = 1 << 20;  ///< The most particles that may be chosen.
  /// How often the job goes through all of the data, counting each filter of a batch. The pilots are kept to a small
  /// share of that work.
  double passes = 1;
  /// The methods to choose among. With none, it is every method that the model allows.
  std::vector<FilterMethod> methods;
  Resampler resampler = Resampler::Systematic;  ///< The resampling scheme of the job's filters.
  double threshold = 0.5;                       ///< The ESS share below which the job's filters resample.
  RunOptions run;  ///< The pilots take its precision, threads and seed, and run on the CPU whatever its device.
};

/// What the pilot filters of one method found.
struct MethodPilot {
  FilterMethod method = FilterMethod::Bootstrap;  ///< The method, which is never Auto.
  std::size_t particles = 0;                      ///< The number of particles in each pilot.
  double mean = NAN;                              ///< The mean of the pilots' log-likelihoods.
  double variance = INFINITY;                     ///< The variance of their log-likelihoods; infinite if any collapsed.
  FilterCost cost;                                ///< The work of one filter at each row.
  std::optional<std::string> flaw;                ///< What rules the method out, if anything does.
};

/// What choose_method() decided.
struct MethodChoice {
  FilterMethod method = FilterMethod::Bootstrap;  ///< The method, which is never Auto.
  std::size_t particles = 0;                      ///< The number of particles for each filter.
  /// The expected variance of a log-likelihood with those particles; NaN if no pilot measured it.
  double variance = NAN;
  std::string reason;               ///< Why the method was chosen, in words for the user.
  std::vector<MethodPilot> pilots;  ///< The last pilot run of each method that was tried.
};

/// Chooses the method that reaches the wanted variance with the least work or, if the particles are fixed, the one with
/// the least variance x work. The work is counted from the compiled steps, and the variance is that of seeded pilot
/// filters, so the same seed gives the same choice on any number of threads or ranks.
///
/// An exact filter is chosen if there is one, unless a particle filter reaches that variance with a quarter of its
/// work.
///
/// The twisted filter can miss a mode of the states and still have a small variance. It is passed over if a row's
/// likelihood has a second mode near its path, or if the pilots of another method find more likelihood than its own.
///
/// \param model       The model, with its data.
/// \param parameters  Every parameter's value: [unit][parameter], or one unit's for all.
/// \param options     The job.
/// \throws ModelError if no filter can run the model. A ParticleError only rules out the method that met it.
MethodChoice choose_method(const BoundModel& model, std::span<const double> parameters,
                           const MethodChoiceOptions& options = {});

}  // namespace shoal
