#include "algorithm/simulate/path_simulator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/model/model_trace.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/common/indices.hpp"
#include "algorithm/common/rounding_check.hpp"
#include "backend/common/compiled_plan.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_kept_values = 1 << 28, most_history_values = 1 << 18;

// The names of the variables that a simulation reports. Throws if the model or the options allow none.
std::vector<std::string> reported_by(const BoundModel& model, const PathOptions& options) {
  const Outline& outline = model.outline();
  check_quantile_levels(options.quantiles);
  if (options.count == 0) throw InputError("the number of paths must be at least 1");
  if (!options.observations && outline.reads_previous_observations) {
    throw ModelError(
        fmt::format("{} reads previous() of an observation, so those must be simulated too", outline.name));
  }
  if (const auto reason = options.observations ? model.why_not(Capability::Simulation) : std::nullopt) {
    throw ModelError(fmt::format("{} cannot be simulated: {}; {} leaves them out", outline.name, *reason,
                                 option_name("observations", "false", "states-only")));
  }
  std::vector<std::string> names = outline.states;
  if (options.observations) names.insert(names.end(), outline.observations.begin(), outline.observations.end());
  names.insert(names.end(), outline.derived.begin(), outline.derived.end());
  if (names.empty()) throw ModelError(fmt::format("{} has no variable to simulate", outline.name));
  const std::size_t rows = model.rows().values.size() / model.rows().layout.width;
  const double kept =
      static_cast<double>(std::min(options.keep, options.count)) * static_cast<double>(rows * names.size());
  if (kept > most_kept_values) {
    throw InputError(fmt::format("keeping {} whole paths takes {:.3g} values, past the limit of {}: keep fewer",
                                 options.keep, kept, most_kept_values));
  }
  return names;
}

std::vector<std::size_t> places_of(const std::vector<bool>& flags) {
  std::vector<std::size_t> places = consecutive(flags.size());
  std::erase_if(places, [&](std::size_t i) { return !flags[i]; });
  return places;
}

std::vector<std::string> with_own(std::vector<std::string> names, const Outline& outline,
                                  const std::vector<std::size_t>& own) {
  for (const std::size_t i : own) names.push_back(outline.parameters[i].name);
  return names;
}

}  // namespace

PathSimulator::PathSimulator(const BoundModel& model, const PathOptions& options, PathPlan plan, const RunOptions& run)
    : model_(model),
      options_(options),
      plan_(std::move(plan)),
      own_places_(places_of(plan_.own)),
      end_row_(model.rows().lengths[plan_.unit]),
      next_row_(plan_.first_row),
      reported_(reported_by(model, options)),
      angles_(model, options.observations),
      sampler_({.particles = options.count,
                .columns = with_own(reported_, model.outline(), own_places_),
                .threshold = resample_never,
                .expected_ticks = static_cast<double>(end_row_ - next_row_),
                .run = run}),
      kept_(reported_.size()) {
  options_.keep = std::min(options.keep, options.count);
  estimates_.add(reported_, options.quantiles.size());
  for (const std::string& name : sampler_.options().columns) columns_.emplace(name, columns_.size());
  add_steps(sampler_, false);
  sampler_.population();
  if (options_.keep > 0 && options_.keep < options.count && options.quantiles.empty()) {
    SamplerOptions few = sampler_.options();
    few.particles = options_.keep;
    few.run.backend = sampler_.backend();
    add_steps(kept_paths_.emplace(std::move(few)), true);
  }
}

