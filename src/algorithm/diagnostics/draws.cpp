// Summaries of draws, with the rank-normalised split R-hat and the bulk and tail ESS of Vehtari, Gelman, Simpson,
// Carpenter and Buerkner (2021).

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <boost/math/special_functions/erf.hpp>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <kissfft/kissfft.hh>
#include <numbers>
#include <numeric>
#include <shoal/algorithm/common/estimates.hpp>
#include <shoal/algorithm/diagnostics/draws.hpp>
#include <shoal/support/error.hpp>

#include <optional>
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/parallel_for.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

constexpr std::size_t least_draws = 4;
// Work is cut into pieces of at least this many draws, whatever the number of threads, so threads change no result.
constexpr std::size_t piece = 1 << 15, most_pieces = 32;

double mean_of(std::span<const double> x) { return std::reduce(x.begin(), x.end()) / static_cast<double>(x.size()); }

double variance_of(std::span<const double> x) {
  const double mean = mean_of(x);
  const auto square = [&](double value) { return (value - mean) * (value - mean); };
  return std::transform_reduce(x.begin(), x.end(), 0.0, std::plus(), square) / (static_cast<double>(x.size()) - 1);
}

// The two halves of each chain, [chain][draw]. A chain of odd length loses its middle draw.
struct Halves {
  Halves(std::span<const double> draws, std::size_t chains)
      : draws(draws), whole(draws.size() / chains), length(whole / 2), count(2 * chains) {}

  std::size_t size() const { return count * length; }
  std::size_t start(std::size_t half) const { return half / 2 * whole + half % 2 * (whole - length); }
  std::span<const double> operator[](std::size_t half) const { return draws.subspan(start(half), length); }

  std::span<const double> draws;
  std::size_t whole, length, count;
};

// Some of the draws, sorted. A Metropolis chain often repeats its last draw, so runs of equal values are sorted as one.
class Ordering {
 public:
  // Sorts `count` stretches of `length` draws, the kth of which begins at `start(k)`.
  template <class Start>
  Ordering(std::span<const double> draws, std::size_t count, std::size_t length, Start start)
      : size_(count * length), places_(draws.size()) {
    runs_.reserve(size_);
    for (std::size_t k = 0; k < count; ++k) {
      for (std::size_t first = start(k), i = first; i < first + length; ++i) {
        if (i == first || draws[i] != draws[i - 1]) runs_.push_back({draws[i], static_cast<std::uint32_t>(i), 0});
        ++runs_.back().count;
      }
    }
    boost::sort::pdqsort_branchless(runs_.begin(), runs_.end(), by_value);
  }

  // Interpolated between the two nearest values.
  double quantile(double level) const {
    const double place = level * static_cast<double>(size_ - 1);
    auto rank = static_cast<std::size_t>(place);
    const double share = place - static_cast<double>(rank);
    const Run* run = runs_.data();
    for (; rank >= run->count; ++run) rank -= run->count;
    if (rank + 1 < run->count || run == &runs_.back() || run[1].value == run->value) return run->value;
    return std::lerp(run->value, run[1].value, share);
  }

  // Replaces each value by its distance from the median. The two sides are sorted already, and need only a merge.
  void fold() {
    const double median = quantile(0.5);
    const auto above = std::ranges::lower_bound(runs_, median, {}, &Run::value);
    std::reverse(runs_.begin(), above);
    for (Run& run : runs_) run.value = std::abs(run.value - median);
    std::inplace_merge(runs_.begin(), above, runs_.end(), by_value);
  }

  // Sets each draw's score to the normal quantile of its rank, with Blom's offset of 3/8. Ties share their mean rank.
  void score(std::vector<double>& scores, std::size_t threads) const {
    using namespace boost::math::policies;
    scores.resize(places_);
    // Where each piece starts: a run that ties with no earlier one, and the number of draws before it.
    std::vector<std::pair<std::size_t, std::size_t>> cuts;
    for (std::size_t r = 0, before = 0; r < runs_.size(); before += runs_[r++].count) {
      if (r == 0 || (r >= cuts.back().first + piece && runs_[r].value != runs_[r - 1].value)) {
        cuts.emplace_back(r, before);
      }
    }
    cuts.emplace_back(runs_.size(), size_);
    parallel_for(cuts.size() - 1, threads, [&](std::size_t cut) {
      for (std::size_t first = cuts[cut].first, before = cuts[cut].second; first < cuts[cut + 1].first;) {
        std::size_t ties = 0, last = first;
        for (; last < runs_.size() && runs_[last].value == runs_[first].value; ++last) ties += runs_[last].count;
        const double rank = static_cast<double>(2 * before + ties + 1) / 2;
        const double share = (rank - 0.375) / (static_cast<double>(size_) + 0.25);
        const double score = -std::numbers::sqrt2 * boost::math::erfc_inv(2 * share, policy<promote_double<false>>());
        for (; first < last; ++first) std::fill_n(&scores[runs_[first].first], runs_[first].count, score);
        before += ties;
      }
    });
  }

