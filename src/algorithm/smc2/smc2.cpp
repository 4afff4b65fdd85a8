// SMC^2 (Chopin, Jacob and Papaspiliopoulos 2013): an SMC sampler over the parameters, in which each parameter particle
// carries a particle filter over the states, and is moved by PMMH steps. Smc2::assimilate_row() is the algorithm.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <shoal/algorithm/smc2/smc2.hpp>
#include <shoal/engine/run_driver.hpp>
#include <utility>

#include "algorithm/common/angles.hpp"
#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/indices.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/common/row_outputs.hpp"
#include "algorithm/fit/fit_settings.hpp"
#include "algorithm/fit/metropolis_chains.hpp"
#include "algorithm/smc2/evidence_error.hpp"
#include "algorithm/upgrade/checks_0_1.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace fit {
namespace {

// As shares of the number of parameter particles. They are resampled and moved when their ESS is below the first. A row
// is tempered so that the ESS never falls below the second.
constexpr double rejuvenation_ess = 0.5, lowest_ess_share = 0.25;
// When the acceptance rate is below the first, the variance of the log-likelihood is measured. If that is above the
// second, the filters get more particles.
constexpr double low_acceptance = 0.25, high_variance = 1.2;
// Moves go on until the mean squared distance is this many times that between two independent draws.
constexpr double wanted_distance = 1.5;
constexpr double high_standard_error = 0.5;
constexpr std::size_t most_parts_of_a_row = 200;

// The parameter particles' weights when the newest row's likelihood is raised to `power`. `logs` are the log weights,
// and `shares` the normalised weights.
struct TemperedWeights {
  TemperedWeights(std::vector<double> log_weights, double power) : power(power), logs(std::move(log_weights)) {
    const auto count = static_cast<double>(logs.size());
    const auto top = std::ranges::max_element(logs);
    if (*top == -INFINITY) return;
    normalise_log_weights(shares = logs);
    log_mean = *top - std::log(count * shares[top - logs.begin()]);
    ess = 1 / std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0) / count;
  }

  void serialize(Archive& archive) {
    archive.record("TemperedWeights")
        .field("power", power)
        .field("logs", logs)
        .field("shares", shares)
        .field("log_mean", log_mean)
        .field("ess", ess);
  }

  double power;
  std::vector<double> logs, shares;
  double log_mean = -INFINITY, ess = NAN;  // The log of the mean weight, and the ESS as a share of the particles.
};

// The target is the posterior given the earlier rows, times the newest row's likelihood raised to a power that rises to
// 1 (Duan and Fulop 2015). So one very informative row cannot leave only a few particles.
//
// There are two batches of filters: the parameter particles' own, and the inherited `batch`, which evaluates proposals.
class Smc2 final : FilterLikelihood {
 public:
  Smc2(ParameterSpace& space, const Smc2Options& options, const RunOptions& run, Smc2Result& result)
      : FilterLikelihood(space, design_of(options, options.draws, options.particles, 20), run),
        space_(space),
        options_(options),
        result_(result),
        own_filters_(batch),
        chains_(space, options.draws),
        first_proposal_(chains_.blocks.front().proposal),
        offsets_(
            0, 1, [](const Vector&) { return Vector{standard_uniform()}; }, space.seed(),
            HostFunction::Purpose::Resampling),
        indices_(consecutive(options.draws)),
        error_(options.draws) {
    begin(options.particles);
  }

  const Sampler& sampler() const { return own_filters_.sampler(); }
  std::size_t rows_done() const { return result_.log_evidences.size(); }

  void check(const ChecksOf01& checks) const {
    checks.priors(space_, chains_.points);
    checks.filters(own_filters_);
  }

