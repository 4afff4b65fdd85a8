#pragma once
/// \file
/// \ingroup engine
/// Groups of a sampler's columns, each of which is resampled by weights of its own.

#include <shoal/engine/step_runner.hpp>

namespace shoal {

/// Resamples each group of columns apart from the others, so that a new particle takes each group from a different
/// parent. The particles' own weights must be equal, and stay so.
///
///     const ColumnGroups groups(sampler, {{0}, {1}});
///     const auto move = sampler.add_step([&](Particle& p) { groups.weigh(p, {-square(p[0]), -square(p[1])}); });
///     const auto resample = groups.add_resampling_step(sampler, [](Particle&) {});
///
/// A tick of the second step must directly follow each tick of the first, in the same Schedule.
class ColumnGroups {
 public:
  /// `columns` lists the columns of each group. Those in no group stay with their particle.
  /// \throws InputError if there is no group, or a column is listed twice or does not exist.
  ColumnGroups(StepRunner& sampler, std::vector<std::vector<std::size_t>> columns);

  /// Ends a step, by giving the log factor of each group.
  void weigh(Particle& particle, const Vector& log_factors) const;

  /// Adds the step that resamples the groups, by the sampler's scheme, and then runs `code` on the new particles.
  /// Its tick adds the log of each group's mean factor to log Z, and records the least of the groups' ESS.
  StepSet::Step add_resampling_step(StepRunner& sampler, const std::function<void(Particle&)>& code,
                                    std::vector<std::size_t> monitored = {}) const;

 private:
  std::vector<std::vector<std::size_t>> columns_;
  HistoryPlace place_;  // It holds each group's log factors or its parents, and then the columns.
};

}  // namespace shoal
