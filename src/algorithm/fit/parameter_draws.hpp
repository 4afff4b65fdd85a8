#pragma once
// The option `draws` of the algorithms that reuse a fit: its table of parameters, and the settings that it carries.

#include "algorithm/common/one_unit.hpp"
#include "algorithm/fit/fit_settings.hpp"

namespace shoal {

// The names of notes, which are columns that describe the draws and are not variables of the model: the time of the
// draws' states, a digest of the data that they were fitted to, and their weights.
inline constexpr const char *state_time_note = "(time)", *state_data_note = "(data)", *weight_note = "(weight)";

// A digest of the observations that fits in a double, and does not depend on the order of their columns.
double digest_of_observations(std::vector<std::pair<std::string, std::vector<double>>> observed);

inline bool has_draws(const Data& draws) { return !draws.names().empty(); }

// A table of draws, checked against a model. With a table that has no columns, there is one draw of no parameter.
class ParameterDraws {
 public:
  // `set` overrides the table. The columns of `unit`, such as `beta[Hull]`, take the place of `beta`. If
  // `states_suffice`, the table may have the model's states and none of its parameters.
  ParameterDraws(const BoundModel& model, Data table, const ParameterValues& set, const std::string& unit,
                 bool states_suffice = false);

  std::size_t size() const { return weights.size(); }
  // These match a name exactly, since a model may have both a parameter r and a state R.
  bool has(const std::string& name) const;
  const std::vector<double>& column(const std::string& name) const;
  bool has_note(const std::string& name) const { return has(name) && !declares(name); }

  // Every parameter's value in one draw.
  std::vector<double> values(std::size_t draw) const;
  // The same for several, as [draw][parameter].
  std::vector<double> values(const std::vector<std::size_t>& draws) const;
  ParameterValues named_values(std::size_t draw) const;
  // The name and posterior mean of every parameter.
  ParameterValues means() const;
  // By parameter: whether its value differs between the draws.
  std::vector<bool> varying() const;
  // The numbers of `count` equally weighted draws, by systematic resampling. Any first few are a fair sample too.
  std::vector<std::size_t> sample(std::size_t count, std::uint64_t seed) const;
  // The most draws up to `most` that sample() can give with no needless error: all of them if their weights are equal.
  std::size_t sample_size(std::size_t most) const;

  std::vector<bool> in_table;  // by parameter: whether the table has it
  std::vector<bool> drawn;     // by parameter: whether the table has it, and it is not set
  std::vector<double> weights = {1};
  std::vector<std::string> warnings;

 protected:
  BoundModel model_;
  Data table_;

 private:
  bool declares(const std::string& name) const;
  void match_names(const std::string& unit);
  void check_parameters() const;
  void apply_set(const ParameterValues& set);
  void check_lacking(const ParameterValues& set);
  void read_weights();

  std::vector<double> shared_;  // by parameter: its value unless it is drawn
};

// The draws of each unit of the model's data. In `set`, a name such as `beta[Hull]` is for one unit.
std::vector<ParameterDraws> draws_by_unit(const BoundModel& model, const Data& table, ParameterValues set);

// Data, read with the settings of the fit behind a table of draws. A plain table has no settings, and changes nothing.
struct DataAsFitted {
  // Refuses a model or options that contradict the fit. If `may_restart`, `given.start` may differ from the fit's.
  DataAsFitted(const Model& model, const Data& data, const DataOptions& given, const Data& draws, bool may_restart);

  FitSettings fit;
  DataOptions options;   // with the fit's in place of those that were left out
  Data rows;             // with the fit's choice of columns, and in order of time
  BoundModel described;  // which has read no row, and whose column() gives a static fit's own columns

 private:
  Data settled_rows(const Model& model, const Data& data, bool may_restart);
};

// One series of the data, with the parameters to run it at.
struct SeriesAtDraws {
  // `only` chooses the unit of a panel. `task` names the algorithm in messages: "smoothing".
  SeriesAtDraws(const Model& model, const Data& data, const DataOptions& given, const Data& table,
                const ParameterValues& set, const std::string& only, const char* task);

  DataAsFitted data;
  OneUnit unit;
  BoundModel model;  // with the unit's rows
  ParameterDraws draws;
};

// The warning for a model that reads whole columns, such as to centre a covariate, if they are not the fit's.
std::vector<std::string> warnings_of_other_columns(const FitSettings& fit, const BoundModel& model);

}  // namespace shoal
