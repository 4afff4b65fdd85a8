#pragma once
// What the block filter and the ensemble filter have in common. Neither gives its particles weights. Each moves them,
// and then takes further ticks in which the row's observations change the states themselves.

#include <shoal/algorithm/filter/batch_filter.hpp>

namespace shoal {

class ApproximateFilter {
 public:
  using Code = std::function<void(Particle&)>;
  // Traces its argument for the filters whose rows have not ended.
  using WithinUnit = std::function<void(const std::function<void()>&)>;

  // Null unless the method is Block or Ensemble. Its own columns start at `first_column`. It throws if the model or the
  // design does not suit the method. The arguments must outlive it.
  static std::unique_ptr<ApproximateFilter> of(const BoundModel& model, const FilterDesign& design, FilterMethod method,
                                               std::size_t first_column);
  virtual ~ApproximateFilter() = default;

  // How many columns it needs of its own.
  virtual std::size_t columns() const { return previous_states_; }

  // Adds the steps that follow each row's move, in order. Call it first. The last ends with `finish`, whose particle
  // has the updated states, and has the monitors.
  virtual std::vector<Sampler::Step> add_updates(Sampler& sampler, const Code& finish,
                                                 std::vector<std::size_t> monitored) = 0;
  // Adds a step that moves to a row, with code that calls move_and_observe().
  virtual Sampler::Step add_move(Sampler& sampler, const Code& code) const = 0;

  // Traces `move` and, if the tick observes, leaves in the particle what the updates need.
  virtual void move_and_observe(FilterTick& tick, const std::function<void()>& move,
                                const WithinUnit& within) const = 0;
  // In `finish`, gives the model the states of the row before, if derive() reads them.
  void restore_previous_states(FilterTick& tick) const;

 protected:
  // A column that the observations update.
  struct Updated {
    std::size_t column;
    std::size_t state;  // The state whose present or previous value it holds.
  };

  ApproximateFilter(const BoundModel& model, const FilterDesign& design, std::size_t first_column);

  std::vector<Updated> updated() const;
  // Sets those columns from the model.
  void store_states(FilterTick& tick) const;
  // Adds a step whose loops over the units run side by side, if they can.
  Sampler::Step add_spread_step(Sampler& sampler, const Code& code, std::vector<std::size_t> monitored = {}) const;

  const BoundModel& model_;
  const FilterDesign& design_;
  const Outline& outline_;
  std::size_t first_column_, previous_states_;
};

}  // namespace shoal
