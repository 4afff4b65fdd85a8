#pragma once
// What a particle does in each kind of tick of a filter.

#include <shoal/algorithm/filter/batch_filter.hpp>

namespace shoal {

// A particle has the states, the design's extra columns, and scratch columns that last only from one tick to the next:
// the look-ahead, the predicted states, or the Derived.
class FilterSteps {
 public:
  FilterSteps(const BoundModel& model, const FilterDesign& design, FilterMethod method, const Angles* angles);

  std::vector<std::string> columns() const;

  Sampler::Step start(Sampler& sampler, bool observes) const;  // initial(), and observe() if no move comes first
  Sampler::Step advance(Sampler& sampler) const;               // move() and observe()
  Sampler::Step look_ahead(Sampler& sampler) const;
  Sampler::Step predict(Sampler& sampler, bool starts) const;

 private:
  using Body = std::function<void(FilterTick&)>;

  Sampler::Step add_main(Sampler& sampler, bool starts, bool observes, const Body& body) const;
  Sampler::Step add_aside(Sampler& sampler, bool starts, std::size_t outputs, bool monitored,
                          const std::function<Vector(FilterTick&)>& body) const;
  void with_model(Particle& particle, bool starts, bool observes, const Body& body) const;
  void if_within_unit(const ModelTrace& model, const std::function<void()>& body) const;
  void if_moving(const ModelTrace& model, const std::function<void()>& body) const;

  const BoundModel& model_;
  const FilterDesign& design_;
  const Angles* angles_;  // if the design has moments
  bool guided_, auxiliary_;
  std::size_t states_, derived_, scratch_, scratch_size_;
};

}  // namespace shoal
