#pragma once
// The settings that give a fit's parameters their meaning: the model, its options, and how the data was read. A fit
// records them in its result, so that a later run can reuse them and refuse what contradicts them.

#include <map>
#include <shoal/model/bound_model.hpp>
#include <shoal/support/dataset.hpp>

namespace shoal {

// The attributes and groups in which a fit's result records its settings.
Dataset settings_of(const BoundModel& model, const DataOptions& options);

// The same attributes and groups, copied from a whole result without its draws.
Dataset settings_in(const Dataset& fit);

// A fit's settings, read back. Each check throws an InputError that names what contradicts the fit.
struct FitSettings {
  // The rows that were fitted, of one unit.
  struct FittedRows {
    std::size_t count = 0;
    double digest = 0;
  };

  FitSettings() = default;  // For a plain table of draws, which records no settings.
  explicit FitSettings(const Dataset& fit);

  void check_model(const Model& other) const;
  void check_options(const BoundModel& other) const;

  // `table`, with the columns that the fit read under the model's names.
  Data with_columns(Data table) const;
  // The same, but it refuses a choice of column that contradicts the fit's.
  Data with_checked_columns(const Data& data) const;
  // `given`, with the fit's settings in place of those that it leaves out.
  DataOptions completed(DataOptions given, const Data& data) const;
  // The table of inputs that the fit had, with the columns of times and units that `options` name.
  Data inputs_table(const DataOptions& options) const;
  void check_start(const BoundModel& other) const;

  // Whether the rows of `other`, which are one unit's, begin with those that were fitted; nothing if that is not known.
  std::optional<bool> has_fitted_rows(const BoundModel& other, const Data& data) const;
  // Whether whatever the model reads through column() is as it was.
  bool has_fitted_columns(const BoundModel& other) const;
  bool was_constructed_from_fitted_columns(const Model& other) const;
  // Whether `other` has the fit's parameters and states, so that their dynamics can be compared.
  bool has_fitted_variables(const BoundModel& other) const;
  // Over the rows that were fitted, `other` must compute what the fit's model did.
  void check_dynamics(const BoundModel& other, const DataOptions& options) const;
  // Covariates that come from `options.inputs` must be the fit's over the rows that were fitted, which `data` holds.
  void check_inputs(const BoundModel& other, const Data& data, const DataOptions& options) const;

  std::string model;                    // The model's name; empty if it is not known.
  std::vector<std::string> parameters;  // The names of all of the model's parameters.
  ModelOptions options;
  bool lists_defaults = false;  // Whether `options` also lists those left at their defaults.

  bool knows_data = false;  // Whether the members below are known.
  std::string time, unit;
  std::optional<bool> dates;
  std::optional<double> start;
  std::vector<std::pair<std::string, std::string>> columns;  // A variable's name, and its column's header.
  std::string inputs_file;                                   // Version 0.1 kept only this of the inputs.
  std::map<std::string, FittedRows> rows;                    // By unit.
  std::string columns_digest;
  std::optional<Data> whole_columns;  // The fitted data, if a static model read whole columns of it.

 private:
  void read_record(const Dataset& fit, const std::string& record);
  void read_command_line(const Dataset& fit);

  std::vector<std::pair<std::string, std::vector<double>>> inputs_;
  std::string variables_digest_, dynamics_;
  std::vector<double> input_times_;
  std::vector<std::string> input_units_;  // By row; empty if all units share the inputs.
};

}  // namespace shoal