 private:
  struct Run {
    double value;
    std::uint32_t first, count;
  };

  static constexpr auto by_value = [](const Run& a, const Run& b) { return a.value < b.value; };

  std::size_t size_, places_;
  std::vector<Run> runs_;
};

double r_hat_of(const Halves& halves) {
  std::vector<double> means(halves.count), variances(halves.count);
  for (std::size_t h = 0; h < halves.count; ++h) means[h] = mean_of(halves[h]), variances[h] = variance_of(halves[h]);
  const auto length = static_cast<double>(halves.length);
  return std::sqrt(variance_of(means) / mean_of(variances) + (length - 1) / length);
}

// The mean of a function of the draws in each half chain, and its autocovariance by lag, averaged over the halves.
struct Autocovariance {
  // One Fourier transform takes both halves of a chain, as its real and imaginary parts.
  template <class Function>
  Autocovariance(const Halves& halves, Function function, std::size_t threads) : means(halves.count) {
    const std::size_t size = std::bit_ceil(2 * halves.length), chains = halves.count / 2;
    const std::size_t pieces = std::clamp<std::size_t>(halves.size() / piece, 1, std::min(chains, most_pieces));
    const kissfft<double> fft(size, false);
    std::vector<std::vector<double>> powers(pieces, std::vector<double>(size));
    parallel_for(pieces, threads, [&](std::size_t own_piece) {
      std::vector<std::complex<double>> padded(size), spectrum(size);
      const std::span data = std::span(padded).first(halves.length);
      for (std::size_t c = own_piece; c < chains; c += pieces) {
        const std::span<const double> a = halves[2 * c], b = halves[2 * c + 1];
        for (std::size_t i = 0; i < data.size(); ++i) data[i] = {function(a[i]), function(b[i])};
        const auto mean = std::accumulate(data.begin(), data.end(), std::complex<double>()) / double(data.size());
        means[2 * c] = mean.real(), means[2 * c + 1] = mean.imag();
        for (std::complex<double>& value : data) value -= mean;
        fft.transform(padded.data(), spectrum.data());
        for (std::size_t k = 0; k < size; ++k) {
          powers[own_piece][k] += spectrum[k].real() * spectrum[k].real() + spectrum[k].imag() * spectrum[k].imag();
        }
      }
    });
    std::vector<std::complex<double>> power(size), sums(size);
    for (const std::vector<double>& own : powers) std::ranges::transform(power, own, power.begin(), std::plus());
    fft.transform(power.data(), sums.data());
    const double scale = static_cast<double>(size) * static_cast<double>(halves.size());
    for (std::size_t lag = 0; lag < halves.length; ++lag) covariances.push_back(sums[lag].real() / scale);
  }

  std::vector<double> means, covariances;
};

// The ESS by Geyer's (1992) initial monotone sequence: autocorrelations are summed in pairs while the pairs stay
// positive, and no pair counts for more than the one before.
template <class Function = std::identity>
double ess_of(const Halves& halves, std::size_t threads, Function function = {}) {
  const auto size = static_cast<double>(halves.size()), length = static_cast<double>(halves.length);
  const auto differs = [&](double x) { return function(x) != function(halves.draws[0]); };
  std::size_t constant = 0;
  while (constant < halves.count && std::ranges::none_of(halves[constant], differs)) ++constant;
  if (constant == halves.count) return size;
  const Autocovariance moments(halves, function, threads);
  const std::vector<double>& covariances = moments.covariances;
  const double within = covariances[0] * length / (length - 1), total = covariances[0] + variance_of(moments.means);
  const auto rho = [&](std::size_t lag) { return lag == 0 ? 1 : 1 - (within - covariances[lag]) / total; };
  double time = -1, least = INFINITY;
  std::size_t lag = 0;
  for (; lag + 4 < halves.length && rho(lag) + rho(lag + 1) > 0; lag += 2) {
    least = std::min(least, rho(lag) + rho(lag + 1));
    time += 2 * least;
  }
  if (rho(lag) > 0 || rho(lag) + rho(lag + 1) >= 0) time += rho(lag);
  return size / std::max(time, 1 / std::log10(size));
}

bool can_diagnose(std::span<const double> draws, std::size_t chains) {
  if (chains == 0 || draws.size() % chains != 0) {
    throw InputError(fmt::format("{} draws do not make {} chains of equal length", draws.size(), chains));
  }
  check_range("the number of draws", draws.size(), 0, UINT32_MAX);
  return draws.size() / chains >= least_draws && std::ranges::all_of(draws, [](double x) { return std::isfinite(x); });
}

// The share of the chains that moved at all. A chain that never moved adds no effective draws, so the ESS of all the
// chains is multiplied by this.
double share_that_moved(std::span<const double> draws, std::size_t chains) {
  const std::size_t length = draws.size() / chains;
  std::size_t moved = 0;
  for (std::size_t first = 0; first < draws.size(); first += length) {
    moved += std::ranges::any_of(draws.subspan(first, length), [&](double x) { return x != draws[first]; }) ? 1 : 0;
  }
  return static_cast<double>(moved) / static_cast<double>(chains);
}

