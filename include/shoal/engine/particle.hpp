#pragma once
/// \file
/// \ingroup engine
/// What the traced code of a Sampler's step works on.

#include <functional>
#include <shoal/trace/trace.hpp>
#include <shoal/trace/vector.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace shoal {

class Particle;

/// Columns that are functions of others, such as a likelihood: see StepSet::add_cache().
struct Cache {
  std::vector<std::size_t> sources;        ///< The columns that they depend on.
  std::vector<std::size_t> targets;        ///< The columns that `compute` sets.
  std::function<void(Particle&)> compute;  ///< Traced whenever a step that may need it is added.
};

/// One particle, after any resampling. A column that a step leaves alone keeps its value.
class Particle {
 public:
  /// A column, to read or assign to.
  Real& operator[](std::size_t column);
  /// The column of that name. \throws InputError if there is none.
  Real& operator[](std::string_view name);

  /// Copies of `count` columns from `first`.
  Vector get(std::size_t first, std::size_t count);
  /// Assigns to the columns from `first`.
  void set(std::size_t first, const Vector& values);
  /// Says that no later step reads what `count` columns from `first` now hold, which spares copying them.
  void discard(std::size_t first, std::size_t count = 1);

  /// Adds to the log weight. It may be called any number of times, and in branches and loops.
  void weigh(const Real& log_factor);

  /// Counts one proposal, accepted or not, towards the step's acceptance rate.
  void accept(const Bool& accepted);
  /// Has each tick record the weighted mean and sd of `value`, after those of the step's monitored columns and of
  /// earlier calls. Call it outside any branch or loop.
  void record(const Real& value);
  /// Recomputes each Cache whose sources this step has assigned to since. The end of the step does so too.
  void refresh();

  /// In a sampler's queues, 0 as it is initialised and then 1, 2, 3... It is row input 0, so a formula of it alone,
  /// such as a temperature, is computed on the host.
  Real iteration() { return trace_.row_input(0); }
  /// `count` of the filter's inputs, from `first`: see StepRunner::set_filter_inputs().
  Vector filter_inputs(std::size_t first, std::size_t count);
  /// For row inputs, the history, and the particle's index, parent and weight.
  Trace& trace() { return trace_; }

 private:
  friend class StepSet;
  Particle(Precision precision, const std::vector<std::string>& names, const std::vector<Cache>& caches);
  void recompute_caches();
  std::shared_ptr<const Tape> finish();

  Trace trace_;
  const std::vector<std::string>& names_;
  const std::vector<Cache>& caches_;
  Vector columns_;
  std::size_t first_statement_ = 0;  // Where the step's own code starts on the tape, after the columns are read.
  std::size_t recorded_ = 0;         // The calls of record(), each of which takes a column after the named ones.
  std::vector<bool> discarded_;
  Real log_factor_ = 0, accepted_ = 0, proposed_ = 0;
  bool weighs_ = false, proposes_ = false;
};

}  // namespace shoal