// Adds the steps that start and advance a path. With `keeps`, they write each row to the history and record no moments.
void PathSimulator::add_steps(Sampler& sampler, bool keeps) {
  sampler.set_filter_inputs(plan_.parameters);
  sampler.set_streams({plan_.unit});
  const Outline& outline = model_.outline();
  const std::size_t states = outline.states.size(),
                    observations = options_.observations ? outline.observations.size() : 0;
  if (plan_.first_row == 0) {
    start_ = sampler.add_step([&](Particle& path) {
      ModelTrace model(model_, plan_.from_prior ? path.filter_inputs(0, plan_.parameters.size()) : parameters_of(path));
      model.read_row(path.trace());
      if (plan_.from_prior && !own_places_.empty()) model.draw_prior(plan_.own);
      model.initial();
      path.set(0, model.states());
      const Vector drawn = model.parameters();
      for (std::size_t k = 0; k < own_places_.size(); ++k) path[reported_.size() + k] = drawn[own_places_[k]];
    });
  }
  const auto advance = [&](Particle& path) {
    ModelTrace model(model_, plan_.scenario.at_row(path.trace().row_input(RowLayout::index), parameters_of(path)));
    model.read_row(path.trace());
    model.set_states(path.get(0, states));
    if (observations > 0) model.set_previous_observations(path.get(states, observations));
    const std::span<const double> first = model_.rows().row(0, plan_.unit);
    const bool rests = model_.rows().may_rest && first[RowLayout::to] == first[RowLayout::from];
    const bool always_moves = plan_.first_row > 0 || (model_.rows().moves_first && !rests);
    branch(always_moves ? Bool(true) : model.row(RowLayout::index) > 0, [&] { model.move(); });
    path.set(0, model.states());
    if (observations > 0) {
      const Vector real = model.observations();
      model.simulate_observations();
      Vector drawn = model.observations();
      // The gaps are made at once, since a counter or previous() may depend on them at the next row.
      for (std::size_t i = 0; plan_.gaps && i < observations; ++i) drawn[i] = select(isnan(real[i]), NAN, drawn[i]);
      path.set(states, drawn);
    }
    path.set(states + observations, model.derive());
    if (!keeps) angles_.record(path, reported_, path.get(0, reported_.size()));
    for (std::size_t k = 0; keeps && k < reported_.size(); ++k) {
      path.trace().keep(k, path.trace().row_input(model_.rows().layout.width), path[k]);
    }
  };
  advance_ = sampler.add_step(advance, consecutive(keeps ? 0 : reported_.size()));
}

Vector PathSimulator::parameters_of(Particle& path) const {
  Vector parameters = path.filter_inputs(0, plan_.parameters.size());
  for (std::size_t k = 0; k < own_places_.size(); ++k) parameters[own_places_[k]] = path[reported_.size() + k];
  return parameters;
}

void PathSimulator::write(const std::string& variable,
                          const std::function<void(std::size_t, std::span<double>)>& give) {
  constexpr std::size_t most = 1 << 17;
  const std::size_t column = columns_.at(variable);
  const auto fill = [&](Population& paths) {
    std::vector<double> piece;
    for (std::size_t first = 0; first < paths.shape.particles; first += most) {
      piece.resize(std::min(most, paths.shape.particles - first));
      give(first, piece);
      paths.write_at(column, first, piece);
    }
  };
  fill(sampler_.population());
  if (kept_paths_) fill(kept_paths_->population());
}

// The ticks for `count` rows from `first`. A tick's inputs are its row, and then the history slot that the row is kept
// in.
Schedule PathSimulator::schedule(std::size_t first, std::size_t count) const {
  Schedule schedule = {.row_inputs = model_.rows().layout.width + 1};
  const auto add = [&](Sampler::Step step, std::size_t row, std::uint8_t substream) {
    schedule.ticks.push_back({.stage = step, .step = static_cast<std::uint32_t>(row), .substream = substream});
    const std::span<const double> values = model_.rows().row(row, plan_.unit);
    schedule.rows.insert(schedule.rows.end(), values.begin(), values.end());
    schedule.rows.push_back(static_cast<double>(row - first));
  };
  if (first == 0) add(start_, 0, 1);
  for (std::size_t row = first; row < first + count; ++row) add(advance_, row, 0);
  return schedule;
}

void PathSimulator::advance_kept_paths(std::size_t first, std::size_t count) {
  const std::size_t slots =
      std::clamp<std::size_t>(most_history_values / (kept_.size() * padded(options_.keep)), 1, count);
  kept_paths_->reserve_history(kept_.size(), slots);
  for (std::size_t done = 0; done < count; done += slots) {
    const std::size_t rows = std::min(slots, count - done);
    kept_paths_->run(schedule(first + done, rows));
    for (std::size_t k = 0; k < kept_.size(); ++k) {
      const std::vector<double> values = kept_paths_->history().read_slots(k, rows);
      kept_[k].insert(kept_[k].end(), values.begin(), values.end());
    }
  }
  kept_paths_->reserve_history(0, 0);  // so that a checkpoint does not store it
}

void PathSimulator::keep_row() {
  if (options_.keep == 0 || kept_paths_) return;
  const std::vector<double> values = sampler_.population().head(options_.keep);
  for (std::size_t k = 0; k < kept_.size(); ++k) {
    kept_[k].insert(kept_[k].end(), values.data() + k * options_.keep, values.data() + (k + 1) * options_.keep);
  }
}

