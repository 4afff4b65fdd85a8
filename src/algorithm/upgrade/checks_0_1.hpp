#pragma once
// Checks that a checkpoint of shoal 0.1 came from this model.
//
// Version 0.1 identified a model only by a digest of its traced code, which no other version can reproduce. So what the
// checkpoint holds is computed again with the present model: densities exactly, and estimates to within their Monte
// Carlo error. A change of model that stays within that error cannot be seen. A check that fails throws an InputError,
// and no check changes the run.

#include <shoal/algorithm/simulate/simulate.hpp>
#include <shoal/algorithm/tempering/static_target.hpp>

#include "algorithm/fit/metropolis_chains.hpp"

namespace shoal {

class ChecksOf01 {
 public:
  // Returns nothing unless the checkpoint is being resumed and was saved by 0.1.
  static std::optional<ChecksOf01> of(const Checkpoint& checkpoint);

  // The log priors of some points, and the parameters that their coordinates stand for.
  void priors(fit::ParameterSpace& space, const fit::Points& points) const;
  // Log densities that the checkpoint holds, against the same computed now.
  void densities(const char* what, std::span<const double> saved, std::span<const double> now,
                 Precision precision) const;
  // The log prior and log-likelihood that each of a static model's particles holds, for the rows that are tempered.
  void particles(const StaticTarget& target, const Sampler& sampler, std::size_t first_row, std::size_t rows,
                 bool in_batches) const;

  // Estimates of the log-likelihood of the first `rows` rows, by filters like `like`. `saved` has one for each point,
  // summed over its units. `parameters` is [point][unit][parameter]. `increments`, if known, are the first point's, as
  // [unit][row].
  void likelihoods(const BatchFilter& like, std::span<const double> parameters, std::span<const double> saved,
                   std::size_t rows, std::span<const double> increments = {}) const;
  // The same, where `by_cell` has an estimate for each unit of each point.
  void cell_likelihoods(const BatchFilter& like, std::span<const double> parameters, std::span<const double> by_cell,
                        std::size_t rows, std::span<const double> increments = {}) const;
  // The same for what the filters themselves hold.
  void filters(const BatchFilter& batch, std::span<const double> increments = {}) const;
  // The same for recorded draws: [draw][each reported parameter, then the log posterior].
  void draws(const BatchFilter& like, fit::ParameterSpace& space, std::span<const double> draws) const;

  // The moments of simulated paths at the rows done, against those of `command` run again with other seeds.
  template <class Options, class Command>
  void paths(const BoundModel& model, const EstimateList& saved, Options options, const Command& command) const {
    const std::size_t count = options.paths.count;
    options.checkpoint = {};
    options.run.progress = {};
    options.paths.count = std::min(count, most_paths), options.paths.keep = 0, options.paths.quantiles = {};
    moments(model, saved, count, [&](std::uint64_t seed) {
      options.run.seed = seed;
      return command(options).estimates;
    });
  }

 private:
  static constexpr std::size_t most_paths = 20'000;

  explicit ChecksOf01(std::string path) : path_(std::move(path)) {}

  void exactly(const char* what, std::span<const double> saved, std::span<const double> now) const;
  void moments(const BoundModel& model, const EstimateList& saved, std::size_t count,
               const std::function<EstimateList(std::uint64_t seed)>& simulate) const;
  [[noreturn]] void refuse(const std::string& what, double saved, double now) const;

  std::string path_;
};

}  // namespace shoal
