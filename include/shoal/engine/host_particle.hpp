#pragma once
/// \file
/// \ingroup engine
/// What a step in plain C++ works on.

#include <shoal/distribution/random_stream.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shoal {

/// One particle, after any resampling, as ordinary numbers.
struct HostParticle {
  /// A column, to read or assign to. \throws InputError if there is none.
  double& operator[](std::size_t column);
  /// The column of that name. \throws InputError if there is none.
  double& operator[](std::string_view name);

  /// Adds to the log weight.
  void weigh(double log_factor) { log_factor_sum += log_factor; }
  /// Counts one proposal, accepted or not, towards the step's acceptance rate.
  void accept(bool accepted) { accepted_count += accepted ? 1 : 0, proposed_count += 1; }

  std::span<double> columns;              ///< The values of all its columns.
  const std::vector<std::string>& names;  ///< The names of the columns.
  RandomStream random;                    ///< Its own draws in this tick.
  std::size_t index;                      ///< Its index in its filter.
  std::size_t filter;                     ///< The filter's index in the batch.
  double iteration;                       ///< As Particle::iteration().
  std::span<const double> filter_inputs;  ///< From StepRunner::set_filter_inputs().

  double log_factor_sum = 0;  ///< The sum of what weigh() was given.
  double accepted_count = 0;  ///< The accepted proposals that accept() has counted.
  double proposed_count = 0;  ///< All the proposals that accept() has counted.
};

}  // namespace shoal
