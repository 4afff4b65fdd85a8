#include "command/streaming_command.hpp"

#include <fmt/core.h>

#include <cmath>
#include <shoal/engine/checkpointing.hpp>

#include "command/replay_guard.hpp"
#include "io/formats.hpp"
#include "model/row_order.hpp"

namespace shoal::command {

// Answers one row of a stream. The text is a line of CSV, under a header if it is the first.
void StreamingCommand::show_answer(const Answer& answer, bool first) {
  std::string header = "time", line = format_time(answer.time, answer.dates);
  Summary row;
  row.add("time", answer.dates ? Summary::Value(line) : answer.time);
  for (const auto& [key, value] : answer.values) {
    row.add(key, value);
    header += "," + io::text_cell(key);
    line += std::isnan(value) ? "," : fmt::format(",{}", value);
  }
  row.add("device", answer.run.device).add("seed", answer.run.seed).add("seconds", answer.run.seconds);
  if (!first) return show(row, line + '\n');
  show(row, header + '\n' + line + '\n', fmt::format("device {}, seed {}\n", answer.run.device, answer.run.seed));
}

void StreamingCommand::answer_stream(DataOptions& data, RunOptions& run) {
  const std::string with = "with " + option_name("data", "-");
  if (writes_files()) {
    throw InputError(fmt::format("{} each row is answered on standard output, so there is no {} or {}", with,
                                 option_name("output"), option_name("report")));
  }
  if (!unit.empty()) throw InputError(with + " the rows are of one series, so there is no " + option_name("unit"));
  Checkpoint checkpoint = open_checkpoint(true);
  CsvStream stream("-", csv_options(data_source));
  const BoundModel* bound = nullptr;
  ReplayGuard guard;
  const auto state = [&](Archive& archive) {
    archive.record("stream").field("online", [&] { transfer_stream(archive); }).optional_field("guard", guard);
  };
  bool guarded = false;
  Archive as_resumed;  // The state on resuming, kept while the rows since then may turn out to be repeats.
  const auto refuse_repeats = [&](const Data& row, bool first) {
    if (first && checkpoint.resuming()) state(as_resumed);
    const std::optional<std::size_t> repeated = guard.add(row, bound->outline(), rows_taken());
    if (!guard.in_doubt()) as_resumed = {};
    if (!repeated) return;
    Archive earlier(as_resumed.bytes());
    state(earlier);
    if (!first) checkpoint.save(state);
    throw InputError(fmt::format(
        "standard input repeats the rows from row {0} on, which {1} has already counted: send only those after "
        "its {2} rows, or name the rows' times with {3}. The checkpoint still ends at row {2}",
        *repeated, checkpoint.path(), rows_taken(), option_name("time")));
  };
  const auto next_row = [&] {
    try {
      return stream.next();
    } catch (const Interrupted&) {
      if (bound != nullptr) checkpoint.poll(state);
      throw;
    }
  };
  while (std::optional<Data> row = next_row()) {
    apply_columns(*row, true);
    const bool first = bound == nullptr;
    if (first) {
      data = data_options(*row);
      connect(run);
      recall_seed(run, checkpoint);
      bound = &open_stream(checkpoint, *row);
      guarded = !detail::names_a_time_column(data.time) && !checkpoint.path().empty();
      checkpoint.restore(state);
    }
    if (guarded) refuse_repeats(*row, first);
    const Answer answer = take_row(*row);
    show_answer(answer, first);
    warn_at_once(answer.warnings);
    checkpoint.poll(state);
  }
  if (bound == nullptr) throw InputError("standard input has no rows");
  checkpoint.save(state);
}

}  // namespace shoal::command
