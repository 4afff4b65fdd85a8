#include <algorithm>
#include <shoal/algorithm/mcmc/pgibbs.hpp>

#include "cli/chains.hpp"

namespace shoal::cli {
namespace {

void run_pgibbs(Session& session) {
  auto options = chain_options<PgibbsOptions>(session);
  options.moves = session.args.count("moves", options.moves);
  const PgibbsResult result = pgibbs(session.model(), session.data(), options);
  summarise_chains(session, result);
  session.summary.add("least_renewal", std::ranges::min(result.renewal));
  session.finish(result.run, [&] { return result.dataset(); });
}

}  // namespace

Command pgibbs_command() {
  const PgibbsOptions usual;
  const Options own = {{"moves", "K", "Metropolis steps of the parameters in a sweep (default 4 for each parameter)"}};
  return {"pgibbs", "Draw the parameters and the states by particle Gibbs with ancestor sampling",
          takes::data() + takes::times() + takes::estimation() + takes::chains(usual.thin) +
              takes::particles(usual.particles) + own + takes::device() + takes::output() + takes::checkpoint(),
          run_pgibbs,
          std::vector{Capability::States, Capability::ExactLikelihood, Capability::InitialDensity,
                      Capability::TransitionDensity, Capability::PriorDensity, Capability::PriorDraws}};
}

}  // namespace shoal::cli
