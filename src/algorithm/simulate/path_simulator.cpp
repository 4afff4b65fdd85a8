#include "algorithm/simulate/path_simulator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <shoal/engine/chunk_sizer.hpp>
#include <shoal/model/model_trace.hpp>
#include <shoal/trace/control.hpp>

#include "algorithm/common/rounding_check.hpp"
#include "backend/common/compiled_plan.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_kept_values = 1 << 28, most_twin_values = 1 << 18;

std::vector<std::string> reported_by(const BoundModel& model, const PathOptions& options) {
  const Outline& outline = model.outline();
  check_quantile_levels(options.quantiles);
  if (options.count == 0) throw InputError("the number of paths must be at least 1");
  if (model.rows().units.size() > 1) throw InputError("a simulation takes one series, but the data has several units");
  if (!options.observations && outline.reads_previous_observations) {
    throw ModelError(
        fmt::format("{} reads previous() of an observation, so those must be simulated too", outline.name));
  }
  if (const auto reason = options.observations ? model.why_not(Capability::Simulation) : std::nullopt) {
    throw ModelError(fmt::format("{} cannot be simulated: {}; --states-only leaves them out", outline.name, *reason));
  }
  std::vector<std::string> names = outline.states;
  if (options.observations) names.insert(names.end(), outline.observations.begin(), outline.observations.end());
  names.insert(names.end(), outline.derived.begin(), outline.derived.end());
  if (names.empty()) throw ModelError(fmt::format("{} has no variable to simulate", outline.name));
  const double kept = static_cast<double>(std::min(options.keep, options.count)) *
                      static_cast<double>(model.rows().count * names.size());
  if (kept > most_kept_values) {
    throw InputError(fmt::format("keeping {} whole paths takes {:.3g} values, past the limit of {}: keep fewer",
                                 options.keep, kept, most_kept_values));
  }
  return names;
}

std::vector<std::string> with_own(std::vector<std::string> names, const Outline& outline,
                                  const std::vector<bool>& own) {
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i]) names.push_back(outline.parameters[i].name);
  }
  return names;
}

std::vector<std::size_t> first_places(std::size_t count) {
  std::vector<std::size_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  return places;
}

}  // namespace

PathSimulator::PathSimulator(const BoundModel& model, const PathOptions& options, std::vector<double> parameters,
                             std::vector<bool> own, std::size_t first_row, const RunOptions& run)
    : model_(model),
      options_(options),
      parameters_(std::move(parameters)),
      own_(std::move(own)),
      first_row_(first_row),
      next_row_(first_row),
      reported_(reported_by(model, options)),
      angles_(model, options.observations),
      sampler_({.particles = options.count,
                .columns = with_own(reported_, model.outline(), own_),
                .threshold = resample_never,
                .expected_ticks = static_cast<double>(model.rows().count - first_row),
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
    add_steps(twin_.emplace(std::move(few)), true);
  }
}

void PathSimulator::add_steps(Sampler& sampler, bool keeps) {
  sampler.set_filter_inputs(parameters_);
  const Outline& outline = model_.outline();
  const std::size_t states = outline.states.size(),
                    observations = options_.observations ? outline.observations.size() : 0;
  const auto for_own = [&](const auto& visit) {
    for (std::size_t i = 0, column = reported_.size(); i < own_.size(); ++i) {
      if (own_[i]) visit(static_cast<std::ptrdiff_t>(i), column++);
    }
  };
  if (first_row_ == 0) {
    start_ = sampler.add_step([&](Particle& path) {
      ModelTrace model(model_, path.filter_inputs(0, parameters_.size()));
      model.read_row(path.trace());
      if (std::ranges::count(own_, true) > 0) model.draw_prior(own_);
      model.initial();
      path.set(0, model.states());
      const Vector drawn = model.parameters();
      for_own([&](std::ptrdiff_t i, std::size_t column) { path[column] = drawn[i]; });
    });
  }
  const auto advance = [&](Particle& path) {
    Vector parameters = path.filter_inputs(0, parameters_.size());
    for_own([&](std::ptrdiff_t i, std::size_t column) { parameters[i] = path[column]; });
    ModelTrace model(model_, parameters);
    model.read_row(path.trace());
    model.set_states(path.get(0, states));
    if (observations > 0) model.set_previous_observations(path.get(states, observations));
    const bool always_moves = first_row_ > 0 || model_.rows().moves_first;
    branch(always_moves ? Bool(true) : model.row(RowLayout::index) > 0, [&] { model.move(); });
    path.set(0, model.states());
    if (observations > 0) {
      model.simulate_observations();
      path.set(states, model.observations());
    }
    path.set(states + observations, model.derive());
    if (!keeps) angles_.record(path, reported_, path.get(0, reported_.size()));
    for (std::size_t k = 0; keeps && k < reported_.size(); ++k) {
      path.trace().keep(k, path.trace().row_input(model_.rows().layout.width), path[k]);
    }
  };
  advance_ = sampler.add_step(advance, first_places(keeps ? 0 : reported_.size()));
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
  if (twin_) fill(twin_->population());
}

// After each row's numbers comes its place in the schedule.
Schedule PathSimulator::schedule(std::size_t first, std::size_t count) const {
  Schedule schedule = {.row_inputs = model_.rows().layout.width + 1};
  const auto add = [&](Sampler::Step step, std::size_t row, std::uint8_t substream) {
    schedule.ticks.push_back({.stage = step, .step = static_cast<std::uint32_t>(row), .substream = substream});
    const std::span<const double> values = model_.rows().row(row);
    schedule.rows.insert(schedule.rows.end(), values.begin(), values.end());
    schedule.rows.push_back(static_cast<double>(row - first));
  };
  if (first == 0) add(start_, 0, 1);
  for (std::size_t row = first; row < first + count; ++row) add(advance_, row, 0);
  return schedule;
}

