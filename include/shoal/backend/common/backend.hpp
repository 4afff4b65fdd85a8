#pragma once
/// \file
/// \ingroup backends
/// The interface that every backend implements: it holds batches of weighted particles, and runs plans over them.

#include <array>
#include <shoal/backend/common/kernel_code.hpp>
#include <shoal/backend/common/plan.hpp>
#include <shoal/support/error.hpp>
#include <span>
#include <string>

namespace shoal {

class Archive;

/// The most particles that one filter may have.
inline constexpr std::size_t max_particles = (std::size_t{1} << 32) - (1 << 20);

/// The size of a batch of filters.
struct Shape {
  std::size_t filters = 1;    ///< The number of independent filters.
  std::size_t particles = 0;  ///< The number of particles in each filter.
  std::size_t columns = 0;    ///< How many numbers each particle has, besides its weight.
};

/// A particle failed a check as it ran. The message names the step, the particle, the cause and the line.
class ParticleError : public Error {
 public:
  /// Keeps the step, filter and particle of the fault beside its message.
  ParticleError(const std::string& message, std::size_t step, std::size_t filter, std::size_t particle)
      : Error(message), step(step), filter(filter), particle(particle) {}

  std::size_t step;      ///< The step number of the tick that failed.
  std::size_t filter;    ///< The filter's index in the batch.
  std::size_t particle;  ///< The particle's index in the filter.
};

/// A filter's running totals, which with its columns and log weights make up its whole state.
struct Tally {
  /// log Z as a sum of three numbers of the working precision, so that no increment is lost to rounding.
  std::array<double, 3> log_z_parts = {};
  /// The step at which all weights became 0, if they did. Later ticks skip such a filter, and its columns are
  /// undefined.
  std::optional<std::uint32_t> collapsed_at;

  /// The estimate of log Z, which is the sum of the ticks' increments; -infinity once the filter has collapsed.
  double log_z() const;
};

/// Storage on a backend for values that stages write with Trace::keep() and read with Trace::recall(), such as the
/// states at every row for a smoother. Populations of as many filters may share one: [column][slot][filter][particle].
///
/// A population may also have k times as many filters as its history. Each run of k filters then uses the values of one
/// of the history's, and the batch advances in lockstep: a tick can recall what any of those k kept in earlier ticks.
class History {
 public:
  virtual ~History() = default;

  /// The values that one column holds in one slot, which usually stands for one step: [filter][particle].
  virtual std::vector<double> read(std::size_t column, std::size_t slot) const = 0;
  /// The first `count` slots of one column, one after another.
  virtual std::vector<double> read_slots(std::size_t column, std::size_t count) const;
  /// Sets what read() gives.
  virtual void write(std::size_t column, std::size_t slot, std::span<const double> values) = 0;
  /// Gives all the particles of each filter one value: `values` has one for each filter.
  virtual void fill(std::size_t column, std::size_t slot, std::span<const double> values);
  /// Saves or restores what read() gives.
  virtual void transfer(Archive& archive, std::size_t column, std::size_t slot);

  const Shape shape;        ///< The filters, particles and columns that each slot holds.
  const std::size_t slots;  ///< The number of slots: how many values a particle can keep in each column.

 protected:
  /// Only a backend makes a history.
  History(const Shape& shape, std::size_t slots) : shape(shape), slots(slots) {}
};

/// A plan compiled for one backend. It never changes, so threads and populations may share it.
class CompiledPlan;

/// One rank's share of a filter that is split among ranks.
class Slice;

/// The histograms that Population::quantiles() asks of a backend in one pass over the particles.
struct HistogramRequest;
/// A small sample of each column, with each filter's largest log weight and total weight.
struct PopulationSummary;

/// A batch of weighted populations on a backend. Use one from one thread at a time.
///
/// Its columns, log weights and tallies are its whole state: another population given them continues with the same
/// bits. Log weights matter only up to an additive constant, which each tick removes before it adds its own log factor.
class Population {
 public:
  /// Pass this in place of a column's index to name the log weights.
  static constexpr std::size_t log_weights = SIZE_MAX;
  /// Pass this in place of a filter's index to name all the filters, in order.
  static constexpr std::size_t all_filters = SIZE_MAX;

  /// A filter to copy, and where to.
  struct Transfer {
    std::size_t from;  ///< The filter's index in the source.
    std::size_t to;    ///< Its index in this population.
  };

  virtual ~Population() = default;

  /// Runs the script's ticks on every filter, and returns when they are done.
  /// \throws ParticleError, after which the population is undefined until reset().
  virtual Records advance(const CompiledPlan& compiled, const Script& script) = 0;

  /// Launches a hand-written kernel for the script's one tick. Its source must begin with kernel_header(), and `site`
  /// addresses its draws. \throws InputError unless the particles are on an OpenCL device.
  virtual void run_kernel(const KernelCode& code, std::uint32_t site, const Script& script);

