// The part of a Command that deals with its result: the files, the end of the summary, and the profile.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <shoal/algorithm/check/check.hpp>
#include <shoal/backend/choice.hpp>
#include <shoal/backend/profile.hpp>
#include <shoal/engine/chunk_sizer.hpp>
#include <shoal/io/dataset_file.hpp>
#include <shoal/io/report.hpp>

#include "algorithm/diagnostics/trial.hpp"
#include "command/command.hpp"
#include "io/formats.hpp"
#include "support/ranks.hpp"
#include "support/recorded_options.hpp"

namespace shoal::command {
namespace {

void add_traffic(Summary& summary) {
  const Communicator& ranks = Communicator::current();
  if (ranks.size() == 1) return;
  const Communicator::Traffic own = ranks.traffic();
  std::uint64_t messages = 0, bytes = 0;
  for (const auto& sent : ranks.gather(std::pair(own.messages, own.bytes)))
    messages += sent.first, bytes += sent.second;
  summary.add_to_json("ranks", ranks.size()).add_to_json("mpi_rounds", own.rounds);
  summary.add_to_json("mpi_messages", messages).add_to_json("mpi_bytes", bytes);
}

// Writes a file to `path`, or to a fallback place if that fails. In that case it returns a message with the reason and
// the place.
std::optional<std::string> write_or_rescue(const std::string& path,
                                           const std::function<void(const std::string&)>& write) {
  try {
    write(path);
    return std::nullopt;
  } catch (const std::exception& error) {
    std::string other = save_somewhere(path, write);
    if (other.empty() && io::extension_of(path) == ".nc") {
      other = save_somewhere(std::filesystem::path(path).replace_extension(".csv"), write);
    }
    return fmt::format("{}; {}", error.what(),
                       other.empty() ? "nor could it be saved elsewhere" : "it is saved as " + other);
  }
}

// The time of each line of the model and, after a run on an OpenCL device, of each kernel. A device cannot say which
// line a kernel is in, so the lines are then timed in a short trial on the CPU.
std::string profile_text(Session& session, const ParameterValues& values, Precision precision) {
  constexpr double seconds = 0.2;
  constexpr std::size_t rows = 200;
  const auto [lines, kernels] = finish_backend_profile();
  if (kernels.empty()) return lines.empty() ? "the run was too short to profile\n" : lines;
  try {
    const TrialOptions options = {.particles = 1024, .set = values, .run = {.precision = precision, .seed = 1}};
    const BoundModel model(session.model(), session.data(), session.data_options());
    start_backend_profile();
    for (const Stopwatch clock; clock.seconds() < seconds;) run_trial(model, options, host_backend(precision, 1), rows);
    return kernels + "\nIn a short trial on the CPU:\n" + finish_backend_profile().lines;
  } catch (const Error&) {
    finish_backend_profile();
    return kernels + "\nFor the time of each line of the model, run it with " + option_name("device", "cpu") + ".\n";
  }
}

}  // namespace

void Command::add_file(const std::string& option, std::string& path, const std::string& help, FileCheck check,
                       FileWriter write) {
  table.add(option, &path, "FILE", help);
  files_.push_back({&path, check, std::move(write)});
}

void Command::add_output_options() {
  add_file("output", output, "write the full result, as .csv or .nc", check_output,
           [this](const std::string& path) { write_dataset(dataset(), path); });
  add_file("report", report_, "write a page of plots, as .html", check_report, [this](const std::string& path) {
    Report(fmt::format("{}: {}", class_name(model()), name)).add(dataset()).write(path);
  });
}

bool Command::writes_files() {
  return std::ranges::any_of(files_, [&](const File& file) { return table.given(file.path); });
}

void Command::check_files() {
  if (!is_first_rank()) return;
  for (const File& file : files_) {
    std::vector<std::string> others;  // No output may overwrite a file that another option names.
    for (const Option& option : table) {
      if (option.placeholder == "FILE" && option.address() != file.path) others.push_back(option.text());
    }
    if (table.given(file.path)) file.check(*file.path, others);
  }
  if (!table.given(&output) || table.of(&output)->typed() > 0) return;
  // Commands that share a config file share its `output`, so a quick filter could overwrite the result of a long fit.
  if (const std::string other = io::command_behind(output); !other.empty() && other != name) {
    throw InputError(fmt::format("{} names the output {}, which holds the result of {}: give {} on the command line",
                                 config, output, other, option_name("output")));
  }
}

// ArviZ reads these groups from NetCDF or from memory. In a CSV file they would take a line for each value.
void Command::add_predictions() {
  if (!is_fit_ || !predictive_ || !has(data_source) || data_source.path == "-") return;
  if (writes_files() && io::extension_of(output) != ".nc") return;
  try {
    add_predictive_groups(*dataset_, model(), data(), {.seed = run_.seed, .threads = threads_});
  } catch (const Error& error) {  // The fit itself must not be lost to this.
    warn({fmt::format("the result lacks some of ArviZ's predictive groups: {}", error.what())});
  }
}

const Dataset& Command::dataset() {
  if (dataset_) return *dataset_;
  dataset_ = make_dataset_ ? make_dataset_() : Dataset();
  add_predictions();
  dataset_->set("model", class_name(model())).set("command", name).set("options", record_of(table));
  dataset_->set("seed", run_.seed).set("device", run_.device).set("precision", name_of(run_.precision));
  // The warnings are stored with the result, because what a batch job writes to stderr is easily lost.
  if (!warnings.empty()) dataset_->set("warnings", fmt::format("{}", fmt::join(warnings, "\n")));
  return *dataset_;
}

void Command::show(const Summary& what, const std::string& text, const std::string& remark) {
  warn_at_once();
  if (front.show && is_first_rank()) front.show(what, text, remark);
}

void Command::finish(const RunInfo& run, std::function<Dataset()> result, const std::string& preface) {
  run_ = run;
  make_dataset_ = std::move(result);
  summary.add("device", run.device).add("precision", name_of(run.precision)).add("seed", run.seed);
  summary.add("seconds", run.seconds).add_to_json("model", class_name(model())).add_to_json("warnings", warnings);
  add_traffic(summary);
  if (!is_first_rank()) return;

  std::vector<std::string> failures;
  for (const File& file : files_) {
    if (!table.given(file.path)) continue;
    if (const auto failure = write_or_rescue(*file.path, file.write)) failures.push_back(*failure);
  }
  try {
    show(summary, preface + summary.text());
  } catch (const Error& error) {
    failures.emplace_back(error.what());
  }
  if (profile_ && front.show_profile) front.show_profile(profile_text(*this, profiled_values_, run.precision));
  if (!failures.empty()) throw Error(fmt::format("{}", fmt::join(failures, "\n")));
}

}  // namespace shoal::command
