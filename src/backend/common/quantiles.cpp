#include "backend/common/quantiles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace shoal {
namespace {

using namespace histogram;

constexpr long most_listed_at_once = 32, most_listed = 2048;

struct Member {
  long key;
  ulong mass;
};

// A weighted quickselect: gives the least key at which the cumulative mass reaches `wanted`. It reorders the members.
long select_member(std::span<Member> members, ulong wanted) {
  while (true) {
    const long pivot = members[members.size() / 2].key;
    ulong below = 0, through = 0;
    for (const auto [key, mass] : members) below += key < pivot ? mass : 0, through += key <= pivot ? mass : 0;
    if (wanted > below && wanted <= through) return pivot;
    const bool lower = wanted <= below;
    std::size_t kept = 0;
    for (Member& member : members) {  // This has no branches, which std::partition would often mispredict.
      const bool stays = (member.key != pivot) & ((member.key < pivot) == lower);
      std::swap(member, members[kept]);
      kept += stays ? 1 : 0;
    }
    members = members.first(kept);
    if (!lower) wanted -= through;
  }
}

// The search for several quantiles of several columns, which share each pass over the particles.
class Selection {
 public:
  Selection(std::size_t count, const PopulationSummary& summary, std::vector<Scale> scales,
            std::span<const std::size_t> columns, std::span<const double> levels)
      : count_(static_cast<long>(count)),
        single_(summary.precision == Precision::Single),
        at_once_(count_ <= std::max(most_listed_at_once, summary.affordable / std::max(std::ssize(columns), 1L))),
        levels_(levels),
        request_{std::move(scales)},
        totals_(columns.size()),
        quantiles_(columns.size() * levels.size(), NAN) {
    targets_.reserve(quantiles_.size());
    request_.windows.reserve(quantiles_.size());
    for (const std::size_t column : columns) {
      for (std::size_t k = 0; k < levels.size(); ++k) targets_.push_back({targets_.size(), request_.windows.size()});
      request_.add(first_window(column, std::span(summary.sample).subspan(column * SAMPLE_SIZE, SAMPLE_SIZE)));
    }
  }

  std::vector<double> run(const std::function<std::vector<ulong>(const HistogramRequest&)>& histograms) {
    HistogramRequest narrower;
    while (!targets_.empty()) {
      std::vector<ulong> findings = histograms(request_);
      for (const Window& window : request_.windows) {
        ulong* const masses = &findings[window.at + FOUND_MASSES];
        std::partial_sum(masses, masses + window.bins, masses);
      }
      narrower.windows.clear();
      std::size_t open = 0;
      for (Target& target : targets_) {
        if (!settle(target, findings, narrower)) targets_[open++] = target;
      }
      targets_.resize(open);
      std::swap(request_.windows, narrower.windows);
    }
    return std::move(quantiles_);
  }

 private:
  // A quantile that is still sought, with its index in the result and the index of the window that holds it.
  struct Target {
    std::size_t place, window;
    ulong wanted = 0;  // The cumulative mass at the quantile, counted from the start of its window.
  };

  long key(double x) const { return single_ ? key_of(static_cast<float>(x)) : key_of(x); }
  double value(long key) const { return single_ ? value_of<float>(key) : value_of<double>(key); }

  static Window divided(Window window, long origin, long last, long most) {
    const ulong width = static_cast<ulong>(last) - static_cast<ulong>(origin);
    window.origin = origin, window.last = last;
    while (width >> window.shift >= static_cast<ulong>(most)) ++window.shift;
    window.bins = static_cast<long>(width >> window.shift) + 1;
    return window;
  }

