#include "algorithm/fit/walkers.hpp"

#include <algorithm>
#include <cstring>
#include <shoal/trace/math.hpp>

#include "algorithm/fit/small_sizes.hpp"

namespace shoal::fit {
namespace {

// A normal for each coordinate, the logarithm of a uniform, and a jump's stretch.
Vector dice(std::size_t width) {
  static_assert(Proposal::jump_freedom == 4, "two uniforms make a chi-squared of 4");
  Vector numbers(width + 2);
  for (std::size_t k = 0; k < width; ++k) numbers[k] = standard_normal();
  numbers[width] = log(standard_uniform());
  const Real first = standard_uniform();
  numbers[width + 1] = sqrt(-2 / log(first * standard_uniform()));
  return numbers;
}

}  // namespace

void copy_entries(std::vector<double>& values, std::span<const std::size_t> sources) {
  const std::vector<double> before = values;
  const std::size_t width = values.size() / sources.size();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    std::copy_n(before.data() + sources[i] * width, width, values.data() + i * width);
  }
}

Walkers::Walkers(Space& space, std::size_t count)
    : space_(space),
      count_(count),
      units_(space.units()),
      width_(space.width()),
      parameters_(space.parameters()),
      dice_(
          0, width_ + 2, [&](const Vector&) { return dice(width_); }, space.seed(), HostMap::Purpose::Proposals),
      steps_(count * units_),
      skip_(steps_.size()),
      taken_(steps_.size()),
      listed_(steps_.size()) {
  constexpr double first_share_of_prior = 0.2;
  const std::vector<double> spreads = space.spreads();
  const auto proposal = [&](std::size_t first, std::size_t size) {
    std::vector<double> sds;
    std::vector<bool> whole;
    for (std::size_t k = first; k < first + size; ++k) {
      sds.push_back(first_share_of_prior * spreads[k]);
      whole.push_back(space.coordinate(k).whole);
    }
    return Proposal(sds, whole);
  };
  if (space.shared() > 0) blocks.push_back({0, units_, 0, proposal(0, space.shared())});
  for (std::size_t u = 0; space.own() > 0 && u < units_; ++u) {
    blocks.push_back({u, 1, space.shared(), proposal(space.shared(), space.own())});
  }
  clear_counts();
}

std::span<Block> Walkers::blocks_at(Level level) {
  const std::size_t shared = space_.shared() > 0 ? 1 : 0;
  return level == Level::Shared ? std::span(blocks).first(shared) : std::span(blocks).subspan(shared);
}

Cloud Walkers::cloud(const Block& block) const {
  return {&points.coordinates[block.first_unit * width_ + block.offset], count_, units_ * width_,
          block.proposal.size()};
}

inline double Walkers::log_density(const Points& at, const std::vector<double>& likelihoods, std::size_t first,
                                   std::size_t cells) const {
  const auto term = [&](std::size_t cell) {
    return at.log_priors[2 * cell + 1] + (likelihoods.empty() ? 0 : likelihoods[cell]);
  };
  double total = at.log_priors[2 * first] + term(first);
  for (std::size_t cell = first + 1; cell < first + cells; ++cell) total += term(cell);
  return total;
}

double Walkers::log_posterior(std::size_t walker) const {
  return log_density(points, log_likelihoods, walker * units_, units_);
}

// The cells are listed first, so that no branch hangs on the toss of a coin.
void Walkers::take(const std::vector<double>& likelihoods) {
  std::size_t count = 0;
  for (std::size_t cell = 0; cell < taken_.size(); ++cell) {
    listed_[count] = cell;
    count += taken_[cell];
  }
  const auto copy_cells = [&](const std::vector<double>& from, std::vector<double>& to, std::size_t size) {
    with_size(size, [&](auto width) {
      for (std::size_t k = 0; k < count; ++k) {
        std::memcpy(&to[listed_[k] * width], &from[listed_[k] * width], width * sizeof(double));
      }
    });
  };
  copy_cells(proposed_.coordinates, points.coordinates, width_);
  copy_cells(proposed_.parameters, points.parameters, parameters_);
  copy_cells(proposed_.log_priors, points.log_priors, 2);
  copy_cells(likelihoods, log_likelihoods, 1);
}

