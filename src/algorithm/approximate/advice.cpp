#include "algorithm/approximate/advice.hpp"

#include <fmt/core.h>

#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

void warn_of_blocks(std::vector<std::string>& warnings, const Outline& outline, std::size_t block_size) {
  warnings.push_back(fmt::format(
      "the block filter is approximate: it drops the dependence between blocks at each row, and more particles do not "
      "remove that bias. Compare with a larger {}",
      option_name("block_size")));
  const Blocks blocks = outline.units.joined(block_size);
  std::vector<std::string> outside;
  for (std::size_t k = 0; k < outline.states.size(); ++k) {
    if (blocks.of_state[k] == Blocks::none) outside.push_back(outline.states[k]);
  }
  if (outside.empty()) return;
  warnings.push_back(fmt::format("no block has {}, so the data never corrects {}: name the blocks with add_block()",
                                 listed(outside), outside.size() == 1 ? "it" : "them"));
}

void warn_of_ensemble(std::vector<std::string>& warnings, const Outline& outline, const FilterDesign& design) {
  warnings.emplace_back(
      "the ensemble filter is approximate: it treats the states and the observations as jointly normal, and unless "
      "they "
      "are, more particles do not remove that bias");
  if (design.particles > 2 * outline.states.size() || design.inflation > 1 || design.localisation > 0) return;
  warnings.push_back(fmt::format(
      "{} particles are few for {} states, so the filter may grow too sure of them and lose track: use {} or {}",
      design.particles, outline.states.size(), option_name("inflation"), option_name("localisation")));
}

}  // namespace

std::optional<std::string> why_no_units(const Outline& outline) {
  if (outline.units.count() > 0) return std::nullopt;
  return "it has no units: give it arrays of states and of observations that all have one length, or name its blocks "
         "with add_block()";
}

std::optional<std::string> why_not_approximate(const BoundModel& model, FilterMethod method) {
  try {
    const BatchFilter trial(model, {.particles = 2, .method = method});
    return std::nullopt;
  } catch (const ModelError& error) {
    const std::string message = error.what(), name = model.outline().name + ": ";
    return message.find(name) == std::string::npos ? message : message.substr(message.find(name) + name.size());
  } catch (const InputError&) {
    return std::nullopt;  // The model cannot be traced until it has its data, which is no fault of the method.
  }
}

void warn_of_approximation(std::vector<std::string>& warnings, const Outline& outline, const FilterDesign& design) {
  if (design.method == FilterMethod::Block) warn_of_blocks(warnings, outline, design.block_size);
  if (design.method == FilterMethod::Ensemble) warn_of_ensemble(warnings, outline, design);
}

void point_to_approximations(std::vector<std::string>& warnings, const Outline& outline, FilterMethod method) {
  if (outline.units.count() < 2 || is_approximate(method)) return;
  warnings.push_back(fmt::format(
      "the model has {} units, and the particles that this filter needs grow exponentially with their number: try {} "
      "or {}, which are approximate but need no more particles for more units",
      outline.units.count(), option_name("method", "block"), option_name("method", "ensemble")));
}

}  // namespace shoal
