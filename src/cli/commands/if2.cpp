#include <fmt/core.h>

#include <shoal/algorithm/optimise/if2.hpp>
#include <sstream>

#include "cli/fit.hpp"
#include "cli/panel.hpp"
#include "support/numbers.hpp"

namespace shoal::cli {
namespace {

std::vector<ParameterRange> ranges(const Arguments& args, const std::string& option) {
  std::vector<ParameterRange> all;
  for (const auto& [name, text] : args.pairs(option)) {
    std::vector<std::string> parts;
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, ':');) parts.push_back(part);
    if (parts.size() == 2) parts.push_back(std::to_string(ParameterRange().points));
    if (parts.size() != 3) parts.assign(3, "");
    const std::optional<double> from = parse_number(parts[0]), to = parse_number(parts[1]);
    const std::optional<std::uint64_t> points = parse_number<std::uint64_t>(parts[2]);
    if (!from || !to || !points) {
      throw InputError(
          fmt::format("--{} takes NAME=FROM:TO or NAME=FROM:TO:POINTS, but it is given '{}={}'", option, name, text));
    }
    all.push_back({name, *from, *to, *points});
  }
  return all;
}

Summary::Grid intervals(const std::vector<LikelihoodCurve>& curves) {
  Summary::Grid grid = {.columns = {"best", "lower", "upper"}};
  for (const LikelihoodCurve& curve : curves) grid.rows.push_back({curve.name, {curve.best, curve.lower, curve.upper}});
  return grid;
}

Summary::Grid searches(const If2Result& result) {
  Summary::Grid grid = {.columns = {"initial", "log_likelihood", "standard_error"}};
  for (const If2Result::Start& start : result.starts) {
    grid.rows.push_back(
        {std::to_string(grid.rows.size()), {start.initial_log_likelihood, start.log_likelihood, start.standard_error}});
  }
  return grid;
}

void run_if2(Session& session) {
  const Arguments& args = session.args;
  const If2Options usual;
  const If2Options options = {.starts = args.count("starts", usual.starts),
                              .iterations = args.count("iterations", usual.iterations),
                              .particles = args.count("particles", usual.particles),
                              .cooling = args.number("cooling", usual.cooling),
                              .perturb = args.values("perturb"),
                              .replicates = args.count("replicates", usual.replicates),
                              .slices = ranges(args, "slice-over"),
                              .profiles = ranges(args, "profile-over"),
                              .level = args.number("level", usual.level),
                              .parameters = parameter_choice(args),
                              .per_unit = args.list("per-unit"),
                              .method = parse_filter_method(args.text("method", "auto")),
                              .resampler = session.resampler(),
                              .threshold = args.number("threshold", usual.threshold),
                              .data = session.data_options(),
                              .run = session.run_options(),
                              .checkpoint = session.checkpoint()};
  const If2Result result = if2(session.model(), session.data(), options);
  session.warn(result.warnings);
  session.summary.add("log_likelihood", result.log_likelihood).add("standard_error", result.standard_error);
  add_estimation(session.summary, result.estimation);
  session.summary.add("estimates", result.estimates)
      .add("iterations", result.iterations)
      .add("particles", result.particles)
      .add("starts", searches(result))
      .add("slices", intervals(result.slices))
      .add("profiles", intervals(result.profiles));
  session.finish(result.run, [&] { return result.dataset(); });
}

}  // namespace

Command if2_command() {
  const Options own = {
      {"starts", "K", "how many searches run at once (default 8)"},
      {"particles", "N", "in each search; by default 2000, raised while its log-likelihood is too noisy"},
      {"iterations", "N", "passes through the data (default 100); with --resume, more extend the run"},
      {"cooling", "SHARE", "of the perturbations' sd that is left after 50 iterations (default 0.1)"},
      {"perturb", "NAME=SD", "the first sd of a step in unconstrained space; by default chosen; repeatable", true},
      {"replicates", "K", "filters, of 5 times the particles, behind each log-likelihood (default 10)"},
      {"slice-over", "NAME=FROM:TO[:N]", "the log-likelihood at N (13) values, with the rest held; repeatable", true},
      {"profile-over", "NAME=FROM:TO[:N]", "the same, maximised over the rest; repeatable", true},
      {"level", "P", "of their intervals (default 0.95)"}};
  return {"if2", "Maximise the likelihood by iterated filtering, with slices, profiles and intervals",
          takes::data() + takes::times() + takes::per_unit() + takes::estimation() + own + takes::method() +
              takes::resampling() + takes::device() + takes::output() + takes::checkpoint(),
          run_if2, std::vector{Capability::States, Capability::Likelihood}};
}

}  // namespace shoal::cli
