#include "algorithm/tempering/mover.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numbers>

#include "algorithm/tempering/normal_fit.hpp"

namespace shoal::tempering {
namespace {

constexpr std::size_t fit_particles = 4096, fit_particles_per_coordinate = 64;
constexpr std::size_t most_moves_in_a_tick = 64;

// A stage ends when two things hold. Each coordinate has at most this correlation with its start, or has stopped losing
// correlation, as it does within one of several modes. And at most this share of the particles has never moved.
constexpr double enough_correlation = 0.25, stalled_growth = 1.25, most_unmoved = 0.1;
// A stage that reaches its limit of moves with more correlation than this is worth a warning.
constexpr double poor_correlation = 0.75;

// If this share of the particles stays put beyond what chance explains, the tuned step size does not suit them: they
// may be in a narrow mode, a funnel's neck or a far tail. The stage then goes on with step sizes that vary widely.
constexpr double most_stuck = 0.005;

// The next number of moves at which mixing is judged: 1, 2, 3, 4, 6, 8, 12, 16 and so on. Each but 1 and 3 is twice an
// earlier one, with which has_mixed() compares it.
std::size_t next_count(std::size_t done) {
  const std::size_t gap = std::clamp<std::size_t>(std::bit_floor(done) / 2, 1, most_moves_in_a_tick);
  return done + gap;
}

// For each number of moves, each coordinate's mean distance from its start. It is about 1 minus the correlation.
using Distances = std::map<std::size_t, std::vector<double>>;

// Also sets `worst` to the coordinate that is furthest from mixing, if its correlation is poor.
bool has_mixed(const Distances& distances, std::optional<std::size_t>& worst) {
  const auto& [moves, now] = *distances.rbegin();
  const std::vector<double>& earlier = distances.lower_bound(moves / 2)->second;
  bool mixed = true;
  worst.reset();
  for (std::size_t k = 0; k < now.size(); ++k) {
    if (now[k] >= 1 - enough_correlation || (moves >= 4 && now[k] <= stalled_growth * earlier[k])) continue;
    mixed = false;
    if (now[k] < (worst ? now[*worst] : 1 - poor_correlation)) worst = k;
  }
  return mixed;
}

}  // namespace

// The mean of a monitor over the particles that can move, in the one tick of `records`, or NaN if none can. The monitor
// must be 0 for the rest. Those are at a bound and reject every proposal, so counting them would tune the step size to
// 0.
double Mover::pooled_mean(const Records& records, std::size_t monitor) const {
  double total = 0, movable = 0;
  for (std::size_t island = 0; island < records.filters; ++island) {
    if (!(records.at(0, island).ess > 0)) continue;
    total += records.moments_at(0, island, monitor).mean;
    movable += records.moments_at(0, island, steps_.monitors.movable).mean;
  }
  return total / movable;
}

// The places of the subsample's particles that can move, repeated to fill each island. Appends to `islands` those that
// have any.
std::vector<std::size_t> Mover::places_to_fit(std::vector<std::size_t>& islands) const {
  const std::size_t each = subsample_->options().particles;
  const std::vector<Tally> tallies = steps_.sampler.population().tallies();
  const std::vector<double> priors = subsample_->population().read(target_.prior_column());
  std::vector<std::size_t> places;
  for (std::size_t island = 0; island < tallies.size(); ++island) {
    const std::size_t first = places.size();
    for (std::size_t i = island * each; i < (island + 1) * each && !tallies[island].collapsed_at; ++i) {
      if (priors[i] > -INFINITY) places.push_back(i);
    }
    if (places.size() == first) continue;
    for (std::size_t copied = first; places.size() < first + each; ++copied) places.push_back(places[copied]);
    islands.push_back(island);
  }
  return places;
}

// Sets the moves' scales, and gives the sd of each coordinate and of the log-likelihood.
std::vector<double> Mover::fit() {
  Sampler& sampler = steps_.sampler;
  const std::size_t islands = sampler.options().filters, size = target_.size();
  const std::size_t wanted =
      std::max(fit_particles, fit_particles_per_coordinate * std::min(size, largest_dense_block));
  const std::size_t each = std::min(sampler.options().particles, wanted / islands + 1);
  if (!subsample_) subsample_ = sampler.resized(islands, each);
  subsample_->resample_from(sampler);

  std::vector<std::size_t> living;
  const std::vector<std::size_t> places = places_to_fit(living);
  if (living.empty()) return std::vector<double>(size + 1, 1);
  std::vector<std::vector<double>> columns(size + 1);
  std::vector<double> sds;
  for (std::size_t k = 0; k <= size; ++k) {
    const std::vector<double> all = subsample_->population().read(k < size ? k : target_.likelihood_column());
    for (const std::size_t place : places) columns[k].push_back(all[place]);
    sds.push_back(trim_and_scale(columns[k]));
  }

  std::vector<std::vector<double>> normals(living.size());
  for (const ParameterBlock& block : steps_.blocks) {
    const auto fitted = fit_normals(columns, sds, block.coordinates, living.size());
    for (std::size_t k = 0; k < normals.size(); ++k)
      normals[k].insert(normals[k].end(), fitted[k].begin(), fitted[k].end());
  }
  std::vector<double> inputs(islands * normals[0].size(), 1);
  for (std::size_t k = 0; k < normals.size(); ++k)
    std::ranges::copy(normals[k], inputs.data() + living[k] * normals[k].size());
  steps_.set_scales(inputs);
  return sds;
}

void Mover::tune(const Records& records) {
  for (std::size_t b = 0; b < steps_.blocks.size(); ++b) {
    ParameterBlock& block = steps_.blocks[b];
    const double acceptance = pooled_mean(records, steps_.monitors.acceptance + b);
    if (steps_.kind == MoveKind::RandomWalk) {
      const double wanted = 0.234 + 0.2 / static_cast<double>(block.coordinates.size());
      block.step_size = std::clamp(block.step_size * std::sqrt((acceptance + 0.02) / (wanted + 0.02)), 1e-12, 1e6);
    } else {
      // The rejection rate grows about as the square of the step size. Rejections fall on the same few particles, whose
      // weights then compound over the stages, so HMC aims at a higher acceptance rate than a single chain would.
      const double wanted = steps_.kind == MoveKind::Hmc ? 0.87 : 0.7;
      const double change = std::min(std::sqrt((1 - wanted) / std::max(1 - acceptance, 0.01)), 1.5);
      block.step_size = std::clamp(block.step_size * change, 1e-12, std::numbers::pi / 2);
    }
  }
}

std::size_t Mover::most_moves() const {
  if (options_.moves != 0) return options_.moves;
  const std::size_t size = target_.size();
  return steps_.kind == MoveKind::Hmc ? 48 : steps_.kind == MoveKind::Mala ? 192 + 2 * size : 192 + 20 * size;
}

std::size_t Mover::hurried_moves() const {
  if (options_.moves != 0) return options_.moves;
  return steps_.kind == MoveKind::Hmc ? 3 : steps_.kind == MoveKind::Mala ? 8 : 4 + 2 * target_.size();
}

// A pilot whose moves have a gradient waits less for stuck particles, since a search for modes follows it.
std::size_t Mover::varied_moves() const {
  return most_moves() / (hurried && steps_.kind != MoveKind::RandomWalk ? 8 : 2);
}

MoveOutcome Mover::move(const TemperedRows& at, bool resamples, double next_rise,
                        const std::function<void()>& after_tick) {
  const std::vector<double> sds = fit();
  const TracedSteps::Monitors& monitors = steps_.monitors;
  const bool counts_proposals = steps_.sampler.plan().stages[steps_.move_step()].monitored.size() > monitors.accepted;
  MoveRequest request = {.first = true, .resamples = resamples, .next_rise = next_rise, .sds = sds};
  Distances distances;
  MoveOutcome moved;
  double accepted = 0, proposed = 0, unmoved_by_chance = 1;
  std::size_t least = options_.moves, most = hurried ? hurried_moves() : most_moves();
  for (bool mixed = false; moved.moves < (mixed ? std::min(least, most) : most); request.first = false) {
    request.moves = std::min(next_count(moved.moves), most) - moved.moves;
    moved.records = steps_.move(at, request);
    moved.moves += request.moves;
    moved.resampled |= std::ranges::any_of(moved.records.entries, &Records::Entry::resampled);
    moved.unmoved = pooled_mean(moved.records, monitors.unmoved);
    if (counts_proposals) {
      accepted += pooled_mean(moved.records, monitors.accepted);
      proposed += pooled_mean(moved.records, monitors.accepted + 1);
    }
    after_tick();
    if (std::isnan(moved.unmoved)) break;  // none can move

    if (!request.varied && !steps_.blocks.empty()) {
      tune(moved.records);
      for (std::size_t b = 0; b < steps_.blocks.size(); ++b) {
        unmoved_by_chance *= std::pow(1 - pooled_mean(moved.records, monitors.acceptance + b), request.moves);
      }
      request.varied = moved.unmoved > most_stuck + 3 * unmoved_by_chance;
      if (request.varied) least = std::max(least, moved.moves + varied_moves());
      // Even a pilot waits for stuck particles. If they cannot follow their mode as it narrows, the mode is lost.
      if (request.varied && hurried && options_.moves == 0) most = least;
    }
    if (options_.moves != 0 || mixed) continue;
    for (std::size_t k = 0; k < sds.size(); ++k) {
      distances[moved.moves].push_back(pooled_mean(moved.records, monitors.distance + k));
    }
    mixed = has_mixed(distances, moved.unmixed) && moved.unmoved <= most_unmoved;
    // A waste-free chain goes on from a state that is on average halfway along it, so it needs twice the moves. One
    // move is never enough: its error in a tail adds up over the stages, as each rise turns that tail into the bulk.
    if (mixed) least = std::max({least, next_rise > 0 ? 2 * moved.moves : moved.moves, std::size_t{2}});
  }
  moved.acceptance = accepted / proposed;
  return moved;
}

}  // namespace shoal::tempering
