#pragma once
// What a model asks of its rows besides their columns, as the survey of its methods finds it.

#include <optional>
#include <span>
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
  // What the first check that fails says, with the model's line.
  std::optional<std::string> broken_by(std::vector<double> row) const;

 private:
  std::optional<Graph> graph_;
  std::vector<Message> messages_;
};

struct RowNeeds {
  bool reads_time = false;  // some method reads time()
  bool reads_gap = false;   // some method reads dt()
  bool reads_row = false;   // observe() reads something that differs from row to row

  std::vector<bool> read_at_start;  // by input: initial() reads it
  std::vector<bool> read_in_steps;  // by input: a move reads it in a substep or a solver

  std::vector<std::string> counter_behind;  // by observation: a counter that its law needs and only a move sets

  // That no observation is lost through another that is missing. It reads a row as far as RowLayout::spans.
  RowRules missing_values;
  RowRules previous_values;  // that move() uses no missing value of the last row; it reads the same
  // That each moment at which a move reads an input is known. After those numbers it reads, for each input, whether it
  // is interpolated.
  RowRules covariate_times;
};

}  // namespace shoal::detail
