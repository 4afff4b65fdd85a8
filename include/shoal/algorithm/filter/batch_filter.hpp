#pragma once
/// \file
/// \ingroup filtering
/// Many particle filters of one model, run together: what filtering, smoothing and every fit are built on.

#include <shoal/engine/sampler.hpp>
#include <shoal/model/model_trace.hpp>

namespace shoal {

/// The variables of a model that are angles.
class Angles;
/// How an exact or a marginal filter holds the distributions of its states.
class IntegratedFilter;

/// \cond
namespace twisted {
class Twists;
}
/// \endcond

/// Which of a model's methods a filter uses.
enum class FilterMethod {
  Auto,       ///< All that the model has.
  Bootstrap,  ///< move() and observe() (Gordon, Salmond and Smith 1993).
  Guided,     ///< Also propose() and propose_initial() (Doucet, Godsill and Andrieu 2000).
  Auxiliary,  ///< Also look_ahead(), and the proposals if there are any (Pitt and Shephard 1999).
  Exact,      ///< The Kalman filter of a linear-Gaussian model, or the forward algorithm of one with finite states.
  Marginal,   ///< A Kalman filter in each particle, for the states that are linear-Gaussian given the others.
  /// Gaussian moves, steered by a fitted approximation to the likelihood of all later rows (Vihola, Helske and Franks
  /// 2020). It gives the likelihood of the whole data and smoothed paths, but nothing about the rows so far.
  Twisted,
  /// For many states: resamples each block of units by its own observations (Rebeschini and van Handel 2015).
  Block,
  /// For many states: an ensemble Kalman filter, from each observation's mean and variance (Whitaker and Hamill 2002).
  Ensemble
};

/// Whether a method has a bias that more particles do not remove.
constexpr bool is_approximate(FilterMethod method) {
  return method == FilterMethod::Block || method == FilterMethod::Ensemble;
}

/// Its name in lower case, as the `method` option takes it.
const char* name_of(FilterMethod method);

/// The method of that name. \throws InputError, listing the names.
FilterMethod parse_filter_method(std::string_view name);

/// One particle in one tick of a filter, as an algorithm's hooks see it.
struct FilterTick {
  Particle& particle;  ///< The particle, with the design's extra columns and its filter's inputs.
  ModelTrace& model;   ///< The model, with the row, the filter's parameters and, unless `starts`, the states.
  bool starts;         ///< Whether the tick draws the initial states, so that the extra columns hold nothing yet.
  bool observes;       ///< Whether the tick ends at a row, and weights the particle by that row's observations.
  Real& log_factor;    ///< What the tick will add to the log weight.
  Vector& summary;     ///< In an exact or a marginal filter, the particle's distribution of the states; else empty.
  /// In a block filter, `before` may give parameters a value for each block, under their indices in the model.
  std::map<std::size_t, Vector> block_parameters = {};
};

/// The size, method and outputs of a BatchFilter.
struct FilterDesign {
  std::size_t particles = 0;                    ///< The number of particles in each filter.
  std::size_t filters = 1;                      ///< The number of filters in the batch.
  FilterMethod method = FilterMethod::Auto;     ///< Which of the model's methods the particle filters use.
  Resampler resampler = Resampler::Systematic;  ///< The resampling scheme.
  /// A filter resamples when its ESS is below this share of its particles; 0 is never and 1 always.
  double threshold = default_threshold;
  bool moments = false;    ///< Whether the records have the moments of the states, and then of the Derived.
  bool predicted = false;  ///< Whether the records also have the moments of the states before each row's observations.
  double passes = 1;       ///< How many times the job will go through the data, which guides the choice of device.

  /// Columns for the hooks `before` and `after`. They follow the states, and are resampled with them.
  std::vector<std::string> extra_columns;
  std::size_t extra_inputs = 0;  ///< The number of filter inputs for the hooks. They follow the parameters.
  /// A hook that is traced before the model's methods in each tick that draws states, for example to give each particle
  /// its own parameters. What it does to the particle in a look-ahead or a prediction is discarded.
  std::function<void(FilterTick&)> before;
  /// A hook that is traced after the model's methods, for example to keep the states in the history. It is not called
  /// in a look-ahead or a prediction.
  std::function<void(FilterTick&)> after;
  bool hooks_weigh = false;  ///< Whether a hook changes FilterTick::log_factor.

  /// For an exact or a marginal filter: the state columns must hold draws of the states that are integrated out.
  /// Otherwise they may hold their means or likeliest values, and an exact filter may have just one particle.
  bool draws = false;
  /// For an exact or a marginal filter: the hook `after` keeps FilterTick::summary for a smoother, not the states.
  bool smooths = false;
  std::vector<double> quantiles;  ///< The levels at which an exact filter with `moments` works out quantiles.

  std::size_t block_size = 1;  ///< For a block filter: how many neighbouring units make a block.
  /// For a block filter: the block with which each extra column is resampled. By default they have none.
  std::vector<std::size_t> extra_column_blocks;
  /// For a block filter: sets of extra columns whose means are pulled a tenth of the way together after each row.
  std::vector<std::vector<std::size_t>> tied_columns;
  double inflation = 1;  ///< For an ensemble filter: the factor on the particles' spread before each row's update.
  /// For an ensemble filter: the distance between units at which an observation stops updating them; 0 is unlimited.
  double localisation = 0;
};

/// The work that a filter does at each row, counted in additions.
struct FilterCost {
  double each_particle = 0;  ///< To move, weigh and resample one particle.
  double each_filter = 0;    ///< The fixed work of a filter, whatever its number of particles.

