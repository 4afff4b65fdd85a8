#include "cli/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>

#include "cli/profile.hpp"
#include "cli/streams.hpp"
#include "data/data_table.hpp"
#include "io/formats.hpp"
#include "model/declarations.hpp"
#include "model/row_order.hpp"
#include "support/lists.hpp"
#include "support/ranks.hpp"

namespace shoal::cli {
namespace {

std::atomic<bool> signalled = false;

bool was_signalled() { return signalled; }

// Makes a signal stop the command's run, after a save. A second signal ends the process at once.
void stop_on_signals() {
  signalled = false;
  struct sigaction action = {};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // A closing terminal may send two hang-ups, and the second must not end the save. Under nohup they stay ignored.
  struct sigaction before = {};
  action.sa_flags = SA_RESTART;
  if (sigaction(SIGHUP, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

void print_warning(const std::string& warning) {
  if (is_first_rank()) print_error("warning: " + warning + '\n');
}

// After a slip in NAME, the column that does have the model's name would be read instead.
void check_column_names(const Arguments& args, const Model& model, const Data& data) {
  const detail::Declarations& declared = declarations_of(model);
  for (const auto& [name, header] : args.pairs("column")) {
    const auto is_it = [wanted = detail::folded(name)](const std::string& own) {
      return detail::folded(own) == wanted;
    };
    const std::array<std::string, 4> others = {args.text("time"), args.text("unit"), "time", "weight"};
    if (std::ranges::any_of(declared.taken, is_it) || std::ranges::any_of(others, is_it)) continue;
    const BoundModel traced(model, data, {}, DataUse::Describe);
    if (declared.asked_for_columns) return;
    throw InputError(
        fmt::format("--column {}={}: {} reads no column named '{}'", name, header, traced.outline().name, name));
  }
}

}  // namespace

Options takes::data() {
  return {{"data", "FILE", "a CSV file, whose columns are matched by name"},
          {"column", "NAME=HEADER", "read the model's NAME from the column HEADER; repeatable", true},
          {"decimal", "[TABLE=]MARK", "the decimal mark: auto (the default), point or comma", true},
          {"encoding", "[TABLE=]NAME",
           "such as windows-1252 or UTF-16 (default UTF-8); TABLE is data, inputs, future or from", true}};
}

Options takes::times() {
  return {{"time", "COLUMN", "the column of times or dates; by default, or with none, rows are at 1, 2, 3..."},
          {"start", "T", "the time of the initial state; by default the model's, or else the first row's"},
          {"inputs", "FILE", "covariates at times of their own, which are interpolated"}};
}

Options takes::set() { return {{"set", "NAME=VALUE", "a parameter's value; repeatable", true}}; }

Options takes::particles(std::size_t usual) {
  return {{"particles", "N", fmt::format("the number of particles, such as 100000 or 1e5 (default {})", usual)}};
}

Options takes::method() {
  return {{"method", "M",
           "the filter: bootstrap, guided, auxiliary, or auto (the default), which uses all that the model has"}};
}

Options takes::resampling() {
  return {{"resampler", "SCHEME",
           "systematic (the default), stratified, multinomial, residual, residual-stratified or residual-systematic"},
          {"threshold", "SHARE",
           "resample when the ESS is below this share of the particles; 0 is never and 1 always "
           "(default 0.5)"}};
}

Options takes::device() {
  return {{"device", "D", "auto (the default), cpu, gpu, opencl, or an OpenCL device's index or part of its name"},
          {"precision", "P", "double (the default) or single"},
          {"seed", "S", "fixes every draw; by default a fresh one, which is reported"},
          {"threads", "K", "the most CPU threads to use; by default every core"},
          {"local-size", "N", "the work-group size on an OpenCL device; by default it is chosen"},
          {"profile", "", "print the time of each line of the model, and of each OpenCL kernel, to standard error"}};
}

Options takes::output() {
  return {{"output", "FILE", "write the full result, as .csv or .nc"},
          {"report", "FILE", "write a page of plots, as .html"}};
}

Options takes::checkpoint() {
  return {{"checkpoint", "FILE", "save the run at intervals, and on SIGINT, SIGTERM or SIGHUP"},
          {"checkpoint-every", "SECONDS", "the interval (default 60)"},
          {"resume", "", "go on from the checkpoint"}};
}

Options takes::always() {
  return {{"option", "NAME=VALUE", "one of the model's options; repeatable", true},
          {"json", "", "print one JSON object instead of the table"},
          {"config", "FILE", "more options, as lines of NAME = VALUE"},
          {"help", "", "print this help"}};
}

Session::Session(std::string command, Arguments arguments, Constructor construct)
    : args(std::move(arguments)), command_(std::move(command)), construct_(std::move(construct)) {
  args.flag("json");
  prepare_files();
}

CsvOptions Session::csv_options(const std::string& option) {
  const std::string mark = value_for_table(args.all("decimal"), option);
  return {.decimal = parse_decimal_mark(mark.empty() ? "auto" : mark),
          .warn = [this](const std::string& warning) { warn_at_once({warning}); },
          .encoding = value_for_table(args.all("encoding"), option),
          .should_stop = was_signalled};
}

// Each file is read once, since it may be a pipe.
const Data& Session::table_as_read(const std::string& option) {
  if (!tables_.contains(option)) tables_[option] = read_csv(args.text(option), csv_options(option));
  return tables_[option];
}

bool Session::is_in_other_table(const std::string& header) {
  return std::ranges::any_of(std::array{"inputs", "future", "from"}, [&](const std::string& option) {
    if (!args.has(option) || (option == "from" && io::is_result_file(args.text(option)))) return false;
    return table_as_read(option).has(header);
  });
}

// After a slip in HEADER, the column that has the model's name would be read instead.
void Session::apply_columns(Data& table, bool is_data) {
  const Data original = table;
  for (const auto& [name, header] : args.pairs("column")) {
    if (original.has(header) || (is_data && !is_in_other_table(header))) table.alias(name, header);
  }
}

Data Session::read_table(const std::string& option) {
  Data table = table_as_read(option);
  apply_columns(table, option == "data");
  return table;
}

const Data& Session::data() {
  if (!args.has("data")) throw InputError(fmt::format("{} needs --data FILE", command_));
  if (!data_) data_ = read_table("data");
  return *data_;
}

const Model& Session::model() {
  if (model_) return *model_;
  const ModelOptions options = args.pairs("option");
  const Data table = data_ || (args.has("data") && args.text("data") != "-") ? data() : Data();
  const Data ordered = detail::in_time_order(table, args.text("time"), args.text("unit"));
  const detail::Construction construction(options, ordered);
  model_ = construct_();
  check_column_names(args, *model_, table);
  if (data_ && command_ != "simulate" && command_ != "describe") warn_of_empty_columns();
  return *model_;
}

// A fit to no values at all gives back its prior, and looks as if it had converged.
void Session::warn_of_empty_columns() {
  std::vector<std::string> empty;
  for (const std::string& name : declarations_of(*model_).names[detail::Role::Observed]) {
    if (data().has(name) && std::ranges::all_of(data().column(name), [](double y) { return std::isnan(y); })) {
      empty.push_back(name);
    }
  }
  if (!empty.empty())
    warn_at_once({fmt::format("every value of {} is missing in {}", listed(empty), args.text("data"))});
}

DataOptions Session::data_options() {
  // The units would otherwise run on from each other, as one long series.
  if (const std::string unit = args.passed_over("unit"); !unit.empty() && data().has(unit)) {
    const std::vector<std::string> labels = data().labels(unit);
    if (std::ranges::adjacent_find(labels, std::not_equal_to()) != labels.end()) {
      throw InputError(fmt::format("{} takes one series, but {} splits {} by {}: give it the rows of one unit",
                                   command_, args.text("config"), args.text("data"), unit));
    }
  }
  return data_options(data());
}

DataOptions Session::data_options(const Data& rows) {
  DataOptions options = {.time = args.text("time"), .unit = args.text("unit")};
  if (args.has("inputs")) options.inputs = read_table("inputs");
  if (args.has("start")) {
    options.start =
        parse_time(args.text("start"), detail::names_a_time_column(options.time) && rows.holds_dates(options.time));
  }
  return options;
}

RunOptions Session::run_options() {
  const std::string precision = args.text("precision", "double");
  if (precision != "double" && precision != "single") {
    throw InputError(fmt::format("--precision takes double or single, but it is given '{}'", precision));
  }
  if (args.flag("profile")) start_profile();
  return {.device = args.text("device", "auto"),
          .precision = precision == "single" ? Precision::Single : Precision::Double,
          .seed = args.has("seed") ? std::optional(args.count("seed", 0)) : std::nullopt,
          .threads = args.count("threads", 0),
          .local_size = args.count("local-size", 0),
          .progress =
              [this](const Progress& progress) {
                if (is_first_rank()) progress_.show(progress);
              },
          .should_stop = was_signalled,
          .warn = print_warning};
}

Resampler Session::resampler() const { return parse_resampler(args.text("resampler", "systematic")); }

Checkpoint Session::checkpoint(double usual_seconds) const {
  if (!args.has("checkpoint")) {
    if (args.flag("resume")) throw InputError("--resume needs --checkpoint FILE");
    if (args.has("checkpoint-every")) throw InputError("--checkpoint-every needs --checkpoint FILE");
    return {};
  }
  const double seconds = args.number("checkpoint-every", usual_seconds);
  Checkpoint checkpoint(args.text("checkpoint"), seconds, args.flag("resume"));
  checkpoint.connect(was_signalled, print_warning);
  if (seconds > 0 || usual_seconds > 0) stop_on_signals();
  return checkpoint;
}

}  // namespace shoal::cli
