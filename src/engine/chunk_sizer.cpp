// Sizing each call of a long job from the time that the last one took.

#include <algorithm>
#include <shoal/engine/chunk_sizer.hpp>
#include <shoal/support/communicator.hpp>

#include "support/prompt_stop.hpp"

namespace shoal {
namespace {

constexpr double first_particle_steps = 4e6, target_seconds = 0.25, most_growth = 16;

}  // namespace

ChunkSizer::ChunkSizer(double particle_steps, std::size_t most)
    : units_(first_particle_steps / particle_steps), most_(static_cast<double>(most)) {
  // A chunk that is abandoned is lost, and a heavy model's first could take many seconds.
  if (const PromptStop* stop = PromptStop::current(); stop != nullptr && stop->has_checkpoint()) units_ = 1;
}

std::size_t ChunkSizer::next(std::size_t remaining) {
  const auto now = std::chrono::steady_clock::now();
  if (last_ != std::chrono::steady_clock::time_point()) {
    units_ *= std::min(most_growth, target_seconds / std::chrono::duration<double>(now - last_).count());
  }
  last_ = now;
  units_ = std::max(1.0, std::min({units_, most_, static_cast<double>(remaining)}));
  units_ = Communicator::current().agreed(units_);
  return static_cast<std::size_t>(units_);
}

}  // namespace shoal
