#pragma once
// What `pmmh` and `pgibbs` share.

#include <fmt/core.h>

#include <numeric>
#include <shoal/algorithm/mcmc/chains.hpp>

#include "cli/fit.hpp"

namespace shoal::cli {

namespace takes {
inline Options chains(std::size_t usual_thin) {
  return {{"chains", "K", "how many chains run at once (default 4)"},
          {"draws", "N", "kept from each chain (default 5000); with --resume, more extend the run"},
          {"warmup", "N", "iterations that tune, and are not kept (default 1000 or more, as needed)"},
          {"thin", "K", fmt::format("iterations for each draw (default {})", usual_thin)},
          {"keep-paths", "", "keep a path of the states with each draw"}};
}
}  // namespace takes

template <class ChainOptions>
ChainOptions chain_options(Session& session) {
  const Arguments& args = session.args;
  ChainOptions options;
  options.chains = args.count("chains", options.chains);
  options.draws = args.count("draws", options.draws);
  if (args.has("warmup")) options.warmup = args.count("warmup", 0);
  options.thin = args.count("thin", options.thin);
  options.particles = args.count("particles", options.particles);
  options.keep_paths = args.flag("keep-paths");
  options.parameters = parameter_choice(args);
  options.data = session.data_options();
  options.run = session.run_options();
  options.checkpoint = session.checkpoint();
  return options;
}

inline void summarise_chains(Session& session, const ChainResult& result) {
  session.warn(result.warnings);
  add_estimation(session.summary, result.estimation);
  const double acceptance = std::accumulate(result.acceptance.begin(), result.acceptance.end(), 0.0);
  session.summary.add("chains", result.chains)
      .add("draws", result.draws)
      .add("warmup", result.warmup)
      .add("particles", result.particles)
      .add("acceptance", acceptance / static_cast<double>(result.chains))
      .add_to_json("acceptance_by_chain", result.acceptance)
      .add("rejected",
           Summary::Numbers{
               {"outside_prior", result.outside_prior}, {"collapsed", result.collapsed}, {"failed", result.failed}})
      .add_to_json("sampling_seconds", result.sampling_seconds)
      .add("posterior", grid_of(result.summary));
}

}  // namespace shoal::cli
