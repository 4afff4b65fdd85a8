#pragma once
// What a command works from: its options, its front end, and the tables and the model that those give.

#include <shoal/io/csv.hpp>
#include <shoal/model/bound_model.hpp>
#include <shoal/support/dataset.hpp>

#include "command/summary.hpp"
#include "support/options.hpp"

namespace shoal::command {

// All that a command asks of the program that runs it. Only `construct` is required.
struct FrontEnd {
  std::function<std::unique_ptr<Model>()> construct;
  ProgressCallback progress;
  StopCallback should_stop;
  WarningCallback warn;
  // Shows the summary of the run, or of one row of a stream. `text` says the same for a person to read, and `remark`
  // goes beside that text without being part of it.
  std::function<void(const Summary&, const std::string& text, const std::string& remark)> show;
  std::function<void(const std::string&)> show_profile;
  // Called when the run has opened a checkpoint, so that stopping it through should_stop would save work.
  std::function<void()> on_checkpoint;
};

class Session {
 public:
  // A table that an option names: a file, unless the front end has put the table itself here.
  struct Source {
    std::string name, path;
    std::optional<Data> table;
  };

  explicit Session(std::string command) : name(std::move(command)) {}
  Session(const Session&) = delete;  // The table of options points at its members.
  virtual ~Session() = default;

  const std::string name;  // The command's.
  OptionTable table;
  FrontEnd front;
  std::vector<std::string> warnings;  // Only the first hundred are kept, but FrontEnd::warn receives all.

  Source data_source{"data"}, inputs_source{"inputs"}, future_source{"future"}, from_source{"from"};
  std::optional<Dataset> from_fit;  // The result that `from` stands for, if the front end holds it in memory.
  ModelOptions model_options;
  std::optional<Data> fitted_data;               // If it is set, the model is constructed from this in place of `data`.
  Option::NamedTexts columns;                    // Pairs of a model's name and the header of the column to read for it.
  std::vector<std::string> decimals, encodings;  // Each is VALUE, or TABLE=VALUE for one table.
  std::string time, start, unit, config;
  std::string unit_in_config;      // The config file's `unit`, if this command has no such option.
  bool reads_observations = true;  // If not, the data may leave them all missing.

  void add_data_options();
  void add_time_options();
  void add_unit_option() {
    table.add("unit", &unit, "COLUMN", "the column that names a panel's series, or the elements of the model's arrays");
  }

  bool has(const Source& source) { return table.given(&source.path); }
  bool from_is_a_fit();                    // It may also be a plain table of draws.
  const Data& data();                      // An InputError if there is none.
  Data read_table(Source& source);         // With `columns` applied.
  Data like_data(const Data& rows) const;  // With a line for each unit and time, if the data's file is so.
  void replace_data(Data rows) { data_ = std::move(rows); }
  CsvOptions csv_options(const Source& source);
  // Applies `columns`. A header that no table has is reported as missing from the data.
  void apply_columns(Data& rows, bool is_data);
  const Model& model();  // Constructed with its options, and with the data if there is any.
  DataOptions data_options();
  DataOptions data_options(const Data& rows);  // The times of `rows` decide whether `start` is a date.

  // A result's warnings wait until its files are written, since showing them may block.
  void warn(const std::vector<std::string>& more);
  void warn_at_once(const std::vector<std::string>& more = {});

 private:
  const Data& table_as_read(Source& source);
  bool is_in_other_table(const std::string& header);
  void check_column_names(const Data& rows);
  void construct_model(const Data& rows);
  void put_units_side_by_side(const Data& rows);
  void warn_of_empty_columns();

  std::optional<Data> data_;
  std::unique_ptr<Model> model_;
  // What `unit` was and its labels, if those turned out to be the elements of the model's arrays.
  std::string units_of_arrays_;
  std::vector<std::string> element_labels_;
  std::vector<std::string> unshown_warnings_;
};

// Of an option's values, each either VALUE or TABLE=VALUE, the one that holds for a table; empty if none does.
std::string value_for_table(const std::vector<std::string>& values, const std::string& table);

// The next three functions read the option `from`. In each, the session inherits the fit's settings for any option that
// it was not given. read_from() returns the draws. It keeps the values of `set` that override them, and removes those
// that were only the fit's starting point.
Data read_from(Session& session, ParameterValues& set);
// Adds the fit's estimate to `set`, for a command that runs at one set of parameters.
void read_estimate(Session& session, ParameterValues& set);
// Gives a new fit its starting points, and the earlier fit's choice of what to estimate.
void read_starts(Session& session, ParameterChoice& choice, bool takes_starts);

// Adds a file's values to a table's options, except those that the values already given override. It passes over the
// options of other commands. If `unit` is among those, it returns its value.
std::string add_config(const std::string& path, OptionTable& table);

}  // namespace shoal::command
