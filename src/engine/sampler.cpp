#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <shoal/backend/choice.hpp>
#include <shoal/engine/sampler.hpp>
#include <shoal/support/archive.hpp>
#include <shoal/support/communicator.hpp>
#include <utility>

#include "backend/common/program.hpp"
#include "backend/common/slice.hpp"
#include "engine/columns.hpp"
#include "support/build.hpp"
#include "support/lists.hpp"

namespace shoal {
namespace {

constexpr std::array resampler_names = {"systematic", "stratified",          "multinomial",
                                        "residual",   "residual-stratified", "residual-systematic"};

void check_count(const char* what, std::size_t given, std::size_t filters) {
  if (given != filters) throw InputError(fmt::format("{} {} were given for {} filters", given, what, filters));
}

template <class Visit>
void for_slots(const History& history, Visit visit) {
  for (std::size_t column = 0; column < history.shape.columns; ++column) {
    for (std::size_t slot = 0; slot < history.slots; ++slot) visit(column, slot);
  }
}

}  // namespace

const char* name_of(Resampler resampler) { return resampler_names.at(static_cast<std::size_t>(resampler)); }

Resampler parse_resampler(std::string_view name) {
  const auto* found = std::find(resampler_names.begin(), resampler_names.end(), name);
  if (found != resampler_names.end()) return static_cast<Resampler>(found - resampler_names.begin());
  throw InputError(fmt::format("there is no resampler named '{}'; there are {}", name,
                               listed({resampler_names.begin(), resampler_names.end()})));
}

void normalise_log_weights(std::span<double> values, double total) {
  double largest = -INFINITY, sum = 0;
  for (const double value : values) largest = std::max(largest, value);
  for (double& value : values) sum += value = std::exp(value - largest);
  for (double& value : values) value *= total / sum;
}

Sampler::Sampler(SamplerOptions options) : options_(std::move(options)) {
  check_shape(shape());
  if (options_.filters > max_filters) {
    throw InputError(fmt::format("{} filters are past the limit of {} in a batch", options_.filters, max_filters));
  }
  if (!(options_.threshold >= 0 && options_.threshold <= 1)) {
    throw InputError(fmt::format("the resampling threshold must be from 0 to 1, but it is {}", options_.threshold));
  }
  RunOptions& run = options_.run;
  if (run.backend) run.precision = run.backend->precision();
  if (!run.seed) run.seed = fresh_seed();
  check_job_fits(run, shape());
  plan_ = {.resampler = options_.resampler, .local_size = run.local_size};
  script_.seed = *run.seed;
  script_.streams.resize(options_.filters);
  std::iota(script_.streams.begin(), script_.streams.end(), 0);
}

Sampler::Sampler(const Sampler& other) : Sampler(other.resized(other.options_.filters, other.options_.particles)) {
  script_ = other.script_;
  next_step_ = other.next_step_;
  forks_ = other.forks_;
  iterations_ = other.iterations_;
  if (other.population_) {
    std::vector<Population::Transfer> all(options_.filters);
    for (std::size_t f = 0; f < all.size(); ++f) all[f] = {f, f};
    population().copy_filters(*other.population_, all);
  }
  if (history_columns_ == 0) {
    history_ = other.history_;  // borrowed
  } else if (other.history_) {
    for_slots(history(), [&](std::size_t c, std::size_t s) { history_->write(c, s, other.history_->read(c, s)); });
  }
}

Sampler& Sampler::operator=(const Sampler& other) { return *this = Sampler(other); }
Sampler::Sampler(Sampler&& other) noexcept = default;
Sampler& Sampler::operator=(Sampler&& other) noexcept = default;
Sampler::~Sampler() = default;

Sampler Sampler::fork() {
  Sampler child = *this;
  child.forks_ = 0;
  ++forks_;
  for (std::uint64_t& stream : child.script_.streams) {
    const PhiloxKey key = stream_key(stream, forks_);
    stream = std::uint64_t{key[1]} << 32 | key[0];
  }
  return child;
}

Sampler Sampler::resized(std::size_t filters, std::size_t particles) const {
  SamplerOptions options = options_;
  options.filters = filters;
  options.particles = particles;
  Sampler other(std::move(options));
  other.plan_ = plan_;
  other.recipe_ = recipe_;
  other.reserve_history(history_columns_, history_slots_);
  if (!plan_.stages.empty()) program();
  // A GPU that was chosen for the smaller size may not hold the larger.
  const bool chooses_again = backend_ && !is_cpu(backend_->name()) && options_.run.device == "auto" &&
                             filters * particles > options_.filters * options_.particles &&
                             Communicator::current().size() == 1;
  if (chooses_again && other.backend()->name() != backend_->name()) return other;
  other.programs_ = programs_;
  other.backend_ = backend_;
  return other;
}

Sampler::Step Sampler::add_step(const std::function<void(Particle&)>& code, std::vector<std::size_t> monitored) {
  Particle particle(options_.run.precision, options_.columns, recipe_.caches);
  code(particle);
  Stage stage = {particle.finish(), std::move(monitored)};
  for (std::size_t k = 0; k < particle.recorded_; ++k) stage.monitored.push_back(options_.columns.size() + k);
  reserve_scratch(particle.recorded_);
  plan_.stages.push_back(std::move(stage));
  recipe_.steps.push_back({.proposes = particle.proposes_});
  programs_.clear();
  return static_cast<std::uint32_t>(plan_.stages.size() - 1);
}

Shape Sampler::shape() const {
  return {options_.filters, options_.particles, options_.columns.size() + recipe_.scratch_columns};
}

void Sampler::reserve_scratch(std::size_t columns) {
  if (columns <= recipe_.scratch_columns) return;
  recipe_.scratch_columns = columns;
  if (!population_) return;
  std::unique_ptr<Population> wider = backend()->population(shape());
  for (std::size_t k = 0; k < options_.columns.size(); ++k) wider->write(k, population_->read(k));
  wider->write(Population::log_weights, population_->read(Population::log_weights));
  wider->set_tallies(population_->tallies());
  population_ = std::move(wider);
}

void Sampler::set_local_size(Step step, std::size_t local_size) {
  if (step >= recipe_.steps.size()) throw InputError("the sampler has no such step");
  recipe_.steps[step].local_size = local_size;
}

void Sampler::add_cache(Cache cache) {
  for (const std::vector<std::size_t>* columns : {&cache.sources, &cache.targets}) {
    if (!columns->empty() && std::ranges::max(*columns) < options_.columns.size()) continue;
    throw InputError("a cache needs sources and targets, all of them among the sampler's columns");
  }
  recipe_.caches.push_back(std::move(cache));
  recipe_.refreshing.reset();
}

std::size_t Sampler::extend_history(std::size_t columns) {
  if (history_ && history_columns_ == 0) throw InputError("a borrowed history cannot be extended");
  reserve_history(history_columns_ + columns, std::max<std::size_t>(history_slots_, 1));
  return history_columns_ - columns;
}

void Sampler::reserve_history(std::size_t columns, std::size_t slots) {
  history_columns_ = columns;
  history_slots_ = slots;
  history_.reset();
}

void Sampler::borrow_history(const Sampler& owner) {
  owner.history();
  if (backend_ && backend_ != owner.backend_) throw InputError("a history can be borrowed only on its own backend");
  reserve_history(0, 0);
  history_ = owner.history_;
  backend_ = owner.backend_;
}

void Sampler::set_filter_inputs(std::span<const double> values) {
  if (values.size() % options_.filters != 0) check_count("inputs", values.size(), options_.filters);
  script_.filter_inputs = values.size() / options_.filters;
  script_.filters.assign(values.begin(), values.end());
}

void Sampler::set_streams(std::vector<std::uint64_t> streams) {
  check_count("streams", streams.size(), options_.filters);
  script_.streams = std::move(streams);
}

void Sampler::set_data_sets(std::vector<std::uint32_t> data_sets) {
  if (!data_sets.empty()) check_count("data sets", data_sets.size(), options_.filters);
  script_.data_sets = std::move(data_sets);
}

const std::shared_ptr<const Backend>& Sampler::backend() const {
  if (backend_) return backend_;
  JobSize job = {.shape = shape(),
                 .ticks = options_.expected_ticks,
                 .plan = &plan_,
                 .history_values = history_columns_ * history_slots_};
  RunOptions run = options_.run;
  if (run.device == "auto" && !run.backend) {
    if (std::ranges::any_of(recipe_.steps, &StepFacts::is_kernel)) {
      run.device = "opencl";
    } else if (std::ranges::none_of(recipe_.steps, [](const StepFacts& step) { return bool(step.outside); })) {
      job.operations = operations_of(plan_, options_.typical_row);
    }
  }
  return backend_ = choose_backend(run, job);
}

const std::shared_ptr<const Program>& Sampler::program(std::size_t local_size) const {
  std::shared_ptr<const Program>& compiled = programs_[local_size];
  if (compiled) return compiled;
  Plan plan = plan_;
  if (local_size != 0) plan.local_size = local_size;
  return compiled = backend()->compile(plan);
}

const Population& Sampler::population() const {
  if (population_) return *population_;
  if (history_columns_ > 0) history();  // It is the larger, so a job that is too large is refused at once.
  population_ = backend()->population(shape());
  return *population_;
}

Population& Sampler::population() {
  std::as_const(*this).population();
  return *population_;
}

History& Sampler::history() const {
  if (!history_ && history_columns_ == 0) throw InputError("the sampler has no history: call reserve_history()");
  if (history_) return *history_;
  const Backend& device = *backend();
  try {
    history_ = device.history({options_.filters, options_.particles, history_columns_}, history_slots_);
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        "{}; a history of every row is not needed by smooth --lag, or by pmmh without --keep-paths", error.what()));
  }
  return *history_;
}