  // One step of SMC^2: extend every filter by the next row, weight each parameter particle by that row's likelihood,
  // and resample and move the particles whenever their ESS is low.
  void assimilate_row() {
    filter_row();
    double acceptance = NAN, least_ess = 1;
    for (std::size_t part = 0; weights_.power != 1; ++part) {
      weigh(part < most_parts_of_a_row ? next_weights() : weights_at(1));
      least_ess = std::min(least_ess, weights_.ess);
      if (weights_.power == 1 && weights_.ess >= rejuvenation_ess) break;
      acceptance = rejuvenate(particles() < options_.max_particles);
      if (std::isnan(acceptance)) return;  // The run has started again with larger filters.
    }
    record(least_ess, acceptance);
  }

  // Fills in the result. It may move the particles once more, to give them equal weights, so it comes after the last
  // save.
  void conclude() {
    if (std::isnan(result_.acceptance.back())) rejuvenate(false);
    result_.method = batch.method();
    result_.particles = particles();
    for (const auto& [name, place] : space_.reported()) {
      const std::vector<double>& draws = result_.parameters.emplace_back(name, values_of(place)).second;
      result_.summary.push_back(summarise_weighted(name, draws, {}, result_.summary.levels, angles_[name]));
    }
    result_.standard_error = error_.standard_error();
    if (result_.standard_error > high_standard_error) {
      result_.warnings.push_back(
          fmt::format("the log evidence has a standard error of {:.2g}: use more draws", result_.standard_error));
    }
    failures.warn(result_.warnings);
    if (const auto stuck = std::ranges::count_if(indices_, [this](std::size_t m) { return !can_move(m); }); stuck > 0) {
      result_.warnings.push_back(
          fmt::format("{} draws lie so near the edge of their prior's support that no move can reach them, so many may "
                      "be copies: use a less extreme prior",
                      stuck));
    }
    if (poor_moves_ == 0) return;
    result_.warnings.push_back(fmt::format(
        "the parameter particles barely moved in {} of {} rejuvenations, so the draws and the evidence may be wrong: "
        "{}",
        poor_moves_, result_.rejuvenations,
        particles() >= options_.max_particles ? "raise " + option_name("max_particles")
                                              : "use more draws, and compare seeds"));
  }

  void serialize(Archive& archive) {
    std::size_t count = particles();
    Archive::Record record = archive.record("Smc2");
    record.field("particles", count);
    if (count != particles()) begin(count);
    record.field("filters", own_filters_)
        .field("walkers", chains_)
        .field("failures", failures)
        .field("weights", weights_)
        .field("totals", totals_)
        .field("before", before_)
        .field("poor_moves", poor_moves_)
        .field("log_evidence", result_.log_evidence)
        .field("log_evidences", result_.log_evidences)
        .field("ess", result_.ess)
        .field("acceptance", result_.acceptance)
        .field("sequence", result_.sequence)
        .field("rejuvenations", result_.rejuvenations)
        .field("error", error_);
  }

 private:
  // Starts from the prior and the first row, with `count` particles in each filter.
  void begin(std::size_t count) {
    resize(indices_.size(), count);
    own_filters_ = batch.resized(indices_.size(), count);
    chains_.draw();
    proposal() = first_proposal_;
    own_filters_.set_parameters(chains_.points.parameters);
    own_filters_.restart(first_stream(chains_.round++));
    equalise_weights();
    totals_ = before_ = weights_.logs;
    poor_moves_ = result_.rejuvenations = 0;
    result_.log_evidence = 0;
    error_ = EvidenceError(indices_.size());
    result_.log_evidences = result_.ess = result_.acceptance = {};
    result_.sequence.clear();
    result_.sequence.add(space_.estimation().estimated, result_.summary.levels.size());
  }

  void equalise_weights() { weights_ = {std::vector<double>(indices_.size()), weights_.power}; }

  Proposal& proposal() { return chains_.blocks.front().proposal; }

  // The tempered log-likelihood, from those without and with the newest row.
  double tempered(double before, double total) const {
    return weights_.power == 1 || total == -INFINITY ? total : std::lerp(before, total, weights_.power);
  }

