#include <shoal/io/csv_output.hpp>

#include "cli/paths.hpp"
#include "model/row_order.hpp"

namespace shoal::cli {
namespace {

void run_simulate(Session& session) {
  const Arguments& args = session.args;
  const bool has_data = args.has("data");
  if (has_data == args.has("rows") || (has_data && args.has("step"))) {
    throw InputError("simulate takes its rows' times either from --data FILE, or from --rows N and --step");
  }
  if (args.typed("paths") > 0 && args.typed("particles") > 0)
    throw InputError("--particles is another name for --paths: give one");
  const std::string time = detail::names_a_time_column(args.text("time")) ? args.text("time") : "time";
  SimulateOptions options = {.paths = path_options(args, args.count("particles", PathOptions().count)),
                             .set = args.values("set"),
                             .prior = args.flag("prior"),
                             .rows = args.count("rows", 0),
                             .step = args.number("step", 1),
                             .data = has_data ? session.data_options() : session.data_options(Data{{time, {}}}),
                             .run = session.run_options(),
                             .checkpoint = session.checkpoint()};
  if (args.typed("particles") > 0) options.paths.count = args.count("particles", 0);
  if (args.has("write-data")) options.paths.keep = std::max<std::size_t>(options.paths.keep, 1);
  const Simulation result =
      has_data ? simulate(session.model(), session.data(), options) : simulate(session.model(), options);
  summarise(session, result, true);
  session.add_file("write-data", [&](const std::string& path) { write_csv(result.table(0, time), path); });
  session.finish(result.run, [&] { return result.dataset(); });
}

}  // namespace

Command simulate_command() {
  const Options own = {{"rows", "N", "without --data, how many rows"},
                       {"step", "T", "without --data, the time between rows (default 1)"},
                       {"prior", "", "draw each path's parameters from the prior, except those of --set"},
                       {"write-data", "FILE", "write the first path as a CSV file that --data can read"},
                       {"particles", "N", "another name for --paths"}};
  return {"simulate", "Draw paths of the states and observations, and summarise them",
          takes::data() + takes::times() + takes::set() + own + takes::paths() + takes::device() + takes::output() +
              takes::checkpoint(),
          run_simulate, std::vector{Capability::Simulation}};
}

}  // namespace shoal::cli
