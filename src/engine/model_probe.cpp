#include "engine/model_probe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <shoal/backend/choice.hpp>
#include <shoal/distribution/host_call.hpp>
#include <shoal/engine/sampler.hpp>
#include <shoal/model/model_trace.hpp>
#include <shoal/support/archive.hpp>
#include <shoal/trace/math.hpp>
#include <utility>

#include "trace/draw_hook.hpp"
#include "trace/recorder.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_probed_rows = 24, most_draws_in_a_call = 20'000, most_probed_numbers = 100'000;
// The relative tolerance allows for ODE solvers that differ between versions. Results nearer 0 than the least size are
// compared as if they had that size.
constexpr double probe_tolerance = 1e-4, least_probed_size = 1e-2;

// One run of one of the model's methods.
struct MethodCall {
  std::string method;
  std::optional<std::pair<std::size_t, std::size_t>> row;  // its index and unit, unless the rows are a stream
  std::string data;                                        // a digest of that row
  std::vector<double> arguments;                           // the parameters, then the states
  std::vector<double> draws;                               // in the order made
  std::vector<double> results;                             // the last is the log density of the draws

  void serialize(Archive& archive) {
    archive.record("MethodCall")
        .field("method", method)
        .field("row", row)
        .field("data", data)
        .field("arguments", arguments)
        .field("draws", draws)
        .field("results", results);
  }
};

struct ProbeRecord {
  std::vector<MethodCall> calls;
  std::vector<double> stream_row;

  void serialize(Archive& archive) {
    archive.record("ProbeRecord").field("calls", calls).field("stream_row", stream_row);
  }
};

Vector followed_by(const Vector& values, const Real& last) {
  std::vector<Real> all(values.begin(), values.end());
  all.push_back(last);
  return all;
}

Vector trace_method(const std::string& method, ModelTrace& model) {
  if (method == "prior()") return model.draw_start(), model.parameters();
  if (method == "the density of prior()") return {model.prior_density()};
  if (method == "initial()") return model.initial(), model.states();
  if (method == "move()") return model.move(), model.states();
  if (method == "propose_initial()" || method == "propose()") {
    const Real log_weight = method == "propose()" ? model.guided_move() : model.guided_initial();
    return followed_by(model.states(), log_weight);
  }
  if (method == "look_ahead()") return {model.look_ahead()};
  if (method == "observe()") return {model.observe()};
  if (method == "the draws of observe()") return model.simulate_observations(), model.observations();
  if (method == "derive()") return model.derive();
  if (method == "the likelihood") return {model.log_likelihood()};
  throw ModelError("there is no method " + method);
}

// While a DrawLog exists, traced draws are either recorded in `draws` as they are made, or replayed from there.
class DrawLog final : public DrawHook {
 public:
  DrawLog(std::vector<double>& draws, bool writing) : draws_(draws), writing_(writing) { current() = this; }
  DrawLog(const DrawLog&) = delete;
  ~DrawLog() override { current() = nullptr; }

  const Real& log_density() const { return log_density_; }

  Vector draw(std::size_t size, const Sample& sample, const LogDensity& log_density,
              const DrawSite& /*site*/) override {
    current() = nullptr;
    if (!has_density(size, log_density)) {
      current() = this;  // A user's distribution with no density is logged through the draws inside it.
      return sample();
    }
    Vector values = call_host(exchange(), followed_by(writing_ ? sample() : Vector(0), count_), size);
    count_ += static_cast<double>(size);
    const Real term = log_density(values);
    log_density_ += select(isfinite(term), term, 0);
    current() = this;
    return values;
  }

 private:
  bool has_density(std::size_t size, const LogDensity& log_density) const {
    const Vector anywhere(size, count_);
    const Recorder& recorder = *Recorder::active();
    const std::size_t depth = recorder.depth();
    try {
      log_density(anywhere);
      return true;
    } catch (const ModelError&) {
      if (recorder.depth() != depth) throw;
      return false;
    }
  }

  // The host function that records or replays one draw. Its last argument is the draw's index in the log.
  HostFunction exchange() const {
    return [&draws = draws_, writing = writing_](std::span<const double> arguments, std::span<double> values) {
      const auto place = static_cast<std::size_t>(arguments.back());
      if (writing && place > most_draws_in_a_call) throw Error("too many draws");
      if (writing) draws.resize(std::max(draws.size(), place + values.size()), NAN);
      for (std::size_t k = 0; k < values.size(); ++k) {
        if (writing) draws[place + k] = arguments[k];
        values[k] = draws.at(place + k);
      }
    };
  }

  std::vector<double>& draws_;
  bool writing_;
  Real count_ = 0, log_density_ = 0;
};