  // Whether particle m may be moved. A prior such as InverseGamma(0.001, 0.001) has mass beyond the range of a double.
  // No move can enter that region, so none may leave it, or its mass would be counted again where the particle landed.
  bool can_move(std::size_t m) const { return chains_.points.log_priors[2 * m] > -INFINITY; }

  // Fits the proposal to the particles that can move, and gives their share.
  double fit_proposal() {
    const PointsView all = chains_.view(chains_.blocks.front());
    std::vector<double> some;
    for (const std::size_t m : indices_) {
      if (can_move(m)) some.insert(some.end(), all[m], all[m] + all.size);
    }
    const std::size_t count = some.size() / all.size;
    proposal().fit(MeanCovariance(PointsView{some.data(), count, all.size, all.size}),
                   lowest_ess_share * static_cast<double>(count));
    return static_cast<double>(std::max<std::size_t>(count, 1)) / static_cast<double>(indices_.size());
  }

  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& outside,
                                      std::uint32_t round) override {
    Flags skip = outside;  // It is empty unless the parameters are proposals.
    for (std::size_t m = 0; m < skip.size(); ++m) skip[m] |= can_move(m) ? 0 : 1;
    batch.set_parameters(parameters);
    failures.run_skipping_failures(batch.sampler(), skip, first_stream(round), [this] {
      batch.advance(own_filters_.rows_done() - (weights_.power < 1 ? 1 : 0), false);
      proposed_before_ = batch.log_likelihoods();
      if (weights_.power < 1) batch.advance(1, false);
    });
    std::vector<double> values = proposed_totals_ = batch.log_likelihoods();
    for (const std::size_t m : indices_) values[m] = tempered(proposed_before_[m], values[m]);
    return values;
  }

  void accept(const Flags& cells) override {
    std::vector<Population::Transfer> transfers;
    for (const std::size_t m : indices_) {
      if (cells[m] == 0) continue;
      transfers.push_back({m, m});
      before_[m] = proposed_before_[m];
      totals_[m] = proposed_totals_[m];
    }
    own_filters_.sampler().copy_filters(batch.sampler(), transfers);
  }

  void filter_row() {
    try {
      own_filters_.advance(1, false);
    } catch (const ParticleError& error) {
      throw Error(failures.describe(error, sampler()));
    }
    before_ = std::exchange(totals_, own_filters_.log_likelihoods());
    weights_.power = 0;
  }

  TemperedWeights weights_at(double power) const {
    std::vector<double> logs = weights_.logs;
    for (const std::size_t m : indices_) {
      logs[m] = totals_[m] == -INFINITY ? -INFINITY : logs[m] + (power - weights_.power) * (totals_[m] - before_[m]);
    }
    return {std::move(logs), power};
  }

  // The weights at the highest power that keeps the ESS above its floor. The rise in power is found by bisection on a
  // log scale, since under a vague prior it may be tiny.
  TemperedWeights next_weights() const {
    if (TemperedWeights whole = weights_at(1); !(whole.ess < lowest_ess_share)) return whole;
    const auto at = [&](double exponent) {
      return weights_at(weights_.power + (1 - weights_.power) * std::exp2(exponent));
    };
    double low = -50, high = 0;
    while (high - low > 0.01) {
      const double middle = (low + high) / 2;
      (at(middle).ess >= lowest_ess_share ? low : high) = middle;
    }
    return at(low);
  }

  void weigh(TemperedWeights next) {
    if (next.log_mean == -INFINITY) {
      throw Error(fmt::format("all weights vanished in every filter at step {} (time {}): use more particles",
                              rows_done(), format_time(result_.times[rows_done()], result_.dates)));
    }
    result_.log_evidence += next.log_mean - weights_.log_mean;
    error_.weigh(weights_.shares, next.shares);
    weights_ = std::move(next);
  }

  // Systematic resampling. A random stream belongs to an index and not to a filter, so copies of one filter diverge
  // afterwards.
  void resample() {
    std::vector<double> offset, counts = weights_.logs;
    offsets_.run(1, {}, chains_.round++);
    offsets_.read(0, 1, offset);
    normalise_log_weights(counts, static_cast<double>(counts.size()));
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    std::vector<std::size_t> parents;
    std::vector<Population::Transfer> out, back;
    for (const std::size_t m : indices_) {
      const double point = std::min(static_cast<double>(m) + offset[0], counts.back());
      parents.push_back(static_cast<std::size_t>(std::ranges::lower_bound(counts, point) - counts.begin()));
      if (parents[m] == m) continue;
      out.push_back({parents[m], m});
      back.push_back({m, m});
    }
    batch.sampler().copy_filters(sampler(), out);
    own_filters_.sampler().copy_filters(batch.sampler(), back);
    chains_.copy(parents);
    error_.resample(parents);
    copy_entries(totals_, parents);
    copy_entries(before_, parents);
    equalise_weights();
    for (const std::size_t m : indices_) chains_.log_likelihoods[m] = tempered(before_[m], totals_[m]);
  }

  // Resamples and moves the parameter particles. It tries each kind of proposal once, and goes on with whichever has
  // moved them further. Returns the higher acceptance rate, or NaN if it has started again with larger filters.
  double rejuvenate(bool may_raise) {
    resample();
    ParameterBlock& block = chains_.blocks.front();
    const auto dimension = static_cast<double>(space_.width());
    const MoveStatistics &random_walk = block.statistics[0], &independence = block.statistics[1];
    const double movable_share = fit_proposal();
    const auto acceptance = [&] {
      return std::max(random_walk.acceptance(), independence.acceptance()) / movable_share;
    };
    block.statistics = {};
    double distance = 0;
    for (std::size_t k = 0; k < 20 + 5 * space_.width() && distance < wanted_distance; ++k) {
      const bool independent = k == 0 || (k > 1 && independence.mean_distance() > random_walk.mean_distance());
      chains_.update(*this, MetropolisChains::Level::Shared, independent ? Move::Independence : Move::RandomWalk);
      distance += block.latest.mean_distance() / movable_share / (2 * dimension);
      if (k == 1 && may_raise && acceptance() < low_acceptance && raise_particles()) return NAN;
      if (!independent && block.latest.acceptance() < 0.05 * movable_share)
        proposal().scale = std::max(0.1, 0.7 * proposal().scale);
    }
    proposal().scale = 1;
    ++result_.rejuvenations;
    if (distance < wanted_distance / 10) ++poor_moves_;
    return acceptance();
  }

  // Starts again with larger filters, and returns true, if the log-likelihood is too noisy. Exchanging each filter for
  // a larger one would multiply its weight by a ratio of two noisy likelihoods, just when the noise is worst. Starting
  // again costs about as much, since each run costs far more than all those before it.
  bool raise_particles() {
    const double variance = chains_.log_likelihood_variance(*this, 3);
    if (variance <= high_variance) return false;
    begin(std::min((variance > 2 * high_variance ? 4 : 2) * particles(), options_.max_particles));
    return true;
  }

  std::vector<double> values_of(std::size_t place) const {
    std::vector<double> values(indices_.size());
    for (const std::size_t m : indices_) values[m] = chains_.points.parameters[m * space_.parameters() + place];
    return values;
  }

  void record(double ess, double acceptance) {
    result_.log_evidences.push_back(result_.log_evidence);
    result_.ess.push_back(ess * static_cast<double>(indices_.size()));
    result_.acceptance.push_back(acceptance);
    for (std::size_t k = 0; k < result_.sequence.size(); ++k) {
      append(result_.sequence[k], summarise_weighted("", values_of(space_.reported()[k].place), weights_.shares,
                                                     result_.summary.levels, angles_[space_.reported()[k].name]));
    }
  }

  ParameterSpace& space_;
  const Angles angles_{space_.model()};
  const Smc2Options& options_;
  Smc2Result& result_;
  BatchFilter own_filters_;  // Each parameter particle's own filter.
  MetropolisChains chains_;
  Proposal first_proposal_;
  HostFunction offsets_;
  std::vector<std::size_t> indices_;
  EvidenceError error_;

  TemperedWeights weights_ = {{0}, 1};
  std::vector<double> totals_, before_;  // Each filter's log-likelihood, with and without the newest row.
  std::vector<double> proposed_totals_, proposed_before_;
  std::size_t poor_moves_ = 0;
};

}  // namespace
}  // namespace fit