Records Sampler::run(Schedule schedule) {
  Population& particles = population();  // before compiling, so that a job too large is refused at once
  Script script = {.ticks = std::move(schedule.ticks),
                   .row_inputs = schedule.row_inputs,
                   .rows = std::move(schedule.rows),
                   .data_sets = script_.data_sets,
                   .filter_inputs = script_.filter_inputs,
                   .filters = script_.filters,
                   .seed = script_.seed,
                   .streams = script_.streams,
                   .history = history_ || history_columns_ > 0 ? &history() : nullptr,
                   .record = schedule.record,
                   .keep_parents = schedule.keep_parents,
                   .lines = schedule.lines};
  if (script.ticks.empty()) return {.filters = options_.filters};
  next_step_ = script.ticks.back().step + 1;
  const auto plain = [](const StepFacts& step) { return !step.outside && step.local_size == 0; };
  const std::size_t most_ticks = program()->row_values.ticks_at_once(script);
  if (recipe_.scheme || !std::ranges::all_of(recipe_.steps, plain) || most_ticks < script.ticks.size()) {
    return run_in_parts(script, most_ticks);
  }
  return particles.advance(*program(), script);
}

Records Sampler::iterate(Step step, std::size_t count) {
  Schedule schedule = {.row_inputs = 1};
  for (std::uint32_t number = next_step_; schedule.ticks.size() < count; ++number) {
    schedule.ticks.push_back({.stage = step, .step = number, .threshold = number == 0 ? 0 : options_.threshold});
    schedule.rows.push_back(number);
  }
  const std::size_t data_sets = script_.data_sets.empty() ? 1 : std::ranges::max(script_.data_sets) + std::size_t{1};
  for (std::size_t k = count; k < data_sets * count; ++k) schedule.rows.push_back(schedule.rows[k - count]);
  return run(std::move(schedule));
}

