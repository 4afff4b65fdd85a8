// The half of a Session that writes and prints.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <shoal/io/csv_output.hpp>
#include <shoal/io/dataset_file.hpp>
#include <shoal/io/report.hpp>

#include "cli/profile.hpp"
#include "cli/session.hpp"
#include "cli/streams.hpp"
#include "io/formats.hpp"
#include "support/ranks.hpp"

namespace shoal::cli {
namespace {

constexpr std::size_t most_warnings = 100;  // that are kept for the summary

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

// Nothing if the file is at `path`; otherwise why not, and where it is.
std::optional<std::string> write_or_rescue(const std::string& path, const Session::FileWriter& write) {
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

}  // namespace

void Session::prepare_files() const {
  // With a checkpoint, a hang-up saves the run and stops it.
  if (!args.has("checkpoint") && (args.has("output") || args.has("report") || args.has("write-data")))
    outlive_terminal();
  if (!is_first_rank()) return;
  if (args.has("write-data")) check_csv_output(args.text("write-data"), other_files("write-data"));
  if (args.has("output")) check_output(args.text("output"), other_files("output"));
  if (args.has("report")) check_report(args.text("report"), other_files("report"));
  if (!args.has("output") || args.typed("output") > 0) return;
  // One file of options serves every command, so a quick filter would take the place of a long fit.
  if (const std::string other = io::command_behind(args.text("output")); !other.empty() && other != command_) {
    throw InputError(
        fmt::format("{} names the output {}, which holds the result of {}: give --output on the command line",
                    args.text("config"), args.text("output"), other));
  }
}

// Every option that names a file is listed here, so that no output can overwrite one.
std::vector<std::string> Session::other_files(const std::string& own) const {
  std::vector<std::string> paths;
  for (const char* option :
       {"data", "inputs", "future", "from", "config", "checkpoint", "output", "report", "write-data"}) {
    if (option != own) paths.push_back(args.text(option));
  }
  return paths;
}

void Session::warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (is_first_rank()) unshown_warnings_ += fmt::format("warning: {}\n", warning);
    if (warnings_.size() < most_warnings) warnings_.push_back(warning);
  }
}

void Session::warn_at_once(const std::vector<std::string>& warnings) {
  warn(warnings);
  show_warnings();
}

void Session::show_warnings() noexcept {
  progress_.clear();
  print_error(unshown_warnings_);
  unshown_warnings_.clear();
}

void Session::print(const std::string& text) {
  if (!is_first_rank()) return;
  show_warnings();
  print_out(text);
}

void Session::add_file(const std::string& option, FileWriter write) {
  if (args.has(option)) files_.emplace_back(args.text(option), std::move(write));
}

void Session::finish(const RunInfo& run, const std::function<Dataset()>& result, const std::string& preface) {
  const std::string name = class_name(model());
  summary.add("device", run.device).add("precision", name_of(run.precision)).add("seed", run.seed);
  summary.add("seconds", run.seconds).add_to_json("model", name).add_to_json("warnings", warnings_);
  add_traffic(summary);
  if (!is_first_rank()) return;

  std::optional<Dataset> made;
  const auto dataset = [&]() -> const Dataset& {
    if (made) return *made;
    made = result();
    made->set("model", name).set("command", command_).set("options", args.line());
    made->set("seed", run.seed).set("device", run.device).set("precision", name_of(run.precision));
    // A batch job's standard error is soon lost, and its result would then look sound.
    if (!warnings_.empty()) made->set("warnings", fmt::format("{}", fmt::join(warnings_, "\n")));
    return *made;
  };
  add_file("output", [&](const std::string& path) { write_dataset(dataset(), path); });
  add_file("report",
           [&](const std::string& path) { Report(fmt::format("{}: {}", name, command_)).add(dataset()).write(path); });
  std::vector<std::string> failures;
  for (const auto& [path, write] : std::exchange(files_, {})) {
    if (const auto failure = write_or_rescue(path, write)) failures.push_back(*failure);
  }

  const std::string text = args.flag("json") ? summary.json() : preface + summary.text();
  try {
    print(text);
  } catch (const Error& error) {
    if (!args.has("output")) print_error(text);
    failures.emplace_back(error.what());
  }
  if (args.flag("profile")) print_error(finish_profile(*this, run.precision));
  if (!failures.empty()) throw Error(fmt::format("{}", fmt::join(failures, "\n")));
}

}  // namespace shoal::cli
