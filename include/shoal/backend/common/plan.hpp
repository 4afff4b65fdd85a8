#pragma once
/// \file
/// \ingroup backends
/// What a backend is asked to run, and what it reports. A Plan is the code, a Script says which of it to run on which
/// inputs, and Records are the results. All are plain data, so that each backend can merge the work as suits it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <shoal/trace/trace.hpp>
#include <vector>

namespace shoal {

/// A resampling scheme. Every scheme is unbiased.
enum class Resampler {
  Systematic,          ///< One uniform, shifted along an even grid.
  Stratified,          ///< A uniform in each cell of the grid.
  Multinomial,         ///< Independent draws.
  Residual,            ///< The whole part of each expected count, then multinomial draws for the rest.
  ResidualStratified,  ///< The whole parts, then stratified.
  ResidualSystematic   ///< The whole parts, then systematic, which gives the very counts of Systematic.
};

/// As a threshold on the effective sample size (ESS), this means that a tick never resamples.
inline constexpr double resample_never = 0;
/// As a threshold on the ESS, this means that a tick always resamples.
inline constexpr double resample_always = 1;

/// A position in a History: a column, and one of the slots that it has for each particle.
struct HistoryPlace {
  std::size_t column = 0;  ///< The history's column.
  std::size_t slot = 0;    ///< The slot in that column.
};

/// What each particle does in one tick.
struct Stage {
  std::shared_ptr<const Tape> tape;    ///< The traced code, from Trace::finish().
  std::vector<std::size_t> monitored;  ///< Columns, among those it sets, whose weighted mean and sd are recorded.
  /// If set, the tick ends by keeping each monitored column's weighted mean in the history, as particle 0 of the slots
  /// from this one on, where later ticks can recall it. The script must ask for Records.
  std::optional<HistoryPlace> means = std::nullopt;
};

/// Stages that are compiled together, and can follow each other with no return to the host.
struct Plan {
  std::vector<Stage> stages;                    ///< The stages, which ticks name by index.
  Resampler resampler = Resampler::Systematic;  ///< The scheme of the ticks that resample.
  std::size_t local_size = 0;                   ///< The work-group size on an OpenCL device; 0 chooses.
  std::size_t work_per_item = 0;                ///< Particles for each work-item on an OpenCL device; 0 chooses.
};

/// One step of every filter in a batch: resample if the ESS is low, run a stage, and sum up the new weights.
struct Tick {
  std::uint32_t stage = 0;     ///< Which of the plan's stages.
  std::uint32_t step = 0;      ///< Named in errors. Each pair of `step` and `substream` has its own draws.
  std::uint8_t substream = 0;  ///< Gives the ticks of one step different random numbers.
  /// Resample first if ESS < threshold * particles; always if it is 1 or more.
  double threshold = resample_never;
  /// Set this if the stage's log factor is known to be 0, as for a missing observation. The increment to log Z is then
  /// exactly 0, with no rounding error. A stage that never weighs is treated so in any case.
  bool neutral = false;
  /// Fixes the systematic resampler's uniform, for tests and for teaching.
  std::optional<double> uniform = std::nullopt;
};

class History;

/// A division of one filter's particles into families, in which each child belongs to its parent's family.
///
/// Resampling keeps children in the order of their parents, so a family is always a run of neighbours, and one bit for
/// each particle describes them all. Give it to a Script to have it kept up to date, and to
/// Population::squared_shares() to weigh it. Families may be founded at any tick: those founded at the first give the
/// whole genealogy, and those founded some ticks ago give the ancestors at that lag.
struct Families {
  /// Founds a family on each run of `founders` particles. \throws InputError if `founders` is 0.
  explicit Families(std::size_t particles, std::size_t founders = 1);

  /// A bit for each particle, which is set if it is the first of a family: 32 to a word, from the lowest bit.
  std::vector<std::uint32_t> starts;
};

/// Ticks to run in order, with their inputs.
struct Script {
  std::vector<Tick> ticks;  ///< The ticks, in order.

  std::size_t row_inputs = 0;  ///< How many numbers Trace::row_input() can read.
  std::vector<double> rows;    ///< The row inputs: [data set][tick][input].
  /// Each filter's data set; empty when there is only one.
  std::vector<std::uint32_t> data_sets;

  std::size_t filter_inputs = 0;  ///< How many numbers Trace::filter_input() can read.
  std::vector<double> filters;    ///< The filter inputs, such as parameters: [filter][input].

  std::uint64_t seed = 0;              ///< The seed, which with a filter's stream fixes its draws.
  std::vector<std::uint64_t> streams;  ///< The random stream of each filter.

  History* history = nullptr;  ///< Where Trace::keep() and Trace::recall() go.
  bool record = true;          ///< Whether Records are wanted.
  bool keep_parents = false;   ///< Whether Population::parents() is wanted after the last tick.
  /// Families to carry through each resampling. They need a batch of one filter, and a scheme that counts each parent's
  /// children: multinomial, residual or residual-stratified.
  Families* families = nullptr;
};

/// What each tick of a script found. Entries of a filter after the tick at which it collapsed are NaN.
struct Records {
  /// What one tick found for one filter.
  struct Entry {
    double increment = 0;    ///< What it added to log Z; -infinity if all weights vanished.
    double ess = 0;          ///< The effective sample size at its end.
    bool resampled = false;  ///< Whether it began by resampling.
  };
  /// A weighted mean and standard deviation.
  struct Moments {
    double mean = 0;  ///< The mean.
    double sd = 0;    ///< The standard deviation, with no correction for bias.
  };

  std::size_t filters = 0;       ///< The size of the batch.
  std::size_t monitors = 0;      ///< The most columns that any stage of the plan monitors.
  std::vector<Entry> entries;    ///< [tick][filter].
  std::vector<Moments> moments;  ///< [tick][filter][monitor]; NaN past those of the tick's own stage.

  /// The entry of a tick and a filter.
  const Entry& at(std::size_t tick, std::size_t filter = 0) const { return entries[tick * filters + filter]; }
  /// The moments of the stage's monitor number `monitor`.
  const Moments& moments_at(std::size_t tick, std::size_t filter, std::size_t monitor) const {
    return moments[(tick * filters + filter) * monitors + monitor];
  }
};

}  // namespace shoal
