#pragma once
// What a model requires of its rows besides their columns. ModelInspection finds it by tracing the methods.

#include <map>
#include <optional>
#include <shoal/model/model.hpp>
#include <string>
#include <vector>

#include "compiler/graph.hpp"

namespace shoal::detail {

// Checks that depend on a row alone, so that the host can refuse a row before anything runs.
class RowRules {
 public:
  RowRules() = default;
  explicit RowRules(const Tape& tape);

  bool empty() const { return !graph_; }
  // The message of the first check that the row fails, with the model's line, or nothing if it passes.
  std::optional<std::string> broken_by(std::vector<double> row) const;
  // What the checks read of a row, which is quick to find. Rows that have the same pass or fail alike.
  std::vector<double> read_of(const std::vector<double>& row) const;

 private:
  std::optional<Graph> graph_;
  std::vector<Message> messages_;
};

struct RowNeeds {
  bool reads_time = false;  // Some method reads time().
  bool reads_gap = false;   // Some method reads dt().
  bool reads_row = false;   // observe() reads something that differs from row to row.

  bool starts_at_date = false, uses_dates = false;  // As in NamedModel.

  std::vector<bool> read_at_start;  // For each input: initial() reads it.
  std::vector<bool> read_in_steps;  // For each input: a move reads it in a substep or a solver.

  std::vector<Interpolation> interpolations;  // For each input.
  std::map<std::string, std::size_t> lists;   // The column and the size of each Model::observation_list().

  // For each observation, the name of a counter that it depends on and that initial() does not set. Otherwise empty.
  std::vector<std::string> counter_behind;

  // Checks that no observation would go unused because another in its row is missing. It reads the row's numbers before
  // RowLayout::spans.
  RowRules missing_values;
  RowRules previous_values;  // Checks that move() uses no missing value of the previous row. It has the same inputs.
  // Checks that each time at which a move reads an input is known. It has the same inputs, followed by a flag for each
  // of the model's inputs that says whether it is interpolated.
  RowRules covariate_times;
};

}  // namespace shoal::detail