void Walkers::draw() {
  points.coordinates = space_.draw(count_, round++, false);
  space_.complete(points);
  log_likelihoods.assign(steps_.size(), 0);
}

bool Walkers::find_starts(Target& target, std::size_t least, std::size_t most) {
  log_likelihoods.assign(steps_.size(), -INFINITY);
  for (std::size_t attempt = 0, missing = count_; attempt < most; ++attempt) {
    proposed_.coordinates = space_.draw(count_, round, true);
    space_.complete(proposed_);
    if (attempt == 0) points = proposed_;
    for (std::size_t first = 0; first < skip_.size(); first += units_) {
      const bool wanted = attempt < least || !(log_posterior(first / units_) > -INFINITY);
      std::fill_n(&skip_[first], units_, !(wanted && log_density(proposed_, {}, first, units_) > -INFINITY));
    }
    const std::vector<double> likelihoods = target.log_likelihoods(proposed_.parameters, skip_, round++);
    std::ranges::fill(taken_, 0);
    for (std::size_t w = 0; w < count_; ++w) {
      const double current = log_posterior(w);
      if (!(log_density(proposed_, likelihoods, w * units_, units_) > current)) continue;
      missing -= current == -INFINITY ? 1 : 0;
      std::fill_n(&taken_[w * units_], units_, 1);
    }
    take(likelihoods);
    target.adopt(taken_);
    if (missing == 0 && attempt + 1 >= least) return true;
  }
  return false;
}

void Walkers::move_to(Target& target, std::vector<double> coordinates) {
  proposed_.coordinates = std::move(coordinates);
  space_.complete(proposed_);
  const std::vector<double> likelihoods = target.log_likelihoods(proposed_.parameters, {}, round++);
  for (std::size_t first = 0; first < taken_.size(); first += units_) {
    std::fill_n(&taken_[first], units_, log_density(proposed_, likelihoods, first, units_) > -INFINITY);
  }
  take(likelihoods);
  target.adopt(taken_);
}

void Walkers::propose(const Block& block, Move move) {
  const std::size_t first = block.first_unit, stride = units_ * width_;
  const Cloud dice = {&noise_[first * (width_ + 2)], count_, units_ * (width_ + 2), width_ + 2};
  double* to = &proposed_.coordinates[first * width_ + block.offset];
  block.proposal.propose(move, cloud(block), dice, to, &steps_[first * count_]);
  for (std::size_t u = 1; u < block.units; ++u) {
    for (std::size_t w = 0; w < count_; ++w) {
      std::copy_n(to + w * stride, block.proposal.size(), to + w * stride + u * width_);
    }
  }
}

void Walkers::decide(Block& block, Move move, const std::vector<double>& likelihoods) {
  const std::size_t count = count_, units = units_, cells = block.units, dice = width_ + 2;
  const Proposal::Step* steps = &steps_[block.first_unit * count];
  Score latest = {.proposed = static_cast<double>(count)};
  for (std::size_t w = 0, cell = block.first_unit; w < count; ++w, cell += units) {
    const double proposed = log_density(proposed_, likelihoods, cell, cells);
    if (proposed == -INFINITY) ++(skip_[cell] != 0 ? counts.outside_prior : counts.zero_likelihood);
    const double log_odds = proposed - log_density(points, log_likelihoods, cell, cells) + steps[w].log_ratio;
    const unsigned char accepted = noise_[(cell + 1) * dice - 2] < log_odds ? 1 : 0;
    taken_[cell] = accepted;
    if (cells > 1) std::fill_n(&taken_[cell], cells, accepted);
    counts.accepted[w] += accepted;
    latest.accepted += accepted;
    latest.distance += std::array{0.0, steps[w].distance}[accepted];
  }
  block.latest = latest;
  ++counts.proposals;
  Score& score = block.scores.at(static_cast<std::size_t>(move));
  score = {score.proposed + block.latest.proposed, score.accepted + block.latest.accepted,
           score.distance + block.latest.distance};
}

