// validate(): runs each tick on a device and on the CPU backend from the same input, and compares what they give.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <shoal/backend/choice.hpp>
#include <shoal/engine/chunk_sizer.hpp>

#include "algorithm/diagnostics/history_mirror.hpp"
#include "algorithm/diagnostics/snapshot.hpp"
#include "algorithm/diagnostics/trial.hpp"
#include "backend/common/forwarding.hpp"
#include "backend/common/schemes.hpp"
#include "compiler/passes.hpp"

namespace shoal {
namespace {

using Values = std::vector<double>;

// One tick of a script, set to record its moments and parents.
Script one_tick(const Script& script, std::size_t tick) {
  Script single = script;
  single.ticks = {script.ticks[tick]};
  single.rows.clear();
  for (std::size_t at = tick * script.row_inputs; at < script.rows.size();
       at += script.ticks.size() * script.row_inputs) {
    std::copy_n(&script.rows[at], script.row_inputs, std::back_inserter(single.rows));
  }
  single.record = single.keep_parents = true;
  return single;
}

// The difference is 0 between two infinities of one sign, and between two NaNs.
double relative_difference(double a, double b, double scale) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::fabs(a - b) / (std::fabs(b) + scale) : INFINITY;
}

double typical_size(std::span<const double> values) {
  double total = 0;
  for (const double value : values) total += std::isfinite(value) ? std::fabs(value) : 0;
  return total / static_cast<double>(values.size());
}

// The CPU's versions of the plans that a device runs. Each has twice `columns` columns and one more. The second set
// holds the states that the device computed, and the last column holds the parents that it chose. An extra stage at the
// end does nothing, so that resampling can be run alone.
class ReferencePlans {
 public:
  explicit ReferencePlans(Precision precision) : cpu(host_backend(precision, 0)) {}

  const CompiledPlan& of(const Plan& plan, std::size_t columns) {
    Key key = {{}, plan.resampler, columns};
    for (const Stage& stage : plan.stages) std::get<0>(key).push_back(stage.tape);
    std::shared_ptr<const CompiledPlan>& known = known_[key];
    if (known) return *known;
    Plan substituted = {.resampler = plan.resampler};
    for (const Stage& stage : plan.stages) {
      const auto tape = std::make_shared<Tape>(with_outputs_substituted(*stage.tape, columns));
      for (Instruction& at : tape->instructions) {
        if (at.op == Op::Parent) at.op = Op::Column, at.index = static_cast<std::uint32_t>(2 * columns);
      }
      substituted.stages.push_back({tape});
    }
    substituted.stages.push_back({Trace(cpu->precision()).finish()});
    return *(known = cpu->compile(substituted));
  }

  const std::shared_ptr<const Backend> cpu;

 private:
  using Key = std::tuple<std::vector<std::shared_ptr<const Tape>>, Resampler, std::size_t>;
  std::map<Key, std::shared_ptr<const CompiledPlan>> known_;
};

// Checks one call of Population::advance() a tick at a time, and then checks that the whole call gives the same bits.
class Lockstep {
 public:
  Lockstep(ReferencePlans& references, Population& population, const CompiledPlan& program, History* history,
           Validation& findings)
      : population_(population),
        program_(program),
        findings_(findings),
        particles_(population.shape.particles),
        single_(references.cpu->precision() == Precision::Single),
        epsilon_(single_ ? 0x1p-23 : 0x1p-52),
        tolerance_(single_ ? 1e-4 : 1e-10),
        reference_program_(references.of(program.plan, population.shape.columns)),
        reference_(
            references.cpu->population({population.shape.filters, particles_, 2 * population.shape.columns + 1})),
        history_(history != nullptr ? references.cpu->history(history->shape, history->slots) : nullptr) {
    findings.reference = references.cpu->name();
    findings.move.tolerance = tolerance_;
    findings.weight.tolerance = 10 * tolerance_;
  }

  Records run(const Script& script) {
    const Snapshot start(population_);
    const HistoryValues first_kept = read_history(script.history);
    write_history(history_.get(), first_kept);
    HistoryValues kept = first_kept;
    Snapshot before = start;
    for (std::size_t tick = 0; tick < script.ticks.size(); ++tick) {
      Script single = one_tick(script, tick);
      tick_ = single.ticks[0];
      const Records records = population_.advance(program_, single);
      const Snapshot after(population_);
      const std::vector<std::uint32_t> parents = population_.parents();
      kept = read_history(script.history);
      single.history = history_.get();
      check_resampling(single, before, after, records, parents);
      check_stage(single, before, after, records, parents);
      check_kept(kept, after, records);
      before = after;
    }
    start.restore(population_);
    write_history(script.history, first_kept, kept);
    Records records = population_.advance(program_, script);
    check_whole_run(before, Snapshot(population_));
    check_whole_history(kept, read_history(script.history));
    return records;
  }