bool agree(double a, double b) {
  return a == b || std::abs(a - b) <= probe_tolerance * std::max(std::min(std::abs(a), std::abs(b)), least_probed_size);
}

// Runs methods for one particle on the CPU, and compiles each once.
class MethodRunner {
 public:
  MethodRunner(const BoundModel& model, std::vector<double> stream_row)
      : model_(model), stream_row_(std::move(stream_row)) {}

  // Fills in the draws and the results. False if the model has no such method, or fails a check in it.
  bool record(MethodCall& call) {
    draws_.clear();
    std::optional<std::vector<double>> results = run(call, true);
    call.draws = draws_;
    if (!results || !(results = replay(call))) return false;
    call.results = std::move(*results);
    // A result that differs between two replays comes from a host function with its own generator. NaN marks it as one
    // not to compare.
    const std::optional<std::vector<double>> again = replay(call);
    for (std::size_t k = 0; again && k < again->size(); ++k) {
      if (call.results[k] != (*again)[k]) call.results[k] = NAN;
    }
    return again.has_value();
  }

  std::optional<std::vector<double>> replay(const MethodCall& call) {
    draws_ = call.draws;
    return run(call, false);
  }

 private:
  struct Compiled {
    std::optional<Sampler> sampler;
    std::size_t results = 0;
  };

  Compiled compile(const std::string& method, bool writing) {
    const Outline& outline = model_.outline();
    const std::size_t parameters = outline.parameters.size(), states = outline.states.size();
    const std::size_t most = std::max({parameters, states, outline.observations.size(), outline.derived.size()}) + 2;
    Sampler sampler(
        {.particles = 1, .columns = std::vector<std::string>(most), .run = {.seed = 1, .backend = host_backend()}});
    std::size_t count = 0;
    const auto step = [&](Particle& particle) {
      ModelTrace model(model_, particle.filter_inputs(0, parameters));
      model.read_row(particle.trace());
      model.set_states(particle.filter_inputs(parameters, states));
      model.set_previous_states(model.states());
      const DrawLog log(draws_, writing);
      const Vector results = trace_method(method, model);
      particle.set(0, followed_by(results, log.log_density()));
      count = results.size() + 1;
    };
    try {
      sampler.add_step(step);
    } catch (const ModelError&) {
      return {};
    }
    return {std::move(sampler), count};
  }

  std::optional<std::vector<double>> run(const MethodCall& call, bool writing) {
    const auto [place, added] = compiled_.try_emplace({call.method, writing});
    if (added) place->second = compile(call.method, writing);
    auto& [sampler, count] = place->second;
    if (!sampler) return std::nullopt;
    const std::span<const double> row = call.row ? model_.rows().row(call.row->first, call.row->second) : stream_row_;
    try {
      sampler->reset();
      sampler->set_filter_inputs(call.arguments);
      sampler->run(
          {.ticks = {{.step = runs_++}}, .row_inputs = row.size(), .rows = {row.begin(), row.end()}, .record = false});
    } catch (const ParticleError&) {
      return std::nullopt;
    }
    std::vector<double> results = sampler->population().head(1);
    results.resize(count);
    return results;
  }

  const BoundModel& model_;
  std::vector<double> stream_row_, draws_;
  std::map<std::pair<std::string, bool>, Compiled> compiled_;
  std::uint32_t runs_ = 0;
};

// The rows to run the methods at, which are spread evenly over all units' rows from the first to the last.
std::vector<decltype(MethodCall::row)> probed_rows(const Rows& rows, std::size_t most = most_probed_rows) {
  if (rows.count == 0) return {std::nullopt};
  std::vector<decltype(MethodCall::row)> chosen;
  const std::size_t all = rows.count * rows.units.size(), count = std::min(all, most);
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t place = k * (all - 1) / std::max<std::size_t>(count - 1, 1), unit = place / rows.count;
    chosen.emplace_back(std::pair(std::min(place % rows.count, rows.lengths[unit] - 1), unit));
  }
  return chosen;
}

// A digest of one row of the data. It is empty for a row of a stream, and for a row that the data lacks.
std::string digest_of_row(const Rows& rows, const decltype(MethodCall::row)& place) {
  if (!place || place->second >= rows.units.size() || place->first >= rows.lengths[place->second]) return "";
  const std::span row = rows.row(place->first, place->second).first(rows.layout.spans);
  std::vector<double> values(row.begin(), row.end());
  std::ranges::replace_if(
      values, [](double value) { return std::isnan(value); }, NAN);
  return fingerprint_of(values);
}

}  // namespace