void PathSimulator::advance_twin(std::size_t first, std::size_t count) {
  const std::size_t slots =
      std::clamp<std::size_t>(most_twin_values / (kept_.size() * padded(options_.keep)), 1, count);
  twin_->reserve_history(kept_.size(), slots);
  for (std::size_t done = 0; done < count; done += slots) {
    const std::size_t rows = std::min(slots, count - done);
    twin_->run(schedule(first + done, rows));
    for (std::size_t k = 0; k < kept_.size(); ++k) {
      const std::vector<double> values = twin_->history().read_slots(k, rows);
      kept_[k].insert(kept_[k].end(), values.begin(), values.end());
    }
  }
  twin_->reserve_history(0, 0);  // a checkpoint has no use for it
}

void PathSimulator::keep_row() {
  if (options_.keep == 0 || twin_) return;
  const std::vector<double> values = sampler_.population().head(options_.keep);
  for (std::size_t k = 0; k < kept_.size(); ++k) {
    kept_[k].insert(kept_[k].end(), values.data() + k * options_.keep, values.data() + (k + 1) * options_.keep);
  }
}

void PathSimulator::advance(std::size_t count) {
  const bool reads_rows = !options_.quantiles.empty() || options_.keep == options_.count;
  const std::size_t stride = reads_rows ? 1 : count, first = next_row_;
  while (next_row_ < first + count) {
    const Records records = sampler_.run(schedule(next_row_, stride));
    for (std::size_t tick = records.entries.size() - stride; tick < records.entries.size(); ++tick, ++next_row_) {
      for (std::size_t k = 0, next = estimates_.size(); k < estimates_.size(); ++k) {
        Records::Moments own = records.moments_at(tick, 0, k);
        if (const std::optional<AngleRange> range = angles_[reported_[k]]) {
          own = circular_moments(records.moments_at(tick, 0, next), records.moments_at(tick, 0, next + 1), *range);
          next += 2;
        }
        estimates_[k].mean.push_back(own.mean);
        estimates_[k].sd.push_back(own.sd);
      }
    }
    keep_row();
    if (options_.quantiles.empty()) continue;
    append_quantiles(estimates_, sampler_.population(), first_places(reported_.size()), options_.quantiles, {},
                     angles_);
  }
  if (twin_) advance_twin(first, count);  // last, so that a failure is the earliest of all the paths
}

// With the first path's parameters.
void PathSimulator::check_rounding() const {
  if (sampler_.options().run.precision != Precision::Single || model_.outline().is_static()) return;
  std::vector<double> parameters = parameters_;
  const std::vector<double> first = sampler_.population().head(1);
  for (std::size_t i = 0, column = reported_.size(); i < own_.size(); ++i) {
    if (own_[i]) parameters[i] = first[column++];
  }
  const Rows& rows = model_.rows();
  const RoundingCheck check(model_);
  check({sampler_.population(), 0, parameters, std::span(rows.values).subspan(first_row_ * rows.layout.width),
         rows.count - first_row_});
}

void PathSimulator::serialize(Archive& archive) {
  Archive::Record record = archive.record("PathSimulator");
  record.field("sampler", [&] { sampler_.serialize(archive, /*recorded_in_0_1=*/false); })
      .field("next_row", next_row_)
      .field("estimates", estimates_)
      .field("kept", kept_);
  if (twin_) record.field("twin", *twin_);
}

Simulation PathSimulator::run(const std::function<void()>& between) {
  const Rows& rows = model_.rows();
  const Outline& outline = model_.outline();
  const ProgressCallback& progress = sampler_.options().run.progress;
  ChunkSizer pacer(static_cast<double>(options_.count), most_records / reported_.size());
  while (next_row_ < rows.count) {
    advance(pacer.next(rows.count - next_row_));
    if (progress) progress({"rows", next_row_ - first_row_, rows.count - first_row_});
    if (next_row_ < rows.count) between();
  }
  check_rounding();

  const std::size_t length = rows.count - first_row_, kept = options_.keep;
  const auto row_numbers = [&](std::size_t place) {
    std::vector<double> numbers(length);
    for (std::size_t r = 0; r < length; ++r) numbers[r] = rows.row(first_row_ + r)[place];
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
                       .observations = outline.observations};
  for (std::size_t k = 0; k < reported_.size(); ++k) {
    std::vector<double>& by_path = result.paths.emplace_back(reported_[k], kept * length).second;
    for (std::size_t i = 0; i < by_path.size(); ++i) by_path[i] = kept_[k][i % length * kept + i / length];
  }
  const bool reads = kept > 0 && std::ranges::count(own_, true) > 0;
  const std::vector<double> head = reads ? (twin_ ? *twin_ : sampler_).population().head(kept) : std::vector<double>();
  for (std::size_t i = 0, column = reported_.size(); i < parameters_.size(); ++i) {
    std::vector<double> values(kept, parameters_[i]);
    if (own_[i]) std::copy_n(head.data() + column++ * kept, kept, values.begin());
    result.parameters.emplace_back(outline.parameters[i].name, std::move(values));
  }
  for (std::size_t i = 0; i < outline.inputs.size(); ++i) {
    result.inputs.emplace_back(outline.inputs[i], row_numbers(rows.layout.inputs + i));
  }
  return result;
}

}  // namespace shoal
