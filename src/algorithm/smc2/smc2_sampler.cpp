#include "algorithm/smc2/smc2_sampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/filter/choose_method.hpp>
#include <utility>

#include "algorithm/common/evidence_warnings.hpp"
#include "algorithm/common/indices.hpp"
#include "algorithm/common/row_outputs.hpp"
#include "support/option_name.hpp"

namespace shoal::fit {
namespace {

// The parameter particles are resampled and moved when their ESS is below rejuvenation_ess times their number. A row is
// tempered so that the ESS never falls below lowest_ess_share times their number.
constexpr double rejuvenation_ess = 0.5, lowest_ess_share = 0.25;
// When the acceptance rate is below low_acceptance, the variance of the log-likelihood is measured. If that is above
// high_variance, the filters get more particles.
constexpr double low_acceptance = 0.25, high_variance = 1.2;
// Moves go on until the mean squared distance is this many times that between two independent draws.
constexpr double wanted_distance = 1.5;
constexpr double high_standard_error = 0.5;
constexpr std::size_t most_parts_of_a_row = 200;

constexpr double usual_passes = 20;  // About how often each parameter particle filters the data.

}  // namespace

Smc2Sampler::Smc2Sampler(ParameterSpace& space, const Smc2Options& options, const RunOptions& run,
                         const std::vector<double>& rows, Smc2Result& result)
    : FilterLikelihood(space, design_of(options, options.draws, options.particles, usual_passes), run),
      space_(space),
      options_(options),
      run_(run),
      rows_(rows),
      result_(result),
      requested_(batch),
      own_filters_(batch),
      chains_(space, options.draws, MetropolisChains::Tails::Cut),
      first_proposal_(chains_.blocks.front().proposal),
      resampler_(space.seed()),
      indices_(consecutive(options.draws)),
      error_(options.draws),
      is_improper_(space.model().outline().why_no_evidence(space.estimation().free).has_value()) {
  const auto start_weight = [&](const Vector& parameters) {
    return Vector{ModelTrace(space.model(), parameters).prior_terms(space.estimation().free).log_weight};
  };
  if (!space.model().can(Capability::PriorDraws)) {
    start_weights_.emplace(space.parameters(), 1, start_weight, 0, HostFunction::Purpose::Constrain);
  }
  begin(chosen_method({FilterMethod::Exact, FilterMethod::Auto}, space.estimation().values), options.particles);
}

FilterMethod Smc2Sampler::chosen_method(std::vector<FilterMethod> methods, std::span<const double> parameters) const {
  if (options_.method != FilterMethod::Auto) return options_.method;
  const MethodChoiceOptions job = {.particles = particles(),
                                   .methods = std::move(methods),
                                   .resampler = options_.resampler,
                                   .threshold = options_.threshold,
                                   .run = run_};
  return choose_method(space_.model(), parameters, job).method;
}

// Starts from the prior and the first row, with `count` particles in each filter.
void Smc2Sampler::begin(FilterMethod method, std::size_t count) {
  if (method != batch.method()) {
    FilterDesign design = design_of(options_, indices_.size(), count, usual_passes);
    design.method = method;
    batch = BatchFilter(space_.model(), design, run_);
  }
  resize(indices_.size(), count);
  own_filters_ = batch.resized(indices_.size(), count);
  chains_.draw();
  proposal() = first_proposal_;
  own_filters_.set_parameters(chains_.points.parameters);
  own_filters_.restart(first_stream(chains_.round++));
  equalise_weights();
  totals_ = before_ = without_start_weights(weights_.logs, chains_.points.parameters);
  poor_moves_ = result_.rejuvenations = 0;
  result_.log_evidence = 0;
  error_ = EvidenceError(indices_.size());
  result_.log_evidences = result_.ess = result_.acceptance = {};
  result_.sequence.clear();
  result_.sequence.add(space_.estimation().estimated, result_.summary.levels.size());
}

void Smc2Sampler::check(const ChecksOf01& checks) const {
  checks.priors(space_, chains_.points);
  checks.filters(own_filters_);
}

// Raises the power of the newest row's likelihood from 0 to 1. Returns the acceptance rate of the last moves, which is
// NaN if there were none. Returns nothing if the run has started again with better filters.
std::optional<double> Smc2Sampler::temper(double& least_ess) {
  double acceptance = NAN;
  weights_.power = 0;
  for (std::size_t part = 0; weights_.power != 1; ++part) {
    std::vector<double> of_row(totals_.size());
    std::ranges::transform(totals_, before_, of_row.begin(), std::minus());
    weigh(weights_.raised(of_row, part < most_parts_of_a_row ? lowest_ess_share : 0));
    least_ess = std::min(least_ess, weights_.ess);
    if (weights_.power == 1 && weights_.ess >= rejuvenation_ess) break;
    acceptance = rejuvenate(!adds_start_weights_);
    if (std::isnan(acceptance)) return std::nullopt;
  }
  return acceptance;
}

void Smc2Sampler::assimilate_row() {
  if (awaits_start_weights() && !is_improper_) add_start_weights();
  filter_row();
  double least_ess = 1;
  if (const std::optional<double> acceptance = temper(least_ess)) record(least_ess, *acceptance);
}

// The start weight is the prior's density over that of the distribution from which the particles were drawn. The PMMH
// steps always use the whole prior. So until the particles have been given their start weights, those are subtracted
// from the log-likelihoods.
std::vector<double> Smc2Sampler::without_start_weights(std::vector<double> totals,
                                                       const std::vector<double>& parameters) {
  if (!awaits_start_weights()) return totals;
  std::vector<double> log_weights;
  start_weights_->run(totals.size(), parameters);
  start_weights_->read(0, 1, log_weights);
  for (const std::size_t m : indices_) totals[m] -= totals[m] > -INFINITY ? log_weights[m] : 0;
  return totals;
}

// Brings in the start weights by tempering. Under an improper prior this comes after the last row, so it ends with a
// move that leaves the weights equal.
void Smc2Sampler::add_start_weights() {
  adds_start_weights_ = true;
  totals_ = own_filters_.log_likelihoods();
  before_ = without_start_weights(totals_, chains_.points.parameters);
  double least_ess = 1;
  temper(least_ess);
  if (is_improper_) rejuvenate(false);
  adds_start_weights_ = false;
}

void Smc2Sampler::conclude() {
  if (is_improper_) add_start_weights();
  if (!is_improper_ && std::isnan(result_.acceptance.back())) rejuvenate(false);
  for (const auto& [name, place] : space_.reported()) {
    const std::vector<double>& draws = result_.parameters.emplace_back(name, values_of(place)).second;
    result_.summary.push_back(summarise_weighted(name, draws, {}, result_.summary.levels, angles_[name]));
  }
  assess(result_);
}

void Smc2Sampler::assess(Smc2Result& result) const {
  result.method = batch.method();
  result.particles = particles();
  result.log_evidence = result_.log_evidence;
  result.rejuvenations = result_.rejuvenations;
  result.standard_error = error_.standard_error();
  if (result.standard_error > high_standard_error) {
    result.warnings.push_back(
        fmt::format("the log evidence has a standard error of {:.2g}: use more draws", result.standard_error));
  }
  const Outline& outline = space_.model().outline();
  if (const auto reason = outline.why_no_evidence(space_.estimation().free)) {
    result.log_evidence = result.standard_error = NAN;
    std::ranges::fill(result.log_evidences, NAN);
    result.warnings.push_back(*reason);
    result.warnings.emplace_back(
        "the estimates after each row are under the starting distribution, and only the final draws under the flat "
        "prior");
  } else if (outline.has_prior_factor) {
    result.warnings.emplace_back(evidence_with_factor_warning);
  }
  failures.warn(result.warnings);
  if (const auto stuck = std::ranges::count_if(indices_, [this](std::size_t m) { return !can_move(m); }); stuck > 0) {
    result.warnings.push_back(
        fmt::format("{} draws lie so near the edge of their prior's support that no move can reach them, so many may "
                    "be copies: use a less extreme prior",
                    stuck));
  }
  if (poor_moves_ == 0) return;
  result.warnings.push_back(fmt::format(
      "the parameter particles barely moved in {} of {} rejuvenations, so the draws and the evidence may be wrong: "
      "{}",
      poor_moves_, result.rejuvenations,
      particles() >= options_.max_particles ? "raise " + option_name("max_particles")
                                            : "use more draws, and compare seeds"));
}

void Smc2Sampler::serialize(Archive& archive) {
  std::size_t count = particles();
  // Version 0.1 saved no method, since it always had the model's own.
  std::string method = name_of((archive.reading() ? requested_ : batch).method());
  Archive::Record record = archive.record("Smc2");
  record.field("particles", count).optional_field("method", method);
  if (count != particles() || method != name_of(batch.method())) begin(parse_filter_method(method), count);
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

std::span<const double> Smc2Sampler::rows_from(std::size_t first, std::size_t count) const {
  const std::size_t width = space_.model().rows().layout.width;
  return std::span(rows_).subspan(first * width, count * width);
}

// The tempered log-likelihood, from those without and with the newest row.
double Smc2Sampler::tempered(double before, double total) const {
  return weights_.power == 1 || total == -INFINITY ? total : std::lerp(before, total, weights_.power);
}

// Whether particle m may be moved. A prior such as InverseGamma(0.001, 0.001) has mass beyond the range of a double.
// No move can enter that region, so none may leave it, or its mass would be counted again where the particle landed.
bool Smc2Sampler::can_move(std::size_t m) const { return chains_.points.log_priors[2 * m] > -INFINITY; }

// Fits the proposal to the particles that can move, and gives their share.
double Smc2Sampler::fit_proposal() {
  std::vector<double> some;
  for (const std::size_t m : indices_) {
    if (can_move(m)) std::copy_n(chains_.point(m).coordinates, space_.width(), std::back_inserter(some));
  }
  proposal().fit(some);
  const std::size_t count = some.size() / space_.width();
  return static_cast<double>(std::max<std::size_t>(count, 1)) / static_cast<double>(indices_.size());
}

std::vector<double> Smc2Sampler::log_likelihoods(const std::vector<double>& parameters, const Flags& outside,
                                                 std::uint32_t round) {
  Flags skip = outside;  // It is empty unless the parameters are proposals.
  for (std::size_t m = 0; m < skip.size(); ++m) skip[m] |= can_move(m) ? 0 : 1;
  batch.set_parameters(parameters);
  const std::size_t new_rows = weights_.power < 1 && !adds_start_weights_ ? 1 : 0;
  failures.run_skipping_failures(batch.sampler(), skip, first_stream(round), [&] {
    const std::size_t whole_rows = own_filters_.rows_done() - new_rows;
    batch.feed(rows_from(0, whole_rows), false);
    proposed_before_ = batch.log_likelihoods();
    if (new_rows > 0) batch.feed(rows_from(whole_rows, 1), false);
  });
  proposed_before_ = without_start_weights(proposed_before_, parameters);
  proposed_totals_ = batch.log_likelihoods();
  if (!adds_start_weights_) proposed_totals_ = without_start_weights(proposed_totals_, parameters);
  std::vector<double> values = proposed_totals_;
  for (const std::size_t m : indices_) values[m] = tempered(proposed_before_[m], values[m]);
  return values;
}

void Smc2Sampler::accept(const Flags& cells) {
  std::vector<Population::Transfer> transfers;
  for (const std::size_t m : indices_) {
    if (cells[m] == 0) continue;
    transfers.push_back({m, m});
    before_[m] = proposed_before_[m];
    totals_[m] = proposed_totals_[m];
  }
  own_filters_.sampler().copy_filters(batch.sampler(), transfers);
}

void Smc2Sampler::filter_row() {
  try {
    own_filters_.feed(rows_from(own_filters_.rows_done(), 1), false);
  } catch (const ParticleError& error) {
    throw Error(failures.describe(error, sampler()));
  }
  before_ = std::exchange(totals_, without_start_weights(own_filters_.log_likelihoods(), chains_.points.parameters));
}

void Smc2Sampler::weigh(TemperedWeights next) {
  if (next.log_mean == -INFINITY && adds_start_weights_)
    throw Error("the prior rules out every starting value that was drawn");
  if (next.log_mean == -INFINITY) {
    throw Error(fmt::format("all weights vanished in every filter at step {} (time {}): use more particles",
                            rows_done(), format_time(rows_from(rows_done(), 1)[RowLayout::to], result_.dates)));
  }
  result_.log_evidence += next.log_mean - weights_.log_mean;
  error_.weigh(weights_.shares, next.shares);
  weights_ = std::move(next);
}

// A random stream belongs to an index and not to a filter, so copies of one filter diverge afterwards.
void Smc2Sampler::resample() {
  const std::vector<std::size_t> parents = resampler_.parents(weights_, chains_.round++);
  std::vector<Population::Transfer> out, back;
  for (const std::size_t m : indices_) {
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

// Resamples and moves the parameter particles. Returns the acceptance rate of the kind of move that did best, or NaN if
// it has started again with better filters.
double Smc2Sampler::rejuvenate(bool may_improve) {
  resample();
  ParameterBlock& block = chains_.blocks.front();
  const auto dimension = static_cast<double>(space_.width());
  const MoveStatistics &random_walk = block.statistics[0], &independence = block.statistics[1];
  const double movable_share = fit_proposal();
  const auto acceptance = [&] { return std::max(random_walk.acceptance(), independence.acceptance()) / movable_share; };
  block.statistics = {};
  double distance = 0;
  for (std::size_t k = 0; k < 20 + 5 * space_.width() && distance < wanted_distance; ++k) {
    const Move move = proposal().allows_independence() ? next_move(chains_.blocks) : Move::RandomWalk;
    chains_.update(*this, failures, MetropolisChains::Level::Shared, move);
    distance += block.latest.mean_distance() / movable_share / (2 * dimension);
    if (k == 1 && may_improve && acceptance() < low_acceptance && improve_filters()) return NAN;
    if (move == Move::RandomWalk && block.latest.acceptance() < 0.05 * movable_share)
      proposal().scale = std::max(0.1, 0.7 * proposal().scale);
  }
  proposal().scale = 1;
  ++result_.rejuvenations;
  if (distance < wanted_distance / 10) ++poor_moves_;
  return acceptance();
}

// Starts again with better filters, and returns true, if the log-likelihood is too noisy. They are of another method if
// pilots at the particles' present values favour one, and otherwise larger. Exchanging each filter for a better one
// would multiply its weight by a ratio of two noisy likelihoods, just when the noise is worst. Starting again costs
// about as much, since each run costs far more than all those before it.
bool Smc2Sampler::improve_filters() {
  using enum FilterMethod;
  if (batch.method() == Exact || particles() >= options_.max_particles) return false;
  const double variance = chains_.log_likelihood_variance(*this, 3);
  if (variance <= high_variance) return false;
  const bool may_change = batch.method() == requested_.method() && space_.model().rows().count > 0;
  const std::size_t typical = descending_order(totals_)[totals_.size() / 4];
  const FilterMethod method =
      may_change ? chosen_method({Bootstrap, Auto, Marginal}, chains_.parameters_of(typical)) : batch.method();
  const std::size_t growth = method != batch.method() ? 1 : variance > 2 * high_variance ? 4 : 2;
  begin(method, std::min(growth * particles(), options_.max_particles));
  return true;
}

std::vector<double> Smc2Sampler::values_of(std::size_t place) const {
  std::vector<double> values(indices_.size());
  for (const std::size_t m : indices_) values[m] = chains_.points.parameters[m * space_.parameters() + place];
  return values;
}

void Smc2Sampler::record(double ess, double acceptance) {
  result_.log_evidences.push_back(result_.log_evidence);
  result_.ess.push_back(ess * static_cast<double>(indices_.size()));
  result_.acceptance.push_back(acceptance);
  for (std::size_t k = 0; k < result_.sequence.size(); ++k) {
    append(result_.sequence[k], summarise_weighted("", values_of(space_.reported()[k].place), weights_.shares,
                                                   result_.summary.levels, angles_[space_.reported()[k].name]));
  }
}

}  // namespace shoal::fit
