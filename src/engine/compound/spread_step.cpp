// A step whose loops of independent passes run side by side, in a batch with one filter for each pass. See
// compiler/spread/split_tape.hpp for how its code is divided.

#include <algorithm>
#include <shoal/engine/step_runner.hpp>

#include "backend/common/fault.hpp"
#include "compiler/interpreter.hpp"
#include "compiler/spread/split_tape.hpp"
#include "engine/compound/compound_step.hpp"

namespace shoal {
namespace {

// The start and the end of the step are different stages, whose draws would otherwise have the same addresses.
constexpr std::uint8_t start_substream_bit = 128;

Plan plan_of_parts(const SplitTape& split, std::size_t local_size) {
  Plan plan = {.local_size = local_size};
  for (const std::shared_ptr<const Tape>& part : split.parts) plan.stages.push_back({part});
  return plan;
}

class SpreadStep final : public CompoundStep {
 public:
  SpreadStep(SplitTape split, std::uint32_t first_stage, std::size_t passes, std::size_t local_size)
      : split_(std::move(split)), first_stage_(first_stage), helpers_(plan_of_parts(split_, local_size), passes) {
    compile_counts(split_.items);
  }

  Records run(const CompoundContext& context, const Script& script) const override {
    if (!script.data_sets.empty() && std::ranges::max(script.data_sets) > 0) {
      throw InputError("a spread step needs all the filters to read the first data set");
    }
    Script start = script;
    start.ticks[0].stage = first_stage_;
    start.ticks[0].substream ^= start_substream_bit;
    const Records started = context.population.advance(context.compiled, start);

    Script middle = helpers_.script_for(script, split_.filter_inputs);
    std::vector<double> row(split_.added_inputs);
    for (std::size_t k = 0; k < split_.variables.size(); ++k) {
      row[SplitTape::read_input(k)] = static_cast<double>(split_.variables[k].first_slot);
    }
    row.insert(row.end(), script.rows.begin(), script.rows.end());
    middle.row_inputs = row.size(), middle.record = false;
    add_ticks(middle, split_.items, 0, row, script.ticks[0]);
    run_middle(context, middle, script.ticks[0]);

    Script end = script;
    end.ticks[0].threshold = resample_never;
    end.row_inputs = row.size(), end.rows = std::move(row), end.keep_parents = false;
    Records records = context.population.advance(context.compiled, end);
    for (std::size_t f = 0; f < records.entries.size(); ++f) records.entries[f].resampled = started.at(0, f).resampled;
    return records;
  }

 private:
  void compile_counts(const std::vector<SplitTape::Item>& items) {
    for (const SplitTape::Item& item : items) {
      if (item.count) counts_.emplace(item.count.get(), compile(*item.count, Purpose::Explain));
      compile_counts(item.inner);
    }
  }

  // Appends the ticks that `items` take for this row, whose added inputs it keeps up to date.
  void add_ticks(Script& script, const std::vector<SplitTape::Item>& items, std::size_t depth, std::vector<double>& row,
                 const Tick& tick) const {
    for (const SplitTape::Item& item : items) {
      if (!item.count) {
        add_tick(script, item, row);
        continue;
      }
      const ParticleOutputs count = interpret(counts_.at(item.count.get()), {.row_inputs = row});
      if (count.fault) throw particle_error(fault_message(*item.count, count), tick.step, 0, 0, 1);
      for (std::size_t pass = 0; pass < static_cast<std::size_t>(count.columns.at(0)); ++pass) {
        row[split_.pass_input(depth)] = static_cast<double>(pass);
        add_ticks(script, item.inner, depth + 1, row, tick);
      }
    }
  }

  // Appends one tick. Each variable has three copies in the history, and ticks write to the second and third in turn,
  // so that none overwrites what it reads.
  void add_tick(Script& script, const SplitTape::Item& item, std::vector<double>& row) const {
    for (const std::size_t k : item.changes) {
      const auto [first, size] = split_.variables[k];
      const auto second = static_cast<double>(first + size), third = static_cast<double>(first + 2 * size);
      row[SplitTape::write_input(k)] = row[SplitTape::read_input(k)] == second ? third : second;
    }
    script.ticks.push_back(
        {.stage = static_cast<std::uint32_t>(item.part), .step = static_cast<std::uint32_t>(script.ticks.size())});
    script.rows.insert(script.rows.end(), row.begin(), row.end());
    for (const std::size_t k : item.changes) row[SplitTape::read_input(k)] = row[SplitTape::write_input(k)];
  }

  // On a device, the other helpers go on after one has failed, and overwrite the values from which the host words the
  // error. So the ticks are run again as far as the one that failed.
  void run_middle(const CompoundContext& context, Script& middle, const Tick& tick) const {
    try {
      helpers_.run(context, middle);
    } catch (const ParticleError& error) {
      if (error.step + 1 == middle.ticks.size()) {
        throw particle_error(cause_of(error), tick.step, error.filter / helpers_.each, error.particle,
                             context.population.shape.filters);
      }
      middle.ticks.resize(error.step + 1);
      run_middle(context, middle, tick);
      throw;
    }
  }

  SplitTape split_;
  std::uint32_t first_stage_;
  HelperBatch helpers_;
  std::map<const Tape*, Graph> counts_;
};

}  // namespace

StepSet::Step StepRunner::add_spread_step(std::size_t passes, const std::function<void(Particle&)>& code,
                                          std::vector<std::size_t> monitored) {
  const Step step = add_step(code, std::move(monitored));
  if (passes < 2) return step;
  const std::shared_ptr<const Tape> whole = steps_.plan.stages[step].tape;
  const HistoryPlace place = reserve_scratch(0);
  std::optional<SplitTape> split = split_tape(*whole, passes, place.column, place.slot);
  if (!split) return step;
  reserve_scratch(split->slots);
  const auto first_stage = static_cast<std::uint32_t>(steps_.plan.stages.size());
  steps_.plan.stages[step].tape = split->after;
  steps_.plan.stages.push_back({split->before});
  steps_.details.emplace_back();
  steps_.details[step].whole = whole;
  steps_.details[step].compound =
      std::make_shared<SpreadStep>(std::move(*split), first_stage, passes, options_.run.local_size);
  steps_.has_helpers = true;
  return step;
}

}  // namespace shoal
