// smc2() and OnlineSmc2, which give a Smc2Sampler its rows from a table or as they arrive.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <shoal/engine/run_driver.hpp>

#include "algorithm/common/indices.hpp"
#include "algorithm/common/input_checks.hpp"
#include "algorithm/common/option_tables.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "algorithm/common/row_outputs.hpp"
#include "algorithm/filter/stream_rows.hpp"
#include "algorithm/fit/fit_settings.hpp"
#include "algorithm/smc2/smc2_sampler.hpp"
#include "model/row_order.hpp"
#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

// Checks the job, and gives a result with what is known before any row is filtered.
Smc2Result blank_smc2_result(const BoundModel& bound, const Smc2Options& options) {
  const Rows& rows = bound.rows();
  bound.require("smc2",
                {Capability::States, Capability::Likelihood, Capability::PriorDensity, Capability::StartingValues});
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
  return result;
}

// The values from `first` on.
std::vector<double> later_values(const std::vector<double>& values, std::size_t first) {
  return {values.begin() + static_cast<std::ptrdiff_t>(first), values.end()};
}

}  // namespace

Smc2Result smc2(const Model& model, const Data& data, const Smc2Options& options) {
  RunDriver driver(options.run, options.checkpoint);
  const BoundModel bound(model, data, options.data);
  const Rows& rows = bound.rows();
  Smc2Result result = blank_smc2_result(bound, options);
  fit::ParameterSpace space(bound, result.estimation, {}, Transform::Integers::Keep, driver.seed());
  fit::Smc2Sampler sampler(space, options, driver.options(), rows.values, result);

  Checkpoint& checkpoint = driver.checkpoint();
  identify_run(checkpoint, "smc2", bound, sampler.as_requested());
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

struct OnlineSmc2::State {
  State(const Model& model, const Smc2Options& given)
      : options(given),
        driver(options.run),
        bound(model, {}, options.data, DataUse::Stream),
        all(blank_smc2_result(bound, options)),
        space(bound, all.estimation, {}, Transform::Integers::Keep, driver.seed()),
        reader(bound.rows().reader()),
        sampler(space, options, driver.options(), rows, all) {
    if (bound.outline().why_no_evidence(all.estimation.free)) {
      throw ModelError(
          "smc2 cannot answer each row under a flat prior, since the first rows may leave the posterior improper: give "
          "a proper prior, or the whole table");
    }
    if (options.run.precision == Precision::Single) rounding.emplace(bound);
  }

  Smc2Options options;
  RunDriver driver;
  BoundModel bound;
  Smc2Result all;  // Of every row so far.
  fit::ParameterSpace space;
  RowReader reader;
  std::vector<double> rows;
  fit::Smc2Sampler sampler;
  std::optional<RoundingCheck> rounding;
  std::vector<std::string> warned;  // The wording of each warning that has been given, without its numbers.
};

OnlineSmc2::OnlineSmc2(const Model& model, const Smc2Options& options)
    : state_(std::make_unique<State>(model, options)) {}
OnlineSmc2::OnlineSmc2(OnlineSmc2&&) noexcept = default;
OnlineSmc2& OnlineSmc2::operator=(OnlineSmc2&&) noexcept = default;
OnlineSmc2::~OnlineSmc2() = default;

Smc2Result OnlineSmc2::update(const Data& rows) {
  const Stopwatch stopwatch;
  State& s = *state_;
  const std::size_t width = s.bound.rows().layout.width, before = s.rows.size() / width;
  const std::string& time = s.options.data.time;
  if (rows.rows() > 0) s.all.dates = detail::names_a_time_column(time) && rows.holds_dates(time);
  RowReader reader = s.reader;
  std::vector<double> added;
  reader.read(rows, added);
  std::size_t latest = before > 0 ? 1 : 0;  // The number of rows at the last row's time.
  const auto time_at = [&](std::size_t row) { return s.rows[row * width + RowLayout::to]; };
  while (latest < before && time_at(before - 1 - latest) == time_at(before - 1)) ++latest;
  rows_at_latest_time(s.bound, std::span(s.rows).last(latest * width), added,
                      s.all.dates);  // Refuses a row sent twice.
  s.reader = std::move(reader);
  s.rows.insert(s.rows.end(), added.begin(), added.end());
  const std::size_t count = s.rows.size() / width;
  while (s.sampler.rows_done() < count) s.sampler.assimilate_row();
  // The rounding check is costly, so it runs only when the number of rows has passed a power of two.
  if (s.rounding && std::bit_width(count) > std::bit_width(before)) {
    const Sampler& filters = s.sampler.sampler();
    const std::size_t heaviest = descending_order(s.sampler.weights()).front(), each = s.space.parameters();
    (*s.rounding)({filters.population(), heaviest, std::span(filters.filter_inputs()).subspan(heaviest * each, each),
                   s.rows, count});
  }

  Smc2Result result = {.estimation = s.all.estimation,
                       .dates = s.all.dates,
                       .log_evidences = later_values(s.all.log_evidences, before),
                       .ess = later_values(s.all.ess, before),
                       .acceptance = later_values(s.all.acceptance, before),
                       .warnings = s.all.warnings};
  for (std::size_t row = before; row < count; ++row) result.times.push_back(s.rows[row * width + RowLayout::to]);
  for (const Estimates& every : s.all.sequence) {
    Estimates& own = result.sequence.emplace_back(
        Estimates{every.name, later_values(every.mean, before), later_values(every.sd, before)});
    for (const std::vector<double>& level : every.quantiles) own.quantiles.push_back(later_values(level, before));
  }
  s.sampler.assess(result);
  s.driver.finish(result, s.sampler.sampler().info());
  // A warning that would come again at every row, with other numbers, is given once.
  std::erase_if(result.warnings, [&](std::string wording) {
    wording.resize(std::min(wording.size(), wording.find(':')));
    std::erase_if(wording, [](char c) { return c < 'a' || c > 'z'; });
    if (std::ranges::count(s.warned, wording) > 0) return true;
    s.warned.push_back(wording);
    return false;
  });
  std::ranges::copy(s.reader.take_warnings(), std::back_inserter(result.warnings));
  result.run.seconds = stopwatch.seconds();
  return result;
}

std::vector<double> OnlineSmc2::draws(std::string_view name) const {
  for (const auto& [own, place] : state_->space.reported()) {
    if (own == name) return state_->sampler.values_of(place);
  }
  throw InputError(
      fmt::format("there are no draws of '{}'; there are those of {}", name, listed(state_->all.estimation.estimated)));
}

std::vector<double> OnlineSmc2::weights() const { return state_->sampler.weights(); }
std::size_t OnlineSmc2::rows() const { return state_->sampler.rows_done(); }
const BoundModel& OnlineSmc2::model() const { return state_->bound; }

void OnlineSmc2::identify(Checkpoint& checkpoint, const Data& first_row) const {
  identify_run(checkpoint, "smc2 of a stream", state_->bound, state_->sampler.as_requested(), first_row);
  state_->space.identify(checkpoint);
  identify_options(checkpoint, state_->options);
}

void OnlineSmc2::serialize(Archive& archive) {
  archive.record("OnlineSmc2")
      .field("sampler", state_->sampler)
      .field("reader", state_->reader)
      .field("rows", state_->rows);
}

Dataset Smc2Result::dataset() const {
  Dataset all;
  if (!parameters.empty()) {
    summary.write(all.group("summary"));
    Dataset::Group& posterior = all.group("posterior").counter("chain", 1).counter("draw", parameters[0].second.size());
    for (const auto& [name, values] : parameters) posterior.add(name, {"chain", "draw"}, values);
  }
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
