#pragma once
// The traced steps of a particle filter: what one particle does in each kind of tick.

#include <shoal/algorithm/filter/batch_filter.hpp>

#include "algorithm/approximate/approximate_filter.hpp"
#include "algorithm/integrated/integrated_filter.hpp"

namespace shoal {

// A particle's columns are the states, then the design's extra columns, then scratch columns. Scratch values last only
// from one tick to the next, and are the look-ahead weight, the predicted states or the derived quantities.
class FilterSteps {
 public:
  FilterSteps(const BoundModel& model, const FilterDesign& design, FilterMethod method, const Angles* angles,
              const IntegratedFilter* integrated, const twisted::Twists* twists);

  std::vector<std::string> columns() const;

  // Each of these adds one step to the sampler.
  // Draws the initial states and, if `observes`, weighs them by the first row.
  Sampler::Step start(Sampler& sampler, bool observes) const;
  // Moves the states to the row's time and weighs them by its observations.
  Sampler::Step advance(Sampler& sampler) const;
  // Weighs each particle by the model's look_ahead(), which advance() then divides out (Pitt and Shephard 1999).
  Sampler::Step look_ahead(Sampler& sampler) const;
  // Records the moments of the states before the row's observations, and leaves the particles as they are.
  Sampler::Step predict(Sampler& sampler, bool starts) const;
  // Adds the steps with which an approximate filter ends each row, or none. Call it before the others.
  std::vector<Sampler::Step> updates(Sampler& sampler) const;

 private:
  using Body = std::function<void(FilterTick&)>;

  // A step in which `body` changes the states.
  Sampler::Step add_main(Sampler& sampler, bool starts, bool observes, const Body& body) const;
  // A step that keeps the states, and puts the `outputs` values that `body` returns in the scratch columns.
  Sampler::Step add_aside(Sampler& sampler, bool starts, std::size_t outputs, bool monitored,
                          const std::function<Vector(FilterTick&)>& body) const;
  // Ends the step that leaves a row's particles, or the initial ones: it runs the hook, and sets what is monitored.
  void conclude(FilterTick& tick) const;
  std::vector<std::size_t> monitored(bool observes) const;
  void with_model(Particle& particle, bool starts, bool observes, const Body& body) const;
  void draw_initial(FilterTick& tick) const;
  void move(FilterTick& tick) const;
  void record_formulas(FilterTick& tick, const FormulaEstimates& estimates) const;
  void if_within_unit(const ModelTrace& model, const std::function<void()>& body) const;
  void if_moving(const ModelTrace& model, const std::function<void()>& body) const;

  const BoundModel& model_;
  const FilterDesign& design_;
  const Angles* angles_;                // null unless the design asks for moments
  const IntegratedFilter* integrated_;  // null unless the method is Exact or Marginal
  const twisted::Twists* twists_;       // null unless the filter is twisted
  bool guided_, auxiliary_;
  std::size_t states_, derived_;                    // how many there are
  std::size_t scratch_, scratch_size_;              // the first scratch column, and how many there are
  std::unique_ptr<ApproximateFilter> approximate_;  // null unless the method is Block or Ensemble
};

}  // namespace shoal