void Sampler::reset() {
  if (population_) population_->reset();
  next_step_ = 0;
  iterations_.clear();
}

double Sampler::log_z(std::size_t filter) const {
  check_access(population().shape, Population::log_weights, filter);
  return population().tallies().at(filter).log_z();
}

std::vector<double> Sampler::weights(std::size_t filter) const {
  const bool vanished = log_z(filter) == -INFINITY;
  std::vector<double> weights = population().read(Population::log_weights, filter);
  if (vanished) std::ranges::fill(weights, NAN);
  normalise_log_weights(weights);
  return weights;
}

std::vector<double> Sampler::read(std::string_view column, std::size_t filter) const {
  return population().read(find_column(options_.columns, column), filter);
}

std::vector<double> Sampler::recorded(std::size_t index, std::size_t filter) const {
  return population().read(options_.columns.size() + index, filter);
}

void Sampler::resample_from(Sampler& source) {
  const Script script = {
      .ticks = {{.step = source.next_step_++}}, .seed = source.script_.seed, .streams = source.script_.streams};
  population().resample_from(source.population(), options_.resampler, script);
}

void Sampler::copy_filters(const Sampler& source, std::span<const Population::Transfer> transfers) {
  population().copy_filters(source.population(), transfers);
  const std::size_t width = script_.filter_inputs = source.script_.filter_inputs;
  script_.filters.resize(options_.filters * width);
  if (!source.script_.data_sets.empty()) script_.data_sets.resize(options_.filters);
  for (const auto [from, to] : transfers) {
    std::copy_n(source.script_.filters.data() + from * width, width, script_.filters.data() + to * width);
    if (!source.script_.data_sets.empty()) script_.data_sets[to] = source.script_.data_sets[from];
  }
  next_step_ = source.next_step_;
}

