#include <fmt/core.h>

#include <cmath>
#include <shoal/algorithm/tempering/sample.hpp>

#include "cli/fit.hpp"

namespace shoal::cli {
namespace {

constexpr std::size_t most_stages = 1'000'000;

std::vector<double> temperatures_of(const Arguments& args) {
  if (!args.has("stages")) return args.numbers("temperatures");
  if (args.has("temperatures")) throw InputError("give --stages or --temperatures, not both");
  const std::size_t stages = args.count("stages", 0);
  if (stages == 0 || stages > most_stages) throw InputError(fmt::format("--stages must be from 1 to {}", most_stages));
  std::vector<double> temperatures;
  for (std::size_t t = 1; t <= stages; ++t) {
    temperatures.push_back(std::pow(static_cast<double>(t) / static_cast<double>(stages), 4));
  }
  return temperatures;
}

StepCriterion criterion_of(const Arguments& args) {
  const std::string name = args.text("criterion", "ess");
  if (name == "ess") return StepCriterion::Ess;
  if (name == "cess") return StepCriterion::ConditionalEss;
  throw InputError(fmt::format("--criterion takes ess or cess, but it is given '{}'", name));
}

void run_sample(Session& session) {
  const Arguments& args = session.args;
  const SampleOptions usual;
  const SampleOptions options = {.particles = args.count("particles", usual.particles),
                                 .islands = args.count("islands", usual.islands),
                                 .parameters = parameter_choice(args),
                                 .method = parse_sample_method(args.text("method", name_of(usual.method))),
                                 .temperatures = temperatures_of(args),
                                 .criterion = criterion_of(args),
                                 .target = args.number("target", usual.target),
                                 .batch = args.count("batch", usual.batch),
                                 .move = parse_move_kind(args.text("move", name_of(usual.move))),
                                 .moves = args.count("moves", usual.moves),
                                 .blocks = args.lists("block"),
                                 .resampler = session.resampler(),
                                 .threshold = args.number("threshold", usual.threshold),
                                 .draws = args.count("draws", usual.draws),
                                 .run = session.run_options(),
                                 .checkpoint = session.checkpoint()};
  const auto reads_columns = [&] {
    const BoundModel described(session.model(), {}, {}, DataUse::Describe);
    return !described.outline().observations.empty() || !described.outline().inputs.empty();
  };
  const Data data = args.has("data") || reads_columns() ? session.data() : Data();
  const SampleResult result = sample(session.model(), data, options);
  session.warn(result.warnings);

  session.summary.add("log_evidence", result.log_evidence)
      .add("standard_error", result.standard_error)
      .add("path_log_evidence", result.path_log_evidence)
      .add("path_standard_error", result.path_standard_error)
      .add("posterior", grid_of(result.posterior));
  add_estimation(session.summary, result.estimation);
  std::size_t moves = 0;
  for (const SampleStage& stage : result.stages) moves += stage.moves;
  session.summary.add("method", name_of(result.method))
      .add("move", name_of(result.move))
      .add("particles", result.particles)
      .add("islands", result.islands)
      .add("stages", result.stages.size())
      .add("moves", moves)
      .add("restarts", result.restarts);
  session.finish(result.run, [&] { return result.dataset(); });
}

}  // namespace

Command sample_command() {
  const Options own = {
      {"method", "M", "waste-free (the default), tempering, or ibis, which adds the rows in batches"},
      {"islands", "K", "independent populations, which give the standard errors (default 16, or 8 if small)"},
      {"criterion", "C", "what sets the next temperature: ess (the default), or cess, the conditional ESS"},
      {"target", "SHARE", "the share of the particles that the criterion falls to (default 0.5)"},
      {"stages", "T", "a fixed schedule, with the temperature (t / T)^4 at stage t"},
      {"temperatures", "LIST", "a fixed schedule, such as 0.01,0.1,0.5,1"},
      {"batch", "ROWS", "the rows in each batch of ibis; by default a tenth of those so far"},
      {"move", "KIND", "random-walk, mala, hmc, or auto (the default), which is hmc if the gradient is cheap"},
      {"moves", "K", "the moves at each stage; by default as many as the particles need to mix"},
      {"block", "NAMES", "parameters that move together, apart from the rest; repeatable", true},
      {"draws", "N", "the fewest posterior draws to give (default 4000)"}};
  return {"sample", "Sample a static model's posterior, and estimate its evidence",
          takes::data() + takes::estimation() + takes::particles(SampleOptions().particles) + own +
              takes::resampling() + takes::device() + takes::output() + takes::checkpoint(),
          run_sample,
          std::vector{Capability::Static, Capability::PriorDraws, Capability::PriorDensity, Capability::Likelihood}};
}

}  // namespace shoal::cli
