#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <shoal/algorithm/smc2/smc2.hpp>
#include <shoal/engine/run_driver.hpp>
#include <utility>

#include "algorithm/common/angles.hpp"
#include "algorithm/common/batch_control.hpp"
#include "algorithm/common/checks_0_1.hpp"
#include "algorithm/common/heartbeat.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/common/row_outputs.hpp"
#include "algorithm/fit/fit_settings.hpp"
#include "algorithm/fit/walkers.hpp"
#include "algorithm/smc2/evidence_error.hpp"

namespace shoal {
namespace fit {
namespace {

// As shares of the parameter particles: they are moved below the first, and a row is split so as not to pass the
// second.
constexpr double moving_ess = 0.5, lowest_ess_share = 0.25;
// Below this acceptance the variance of the log-likelihood is measured, and above that variance particles are added.
constexpr double low_acceptance = 0.25, high_variance = 1.2;
// Moves go on until the mean squared distance is this many times that between two independent draws.
constexpr double wanted_travel = 1.5;
constexpr double high_standard_error = 0.5;
constexpr std::size_t most_parts_of_a_row = 200;

// The parameter particles' weights once the newest row counts to some power, with all that takes their exponentials.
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
  double log_mean = -INFINITY, ess = NAN;  // the second as a share of the particles
};

// The rows before the newest count in full, and the newest to a power that rises to 1 (Duan and Fulop 2015), so that
// one very telling row cannot leave only a few particles. The inherited filters try proposals out.
class Smc2 final : Likelihoods {
 public:
  Smc2(Space& space, const Smc2Options& options, const RunOptions& run, Smc2Result& result)
      : Likelihoods(space, design_of(options, options.draws, options.particles, 20), run),
        space_(space),
        options_(options),
        result_(result),
        filters_(batch),
        walkers_(space, options.draws),
        first_proposal_(walkers_.blocks.front().proposal),
        offsets_(
            0, 1, [](const Vector&) { return Vector{standard_uniform()}; }, space.seed(), HostMap::Purpose::Resampling),
        every_(options.draws),
        error_(options.draws) {
    std::iota(every_.begin(), every_.end(), 0);
    begin(options.particles);
  }

  const Sampler& sampler() const { return filters_.sampler(); }
  std::size_t rows_done() const { return result_.log_evidences.size(); }

  void check(const ChecksOf01& checks) const {
    checks.priors(space_, walkers_.points);
    checks.filters(filters_);
  }

  void take_row() {
    filter_row();
    double acceptance = NAN, least_ess = 1;
    for (std::size_t part = 0;; ++part) {
      weigh(part < most_parts_of_a_row ? next_weights() : weights_at(1));
      const double ess = weights_.ess;
      least_ess = std::min(least_ess, ess);
      if (weights_.power == 1 && ess >= moving_ess) break;
      acceptance = rejuvenate(particles() < options_.max_particles);
      if (std::isnan(acceptance)) return;
      if (weights_.power == 1) break;
    }
    record(least_ess, acceptance);
  }

  // It moves the particles once more, for equal weights, so it comes after the last checkpoint.
  void conclude() {
    if (std::isnan(result_.acceptance.back())) rejuvenate(false);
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
    if (const auto stuck = std::ranges::count_if(every_, [this](std::size_t m) { return !can_move(m); }); stuck > 0) {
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
        particles() >= options_.max_particles ? "raise --max-particles" : "use more draws, and compare seeds"));
  }

