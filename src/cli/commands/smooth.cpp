#include <algorithm>
#include <shoal/algorithm/smooth/smooth.hpp>

#include "cli/command.hpp"

namespace shoal::cli {
namespace {

Summary::Grid first_row(const Smoothing& result) {
  Summary::Grid grid = {.columns = {"mean", "sd"}};
  for (const double level : result.levels) grid.columns.push_back(quantile_name(level));
  for (const Estimates& estimates : result.smoothed) {
    grid.rows.push_back({estimates.name, {estimates.mean.front(), estimates.sd.front()}});
    for (const std::vector<double>& quantile : estimates.quantiles) grid.rows.back().second.push_back(quantile.front());
  }
  return grid;
}

void run_smooth(Session& session) {
  const Arguments& args = session.args;
  const SmoothOptions usual;
  const SmoothOptions options = {.particles = args.count("particles", usual.particles),
                                 .set = args.values("set"),
                                 .only = args.text("only"),
                                 .smoother = parse_smoother(args.text("smoother", "auto")),
                                 .lag = args.has("lag") ? std::optional(args.count("lag", 0)) : std::nullopt,
                                 .moves = args.count("moves", usual.moves),
                                 .keep = args.count("keep", usual.keep),
                                 .quantiles = args.numbers("quantiles", usual.quantiles),
                                 .method = parse_filter_method(args.text("method", "auto")),
                                 .resampler = session.resampler(),
                                 .threshold = args.number("threshold", usual.threshold),
                                 .data = session.data_options(),
                                 .run = session.run_options(),
                                 .checkpoint = session.checkpoint()};
  const Smoothing result = smooth(session.model(), session.data(), options);
  session.warn(result.warnings);
  session.summary.add("log_likelihood", result.log_likelihood)
      .add("smoother", name_of(result.smoother))
      .add("rows", result.times.size())
      .add("particles", result.particles)
      .add("lag", result.smoother == Smoother::FixedLag ? std::optional(result.lag) : std::nullopt)
      .add("least_ancestors", std::ranges::min(result.ancestors))
      .add("parameters", result.parameters)
      .add("first_row", first_row(result));
  session.finish(result.run, [&] { return result.dataset(); });
}

}  // namespace

Command smooth_command() {
  const Options own = {
      {"unit", "COLUMN", "the column that splits a panel into series"},
      {"only", "UNIT", "the one of those to smooth"},
      {"particles", "N", "in the filter; by default 10000, raised until every row rests on enough of them"},
      {"smoother", "S", "backward, genealogy, fixed-lag, or auto (the default): backward if the model allows it"},
      {"lag", "K", "smooth each row by the next K alone, in bounded memory; fixed-lag chooses K by default"},
      {"moves", "K", "Metropolis steps at each row of backward simulation (default 4)"},
      {"keep", "K", "how many whole paths the result holds (default 10)"},
      {"quantiles", "LEVELS", "the quantiles to report, or none (default 0.025,0.5,0.975)"}};
  return {"smooth", "Estimate the states at each row from all of the data, and draw paths",
          takes::data() + takes::times() + takes::set() + own + takes::method() + takes::resampling() +
              takes::device() + takes::output() + takes::checkpoint(),
          run_smooth, std::vector{Capability::States, Capability::Likelihood}};
}

}  // namespace shoal::cli