Smc2Result smc2(const Model& model, const Data& data, const Smc2Options& options) {
  RunDriver driver(options.run, options.checkpoint);
  const BoundModel bound(model, data, options.data);
  const Rows& rows = bound.rows();
  bound.require("smc2", {Capability::States, Capability::Likelihood, Capability::PriorDensity, Capability::PriorDraws});
  require_one_series(bound, "smc2");
  refuse_twisted(options.method, "smc2");
  check_range("the number of draws", options.draws, 10, max_filters);
  Smc2Result result = {.estimation = choose_parameters(bound.outline(), options.parameters),
                       .times = rows.times(),
                       .dates = rows.dates,
                       .observed = observed_columns(bound),
                       .warnings = rows.warnings};
  for (const std::size_t place : result.estimation.places()) {
    if (!result.estimation.given[place]) continue;
    result.estimation.given[place] = false;
    result.warnings.push_back(fmt::format("smc2 starts from the prior, so setting {} does nothing: {} holds it",
                                          bound.outline().parameters[place].name, option_name("fix")));
  }
  fit::ParameterSpace space(bound, result.estimation, {}, Transform::Integers::Keep, driver.seed());
  fit::Smc2 sampler(space, options, driver.options(), result);

  Checkpoint& checkpoint = driver.checkpoint();
  identify_run(checkpoint, "smc2", bound, sampler.sampler());
  space.identify(checkpoint);
  identify_options(checkpoint, options);
  driver.resume([&](Archive& archive) {
    archive.record("smc2").field("sampler", sampler).field("rows_done", [&] {
      transfer_rows_done(archive, bound, sampler.rows_done(), checkpoint.path());
    });
  });
  if (const auto checks = ChecksOf01::of(checkpoint)) sampler.check(*checks);
  while (sampler.rows_done() < rows.count) {
    sampler.assimilate_row();
    driver.completed({"rows", sampler.rows_done(), rows.count});
  }
  driver.save();
  check_rounding(bound, sampler.sampler());
  sampler.conclude();
  result.estimation.settings = settings_of(bound, options.data);
  driver.finish(result, sampler.sampler().info());
  return result;
}

Dataset Smc2Result::dataset() const {
  Dataset all;
  summary.write(all.group("summary"));
  Dataset::Group& posterior = all.group("posterior").counter("chain", 1).counter("draw", parameters[0].second.size());
  for (const auto& [name, values] : parameters) posterior.add(name, {"chain", "draw"}, values);
  Dataset::Group& group = all.group("sequence").coordinates("time", times, dates);
  sequence.write(group, summary.levels);
  group.add("log_evidence", {"time"}, log_evidences).add("ess", {"time"}, ess);
  std::vector<double> moved_at, shares;
  for (std::size_t row = 0; row < times.size(); ++row) {
    if (!std::isnan(acceptance[row])) moved_at.push_back(times[row]), shares.push_back(acceptance[row]);
  }
  if (!shares.empty()) group.coordinates("moved_at", moved_at, dates).add("acceptance", {"moved_at"}, shares);
  write_observed(all, observed, times, dates);
  estimation.write(all);
  all.set("log_evidence", log_evidence).set("standard_error", standard_error).set("particles", particles);
  all.set("method", name_of(method));
  return all;
}

}  // namespace shoal
