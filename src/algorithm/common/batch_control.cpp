#include "algorithm/common/batch_control.hpp"

#include <algorithm>
#include <cstring>
#include "algorithm/common/indices.hpp"

namespace shoal {

void refuse_twisted(FilterMethod method, const std::string& what) {
  if (method != FilterMethod::Twisted) return;
  throw InputError(what +
                   " cannot use the twisted filter, which looks ahead to the last row and gives only the likelihood of "
                   "all the data and smoothed paths: use another method");
}

void refuse_approximate(FilterMethod method, FilterMethod approximate) {
  if (method != approximate) return;
  throw InputError(
      std::string("the ") + name_of(method) +
      " filter gives neither an unbiased likelihood nor paths of the states, so it cannot be used here: it "
      "serves for filtering and forecasts, and the block filter also for maximum likelihood");
}

void restart(Sampler& sampler, std::uint64_t first) {
  sampler.set_streams(consecutive(sampler.options().filters, first));
  sampler.reset();
}

void pass_by(Sampler& sampler, const Flags& filters) {
  if (filters.empty() || std::memchr(filters.data(), 1, filters.size()) == nullptr) return;
  std::vector<Tally> tallies = sampler.population().tallies();
  for (std::size_t f = 0; f < tallies.size(); ++f) {
    if (filters[f] != 0) tallies[f].collapsed_at = 0;
  }
  sampler.population().set_tallies(tallies);
}

std::vector<double> log_zs(const Sampler& sampler) {
  const std::vector<Tally> tallies = sampler.population().tallies();
  std::vector<double> totals(tallies.size());
  std::ranges::transform(tallies, totals.begin(), &Tally::log_z);
  return totals;
}

}  // namespace shoal
