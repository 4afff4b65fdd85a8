#include <shoal/algorithm/simulate/forecast.hpp>

#include "cli/from_fit.hpp"
#include "cli/paths.hpp"

namespace shoal::cli {
namespace {

void run_forecast(Session& session) {
  const Arguments& args = session.args;
  if (args.has("horizon") && args.has("future")) throw InputError("--future gives the rows ahead, so omit --horizon");
  const FromFit from = read_from(session);
  const ForecastOptions usual;
  const ForecastOptions options = {.horizon = args.count("horizon", usual.horizon),
                                   .future = args.has("future") ? session.read_table("future") : Data(),
                                   .draws = from.draws,
                                   .paths = path_options(args),
                                   .set = from.set,
                                   .only = args.text("only"),
                                   .particles = args.count("particles", usual.particles),
                                   .method = parse_filter_method(args.text("method", "auto")),
                                   .resampler = session.resampler(),
                                   .threshold = args.number("threshold", usual.threshold),
                                   .data = session.data_options(),
                                   .run = session.run_options(),
                                   .checkpoint = session.checkpoint()};
  const Forecast result = forecast(session.model(), session.data(), options);
  summarise(session, result, false);
  session.finish(result.run, [&] { return result.dataset(); });
}

}  // namespace

Command forecast_command() {
  const Options own = {{"horizon", "K", "how many rows ahead, at the data's spacing (default 10)"},
                       {"future", "FILE", "the times and covariates of the rows ahead"},
                       {"from", "FILE",
                        "a fit's --output, with its settings, or a CSV file with a row for each draw; --set then "
                        "changes only the future"},
                       {"unit", "COLUMN", "the column that splits a panel into series"},
                       {"only", "UNIT", "the one of those to forecast, with its own parameters of --from"},
                       {"particles", "N", "in the filter (default 10000), or in that of each draw (default 1000)"}};
  return {"forecast", "Draw paths onward from the last row of the data",
          takes::data() + takes::times() + takes::set() + own + takes::paths() + takes::method() + takes::resampling() +
              takes::device() + takes::output() + takes::checkpoint(),
          run_forecast, std::vector{Capability::States, Capability::Likelihood, Capability::Simulation}};
}

}  // namespace shoal::cli