RunInfo Sampler::info() const { return {backend()->name(), options_.run.precision, script_.seed}; }

std::string Sampler::fingerprint() const {
  return code_fingerprint(fingerprint_of(code_of(plan_), options_.filters, options_.particles, options_.columns,
                                         options_.resampler, options_.threshold, options_.run.precision,
                                         history_columns_, history_slots_));
}

void Sampler::serialize(Archive& archive, bool recorded_in_0_1) {
  Archive::Record record = archive.record("Sampler");
  record.field("seed", script_.seed)
      .field("streams", script_.streams)
      .field("data_sets", script_.data_sets)
      .field("input_count", script_.filter_inputs)
      .field("inputs", script_.filters)
      .field("next_step", next_step_)
      .field("forks", forks_)
      .field("iterations", iterations_);
  options_.run.seed = script_.seed;
  std::vector<std::string> columns = options_.columns;
  std::array sizes = {options_.particles, history_columns_, history_slots_};
  std::size_t scratch_columns = recorded_in_0_1 || !archive.reading() ? recipe_.scratch_columns : 0;
  record.optional_field("columns", columns)
      .optional_field("sizes", sizes)
      .optional_field("scratch_columns", scratch_columns);
  if (columns != options_.columns) {
    throw Error(fmt::format("its particles hold {}, and these hold {}", listed(columns), listed(options_.columns)));
  }
  if (script_.streams.size() != options_.filters ||
      sizes != std::array{options_.particles, history_columns_, history_slots_}) {
    throw Error("it holds another number of particles, or another length of their history");
  }
  reserve_scratch(scratch_columns);

  Population& particles = population();
  record.field("particles", [&] {
    for (std::size_t column = 0; column < columns.size() + scratch_columns; ++column)
      particles.transfer(archive, column);
    particles.transfer(archive, Population::log_weights);
  });
  record.field("tallies", [&] {
    std::vector<Tally> tallies = particles.tallies();
    for (Tally& tally : tallies) archive(tally.log_z_parts, tally.collapsed_at);
    if (archive.reading()) particles.set_tallies(tallies);
  });
  if (history_columns_ == 0) return;
  record.field("history", [&] {
    for_slots(history(), [&](std::size_t column, std::size_t slot) { history_->transfer(archive, column, slot); });
  });
}

}  // namespace shoal