void PathSimulator::advance(std::size_t count) {
  const bool reads_rows = !options_.quantiles.empty() || options_.keep == options_.count;
  const std::size_t stride = reads_rows ? 1 : count, first = next_row_;
  std::vector<std::optional<AngleRange>> ranges(reported_.size());
  std::ranges::transform(reported_, ranges.begin(), [&](const std::string& name) { return angles_[name]; });
  for (std::vector<Records::Moments> moments; next_row_ < first + count;) {
    const Records records = sampler_.run(schedule(next_row_, stride));
    for (std::size_t tick = records.entries.size() - stride; tick < records.entries.size(); ++tick, ++next_row_) {
      moments.clear();
      append_moments(moments, records, tick, 0, ranges);
      for (std::size_t k = 0; k < moments.size(); ++k) {
        estimates_[k].mean.push_back(moments[k].mean), estimates_[k].sd.push_back(moments[k].sd);
      }
    }
    keep_row();
    if (options_.quantiles.empty()) continue;
    append_quantiles(estimates_, sampler_.population(), consecutive(reported_.size()), options_.quantiles, {}, angles_);
  }
  // These go last, so that an error names the earliest failure among all the paths.
  if (kept_paths_) advance_kept_paths(first, count);
}

// Checks that single precision is enough, at the first path's parameters.
void PathSimulator::check_rounding() const {
  if (sampler_.options().run.precision != Precision::Single || model_.outline().is_static()) return;
  std::vector<double> parameters = plan_.parameters;
  const std::vector<double> first = sampler_.population().head(1);
  for (std::size_t k = 0; k < own_places_.size(); ++k) parameters[own_places_[k]] = first[reported_.size() + k];
  const Rows& rows = model_.rows();
  const RoundingCheck check(model_);
  check({sampler_.population(), 0, parameters,
         std::span(rows.row(plan_.first_row, plan_.unit).data(), (end_row_ - plan_.first_row) * rows.layout.width),
         end_row_ - plan_.first_row});
}

void PathSimulator::serialize(Archive& archive) {
  Archive::Record record = archive.record("PathSimulator");
  record.field("sampler", [&] { sampler_.serialize(archive, /*recorded_in_0_1=*/false); })
      .field("next_row", next_row_)
      .field("estimates", estimates_)
      .field("kept", kept_);
  if (kept_paths_) record.field("twin", *kept_paths_);
}

Simulation PathSimulator::run(RunDriver& driver) {
  const std::size_t rows = end_row_;
  for (ChunkSizer chunks(static_cast<double>(options_.count), most_records / reported_.size()); next_row_ < rows;) {
    advance(chunks.next(rows - next_row_));
    driver.report({"rows", next_row_ - plan_.first_row, rows - plan_.first_row});
    if (next_row_ < rows) driver.poll();
  }
  check_rounding();
  driver.save();
  return result();
}

Simulation PathSimulator::result() const {
  const Rows& rows = model_.rows();
  const Outline& outline = model_.outline();
  const std::size_t length = end_row_ - plan_.first_row, kept = options_.keep;
  const auto row_numbers = [&](std::size_t place) {
    std::vector<double> numbers(length);
    for (std::size_t r = 0; r < length; ++r) numbers[r] = rows.row(plan_.first_row + r, plan_.unit)[place];
    return numbers;
  };
  Simulation result = {.times = row_numbers(RowLayout::to),
                       .dates = rows.dates,
                       .count = options_.count,
                       .estimates = estimates_,
                       .levels = options_.quantiles,
                       .kept = kept,
                       .warnings = rows.warnings,
                       .run = sampler_.info(),
                       .observations = outline.observations,
                       .labels = outline.levels};
  std::ranges::copy(plan_.scenario.warnings, std::back_inserter(result.warnings));
  for (std::size_t k = 0; k < reported_.size(); ++k) {
    std::vector<double>& by_path = result.paths.emplace_back(reported_[k], kept * length).second;
    for (std::size_t i = 0; i < by_path.size(); ++i) by_path[i] = kept_[k][i % length * kept + i / length];
  }
  const bool reads = kept > 0 && !own_places_.empty();
  const std::vector<double> head =
      reads ? (kept_paths_ ? *kept_paths_ : sampler_).population().head(kept) : std::vector<double>();
  for (std::size_t i = 0, column = reported_.size(); i < plan_.parameters.size(); ++i) {
    std::vector<double> values(kept, plan_.parameters[i]);
    if (plan_.own[i]) std::copy_n(head.data() + column++ * kept, kept, values.begin());
    result.parameters.emplace_back(outline.parameters[i].name, std::move(values));
  }
  for (std::size_t i = 0; i < outline.inputs.size(); ++i) {
    result.inputs.emplace_back(outline.inputs[i], row_numbers(rows.layout.inputs + i));
  }
  return result;
}

}  // namespace shoal
