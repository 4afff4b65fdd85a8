#include "algorithm/smooth/ancestor_count.hpp"

#include <algorithm>
#include <utility>

namespace shoal {
namespace {

// How many particles to sample. About 500 pairs in the sample then share an ancestor, even if the ancestors are spread
// as widely as they can be.
std::size_t sample_size(std::size_t particles) {
  const auto enough = static_cast<std::size_t>(32 * std::sqrt(static_cast<double>(particles)));
  return std::min(particles, std::max(enough, AncestorCount::most_counted));
}

}  // namespace

// The sum over the ancestors of the square of their descendants' total weight.
double AncestorCount::sum_of_squares(std::size_t particles, std::span<const double> places,
                                     std::span<const double> weights) {
  shares_.resize(particles);
  const auto share_of = [this](double place) -> double& { return shares_[static_cast<std::uint32_t>(place)]; };
  for (std::size_t i = 0; i < places.size(); ++i) share_of(places[i]) += weights.empty() ? 1 : weights[i];
  double squares = 0;
  for (const double place : places) squares += std::pow(std::exchange(share_of(place), 0), 2);
  return squares;
}

double AncestorCount::of_paths(const Sampler& paths, std::size_t column) {
  const std::size_t particles = paths.options().particles, size = sample_size(particles);
  std::vector<double> places(size);
  paths.population().read_at(column, 0, places);
  const auto all = static_cast<double>(particles), some = static_cast<double>(size);
  const double pairs = sum_of_squares(particles, places) - some;
  return all * all / (all + (size == particles ? pairs : pairs * all * (all - 1) / (some * (some - 1))));
}

double AncestorCount::of_filter(Sampler& filter, std::size_t column, const Tick& tick, double ess) {
  Population& population = filter.population();
  const std::size_t particles = population.shape.particles, size = sample_size(particles);
  if (size == particles) return 1 / sum_of_squares(particles, population.read(column), filter.weights());
  if (!sample_ || sample_->shape.particles != size) {
    sample_ = filter.backend()->population({1, size, population.shape.columns});
  }
  sample_->resample_from(population, Resampler::Multinomial,
                         {.ticks = {tick}, .seed = filter.info().seed, .streams = filter.streams()});
  const auto some = static_cast<double>(size);
  return std::min(ess, some * (some - 1) / (sum_of_squares(particles, sample_->read(column)) - some));
}

}  // namespace shoal
