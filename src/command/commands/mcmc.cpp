#include <algorithm>
#include <numeric>
#include <shoal/algorithm/mcmc/pgibbs.hpp>
#include <shoal/algorithm/mcmc/pmmh.hpp>

#include "command/command.hpp"

namespace shoal::command {
namespace {

void add_chains(Summary& summary, const ChainResult& result) {
  const double acceptance = std::accumulate(result.acceptance.begin(), result.acceptance.end(), 0.0);
  const Summary::Numbers rejected = {
      {"outside_prior", result.outside_prior}, {"collapsed", result.collapsed}, {"failed", result.failed}};
  summary.add(result.estimation).add("chains", result.chains).add("draws", result.draws).add("warmup", result.warmup);
  summary.add("particles", result.particles).add("acceptance", acceptance / static_cast<double>(result.chains));
  summary.add_to_json("acceptance_by_chain", result.acceptance).add("rejected", rejected);
  summary.add_to_json("sampling_seconds", result.sampling_seconds).add("posterior", grid_of(result.summary));
}

struct PmmhCommand : Command {
  PmmhOptions options;
  PmmhResult result;

  PmmhCommand()
      : Command("pmmh", "Draw the parameters from their posterior by particle marginal Metropolis-Hastings",
                {States, Likelihood, PriorDensity, StartingValues}) {
    add_algorithm(options, [&] { add_unit_option(); });
  }

  void execute() override {
    prepare(options);
    result = pmmh(model(), data(), options);
    add_chains(summary, result);
    summary.add("method", name_of(result.method));
    summary.add("why", result.method_reason.empty() ? Summary::Value() : Summary::Value(result.method_reason));
    summary.add("log_likelihood_sd", result.log_likelihood_sd).add("restarts", result.restarts);
    finish_with(result);
  }
};

struct PgibbsCommand : Command {
  PgibbsOptions options;
  PgibbsResult result;

  PgibbsCommand()
      : Command("pgibbs", "Draw the parameters and the states by particle Gibbs with ancestor sampling",
                {States, ExactLikelihood, InitialDensity, TransitionDensity, PriorDensity, StartingValues}) {
    add_algorithm(options);
  }

  void execute() override {
    prepare(options);
    result = pgibbs(model(), data(), options);
    add_chains(summary, result);
    summary.add("least_renewal", std::ranges::min(result.renewal));
    finish_with(result);
  }
};

}  // namespace

std::unique_ptr<Command> pmmh_command() { return std::make_unique<PmmhCommand>(); }
std::unique_ptr<Command> pgibbs_command() { return std::make_unique<PgibbsCommand>(); }

}  // namespace shoal::command
