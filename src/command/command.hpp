#pragma once
// A command, as every front end sees it. To add one, derive from Command in a file of commands/, define
// `std::unique_ptr<Command> NAME_command()` there, and add a line to command_list.inl. A front end runs one like this:
//
//     const std::unique_ptr<Command> fit = pmmh_command();  // Or one of commands(), whose tables list their options.
//     fit->set_table("data", rows);
//     fit->set("draws", {"1000"});
//     fit->read_options();
//     fit->run({.construct = make_the_model});
//     use(fit->summary, fit->warnings, fit->dataset());

#include "algorithm/common/option_tables.hpp"
#include "command/session.hpp"
#include "support/option_name.hpp"

namespace shoal::command {

using enum Capability;

// Each object holds the options and the result of one run.
class Command : public Session {
 public:
  Command(std::string command, std::string what_it_does, std::vector<Capability> model_needs)
      : Session(std::move(command)), description(std::move(what_it_does)), needs(std::move(model_needs)) {}

  const std::string description;
  const std::vector<Capability> needs;  // What a model must offer. `describe` lists only the commands that need any.
  bool runs_on_ranks = true;            // Whether several MPI ranks can share it.
  std::string output, checkpoint_path;
  Summary summary;

  // These give an option a value, by its C++ name. Values are text, as in a config file, with an item for each
  // repetition. `data`, `inputs`, `future` and `from` also take a table, and `from` takes a fit's result.
  void set(const std::string& option, std::vector<std::string> values);
  void set_table(const std::string& option, Data rows);
  void set_fit(Dataset fit);

  // Adds the values of the config file, if there is one, and sets the members of all the options that have values.
  void read_options();
  bool writes_files();
  // Runs it, writes its files and shows its summary. A file that cannot be written is saved elsewhere, and an Error at
  // the end says where. Bad options or input are an InputError.
  void run(FrontEnd front_end);
  // The whole result, with attributes that say how it was made. It is empty for a command that has only a summary.
  const Dataset& dataset();

 protected:
  virtual void execute() = 0;

  // Adds an algorithm's table, and what `add_more` adds, between the options for the data and those for the run.
  template <class Options>
  void add_algorithm(Options& options, const std::function<void()>& add_more = nullptr) {
    add_data_options();
    if constexpr (requires { options.data; }) add_time_options();
    add_options(table, options);
    add_from_option(options);
    if (add_more) add_more();
    add_run_options(options.run);
    if constexpr (requires { options.checkpoint; }) add_output_options(), add_checkpoint_options();
    add_model_options();
  }
  // Adds the option `from`. It gives posterior draws to an algorithm that takes them, starting points to a fit, and
  // parameter values to any other command.
  template <class Options>
  void add_from_option(Options& options) {
    if constexpr (requires { options.parameters; }) {
      constexpr bool takes_starts = requires { options.chains; }
      || requires { options.starts; };
      table.add("from", &from_source.path, "FILE",
                takes_starts ? "start where a fit ended, with its settings, or at each row of a CSV file"
                             : "take the settings and held values of a fit");
      if constexpr (!requires { options.starts; }) {
        table.add("predictive", &predictive_, "", "ArviZ's groups log_likelihood and posterior_predictive")
            .spelled("no-predictive");
      }
      is_fit_ = true;
      read_from_ = [this, &options] { read_starts(*this, options.parameters, takes_starts); };
    } else {
      table.add("from", &from_source.path, "FILE",
                "take the parameters from a fit's output, or from a CSV file with a row for each draw");
      read_from_ = [this, &options] {
        if constexpr (requires { options.draws; }) {
          if (data_source.path != "-") return void(options.draws = read_from(*this, options.set));
        }
        read_estimate(*this, options.set);
      };
    }
  }
  void add_precision_option(Precision& precision);
  void add_output_options();
  void add_model_options();
  using FileCheck = void (*)(const std::string& path, const std::vector<std::string>& other_files);
  using FileWriter = std::function<void(const std::string& path)>;
  // Adds an option that names a file to write. Its path is checked before the run, so that no run is lost to it.
  void add_file(const std::string& option, std::string& path, const std::string& help, FileCheck check,
                FileWriter write);

  // Fills in the members of an algorithm's options that the shared groups stand for. The data's options are those of
  // `rows`, if given.
  template <class Options>
  void prepare(Options& options, const Data* rows = nullptr) {
    if constexpr (requires { options.data; }) options.data = rows != nullptr ? data_options(*rows) : data_options();
    if constexpr (requires { options.checkpoint; }) options.checkpoint = open_checkpoint();
    if constexpr (requires { options.set; }) profiled_values_ = options.set;
    if constexpr (requires { options.parameters; }) profiled_values_ = options.parameters.set;
    connect(options.run);
  }
  // With `after_every_row`, it saves at every chance unless the user gave an interval.
  Checkpoint open_checkpoint(bool after_every_row = false);
  void connect(RunOptions& run);

  // Completes the summary, writes the files, and shows `preface` and the summary. `result` must outlive dataset().
  void finish(const RunInfo& run, std::function<Dataset()> result = {}, const std::string& preface = "");
  template <class Result>
  void finish_with(const Result& result) {
    warn(result.warnings);
    finish(result.run, [&result] { return result.dataset(); });
  }
  void show(const Summary& what, const std::string& text, const std::string& remark = "");

 private:
  struct File {
    const std::string* path;
    FileCheck check;
    FileWriter write;
  };

  void add_run_options(RunOptions& run);
  void add_checkpoint_options();
  void check_files();
  void drop_from_of_later_commands();
  void add_predictions();

  bool profile_ = false, resume_ = false, is_fit_ = false, predictive_ = true;
  std::function<void()> read_from_;
  double checkpoint_every_ = 60;
  std::size_t threads_ = 0;
  std::string report_;
  ParameterValues profiled_values_;
  std::vector<File> files_;
  RunInfo run_;
  std::function<Dataset()> make_dataset_;
  std::optional<Dataset> dataset_;
};

#define SHOAL_COMMAND(name) std::unique_ptr<Command> name##_command();
#include "command/command_list.inl"
#undef SHOAL_COMMAND

// A new object of each command, in the order in which the help lists them.
std::vector<std::unique_ptr<Command>> commands();

}  // namespace shoal::command