 private:
  std::span<const double> of(const Values& all, std::size_t filter) const {
    return std::span(all).subspan(filter * particles_, particles_);
  }

  std::string place(std::size_t filter) const {
    return fmt::format("{}step {}", population_.shape.filters > 1 ? fmt::format("filter {}, ", filter) : "",
                       tick_.step);
  }

  static void fail(Comparison& part, const std::string& cause) {
    if (part.passed()) part.failure = cause;
  }

  // Keeps the largest difference, with `describe()` of its place, and returns whether this one is past the tolerance.
  template <class Describe>
  static bool note(Comparison& part, double difference, Describe describe) {
    if (difference > part.largest) part.largest = difference, part.worst = describe();
    return difference > part.tolerance;
  }

  // Adds a filter's outliers to the comparison. Any operation may round so as to send a particle down another branch,
  // so a longer stage is allowed more of them.
  void count(Comparison& part, std::uint64_t outliers, std::size_t filters = 1) const {
    const double cost = static_cast<double>(filters) * cost_of(program_.graphs[tick_.stage]);
    const double share = std::min(0.1, 50 * epsilon_ * cost);
    const double expected = share * static_cast<double>(particles_);
    const auto allowed = static_cast<std::uint64_t>(expected + 4 * std::sqrt(expected) + (particles_ > 10 ? 1 : 0));
    part.compared += particles_, part.outliers += outliers, part.allowed += allowed;
    if (outliers > allowed) {
      fail(part, fmt::format("step {}: {} of {} particles differ, where rounding explains {}", tick_.step, outliers,
                             particles_, allowed));
    }
  }

  void check_resampling(Script script, const Snapshot& before, const Snapshot& after, const Records& records,
                        const std::vector<std::uint32_t>& parents) {
    reference_->write(Population::log_weights, before.log_weights);
    reference_->set_tallies(before.tallies);
    script.ticks[0].stage = static_cast<std::uint32_t>(program_.graphs.size());
    script.ticks[0].threshold = resample_always;
    reference_->advance(reference_program_, script);
    const std::vector<std::uint32_t> expected = reference_->parents();

    // Rounding shifts a parent's cumulative weight by a share of the total, and so its children by `drift` places. In a
    // residual scheme it may also change a whole copy, which shifts all the later points. Multinomial points may lie
    // close together, so several can cross a boundary at once.
    Comparison& part = findings_.resample;
    const Resampler scheme = program_.plan.resampler;
    const bool multinomial = has_spacings(scheme), residual = has_residuals(scheme);
    const double drift = 2 * (multinomial ? 0x1p-23 : epsilon_) * static_cast<double>(particles_);
    part.tolerance = std::ceil(drift) + (multinomial ? 16 : residual ? 2 : 0);
    for (std::size_t filter = 0; filter < after.tallies.size(); ++filter) {
      if (before.tallies[filter].collapsed_at) continue;
      const bool resampled = records.at(0, filter).resampled;
      const double margin =
          WeightSums(of(before.log_weights, filter)).ess / static_cast<double>(particles_) - tick_.threshold;
      if (tick_.threshold >= resample_always ? !resampled
                                             : std::fabs(margin) > tolerance_ && resampled != (margin < 0)) {
        fail(part, fmt::format("{}: the device {}, against the threshold", place(filter),
                               resampled ? "resampled" : "did not resample"));
      }
      Values surplus(particles_);
      for (std::size_t i = filter * particles_; i < (filter + 1) * particles_; ++i) {
        if (parents[i] >= particles_ || (resampled && of(before.log_weights, filter)[parents[i]] == -INFINITY)) {
          return fail(part, fmt::format("{}: particle {} has a parent of no weight", place(filter), i % particles_));
        }
        ++surplus[parents[i]], --surplus[resampled ? expected[i] : i % particles_];
      }
      if (resampled) compare_children(surplus, filter, residual ? 1 + drift : 0.01 + drift);
    }
  }

  // `surplus` is, for each parent, its children on the device minus those on the reference.
  void compare_children(Values& surplus, std::size_t filter, double usual_share) {
    Comparison& part = findings_.resample;
    std::partial_sum(surplus.begin(), surplus.end(), surplus.begin());
    std::uint64_t outliers = 0, different = 0;
    for (std::size_t parent = 0; parent < particles_; ++parent) {
      different += surplus[parent] != 0;
      outliers +=
          note(part, std::fabs(surplus[parent]), [&] { return fmt::format("{}, parent {}", place(filter), parent); });
    }
    part.compared += particles_, part.outliers += outliers;
    if (outliers > 0 || static_cast<double>(different) > 2 + usual_share * static_cast<double>(particles_)) {
      fail(part, fmt::format("{}: the children of {} of {} parents differ", place(filter), different, particles_));
    }
  }