std::string probe_model(const BoundModel& model, const std::vector<double>& parameters,
                        std::span<const double> stream_row) {
  const Outline& outline = model.outline();
  ProbeRecord record = {.stream_row = {stream_row.begin(), stream_row.end()}};
  MethodRunner runner(model, record.stream_row);
  const auto rows = probed_rows(model.rows());
  MethodCall next = {.row = rows.front(), .arguments = parameters};
  next.arguments.resize(parameters.size() + outline.states.size());
  std::size_t numbers = 0;
  // Records one call of a method. Its first `count` results then replace the next call's arguments from `first` on.
  const auto call = [&](const char* method, std::size_t first = 0, std::size_t count = 0) {
    next.method = method;
    next.data = digest_of_row(model.rows(), next.row);
    if (numbers > most_probed_numbers || !runner.record(next)) return;
    record.calls.push_back(next);
    numbers += next.arguments.size() + next.draws.size() + next.results.size();
    std::copy_n(next.results.begin(), count, next.arguments.begin() + static_cast<std::ptrdiff_t>(first));
  };
  const bool has_prior = std::ranges::any_of(outline.parameters, &ParameterOutline::has_prior);
  const bool weighs = model.can(Capability::Likelihood);
  if (model.rows().count == 0 && stream_row.size() != model.rows().layout.width) return "";

  if (has_prior) call("the density of prior()");
  for (const bool from_prior : {false, true}) {
    if (from_prior && !has_prior) break;
    numbers = 0;
    next.row = rows.front();
    if (from_prior) call("prior()", 0, parameters.size());
    if (outline.is_static() && weighs) call("the likelihood");
    if (outline.has_initial_proposal) call("propose_initial()");
    if (!outline.is_static()) call("initial()", parameters.size(), outline.states.size());
    for (const auto& row : rows) {
      next.row = row;
      if (outline.has_look_ahead) call("look_ahead()");
      if (outline.has_proposal) call("propose()");
      if (!outline.is_static()) call("move()", parameters.size(), outline.states.size());
      if (weighs) call("observe()"), call("the draws of observe()");
      if (!outline.derived.empty()) call("derive()");
    }
  }
  Archive archive;
  archive(record);
  return archive.bytes();
}

std::string probe_dynamics(const BoundModel& model) {
  constexpr std::size_t most_rows = 6, most_numbers = 1500;  // so that the record fits a spreadsheet cell
  const std::size_t parameters = model.outline().parameters.size(), states = model.outline().states.size();
  ProbeRecord record;
  MethodRunner runner(model, {});
  const auto rows = probed_rows(model.rows(), most_rows);
  MethodCall next = {.row = rows.front(), .arguments = model.outline().values()};
  next.arguments.resize(parameters + states);
  std::size_t numbers = 0;
  const auto call = [&](const char* method, bool sets_states) {
    next.method = method;
    next.data = digest_of_row(model.rows(), next.row);
    if (numbers > most_numbers || !runner.record(next)) return;
    numbers += next.arguments.size() + next.draws.size() + next.results.size();
    if (numbers <= most_numbers) record.calls.push_back(next);
    if (sets_states)
      std::copy_n(next.results.begin(), states, next.arguments.end() - static_cast<std::ptrdiff_t>(states));
  };
  // The parameters are drawn from the prior if possible, since a default of 0 or 1 would hide how one is used.
  next.method = "prior()";
  if (runner.record(next)) std::copy_n(next.results.begin(), parameters, next.arguments.begin());
  call("initial()", true);
  for (const auto& row : rows) {
    next.row = row;
    call("move()", true);
    call("observe()", false);
  }
  Archive archive;
  archive(record);
  return record.calls.empty() ? "" : archive.bytes();
}

std::optional<std::string> departure_from(const std::string& record, const BoundModel& model) {
  if (record.empty()) return std::nullopt;
  ProbeRecord saved;
  Archive{record}(saved);
  const Rows& rows = model.rows();
  MethodRunner runner(model, saved.stream_row);
  for (const MethodCall& call : saved.calls) {
    // A row that has changed is refused by the data's own check, if the run had reached it.
    if (call.row ? call.data != digest_of_row(rows, call.row) : saved.stream_row.size() != rows.layout.width) continue;
    const std::optional<std::vector<double>> results = runner.replay(call);
    if (!results || results->size() != call.results.size()) return call.method + " has changed";
    for (std::size_t k = 0; k < results->size(); ++k) {
      if (std::isnan(call.results[k]) || agree(call.results[k], (*results)[k])) continue;
      return fmt::format("{} has changed (in a trial it gave {:.6g} then, and {:.6g} now)", call.method,
                         call.results[k], (*results)[k]);
    }
  }
  return std::nullopt;
}

}  // namespace shoal
