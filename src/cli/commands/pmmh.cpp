#include <shoal/algorithm/mcmc/pmmh.hpp>

#include "cli/chains.hpp"
#include "cli/panel.hpp"

namespace shoal::cli {
namespace {

void run_pmmh(Session& session) {
  auto options = chain_options<PmmhOptions>(session);
  options.per_unit = session.args.list("per-unit");
  options.method = parse_filter_method(session.args.text("method", "auto"));
  options.resampler = session.resampler();
  options.threshold = session.args.number("threshold", options.threshold);
  const PmmhResult result = pmmh(session.model(), session.data(), options);
  summarise_chains(session, result);
  session.summary.add("log_likelihood_sd", result.log_likelihood_sd).add("restarts", result.restarts);
  session.finish(result.run, [&] { return result.dataset(); });
}

}  // namespace

Command pmmh_command() {
  const Options own = {{"particles", "N", "in each filter; by default chosen from the log-likelihood's variance"}};
  return {"pmmh", "Draw the parameters from their posterior by particle marginal Metropolis-Hastings",
          takes::data() + takes::times() + takes::per_unit() + takes::estimation() + takes::chains(PmmhOptions().thin) +
              own + takes::method() + takes::resampling() + takes::device() + takes::output() + takes::checkpoint(),
          run_pmmh,
          std::vector{Capability::States, Capability::Likelihood, Capability::PriorDensity, Capability::PriorDraws}};
}

}  // namespace shoal::cli
