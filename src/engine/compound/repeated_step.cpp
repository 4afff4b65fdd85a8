// A step that runs several times in one tick, and the means that a step leaves for later ones.

#include <algorithm>
#include <cmath>
#include <shoal/engine/step_runner.hpp>

#include "backend/common/checks.hpp"
#include "engine/compound/compound_step.hpp"

namespace shoal {
namespace {

class RepeatedStep final : public CompoundStep {
 public:
  explicit RepeatedStep(std::size_t count) : count_(count) {}

  Records run(const CompoundContext& context, const Script& script) const override {
    Script passes = script;
    passes.ticks.resize(count_, script.ticks[0]);
    for (std::size_t pass = 1; pass < count_; ++pass) passes.ticks[pass].threshold = resample_never;
    passes.row_inputs += StepRunner::repeat_inputs;
    passes.rows.clear();
    const std::size_t data_sets = script.data_sets.empty() ? 1 : std::ranges::max(script.data_sets) + std::size_t{1};
    const auto particles = static_cast<double>(context.population.shape.particles);
    for (std::size_t data_set = 0; data_set < data_sets; ++data_set) {
      const double* row = script.rows.data() + data_set * script.row_inputs;
      for (std::size_t pass = 0; pass < count_; ++pass) {
        passes.rows.insert(passes.rows.end(), {static_cast<double>(pass), particles});
        passes.rows.insert(passes.rows.end(), row, row + script.row_inputs);
      }
    }
    Records records = context.population.advance(context.compiled, passes);
    return script.record ? as_one_tick(std::move(records)) : records;
  }

 private:
  // Merges the passes' records into those of one tick. The increments add up, and the ESS and the moments are the last
  // pass's.
  Records as_one_tick(Records records) const {
    for (std::size_t f = 0; f < records.filters; ++f) {
      Records::Entry& total = records.entries[f];
      for (std::size_t pass = 1; pass < count_ && total.increment > -INFINITY; ++pass) {
        total.increment += records.at(pass, f).increment;
        total.ess = records.at(pass, f).ess;
      }
    }
    records.entries.resize(records.filters);
    const auto last = static_cast<std::ptrdiff_t>(records.filters * records.monitors);
    records.moments.erase(records.moments.begin(), records.moments.end() - last);
    return records;
  }

  std::size_t count_;
};

}  // namespace

StepSet::Step StepRunner::add_repeated_step(std::size_t count, const std::function<void(Particle&)>& code,
                                            std::vector<std::size_t> monitored) {
  require_input(count > 0, "a repeated step must run at least once");
  const Step step = add_step(code, std::move(monitored));
  steps_.details[step].compound = std::make_shared<RepeatedStep>(count);
  return step;
}

void StepRunner::keep_means(Step step, const HistoryPlace& place) {
  require_input(step < steps_.details.size(), "the sampler has no such step");
  steps_.plan.stages[step].means = place;
  compiled_.clear();
}

}  // namespace shoal