  void serialize(Archive& archive) {
    std::size_t count = particles();
    Archive::Record record = archive.record("Smc2");
    record.field("particles", count);
    if (count != particles()) begin(count);
    record.field("filters", filters_)
        .field("walkers", walkers_)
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
  void begin(std::size_t count) {
    resize(every_.size(), count);
    filters_ = batch.resized(every_.size(), count);
    walkers_.draw();
    proposal() = first_proposal_;
    filters_.set_parameters(walkers_.points.parameters);
    filters_.restart(first_stream(walkers_.round++));
    level_weights();
    totals_ = before_ = weights_.logs;
    poor_moves_ = result_.rejuvenations = 0;
    result_.log_evidence = 0;
    error_ = EvidenceError(every_.size());
    result_.log_evidences = result_.ess = result_.acceptance = {};
    result_.sequence.clear();
    result_.sequence.add(space_.estimation().estimated, result_.summary.levels.size());
  }

  void level_weights() { weights_ = {std::vector<double>(every_.size()), weights_.power}; }

  Proposal& proposal() { return walkers_.blocks.front().proposal; }

  double tempered(double before, double total) const {
    return weights_.power == 1 || total == -INFINITY ? total : std::lerp(before, total, weights_.power);
  }

  // A prior such as InverseGamma(0.001, 0.001) has mass beyond the range of a double. No move may enter there, so none
  // may leave: that mass would be counted again where it landed.
  bool can_move(std::size_t m) const { return walkers_.points.log_priors[2 * m] > -INFINITY; }

  // Fits the proposal to the particles that can move, and gives their share.
  double fit_proposal() {
    const Cloud all = walkers_.cloud(walkers_.blocks.front());
    std::vector<double> some;
    for (const std::size_t m : every_) {
      if (can_move(m)) some.insert(some.end(), all[m], all[m] + all.size);
    }
    const std::size_t count = some.size() / all.size;
    proposal().fit(MeanCovariance(Cloud{some.data(), count, all.size, all.size}),
                   lowest_ess_share * static_cast<double>(count));
    return static_cast<double>(std::max<std::size_t>(count, 1)) / static_cast<double>(every_.size());
  }

  std::vector<double> log_likelihoods(const std::vector<double>& parameters, const Flags& outside,
                                      std::uint32_t round) override {
    Flags skip = outside;  // empty unless they are proposals
    for (std::size_t m = 0; m < skip.size(); ++m) skip[m] |= can_move(m) ? 0 : 1;
    batch.set_parameters(parameters);
    failures.guard(batch.sampler(), skip, first_stream(round), [this] {
      batch.advance(filters_.rows_done() - (weights_.power < 1 ? 1 : 0), false);
      tried_before_ = batch.log_likelihoods();
      if (weights_.power < 1) batch.advance(1, false);
    });
    std::vector<double> values = tried_totals_ = batch.log_likelihoods();
    for (const std::size_t m : every_) values[m] = tempered(tried_before_[m], values[m]);
    return values;
  }

  void adopt(const Flags& cells) override {
    std::vector<Population::Transfer> transfers;
    for (const std::size_t m : every_) {
      if (cells[m] == 0) continue;
      transfers.push_back({m, m});
      before_[m] = tried_before_[m];
      totals_[m] = tried_totals_[m];
    }
    filters_.sampler().copy_filters(batch.sampler(), transfers);
  }

  void filter_row() {
    try {
      filters_.advance(1, false);
    } catch (const ParticleError& error) {
      throw Error(failures.describe(error, sampler()));
    }
    before_ = std::exchange(totals_, filters_.log_likelihoods());
    weights_.power = 0;
  }

  TemperedWeights weights_at(double power) const {
    std::vector<double> logs = weights_.logs;
    for (const std::size_t m : every_) {
      logs[m] = totals_[m] == -INFINITY ? -INFINITY : logs[m] + (power - weights_.power) * (totals_[m] - before_[m]);
    }
    return {std::move(logs), power};
  }

  // The step is found on a log scale, since under a vague prior it may be tiny.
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

  // Systematic. A place keeps its stream, so copies of one filter part ways.
  void resample() {
    std::vector<double> offset, counts = weights_.logs;
    offsets_.run(1, {}, walkers_.round++);
    offsets_.read(0, 1, offset);
    normalise_log_weights(counts, static_cast<double>(counts.size()));
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    std::vector<std::size_t> parents;
    std::vector<Population::Transfer> out, back;
    for (const std::size_t m : every_) {
      const double point = std::min(static_cast<double>(m) + offset[0], counts.back());
      parents.push_back(static_cast<std::size_t>(std::ranges::lower_bound(counts, point) - counts.begin()));
      if (parents[m] == m) continue;
      out.push_back({parents[m], m});
      back.push_back({m, m});
    }
    batch.sampler().copy_filters(sampler(), out);
    filters_.sampler().copy_filters(batch.sampler(), back);
    walkers_.copy(parents);
    error_.resample(parents);
    copy_entries(totals_, parents);
    copy_entries(before_, parents);
    level_weights();
    for (const std::size_t m : every_) walkers_.log_likelihoods[m] = tempered(before_[m], totals_[m]);
  }

  // It tries each kind of move, and goes on with whichever travels further. Returns the better acceptance, or
  // NaN if it has started again with more particles.
  double rejuvenate(bool may_raise) {
    resample();
    Block& block = walkers_.blocks.front();
    const auto dimension = static_cast<double>(space_.width());
    const Score &walks = block.scores[0], &jumps = block.scores[1];
    const double moving = fit_proposal();
    const auto acceptance = [&] { return std::max(walks.acceptance(), jumps.acceptance()) / moving; };
    block.scores = {};
    double travel = 0;
    for (std::size_t k = 0; k < 20 + 5 * space_.width() && travel < wanted_travel; ++k) {
      const bool jump = k == 0 || (k > 1 && jumps.mean_distance() > walks.mean_distance());
      walkers_.update(*this, Walkers::Level::Shared, jump ? Move::Jump : Move::Walk);
      travel += block.latest.mean_distance() / moving / (2 * dimension);
      if (k == 1 && may_raise && acceptance() < low_acceptance && raise_particles()) return NAN;
      if (!jump && block.latest.acceptance() < 0.05 * moving) proposal().scale = std::max(0.1, 0.7 * proposal().scale);
    }
    proposal().scale = 1;
    ++result_.rejuvenations;
    if (travel < wanted_travel / 10) ++poor_moves_;
    return acceptance();
  }

  // Exchanging each filter for a larger one would multiply its weight by the ratio of two noisy likelihoods, just when
  // the noise is worst. Starting again costs about as much, since each run is far dearer than all before it.
  bool raise_particles() {
    const double variance = walkers_.noise(*this, 3);
    if (variance <= high_variance) return false;
    begin(std::min((variance > 2 * high_variance ? 4 : 2) * particles(), options_.max_particles));
    return true;
  }

  std::vector<double> values_of(std::size_t place) const {
    std::vector<double> values(every_.size());
    for (const std::size_t m : every_) values[m] = walkers_.points.parameters[m * space_.parameters() + place];
    return values;
  }

  void record(double ess, double acceptance) {
    result_.log_evidences.push_back(result_.log_evidence);
    result_.ess.push_back(ess * static_cast<double>(every_.size()));
    result_.acceptance.push_back(acceptance);
    for (std::size_t k = 0; k < result_.sequence.size(); ++k) {
      append(result_.sequence[k], summarise_weighted("", values_of(space_.reported()[k].place), weights_.shares,
                                                     result_.summary.levels, angles_[space_.reported()[k].name]));
    }
  }

  Space& space_;
  const Angles angles_{space_.model()};
  const Smc2Options& options_;
  Smc2Result& result_;
  BatchFilter filters_;  // each parameter particle's own
  Walkers walkers_;
  Proposal first_proposal_;
  HostMap offsets_;
  std::vector<std::size_t> every_;
  EvidenceError error_;

  TemperedWeights weights_ = {{0}, 1};
  std::vector<double> totals_, before_;  // each filter's log-likelihood, with and without the newest row
  std::vector<double> tried_totals_, tried_before_;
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
  check_range("the number of draws", options.draws, 10, max_filters);
  Smc2Result result = {.estimation = choose_parameters(bound.outline(), options.parameters),
                       .times = rows.times(),
                       .dates = rows.dates,
                       .observed = observed_columns(bound),
                       .warnings = rows.warnings};
  for (const std::size_t place : result.estimation.places()) {
    if (!result.estimation.given[place]) continue;
    result.estimation.given[place] = false;
    result.warnings.push_back(fmt::format("smc2 starts from the prior, so setting {} does nothing: --fix holds it",
                                          bound.outline().parameters[place].name));
  }
  fit::Space space(bound, result.estimation, {}, Transform::Integers::Keep, driver.seed());
  fit::Smc2 sampler(space, options, driver.options(), result);

  Checkpoint& checkpoint = driver.checkpoint();
  identify_run(checkpoint, "smc2", bound, sampler.sampler());
  space.identify(checkpoint);
  checkpoint.identify("filter method", name_of(options.method))
      .identify("limit of particles", std::to_string(options.max_particles));
  driver.resume([&](Archive& archive) {
    archive.record("smc2").field("sampler", sampler).field("rows_done", [&] {
      transfer_rows_done(archive, bound, sampler.rows_done(), checkpoint.path());
    });
  });
  if (const auto checks = ChecksOf01::of(checkpoint)) sampler.check(*checks);
  while (sampler.rows_done() < rows.count) {
    sampler.take_row();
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
  return all;
}

}  // namespace shoal