void Walkers::update(Target& target, Level level, Move move) {
  const std::span<Block> chosen = blocks_at(level);
  if (chosen.empty()) return;
  if (!chosen.front().proposal.can_jump()) move = Move::Walk;
  dice_.run(steps_.size(), {}, round);
  dice_.read(0, width_ + 2, noise_);
  proposed_.coordinates = points.coordinates;
  for (const Block& block : chosen) propose(block, move);
  space_.complete(proposed_);
  const std::size_t span = chosen.front().units;
  std::ranges::fill(skip_, 0);
  for (std::size_t first = 0; first < skip_.size(); first += span) {
    if (!(log_density(proposed_, {}, first, span) > -INFINITY)) std::fill_n(&skip_[first], span, 1);
  }
  const std::vector<double> likelihoods = target.log_likelihoods(proposed_.parameters, skip_, round++);
  for (Block& block : chosen) decide(block, move, likelihoods);
  take(likelihoods);
  target.adopt(taken_);
}

void Walkers::record(std::vector<double>& draws) const {
  const std::vector<Space::Reported>& reported = space_.reported();
  const std::size_t width = reported.size() + 1, stride = units_ * parameters_;
  draws.resize(draws.size() + count_ * width);
  double* out = &draws[draws.size() - count_ * width];
  for (std::size_t k = 0; k < reported.size(); ++k) {
    const double* own = &points.parameters[reported[k].place];
    for (std::size_t w = 0; w < count_; ++w) out[w * width + k] = own[w * stride];
  }
  for (std::size_t w = 0; w < count_; ++w) out[(w + 1) * width - 1] = log_posterior(w);
}

void Walkers::refresh(Target& target) {
  const std::vector<double> likelihoods = target.log_likelihoods(points.parameters, {}, round++);
  for (std::size_t cell = 0; cell < likelihoods.size(); ++cell) {
    taken_[cell] = likelihoods[cell] > -INFINITY ? 1 : 0;
    if (taken_[cell] != 0) log_likelihoods[cell] = likelihoods[cell];
  }
  target.adopt(taken_);
}

// A few walkers in a wild corner must not decide it, so each counts for at most some times the median.
// New estimates may all miss a rare path that the held ones were kept for finding. Those then stand above them, as they
// do by the variance when the error is normal.
double Walkers::noise(Target& target, std::size_t replicates) {
  constexpr double most_times_median = 10;
  std::vector<double> means(steps_.size()), variances(count_);
  for (std::size_t r = 0; r < replicates; ++r) {
    const std::vector<double> likelihoods = target.log_likelihoods(points.parameters, {}, round++);
    for (std::size_t cell = 0; cell < means.size(); ++cell) {
      const double gap = likelihoods[cell] - means[cell];
      means[cell] += gap / static_cast<double>(r + 1);
      variances[cell / units_] += gap * (likelihoods[cell] - means[cell]) / static_cast<double>(replicates - 1);
    }
  }
  for (double& variance : variances) variance = std::isnan(variance) ? INFINITY : variance;
  std::vector<double> leads(count_);
  for (std::size_t cell = 0; cell < means.size(); ++cell) leads[cell / units_] += log_likelihoods[cell] - means[cell];
  for (double& lead : leads) lead = std::isfinite(lead) ? lead : 0;
  std::ranges::sort(leads);
  std::ranges::sort(variances);
  double total = 0;
  for (const double variance : variances) total += std::min(variance, most_times_median * variances[(count_ - 1) / 2]);
  const double variance = total / static_cast<double>(count_);
  return std::max(variance, leads[(count_ - 1) / 2] - 2 * std::sqrt(variance));
}

void Walkers::copy(std::span<const std::size_t> sources) {
  for (auto* values : {&points.coordinates, &points.parameters, &points.log_priors, &log_likelihoods}) {
    copy_entries(*values, sources);
  }
}

void Walkers::serialize(Archive& archive) {
  archive.record("Walkers")
      .field("points", points)
      .field("log_likelihoods", log_likelihoods)
      .field("counts", counts)
      .field("round", round)
      .field("blocks", [&] {
        for (Block& block : blocks) archive(block);
      });
}

}  // namespace shoal::fit
