#pragma once
// Setting up a batch of filters, and running it again and again, as the fits do.

#include <shoal/algorithm/filter/batch_filter.hpp>

namespace shoal {

// A 0 or a 1 for each filter of a batch.
using Flags = std::vector<unsigned char>;

// The random stream of filter 0 in one round of a fit. Filter f uses this plus f, counted over all ranks, so no draw
// depends on how the batch is divided among them. A `family` keeps apart the rounds of different phases of a fit.
constexpr std::uint64_t first_stream(std::uint32_t round, std::uint64_t family = 0) {
  return (family << 32 | round) * max_filters;
}

// Throws an InputError if `method` is the `approximate` one, which the caller cannot use.
void refuse_approximate(FilterMethod method, FilterMethod approximate);

// The design of a batch with the method and resampling that a command's options ask for. A command can use an
// approximate filter only if it has that filter's options.
template <class Options>
FilterDesign design_of(const Options& options, std::size_t filters, std::size_t particles, double passes = 1) {
  FilterDesign design = {.particles = particles,
                         .filters = filters,
                         .method = options.method,
                         .resampler = options.resampler,
                         .threshold = options.threshold,
                         .passes = passes};
  if constexpr (requires { options.block_size; }) {
    design.block_size = options.block_size;
  } else {
    refuse_approximate(options.method, FilterMethod::Block);
  }
  if constexpr (requires { options.inflation; }) {
    design.inflation = options.inflation, design.localisation = options.localisation;
  } else {
    refuse_approximate(options.method, FilterMethod::Ensemble);
  }
  return design;
}

// Throws an InputError for the twisted method, which cannot serve `what` because that needs the rows so far alone.
void refuse_twisted(FilterMethod method, const std::string& what);

// Resets the sampler, and gives its filters the streams `first`, `first` + 1, and so on.
void restart(Sampler& sampler, std::uint64_t first);

// Makes later ticks skip the flagged filters, by marking their weights as having vanished.
void pass_by(Sampler& sampler, const Flags& filters);

// Each filter's log normalising constant so far.
std::vector<double> log_zs(const Sampler& sampler);

}  // namespace shoal