  /// The total work of a filter with so many particles.
  double of(std::size_t particles) const { return each_filter + each_particle * static_cast<double>(particles); }
};

/// Filters with their own parameters, streams and units of the data. The model is traced and compiled once, so a run
/// with new parameters costs the host next to nothing:
///
///     BatchFilter batch(model, {.particles = 200, .filters = chains, .passes = iterations}, run_options);
///     const std::vector<double> log_likelihoods = batch.run(parameters, iteration * chains);
///
/// An angle's moments are circular. After a ParticleError the particles are undefined until restart().
/// A row's ticks have its number as their step, and substreams below `substreams`. The first columns are the states.
class BatchFilter {
 public:
  /// Other steps that are added to sampler() should use substreams from here up.
  static constexpr std::uint8_t substreams = 4;

  /// A range of rows, and the filters that run through it. In a panel, filters whose units have ended are left out.
  struct Stretch {
    std::size_t end = 0;               ///< The index after its last row.
    std::vector<std::size_t> filters;  ///< The filters' indices, in rising order. A few may end before it does.
  };

  /// Starts with the model's default parameters. \throws ModelError if the model lacks what the method needs.
  BatchFilter(const BoundModel& model, const FilterDesign& design, const RunOptions& options = {});

  /// A copy that draws from new random streams.
  BatchFilter fork();
  /// A batch of another size that shares the compiled model. It is at the first row, with the default parameters.
  BatchFilter resized(std::size_t filters, std::size_t particles) const;

  /// Sets each filter's parameters and then its extra inputs: [filter][input], or one filter's for all.
  void set_parameters(std::span<const double> values);
  /// Sets which unit of the data each filter reads. At first, filter f reads unit f modulo their number.
  void set_units(std::vector<std::uint32_t> units);
  /// Goes back to the first row, with the random streams `first_stream`, `first_stream` + 1...
  void restart(std::uint64_t first_stream);

  /// Filters the next `count` rows, or all that are left. The records, if wanted, have one tick for each row.
  Records advance(std::size_t count = SIZE_MAX, bool record = true);
  /// The stretch that the next row is in.
  const Stretch& stretch() const;
  /// As advance(), to the end of that stretch at most. The records are those of its filters alone.
  Records advance_stretch(std::size_t count = SIZE_MAX, bool record = true);
  /// As advance(), over rows from a RowReader, which are the next in every filter. For `lines`, see Script.
  Records feed(std::span<const double> rows, bool record = true, Families* lines = nullptr);
  /// Sets the parameters, restarts, filters every row, and gives log_likelihoods().
  std::vector<double> run(std::span<const double> parameters, std::uint64_t first_stream);

  /// Each filter's log-likelihood of the rows so far, which is -infinity if its weights have vanished.
  std::vector<double> log_likelihoods() const;
  /// How many rows have been filtered.
  std::size_t rows_done() const { return sampler_.next_step(); }
  /// The method that the filters use, which is never Auto.
  FilterMethod method() const { return method_; }
  /// The work at each row. It is counted from the compiled steps and, for a twisted filter, from the sweeps that its
  /// last fit took.
  FilterCost cost() const;
  /// The model and data. Nothing here needs the Model itself once the batch is made.
  const BoundModel& model() const { return model_; }
  /// The variables that are angles, for pooling moments. It exists only if the design asks for moments.
  const Angles& angles() const { return *angles_; }

  /// How the states are integrated out. It is null unless the method is Exact or Marginal.
  const IntegratedFilter* integrated() const { return integrated_.get(); }
  /// The fitted twists. It is null unless the method is Twisted.
  const twisted::Twists* twists() const { return twists_.get(); }

  Sampler& sampler() { return sampler_; }              ///< Gives the particles and the history, and copies filters.
  const Sampler& sampler() const { return sampler_; }  ///< Gives the particles and the history.
  /// Saves or restores all that changes as it runs.
  void serialize(Archive& archive);

 private:
  // The ticks of a row, without their step.
  struct Pattern {
    std::vector<Tick> ticks;
    std::optional<std::size_t> prediction;  // the index of the tick that records the predicted moments
  };

  BatchFilter(const BatchFilter& like, Sampler sampler);
  void set_defaults();
  Schedule schedule(const std::function<std::span<const double>(std::size_t, std::size_t)>& row, std::size_t data_sets,
                    std::size_t count) const;
  Records run_ticks(Schedule ticks);
  Records run_apart(const Stretch& stretch, std::size_t count, bool record);
  Schedule schedule_units(const std::vector<std::uint32_t>& units, std::size_t count, bool record) const;
  Records by_row(Records ticks, std::size_t first_row, std::size_t count) const;

  BoundModel model_;
  FilterMethod method_;
  std::shared_ptr<const Angles> angles_;
  std::shared_ptr<const IntegratedFilter> integrated_;
  std::shared_ptr<twisted::Twists> twists_;  // shared with copies of the batch until one of them runs
  Sampler sampler_;
  Pattern first_row_, later_rows_;
  std::size_t inputs_, filtered_monitors_ = 0, predicted_monitors_ = 0;
  bool empty_rows_are_neutral_, has_hooks_;
  std::vector<std::uint32_t> units_;  // each filter's unit; empty if all read the first
  std::vector<Stretch> stretches_;
  // Smaller samplers for the units that outlast the others, keyed by their number of filters.
  std::map<std::size_t, Sampler> survivors_;
};

}  // namespace shoal
