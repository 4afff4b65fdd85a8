#include <shoal/algorithm/smc2/smc2.hpp>

#include "cli/fit.hpp"

namespace shoal::cli {
namespace {

void run_smc2(Session& session) {
  const Arguments& args = session.args;
  const Smc2Options usual;
  const Smc2Options options = {.draws = args.count("draws", usual.draws),
                               .particles = args.count("particles", usual.particles),
                               .max_particles = args.count("max-particles", usual.max_particles),
                               .parameters = parameter_choice(args),
                               .method = parse_filter_method(args.text("method", "auto")),
                               .resampler = session.resampler(),
                               .threshold = args.number("threshold", usual.threshold),
                               .data = session.data_options(),
                               .run = session.run_options(),
                               .checkpoint = session.checkpoint()};
  const Smc2Result result = smc2(session.model(), session.data(), options);
  session.warn(result.warnings);
  session.summary.add("log_evidence", result.log_evidence).add("standard_error", result.standard_error);
  add_estimation(session.summary, result.estimation);
  session.summary.add("rows", result.times.size())
      .add("draws", options.draws)
      .add("particles", result.particles)
      .add("rejuvenations", result.rejuvenations)
      .add("posterior", grid_of(result.summary));
  session.finish(result.run, [&] { return result.dataset(); });
}

}  // namespace

Command smc2_command() {
  const Options own = {{"draws", "M", "parameter particles, each with a filter (default 2000)"},
                       {"particles", "N", "in each filter at first (default 128); raised when acceptance falls"},
                       {"max-particles", "N", "the most that those may be raised to (default 16384)"}};
  return {"smc2", "Find the posterior and the evidence after each row by SMC^2",
          takes::data() + takes::times() + takes::estimation() + own + takes::method() + takes::resampling() +
              takes::device() + takes::output() + takes::checkpoint(),
          run_smc2,
          std::vector{Capability::States, Capability::Likelihood, Capability::PriorDensity, Capability::PriorDraws}};
}

}  // namespace shoal::cli
