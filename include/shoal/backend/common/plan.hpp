#pragma once
/// \file
/// What a backend is asked to run. It is all data, so that each backend can fuse it as it likes.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <shoal/trace/trace.hpp>
#include <vector>

namespace shoal {

/// How offspring are shared out. Every scheme is unbiased.
enum class Resampler {
  Systematic,          ///< One uniform, shifted along an even grid.
  Stratified,          ///< A uniform in each cell of the grid.
  Multinomial,         ///< Independent draws.
  Residual,            ///< The whole part of each expected count, then multinomial draws for the rest.
  ResidualStratified,  ///< The whole parts, then stratified.
  ResidualSystematic   ///< The whole parts, then systematic, which gives the very counts of Systematic.
};

/// The threshold of the effective sample size (ESS), as a share of the particles, that means never.
inline constexpr double resample_never = 0;
/// The threshold that means always.
inline constexpr double resample_always = 1;

/// What each particle does in one tick.
struct Stage {
  std::shared_ptr<const Tape> tape;    ///< From Trace::finish().
  std::vector<std::size_t> monitored;  ///< Columns that it sets whose weighted mean and sd are recorded.
};

/// Stages that are compiled together, and can follow each other with no return to the host.
struct Plan {
  std::vector<Stage> stages;                    ///< A tick names one by its place.
  Resampler resampler = Resampler::Systematic;  ///< Used by the ticks that resample.
  std::size_t local_size = 0;                   ///< The work-group size on an OpenCL device; 0 chooses.
  std::size_t work_per_item = 0;                ///< Particles for each work-item on an OpenCL device; 0 chooses.
};

/// One turn of every filter in a batch: resample if the ESS is low, run a stage, and sum up the new weights.
struct Tick {
  std::uint32_t stage = 0;     ///< Which of the plan's stages.
  std::uint32_t step = 0;      ///< Named in errors. Each pair of `step` and `substream` has its own draws.
  std::uint8_t substream = 0;  ///< Gives the ticks of one step different random numbers.
  /// Resample first if ESS < threshold * particles; always if it is 1 or more.
  double threshold = resample_never;
  /// The stage's log factor is known to be 0, so that the increment is exactly 0. True of any stage that never weighs.
  bool neutral = false;
  /// Fixes the systematic resampler's uniform, for tests and for teaching.
  std::optional<double> uniform = std::nullopt;
};

class History;

/// A filter's lines of descent. Children keep their parents' order, so the descendants of each first particle lie side
/// by side, and a bit for each particle says whether a line starts there.
struct Lineages {
  /// Each particle starts its own.
  explicit Lineages(std::size_t particles);

  std::vector<std::uint32_t> starts;  ///< 32 particles to a word, from its lowest bit.
};

/// Ticks to run in order, with their inputs.
struct Script {
  std::vector<Tick> ticks;  ///< In order.

  std::size_t row_inputs = 0;  ///< How many numbers Trace::row_input() can read.
  std::vector<double> rows;    ///< [data set][tick][input].
  /// Each filter's data set; empty when there is only one.
  std::vector<std::uint32_t> data_sets;

  std::size_t filter_inputs = 0;  ///< How many numbers Trace::filter_input() can read.
  std::vector<double> filters;    ///< [filter][input].

  std::uint64_t seed = 0;              ///< With a stream, it fixes every draw.
  std::vector<std::uint64_t> streams;  ///< One for each filter.

  History* history = nullptr;  ///< Where Trace::keep() and Trace::recall() go.
  bool record = true;          ///< Whether Records are wanted.
  bool keep_parents = false;   ///< Whether Population::parents() is wanted after the last tick.
  Lineages* lines = nullptr;   ///< Followed through each resampling, for a lone multinomial filter.
};

/// What each tick of a script found. Entries of a filter after the tick at which it collapsed are NaN.
struct Records {
  /// What one tick found for one filter.
  struct Entry {
    double increment = 0;    ///< What it added to log Z; -infinity if all weights vanished.
    double ess = 0;          ///< Of the weights that it left.
    bool resampled = false;  ///< Whether it began by resampling.
  };
  /// A weighted mean and standard deviation.
  struct Moments {
    double mean = 0;  ///< The mean.
    double sd = 0;    ///< The standard deviation, with no correction for bias.
  };

  std::size_t filters = 0;       ///< The size of the batch.
  std::size_t monitors = 0;      ///< The most that any stage of the plan has.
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