  // Checks the move and the weights separately, so that a difference in one does not show up in the other. The
  // reference moves the parents that the device chose, and weighs the states that the device computed.
  void check_stage(Script script, const Snapshot& before, const Snapshot& after, const Records& records,
                   const std::vector<std::uint32_t>& parents) {
    const std::size_t columns = before.columns.size();
    Values values = before.log_weights;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = records.at(0, i / particles_).resampled ? 0 : values[i];
    reference_->write(Population::log_weights, values);
    reference_->set_tallies(before.tallies);
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = before.columns[column][i - i % particles_ + std::min<std::size_t>(parents[i], particles_ - 1)];
      }
      reference_->write(column, values);
      reference_->write(columns + column, after.columns[column]);
    }
    reference_->write(2 * columns, Values(parents.begin(), parents.end()));
    script.ticks[0].threshold = resample_never;
    reference_->advance(reference_program_, script);
    const Snapshot expected(*reference_);
    for (std::size_t filter = 0; filter < after.tallies.size(); ++filter) {
      if (after.tallies[filter].collapsed_at != expected.tallies[filter].collapsed_at) {
        fail(findings_.weight, fmt::format("{}: all weights vanished on only one backend", place(filter)));
      }
      if (after.tallies[filter].collapsed_at || expected.tallies[filter].collapsed_at) continue;
      compare_particles(after, expected, filter);
      compare_records(after, records, filter);
    }
  }

  // Compares what the tick left in the two histories, and then gives the reference the device's values.
  void check_kept(const HistoryValues& found, const Snapshot& after, const Records& records) {
    if (!history_) return;
    const HistoryValues held = read_history(history_.get());
    HistoryValues expected = held;
    const Stage& stage = program_.plan.stages[tick_.stage];
    const std::size_t filters = history_->shape.filters, size = history_->shape.particles;
    const std::size_t sharers = std::max<std::size_t>(after.tallies.size() / filters, 1);
    for (std::size_t filter = 0; filter < filters; ++filter) {
      const auto collapsed = [](const Tally& tally) { return tally.collapsed_at.has_value(); };
      if (std::ranges::any_of(std::span(after.tallies).subspan(filter * sharers, sharers), collapsed)) continue;
      for (std::size_t k = 0; stage.means && k < stage.monitored.size(); ++k) {
        expected[stage.means->column][((stage.means->slot + k) * filters + filter) * size] =
            records.moments_at(0, filter, k).mean;
      }
      std::vector<bool> strays(size);
      for (std::size_t row = 0; row < found.size() * history_->slots; ++row) {
        const std::size_t column = row / history_->slots, slot = row % history_->slots;
        const auto own = [&](const HistoryValues& all) {
          return std::span(all[column]).subspan((slot * filters + filter) * size, size);
        };
        const std::span x = own(found), y = own(expected);
        if (std::ranges::equal(x, y)) continue;
        const double scale = typical_size(y);
        for (std::size_t i = 0; i < size; ++i) {
          const auto describe = [&] {
            return fmt::format("{}, particle {}, slot {} of the history: {} against {}", place(filter), i, slot, x[i],
                               y[i]);
          };
          if (note(findings_.move, relative_difference(x[i], y[i], scale), describe)) strays[i] = true;
        }
      }
      count(findings_.move, std::ranges::count(strays, true), sharers);
    }
    write_history(history_.get(), found, held);
  }

  void compare_particles(const Snapshot& found, const Snapshot& expected, std::size_t filter) {
    const auto compare = [&](Comparison& part, const Values& a, const Values& b, double scale, const std::string& what,
                             std::vector<bool>& strays) {
      for (std::size_t i = 0; i < particles_; ++i) {
        const double x = of(a, filter)[i], y = of(b, filter)[i];
        const auto describe = [&] {
          return fmt::format("{}, particle {}, {}: {} against {}", place(filter), i, what, x, y);
        };
        if (note(part, relative_difference(x, y, scale), describe)) strays[i] = true;
      }
    };
    std::vector<bool> moved(particles_), weighed(particles_);
    const Graph& graph = program_.graphs[tick_.stage];
    for (const Id id : graph.regions[0].body) {
      if (graph[id].op != Op::Output) continue;
      const std::size_t k = graph[id].index;
      compare(findings_.move, found.columns[k], expected.columns[k], typical_size(of(expected.columns[k], filter)),
              fmt::format("column {}", k), moved);
    }
    compare(findings_.weight, found.log_weights, expected.log_weights, 1, "log weight", weighed);
    count(findings_.move, std::ranges::count(moved, true));
    count(findings_.weight, std::ranges::count(weighed, true));
  }

  void compare_records(const Snapshot& found, const Records& records, std::size_t filter) {
    const auto compare = [&](const std::string& what, double x, double y, double scale) {
      const auto describe = [&] { return fmt::format("{}, {}: {} against {}", place(filter), what, x, y); };
      if (note(findings_.weight, relative_difference(x, y, scale), describe)) fail(findings_.weight, describe());
    };
    const WeightSums weighed(of(found.log_weights, filter));
    compare("increment", records.at(0, filter).increment, weighed.log_mean, 1);
    compare("ESS", records.at(0, filter).ess, weighed.ess, 0);
    const std::vector<std::size_t>& monitored = program_.plan.stages[tick_.stage].monitored;
    for (std::size_t k = 0; k < monitored.size(); ++k) {
      // A particle whose weight rounds to 0 drops out, and its share of a moment is bounded by the values' range.
      const std::span<const double> values = of(found.columns[monitored[k]], filter);
      const auto [least, most] = std::ranges::minmax(values);
      const double mean = weighed.mean(values, std::identity()), range = most - least + epsilon_ * std::fabs(mean);
      if (!std::isfinite(range)) continue;
      const auto [found_mean, sd] = records.moments_at(0, filter, k);
      compare(fmt::format("mean of column {}", monitored[k]), found_mean, mean, range / 100);
      // The mean's own rounding would pass for the variance of a column that is constant.
      const double rounding = weighed.mean(values, [&](double x) { return x - mean; });
      const double variance = weighed.mean(values, [&](double x) { return std::pow(x - mean - rounding, 2); });
      compare(fmt::format("variance of column {}", monitored[k]), sd * sd, variance, range * range / 100);
    }
  }

  void check_whole_run(const Snapshot& stepped, const Snapshot& whole) {
    Comparison& part = findings_.whole_run;
    for (std::size_t filter = 0; filter < whole.tallies.size(); ++filter) {
      const auto describe = [&] { return place(filter); };
      std::uint64_t outliers =
          note(part, relative_difference(whole.tallies[filter].log_z(), stepped.tallies[filter].log_z(), 1), describe);
      for (std::size_t i = 0; i < particles_ && !whole.tallies[filter].collapsed_at; ++i) {
        outliers +=
            note(part, relative_difference(of(whole.log_weights, filter)[i], of(stepped.log_weights, filter)[i], 1),
                 describe);
      }
      part.compared += particles_, part.outliers += outliers;
      if (outliers > 0)
        fail(part, fmt::format("up to {}: the steps gave other bits when run in one call", place(filter)));
    }
  }

  void check_whole_history(const HistoryValues& stepped, const HistoryValues& whole) {
    const auto same = [](double a, double b) { return relative_difference(a, b, 1) == 0; };
    for (std::size_t column = 0; column < whole.size(); ++column) {
      if (std::ranges::equal(stepped[column], whole[column], same)) continue;
      fail(findings_.whole_run,
           fmt::format("up to step {}: the steps kept other values when run in one call", tick_.step));
    }
  }

  Population& population_;
  const CompiledPlan& program_;
  Validation& findings_;
  std::size_t particles_;
  bool single_;
  double epsilon_, tolerance_;
  const CompiledPlan& reference_program_;
  std::unique_ptr<Population> reference_;
  std::unique_ptr<History> history_;  // The reference's, which starts each tick with the device's values.
  Tick tick_;
};

}  // namespace

std::shared_ptr<const Backend> validating_backend(std::shared_ptr<const Backend> device, Validation& findings) {
  const auto advance = [references = std::make_shared<ReferencePlans>(device->precision()), &findings](
                           Population& population, const CompiledPlan& program, const Script& script) {
    return Lockstep(*references, population, program, script.history, findings).run(script);
  };
  return std::make_shared<ForwardingBackend>(std::move(device), advance);
}

Validation validate(const Model& model, const Data& data, const TrialOptions& options) {
  const Stopwatch clock;
  const BoundModel bound(model, data, options.data);
  Validation findings;
  const RunInfo run = run_trial(bound, options, validating_backend(trial_backend(options.run), findings), SIZE_MAX);
  findings.run = run;
  findings.run.seconds = clock.seconds();
  return findings;
}

}  // namespace shoal