bool has_diagnostics(const DrawSummaries& list) {
  return std::ranges::any_of(list, [](const DrawSummary& summary) { return !std::isnan(summary.ess_bulk); });
}

}  // namespace

DrawSummary summarise_chains(std::string name, std::span<const double> draws, std::size_t chains,
                             std::span<const double> levels, std::size_t threads) {
  check_quantile_levels(levels);
  const bool diagnosable = can_diagnose(draws, chains);
  DrawSummary summary = {.name = std::move(name), .quantiles = std::vector<double>(levels.size(), NAN)};
  if (draws.empty() || std::ranges::any_of(draws, [](double x) { return std::isnan(x); })) return summary;
  const Halves halves(draws, chains);
  const double moved = share_that_moved(draws, chains);
  std::optional<Ordering> sorted;
  // The sort uses one thread, so the moments are computed at the same time.
  parallel_for(2, draws.size() > piece ? threads : 1, [&](std::size_t task) {
    if (task == 0) return void(sorted.emplace(draws, 1, draws.size(), std::identity()));
    summary.mean = mean_of(draws);
    summary.sd = std::sqrt(variance_of(draws));
    if (diagnosable && moved > 0) summary.standard_error = summary.sd / std::sqrt(moved * ess_of(halves, threads));
  });
  Ordering& order = *sorted;
  for (std::size_t k = 0; k < levels.size(); ++k) summary.quantiles[k] = order.quantile(levels[k]);
  if (!diagnosable) return summary;

  const auto ess_below = [&](double level) {
    return ess_of(halves, threads, [cut = order.quantile(level)](double x) { return x <= cut ? 1.0 : 0.0; });
  };
  summary.ess_tail = moved * std::min(ess_below(0.05), ess_below(0.95));
  if (halves.size() != draws.size()) {
    order = Ordering(draws, halves.count, halves.length, [&](std::size_t half) { return halves.start(half); });
  }
  std::vector<double> scores;
  order.score(scores, threads);
  summary.ess_bulk = moved * ess_of({scores, chains}, threads);
  summary.r_hat = r_hat_of({scores, chains});
  order.fold();
  order.score(scores, threads);
  summary.r_hat = std::fmax(summary.r_hat, r_hat_of({scores, chains}));
  return summary;
}

DrawSummary summarise_weighted(std::string name, std::span<const double> values, std::span<const double> weights,
                               std::span<const double> levels) {
  check_quantile_levels(levels);
  DrawSummary summary = {.name = std::move(name), .quantiles = weighted_quantiles(values, weights, levels)};
  const auto average = [&](auto function) {
    double total = 0, weight = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double w = weights.empty() ? 1 : weights[i];
      if (w != 0) total += w * function(values[i]), weight += w;
    }
    return total / weight;
  };
  summary.mean = average([](double x) { return x; });
  summary.sd = std::sqrt(average([&](double x) { return (x - summary.mean) * (x - summary.mean); }));
  return summary;
}

const DrawSummary& DrawSummaries::operator[](std::string_view name) const {
  std::vector<std::string> names;
  for (const DrawSummary& summary : *this) {
    if (summary.name == name) return summary;
    names.push_back(summary.name);
  }
  throw InputError(fmt::format("there are no draws of '{}'; there are those of {}", name, listed(names)));
}

std::vector<std::string> DrawSummaries::columns() const {
  std::vector<std::string> names = {"mean", "sd"};
  for (const double level : levels) names.push_back(quantile_name(level));
  if (has_diagnostics(*this)) names.insert(names.end(), {"mcse", "r_hat", "ess_bulk", "ess_tail"});
  return names;
}

std::vector<double> DrawSummaries::row(const DrawSummary& summary) const {
  std::vector<double> row = {summary.mean, summary.sd};
  row.insert(row.end(), summary.quantiles.begin(), summary.quantiles.end());
  if (has_diagnostics(*this)) {
    row.insert(row.end(), {summary.standard_error, summary.r_hat, summary.ess_bulk, summary.ess_tail});
  }
  return row;
}

void DrawSummaries::write(Dataset::Group& group) const {
  const std::vector<std::string> statistics = columns();
  std::vector<std::string> names;
  std::vector<std::vector<double>> values(statistics.size());
  for (const DrawSummary& summary : *this) {
    names.push_back(summary.name);
    const std::vector<double> numbers = row(summary);
    for (std::size_t k = 0; k < statistics.size(); ++k) values[k].push_back(numbers.at(k));
  }
  group.labels("parameter", std::move(names));
  for (std::size_t k = 0; k < statistics.size(); ++k) group.add(statistics[k], {"parameter"}, std::move(values[k]));
}

}  // namespace shoal
