#include "algorithm/twisted/valley_probe.hpp"

#include <algorithm>
#include <shoal/trace/math.hpp>

#include "algorithm/common/genealogy.hpp"
#include "trace/limits.hpp"
#include "trace/without_checks.hpp"

namespace shoal::twisted {
namespace {

constexpr std::size_t probes_for_each_filter = 16;
constexpr double probe_reach = 2;  // the sd of a probe's distance, in sizes of a move
constexpr double least_valley_depth = 0.01;

Bool probe_finds_valley(const TwistedModel& model, Trace& trace, bool starts) {
  const ModelRow row(model.bound(), trace);
  const Real slot = model.slot_input(trace);
  const auto centre_at = [&](const Real& at) {
    return model.twist([&](std::size_t k) { return trace.recall(k, at, 0); }).centre;
  };
  const Vector centre = centre_at(slot), previous = starts ? centre : centre_at(slot - 1);
  const Matrix noise = row.linear_move(previous, starts).noise;

  const std::vector<std::size_t>& observed = model.observed_states();
  const Real chosen = random_place(static_cast<double>(observed.size())), distance = probe_reach * standard_normal();
  Vector step(centre.size());
  for (std::size_t k = 0; k < observed.size(); ++k) {
    const std::size_t state = observed[k];
    const Real size = sqrt(dot(noise.row(state), noise.row(state))) + abs(centre[state] - previous[state]);
    step[state] = select(chosen == static_cast<double>(k), distance * size, 0);
  }
  const Real ends = min(row.log_likelihood(centre), row.log_likelihood(centre + step));
  const Real depth = ends - row.log_likelihood(centre + 0.5 * step);
  return trace.row_input(RowLayout::index) >= 0 && depth > least_valley_depth + 64 * roundoff() * abs(ends);
}

}  // namespace

bool finds_valley(const Twists& twists) {
  const TwistedModel& model = twists.model();
  const Sampler& fit = twists.fit().sampler();
  Sampler probes(options_beside(fit, probes_for_each_filter, {"(found)"}));
  const auto add = [&](bool starts) {
    return probes.add_step([&](Particle& probe) {
      if (starts && model.bound().rows().moves_first) return;
      without_checks([&] { probe[0] = max(probe[0], probe_finds_valley(model, probe.trace(), starts)); });
    });
  };
  const SlotPass pass = {add(true), add(false)};
  probes.set_filter_inputs(fit.filter_inputs());
  probes.set_data_sets(twists.fit().units());
  probes.borrow_history(fit);
  probes.run(model.schedule({pass}));
  return std::ranges::max(probes.population().read(0)) > 0;
}

}  // namespace shoal::twisted
