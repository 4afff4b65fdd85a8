// The part of a Command that comes before its algorithm runs: the shared groups of options, and their values.

#include "command/command.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <shoal/backend/profile.hpp>
#include <shoal/support/communicator.hpp>

#include "command/session.hpp"

namespace shoal::command {

std::vector<std::unique_ptr<Command>> commands() {
  std::vector<std::unique_ptr<Command>> all;
#define SHOAL_COMMAND(name) all.push_back(name##_command());
#include "command/command_list.inl"  // NOLINT(readability-duplicate-include)
#undef SHOAL_COMMAND
  return all;
}

void Command::add_precision_option(Precision& precision) {
  constexpr EnumNames<Precision, 2> names = {"precision", {name_of(Precision::Double), name_of(Precision::Single)}};
  table.add("precision", choice_of(precision, names), "P", "the precision of the particles");
}

void Command::add_run_options(RunOptions& run) {
  table.add("device", &run.device, "D", "auto, cpu, gpu, opencl, or an OpenCL device's index or part of its name");
  add_precision_option(run.precision);
  table.add("seed", &run.seed, "S", "fixes every draw; by default a fresh one, which is reported");
  table.add("threads", &run.threads, "K", "the most CPU threads to use; by default every core");
  table.add("local_size", &run.local_size, "N", "the work-group size on an OpenCL device; by default it is chosen");
  table.add("profile", &profile_, "", "report the time of each line of the model, and of each OpenCL kernel");
}

void Command::add_checkpoint_options() {
  table.add("checkpoint", &checkpoint_path, "FILE", "save the run at intervals, and when it is interrupted");
  table.add("checkpoint_every", &checkpoint_every_, "SECONDS", "the interval between saves");
  table.add("resume", &resume_, "", "go on from the checkpoint");
}

void Command::add_model_options() {
  table.add("option", &model_options, "NAME=VALUE", "one of the model's options");
  table.add("config", &config, "FILE", "more options, as lines of NAME = VALUE");
}

void Command::set(const std::string& option, std::vector<std::string> values) {
  const auto found = std::ranges::find(table, option, &Option::name);
  if (found == table.end()) throw InputError(fmt::format("{} has no option {}", name, option_name(option)));
  if (values.size() > 1 && !found->repeatable()) throw InputError(option_name(option) + " takes one value");
  // An option such as `moments` has the flag --no-moments. Its given values are those of the flag, so they are negated
  // here.
  if (found->negated && !values.empty()) values = {found->truth_of(values[0]) ? "false" : "true"};
  found->given = std::move(values);
}

void Command::set_table(const std::string& option, Data rows) {
  const std::array sources = {&data_source, &inputs_source, &future_source, &from_source};
  const auto* found = std::ranges::find(sources, option, &Source::name);
  if (found == sources.end()) throw InputError(option_name(option) + " does not take a table");
  set(option, {"the table " + option_name(option)});
  (*found)->table = std::move(rows);
}

void Command::set_fit(Dataset fit) {
  set(from_source.name, {"the fit"});
  from_fit = std::move(fit);
}

void Command::read_options() {
  table.of(&config)->read();
  if (table.given(&config)) unit_in_config = add_config(config, table);
  for (const Option& option : table) option.read();
}

// One config file may serve both a fit and the later commands that use its result, whose `from` then names the fit's
// own output. The fit must not start from that file.
void Command::drop_from_of_later_commands() {
  Option* from = table.of(&from_source.path);
  if (!is_fit_ || !has(from_source) || from->typed() > 0) return;
  namespace fs = std::filesystem;
  std::error_code unknown;
  const bool exists = fs::exists(from_source.path, unknown);
  if (exists && !fs::equivalent(from_source.path, output, unknown)) return;
  warn_at_once({fmt::format("{} does not start from {}, which {} names, since that file {}", name, from_source.path,
                            config, exists ? "is its own output" : "does not exist")});
  from->given.clear(), from->in_file = 0, from_source.path.clear();
}

void Command::run(FrontEnd front_end) {
  front = std::move(front_end);
  if (!runs_on_ranks && Communicator::current().size() > 1) {
    throw InputError(fmt::format("{} cannot be shared among ranks: run it without mpirun", name));
  }
  drop_from_of_later_commands();
  check_files();
  try {
    if (has(from_source)) read_from_();
    execute();
  } catch (...) {
    warn_at_once();
    throw;
  }
}

Checkpoint Command::open_checkpoint(bool after_every_row) {
  const bool has_interval = table.given(&checkpoint_every_);
  if (!table.given(&checkpoint_path)) {
    if (!resume_ && !has_interval) return {};
    throw InputError(option_name(resume_ ? "resume" : "checkpoint_every") + " needs " +
                     option_name("checkpoint", "FILE"));
  }
  const double seconds = after_every_row && !has_interval ? 0 : checkpoint_every_;
  Checkpoint checkpoint(checkpoint_path, seconds, resume_);
  checkpoint.connect(front.should_stop, front.warn);
  // A stream that is saved after every row has nothing more to save when it is stopped.
  if (front.on_checkpoint && (seconds > 0 || !after_every_row)) front.on_checkpoint();
  return checkpoint;
}

void Command::connect(RunOptions& run) {
  threads_ = run.threads;
  run.progress = front.progress;
  run.should_stop = front.should_stop;
  run.warn = front.warn;
  if (profile_) start_backend_profile();
}

}  // namespace shoal::command
