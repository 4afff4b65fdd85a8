#include <fmt/core.h>

#include <cmath>
#include <shoal/algorithm/filter/filter.hpp>
#include <shoal/engine/checkpointing.hpp>

#include "cli/command.hpp"
#include "cli/last_row.hpp"
#include "cli/panel.hpp"
#include "cli/replay_guard.hpp"
#include "cli/streams.hpp"
#include "io/formats.hpp"
#include "model/row_order.hpp"
#include "support/ranks.hpp"

namespace shoal::cli {
namespace {

FilterOptions options_of(Session& session, const Data& rows) {
  const Arguments& args = session.args;
  const FilterOptions usual;
  return {.particles = args.count("particles", usual.particles),
          .set = args.values("set"),
          .method = parse_filter_method(args.text("method", "auto")),
          .resampler = session.resampler(),
          .threshold = args.number("threshold", usual.threshold),
          .replicates = args.count("replicates", usual.replicates),
          .moments = !args.flag("no-moments"),
          .predicted = args.flag("predicted"),
          .quantiles = args.numbers("quantiles"),
          .genealogy = !args.flag("no-genealogy"),
          .data = session.data_options(rows),
          .run = session.run_options()};
}

// The answer to one row of a stream, as a line of CSV under a header, or a line of JSON.
void answer(Session& session, const FilterResult& result, bool first) {
  const std::string time = format_time(result.times[0], result.dates);
  Summary::Numbers numbers = {{"log_likelihood", result.log_likelihood}};
  const Dataset dataset = result.dataset();
  for (const Dataset::Variable& variable : dataset.group("filter").variables()) {
    numbers.emplace_back(variable.name, variable.values[0]);
  }
  if (session.args.flag("json")) {
    Summary line;
    line.add("time", result.dates ? Summary::Value(time) : result.times[0]);
    for (const auto& [name, value] : numbers) line.add(name, value);
    return session.print(
        line.add("device", result.run.device).add("seed", result.run.seed).add("seconds", result.run.seconds));
  }
  std::string header = "time", line = time;
  for (const auto& [name, value] : numbers) {
    header += "," + io::text_cell(name);
    line += std::isnan(value) ? "," : fmt::format(",{}", value);
  }
  if (first && is_first_rank()) print_error(fmt::format("device {}, seed {}\n", result.run.device, result.run.seed));
  session.print(first ? fmt::format("{}\n{}\n", header, line) : line + '\n');
}

void filter_stream(Session& session) {
  if (session.args.has("output") || session.args.has("report")) {
    throw InputError("with --data - each row is answered on standard output, so there is no --output or --report");
  }
  if (session.args.has("unit")) throw InputError("with --data - the rows are of one series, so there is no --unit");
  Checkpoint checkpoint = session.checkpoint(0);
  CsvStream stream("-", session.csv_options("data"));
  std::optional<OnlineFilter> online;
  ReplayGuard guard;
  const auto state = [&](Archive& archive) {
    archive.record("stream").field("online", *online).optional_field("guard", guard);
  };
  bool guarded = false;
  Archive as_resumed;  // kept while the rows since may turn out to be repeats
  const auto refuse_repeats = [&](const Data& row, bool first) {
    if (first && checkpoint.resuming()) state(as_resumed);
    const std::optional<std::size_t> repeated = guard.add(row, online->batch().model().outline(), online->rows());
    if (!guard.in_doubt()) as_resumed = {};
    if (!repeated) return;
    Archive earlier(as_resumed.bytes());
    state(earlier);
    if (!first) checkpoint.save(state);
    throw InputError(
        fmt::format("standard input repeats the rows from row {0} on, which {1} has already counted: send only those "
                    "after its {2} "
                    "rows, or name the rows' times with --time. The checkpoint still ends at row {2}",
                    *repeated, checkpoint.path(), online->rows()));
  };
  const auto next_row = [&] {
    try {
      return stream.next();
    } catch (const Interrupted&) {
      if (online) checkpoint.poll(state);
      throw;
    }
  };
  while (std::optional<Data> row = next_row()) {
    session.apply_columns(*row, true);
    const bool first = !online;
    if (first) {
      FilterOptions options = options_of(session, *row);
      recall_seed(options.run, checkpoint);
      online.emplace(session.model(), options);
      identify_run(checkpoint, "filter --data -", online->batch().model(), online->batch().sampler(), *row);
      guarded = !detail::names_a_time_column(options.data.time) && !checkpoint.path().empty();
      checkpoint.identify("filter method", name_of(online->batch().method()))
          .identify("parameters", fingerprint_of(online->batch().sampler().filter_inputs()))
          .restore(state);
    }
    if (guarded) refuse_repeats(*row, first);
    FilterResult result = online->update(*row);
    answer(session, result, first);
    session.warn_at_once(result.warnings);
    checkpoint.poll(state);
  }
  if (!online) throw InputError("standard input has no rows");
  checkpoint.save(state);
}

void run_filter(Session& session) {
  if (session.args.text("data") == "-") return filter_stream(session);
  FilterOptions options = options_of(session, session.data());
  options.checkpoint = session.checkpoint();
  if (session.args.has("unit")) return filter_units(session, options);
  const FilterResult result = filter(session.model(), session.data(), options);
  session.warn(result.warnings);

  double least_ess = INFINITY, resamplings = 0;
  for (std::size_t r = 0; r < result.times.size() && !std::isnan(result.ess[r]); ++r) {
    least_ess = std::min(least_ess, result.ess[r]);
    resamplings += result.resampled[r];
  }
  session.summary.add("log_likelihood", result.log_likelihood)
      .add("standard_error", result.standard_error)
      .add("collapsed_at", result.collapsed_at)
      .add("rows", result.times.size())
      .add("particles", options.particles)
      .add("replicates", options.replicates > 1 ? Summary::Value(result.replicates) : Summary::Value())
      .add("least_ess", least_ess)
      .add("resamplings", resamplings)
      .add("method", name_of(result.method))
      .add("parameters", result.parameters)
      .add("last_row", last_row(result.filtered, result.levels))
      .add_to_json("low_ess_steps",
                   std::vector<std::uint64_t>(result.low_ess_steps.begin(), result.low_ess_steps.end()));
  session.finish(result.run, [&] { return result.dataset(); });
}

}  // namespace

Command filter_command() {
  const Options own = {{"replicates", "K", "pool K independent filters, and give a standard error"},
                       {"quantiles", "LEVELS", "add filtered quantiles, such as 0.025,0.5,0.975"},
                       {"predicted", "", "add the states' moments before each row's observations"},
                       {"no-moments", "", "leave out the filtered moments"},
                       {"no-genealogy", "", "leave out the multinomial resampler's standard error"}};
  return {"filter", "Estimate the log-likelihood and the states; --data - answers each row as it arrives",
          takes::data() + takes::times() + takes::unit() + takes::set() + takes::particles(FilterOptions().particles) +
              own + takes::method() + takes::resampling() + takes::device() + takes::output() + takes::checkpoint(),
          run_filter, std::vector{Capability::States, Capability::Likelihood}};
}

}  // namespace shoal::cli
