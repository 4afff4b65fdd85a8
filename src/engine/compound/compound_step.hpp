#pragma once
// Steps of a sampler for which one tick of a Schedule takes several on the backend.

#include <map>
#include <mutex>
#include <shoal/backend/common/backend.hpp>

namespace shoal {

// What a compound step works on.
struct CompoundContext {
  const std::shared_ptr<const Backend>& backend;
  Population& population;
  const CompiledPlan& compiled;
  std::unique_ptr<Population>& helpers;  // The step's own second batch, which the sampler holds for it. Null at first.
};

class CompoundStep {
 public:
  virtual ~CompoundStep() = default;

  // Runs the script's one tick, which names the step's last stage, and gives Records of one tick if they are wanted.
  virtual Records run(const CompoundContext& context, const Script& script) const = 0;
};

// A second batch with several filters for each of a sampler's. They have as many particles, share that filter's history
// and advance in lockstep. They have no columns, and hold nothing from one of the sampler's ticks to the next.
class HelperBatch {
 public:
  HelperBatch(Plan plan, std::size_t each) : each(each), plan_(std::move(plan)) {}

  // The start of a script that helps with the one tick of `script`. Its random streams belong to that tick alone. A
  // helper's filter inputs are its number from 0 to `each` - 1, and then `inputs`. Each of those lists which input of
  // the filter that it helps each helper takes, or only one if they all take the same.
  Script script_for(const Script& script, std::span<const std::vector<std::uint32_t>> inputs = {}) const;
  // Runs such a script from equal weights. The helpers of a filter that has collapsed do nothing.
  Records run(const CompoundContext& context, const Script& script) const;

  const std::size_t each;

 private:
  const CompiledPlan& compiled(const std::shared_ptr<const Backend>& backend) const;

  Plan plan_;
  mutable std::mutex mutex_;
  mutable std::map<std::shared_ptr<const Backend>, std::shared_ptr<const CompiledPlan>> compiled_;
};

}  // namespace shoal
