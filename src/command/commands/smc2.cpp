#include <shoal/algorithm/smc2/smc2.hpp>

#include "command/command.hpp"

namespace shoal::command {
namespace {

struct Smc2Command : Command {
  Smc2Options options;
  Smc2Result result;

  Smc2Command()
      : Command("smc2", "Find the posterior and the evidence after each row by SMC^2",
                {States, Likelihood, PriorDensity, PriorDraws}) {
    add_algorithm(options);
  }

  void execute() override {
    prepare(options);
    result = smc2(model(), data(), options);
    summary.add("log_evidence", result.log_evidence).add("standard_error", result.standard_error);
    summary.add(result.estimation).add("rows", result.times.size()).add("draws", options.draws);
    summary.add("method", name_of(result.method))
        .add("particles", result.particles)
        .add("rejuvenations", result.rejuvenations);
    summary.add("posterior", grid_of(result.summary));
    finish_with(result);
  }
};

}  // namespace

std::unique_ptr<Command> smc2_command() { return std::make_unique<Smc2Command>(); }

}  // namespace shoal::command
