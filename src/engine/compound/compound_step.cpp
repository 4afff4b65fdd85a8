#include "engine/compound/compound_step.hpp"

#include "backend/common/checks.hpp"
#include "compiler/philox.hpp"

namespace shoal {
namespace {

std::uint64_t mixed(std::uint64_t a, std::uint64_t b) {
  const PhiloxKey key = stream_key(a, b);
  return std::uint64_t{key[1]} << 32 | key[0];
}

}  // namespace

Script HelperBatch::script_for(const Script& script, std::span<const std::vector<std::uint32_t>> inputs) const {
  const Tick& tick = script.ticks[0];
  Script own = {.filter_inputs = 1 + inputs.size(),
                .seed = mixed(script.seed, std::uint64_t{tick.substream} << 32 | tick.step),
                .history = script.history};
  for (std::size_t filter = 0; filter < script.streams.size(); ++filter) {
    const double* given = script.filters.data() + filter * script.filter_inputs;
    for (std::size_t helper = 0; helper < each; ++helper) {
      own.streams.push_back(mixed(script.streams[filter], helper));
      own.filters.push_back(static_cast<double>(helper));
      for (const std::vector<std::uint32_t>& choices : inputs) {
        const std::uint32_t input = choices[choices.size() > 1 ? helper : 0];
        require_input(input < script.filter_inputs, "a stage reads a filter input that the script lacks");
        own.filters.push_back(given[input]);
      }
    }
  }
  return own;
}

const CompiledPlan& HelperBatch::compiled(const std::shared_ptr<const Backend>& backend) const {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const CompiledPlan>& known = compiled_[backend];
  if (!known) known = backend->compile(plan_);
  return *known;
}

Records HelperBatch::run(const CompoundContext& context, const Script& script) const {
  const Shape& shape = context.population.shape;
  if (!context.helpers) context.helpers = context.backend->population({shape.filters * each, shape.particles, 0});
  std::vector<Tally> tallies;
  for (const Tally& tally : context.population.tallies()) {
    tallies.insert(tallies.end(), each, {.collapsed_at = tally.collapsed_at});
  }
  context.helpers->reset();
  context.helpers->set_tallies(tallies);
  return context.helpers->advance(compiled(context.backend), script);
}

}  // namespace shoal