  // The first window takes every value, with bins that span the sample. Most keys belong to numbers very near 0, where
  // values seldom lie, so the bins skip the keys far below the sample's least magnitude.
  Window first_window(std::size_t column, std::span<const double> sample) const {
    Window window = {.column = static_cast<long>(column), .low = -any_key, .high = any_key};
    if (at_once_) {
      window.bins = 1, window.capacity = count_;
      return window;
    }
    double low = INFINITY, high = -INFINITY, least = INFINITY;
    bool whole = true;
    for (const double x : sample) {
      if (!std::isfinite(x)) continue;
      low = std::min(low, x), high = std::max(high, x);
      whole = whole && std::abs(x) < 1e15 && x == static_cast<double>(static_cast<long>(x));
      if (x != 0) least = std::min(least, std::abs(x));
    }
    if (low > high) low = high = 0;
    const double margin = high > low ? (high - low) / 4 : std::abs(high) + 1;
    window.gap = key(least < INFINITY ? std::min(least / 8, whole ? 0.25 : least) : 0.25);
    // Counts often pile up at 0. The two end bins are unbounded, so 0 is kept out of them, and one pass can then find
    // that a quantile is 0.
    const double origin = low >= 0 ? std::max(0.0, low - margin) : low - margin;
    const long last = squeezed(key(high + margin), window.gap);
    return divided(window, origin == 0 ? -last / 16 : squeezed(key(origin), window.gap), last,
                   std::clamp(count_ / 8, 64L, most_bins));
  }

  // The least key that lies past the first `bins` bins.
  static long edge(const Window& window, long bins) {
    const auto place =
        static_cast<long>(static_cast<ulong>(window.origin) + (static_cast<ulong>(bins) << window.shift));
    return place > 0 ? place + window.gap : place - window.gap;
  }

  // Finds the target's quantile, or else gives it a narrower window and returns false.
  bool settle(Target& target, const std::vector<ulong>& findings, HistogramRequest& narrower) {
    const Window& window = request_.windows[target.window];
    const ulong *found = &findings[window.at], *through = found + FOUND_MASSES;
    ulong& total = totals_[target.place / levels_.size()];
    double& quantile = quantiles_[target.place];
    if (window.high == any_key) {
      total = through[window.bins - 1];
      if (total == 0 || through[window.bins] > 0) return true;
      const double level = levels_[target.place % levels_.size()];
      const auto wanted = static_cast<ulong>(std::ceil(level * static_cast<double>(total)));
      target.wanted = level >= 1 ? total : std::clamp<ulong>(wanted, 1, total);
    }
    if (target.wanted > through[window.bins - 1]) throw Error("a quantile's particles changed while it was sought");
    if (window.capacity > 0 && (found[FOUND_ONES] & found[FOUND_ZEROS]) == 0) {
      quantile = value(static_cast<long>(found[FOUND_ONES]));
      return true;
    }
    if (window.capacity > 0 && found[FOUND_COUNT] <= static_cast<ulong>(window.capacity)) {
      const ulong* listed = &findings[members_at(window)];
      members_.resize(found[FOUND_COUNT]);
      for (Member& member : members_) member = {static_cast<long>(listed[0]), listed[1]}, listed += 2;
      quantile = value(select_member(members_, target.wanted));
      return true;
    }

    const long bin = std::lower_bound(through, through + window.bins, target.wanted) - through;
    const ulong before = bin > 0 ? through[bin - 1] : 0;
    const long low = std::max(key(-INFINITY), bin > 0 ? edge(window, bin) : window.low);
    const long high = std::min(key(INFINITY), bin + 1 < window.bins ? edge(window, bin + 1) - 1 : window.high);
    const bool whole = found[FOUND_FRACTIONS] == 0;
    if (low == high || (whole && std::ceil(value(low)) == std::floor(value(high)))) {
      quantile = whole ? std::floor(value(high)) : value(high);
      return true;
    }
    target.wanted -= before;
    // A narrower window may already exist for this bin. A column's quantiles are handled in order, so only the last few
    // windows need to be searched.
    for (target.window = narrower.windows.size(); target.window-- > 0;) {
      const Window& other = narrower.windows[target.window];
      if (other.column != window.column) break;
      if (other.low == low) return false;
    }
    target.window = narrower.windows.size();

    // A bin may have more members than its mass suggests, so the list has room to spare. A very heavy bin may still
    // hold only a few particles, so it gets a short list too.
    const auto expected = static_cast<long>(static_cast<double>(through[bin] - before) / static_cast<double>(total) *
                                            static_cast<double>(count_));
    const long capacity = expected > most_listed ? 256 : std::min({count_, 4 * expected + 64, 2 * most_listed});
    narrower.add(divided({.column = window.column, .low = low, .high = high, .capacity = capacity}, low, high,
                         std::clamp(expected / 8, count_ > most_listed ? 128L : 16L, most_bins / 2)));
    return false;
  }

