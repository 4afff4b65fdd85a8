#pragma once
// Fitting the twists of a batch of filters, each at its own parameters, on the device.
//
// It is an iterated smoother in information form. A forward pass gives a Gaussian for the states at each row. A
// backward pass fits each observation under that Gaussian, linearises each move at its mean, and combines them into
// the twists. The first forward pass is a filter, and the later ones follow the twisted moves.
//
// The passes run in a Sampler with one particle for each filter. They draw nothing and start from nothing but the
// parameters, so a twist is a function of the parameters and the data, as a Markov chain over the parameters needs.

#include "algorithm/common/batch_control.hpp"
#include "algorithm/twisted/twisted_model.hpp"

namespace shoal::twisted {

class TwistFit {
 public:
  TwistFit(const TwistedModel& model, std::size_t filters, const RunOptions& run);
  // For another number of filters. It shares the compiled passes.
  TwistFit(const TwistFit& like, std::size_t filters);

  // Fits the twist of each filter but the skipped ones, unless it has that twist already. `inputs` is [filter][input],
  // and starts with the parameters. `units` is empty if all filters read the first.
  // Says whether the twists have changed.
  bool fit(const std::vector<double>& inputs, const std::vector<std::uint32_t>& units, const Flags& skipped);

  // The first columns of its history hold each slot's Twist.
  const Sampler& sampler() const { return sampler_; }
  const std::vector<std::uint32_t>& units() const { return units_; }  // as last given
  // The additions that the last fit took at a row like this one, in the filter that took the most.
  double operations(std::span<const double> row) const;

 private:
  Sampler sampler_;
  std::shared_ptr<const Schedule> first_sweep_, later_sweep_;
  std::size_t sweeps_ = 0;  // of the last fit, each a forward and a backward pass

  // What the history was fitted for.
  std::vector<double> inputs_;
  std::vector<std::uint32_t> units_;
  Flags skipped_;
};

}  // namespace shoal::twisted
