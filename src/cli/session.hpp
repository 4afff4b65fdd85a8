#pragma once
// One run of a command: the options that commands share, turned into what library calls take, and the way out.

#include <shoal/backend/run_options.hpp>
#include <shoal/engine/sampler.hpp>
#include <shoal/io/csv.hpp>
#include <shoal/model/bound_model.hpp>
#include <shoal/support/checkpoint.hpp>
#include <shoal/support/dataset.hpp>

#include "cli/arguments.hpp"
#include "cli/progress_line.hpp"
#include "cli/summary.hpp"

namespace shoal::cli {

// The groups that a command adds to its own options. Every command has --option, --json, --config and --help.
namespace takes {
Options data();                        // --data, --column, --decimal, --encoding: data()
Options times();                       // --time, --start, --inputs: data_options()
Options set();                         // --set: args.values("set")
Options particles(std::size_t usual);  // --particles: args.count("particles", usual)
Options method();                      // --method: parse_filter_method(args.text("method", "auto"))
Options resampling();                  // --resampler, --threshold: resampler(), args.number("threshold", 0.5)
Options device();      // --device, --precision, --seed, --threads, --local-size, --profile: run_options()
Options output();      // --output, --report: finish()
Options checkpoint();  // --checkpoint, --checkpoint-every, --resume: checkpoint()
Options always();
}  // namespace takes

using Constructor = std::function<std::unique_ptr<Model>()>;

class Session {
 public:
  // Checks the paths that will be written, so that no run is lost to one.
  Session(std::string command, Arguments arguments, Constructor construct);
  Session(const Session&) = delete;
  ~Session() { show_warnings(); }

  Arguments args;
  Summary summary;  // a command adds its own entries, and finish() the rest

  const Data& data();                          // an InputError without --data
  Data read_table(const std::string& option);  // another option's file, with --column applied
  void replace_data(Data table) { data_ = std::move(table); }
  CsvOptions csv_options(const std::string& option);
  void apply_columns(Data& table, bool is_data);  // --column; a header that no table has is an error in the data
  const Model& model();                           // with --option, and with the data if a file was given

  DataOptions data_options();
  DataOptions data_options(const Data& rows);  // whose times decide whether --start is a date
  RunOptions run_options();
  Resampler resampler() const;
  // Also makes SIGINT and SIGTERM save before they stop the run, unless it saves at every chance anyway.
  Checkpoint checkpoint(double usual_seconds = 60) const;

  // A result's warnings wait for its files, since printing may block. Those about the input should not wait for the
  // run.
  void warn(const std::vector<std::string>& warnings);
  void warn_at_once(const std::vector<std::string>& warnings);

  using FileWriter = std::function<void(const std::string& path)>;
  // Has finish() write the file that an option names, if it was given.
  void add_file(const std::string& option, FileWriter write);
  // Writes --output, --report and the other files, and then prints `preface` and the summary. A file that cannot be
  // written is saved elsewhere, and the Error at the end says where.
  void finish(const RunInfo& run, const std::function<Dataset()>& result = {}, const std::string& preface = "");
  void print(const std::string& text);  // to standard output, at once
  void print(const Summary& what) { print(args.flag("json") ? what.json() : what.text()); }

 private:
  const Data& table_as_read(const std::string& option);
  bool is_in_other_table(const std::string& header);
  void prepare_files() const;
  std::vector<std::string> other_files(const std::string& own) const;
  void warn_of_empty_columns();
  void show_warnings() noexcept;

  std::string command_;
  Constructor construct_;
  std::map<std::string, Data> tables_;
  std::optional<Data> data_;
  std::unique_ptr<Model> model_;
  std::vector<std::string> warnings_;
  std::string unshown_warnings_;
  std::vector<std::pair<std::string, FileWriter>> files_;
  ProgressLine progress_;
};

}  // namespace shoal::cli