  long count_;
  bool single_, at_once_;
  std::span<const double> levels_;
  HistogramRequest request_;
  std::vector<ulong> totals_;  // The total mass of each column.
  std::vector<double> quantiles_;
  std::vector<Target> targets_;  // The quantiles that are not found yet.
  std::vector<Member> members_;
};

}  // namespace

void HistogramRequest::add(Window window) {
  window.at = static_cast<long>(size());
  windows.push_back(window);
}

HistogramRequest HistogramRequest::unlisted() const {
  HistogramRequest bare;
  bare.windows.reserve(windows.size());
  for (Window window : windows) window.capacity = 0, bare.add(window);
  return bare;
}

void merge_bins(const Window& window, ulong* all, const ulong* found) {
  ulong* const to = all + window.at;
  to[FOUND_FRACTIONS] |= found[FOUND_FRACTIONS];
  for (long bin = 0, last = window.bins; bin <= last; ++bin) to[FOUND_MASSES + bin] += found[FOUND_MASSES + bin];
}

void HistogramRequest::merge(std::vector<ulong>& all, std::span<const ulong> part) const {
  for (const Window& window : windows) {
    ulong* const to = &all[window.at];
    const ulong* const from = &part[window.at];
    if (to[FOUND_COUNT] + from[FOUND_COUNT] <= static_cast<ulong>(window.capacity)) {
      std::copy_n(part.data() + members_at(window), 2 * from[FOUND_COUNT],
                  all.data() + members_at(window) + 2 * to[FOUND_COUNT]);
    }
    to[FOUND_COUNT] += from[FOUND_COUNT];
    for (const int bits : {FOUND_ONES, FOUND_ZEROS}) to[bits] |= from[bits];
    merge_bins(window, all.data(), from);
  }
}

double heaviest_mass(std::size_t count) { return static_cast<double>(ulong{1} << (62 - std::bit_width(count))); }

std::vector<double> select_quantiles(std::size_t count, const PopulationSummary& summary, std::vector<Scale> scales,
                                     std::span<const std::size_t> columns, std::span<const double> levels,
                                     const std::function<std::vector<ulong>(const HistogramRequest&)>& histograms) {
  for (const double level : levels) {
    if (!(level >= 0 && level <= 1)) {
      throw InputError(fmt::format("a quantile's level must be from 0 to 1, but it is {}", level));
    }
  }
  return Selection(count, summary, std::move(scales), columns, levels).run(histograms);
}

std::vector<double> Population::quantiles(std::span<const std::size_t> columns, std::span<const double> levels,
                                          std::span<const double> shares) const {
  for (const std::size_t column : columns) {
    if (column >= shape.columns) throw InputError(fmt::format("there is no column {} of {}", column, shape.columns));
  }
  if (!shares.empty() && shares.size() != shape.filters) throw InputError("each filter needs one share of the weight");
  if (columns.empty() || levels.empty()) return {};
  const std::size_t count = shape.filters * shape.particles;
  const PopulationSummary first = summarize({std::vector<Scale>(shares.size())});

  std::vector<Scale> scales(shares.size());
  for (std::size_t f = 0; f < scales.size(); ++f) {
    if (shares[f] > 0 && std::isfinite(first.tops[f])) scales[f] = {first.tops[f], heaviest_mass(count)};
  }
  if (scales.size() > 1) {
    const std::vector<ulong> masses = summarize({scales}).masses;
    const auto ratio = [&](std::size_t f) { return masses[f] > 0 ? shares[f] / static_cast<double>(masses[f]) : 0; };
    double largest = 0;
    for (std::size_t f = 0; f < scales.size(); ++f) largest = std::max(largest, ratio(f));
    for (std::size_t f = 0; f < scales.size() && largest > 0; ++f) scales[f].factor *= ratio(f) / largest;
  }
  return select_quantiles(count, first, std::move(scales), columns, levels,
                          [this](const HistogramRequest& request) { return histograms(request); });
}

}  // namespace shoal