  /// Makes the weights equal and the tallies zero, as they are in a new population. Columns are left as they are.
  virtual void reset() = 0;

  /// A column, or the log weights: [filter][particle].
  std::vector<double> read(std::size_t column, std::size_t filter = all_filters) const;
  /// Sets what read() gives, rounded to the working precision. A log weight must be a number below 3.4e38.
  void write(std::size_t column, std::span<const double> values, std::size_t filter = all_filters);
  /// Fills `values` with what read() gives for all filters, from index `first` on.
  virtual void read_at(std::size_t column, std::size_t first, std::span<double> values) const = 0;
  /// Sets what read_at() gives.
  virtual void write_at(std::size_t column, std::size_t first, std::span<const double> values) = 0;
  /// Gives all the particles of a filter one value: `values` has one for each filter, or only that of `filter`.
  /// Unlike write(), it needs no rank to hold the values of the whole batch.
  virtual void fill(std::size_t column, std::span<const double> values, std::size_t filter);
  /// Saves or restores what read() gives for all filters.
  virtual void transfer(Archive& archive, std::size_t column);

  /// Up to `count` particles from the start of the first filter: [column][particle].
  virtual std::vector<double> head(std::size_t count) const;

  /// Exact weighted quantiles over the whole batch, found without copying the particles to the host: [column][level].
  /// The quantile at level p is the least value at or below which lies a share p of the weight. It is NaN if a particle
  /// of positive weight has a NaN, or if all weights are 0.
  /// \param columns  The indices of the columns.
  /// \param levels   Probabilities, from 0 to 1.
  /// \param shares   The total weight of each filter; 0 leaves a filter out. If it is empty, the weights are ignored.
  std::vector<double> quantiles(std::span<const std::size_t> columns, std::span<const double> levels,
                                std::span<const double> shares = {}) const;
  /// The first pass of quantiles(). It samples each column and, if the request has scales, sums each filter's weights.
  virtual PopulationSummary summarize(const HistogramRequest& request) const = 0;
  /// The later passes of quantiles(). It gives the weighted histogram of each of the request's windows.
  virtual std::vector<std::uint64_t> histograms(const HistogramRequest& request) const = 0;

  /// The sum over `families` of the square of each one's share of the weight, in a batch of one filter. Its reciprocal
  /// is the effective number of families. It is NaN if all weights are 0.
  virtual double squared_shares(const Families& families) const = 0;

  virtual std::vector<Tally> tallies() const = 0;                ///< The Tally of each filter.
  virtual void set_tallies(std::span<const Tally> tallies) = 0;  ///< Sets what tallies() gives.

  /// The parent of each particle in the last tick of a script with `keep_parents`: [filter][particle].
  virtual std::vector<std::uint32_t> parents() const = 0;

  /// Copies whole filters from another population of the same backend, particles and columns. If two transfers have
  /// one destination, the later one counts.
  virtual void copy_filters(const Population& source, std::span<const Transfer> transfers) = 0;

  /// Replaces the particles with a resample of `source`, which is unchanged. It must have the same backend, filters and
  /// columns, but may have any number of particles. The script has one tick, which only addresses the random draws.
  /// parents() then gives indices in `source`.
  virtual void resample_from(Population& source, Resampler resampler, const Script& script) = 0;

  const Shape shape;  ///< The size of the batch, which never changes.

 protected:
  /// Only a backend makes a population.
  explicit Population(const Shape& shape) : shape(shape) {}
};

/// A device and a precision. It is safe to use from several threads, and what it makes may outlive it.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;     ///< The name that results report.
  virtual Precision precision() const = 0;  ///< The precision that its plans must be traced in.

  /// The name, less whatever cannot change a result, such as the threads. Backends of one kind give the same bits.
  virtual std::string kind() const { return name(); }
  /// Whether it computes on this process's own threads and in its own memory, rather than on a device or other ranks.
  virtual bool on_host() const { return false; }

  /// Prepares a plan to run.
  virtual std::shared_ptr<const CompiledPlan> compile(const Plan& plan) const = 0;

  /// A new population, with equal weights and columns of zeros.
  /// \throws InputError for an empty shape or one too large for memory, giving the bytes needed and available.
  virtual std::unique_ptr<Population> population(const Shape& shape) const = 0;

  /// For distributed_backend(): a new population that holds this rank's slice of one filter.
  virtual std::unique_ptr<Population> slice(std::shared_ptr<Slice> slice) const;

  /// A new history of `slots` slots, with undefined contents. \throws InputError as population() does.
  virtual std::unique_ptr<History> history(const Shape& shape, std::size_t slots) const = 0;
};

}  // namespace shoal
