#include "algorithm/common/one_unit.hpp"

#include <fmt/core.h>

#include <shoal/support/error.hpp>
#include "algorithm/common/unit_parameters.hpp"
#include "model/row_order.hpp"
#include "support/lists.hpp"
#include "support/option_name.hpp"

namespace shoal {

OneUnit::OneUnit(const Data& data, const DataOptions& options, const std::string& only, const char* task)
    : rows_(data) {
  const std::string& column = options.unit;
  if (column.empty() && !only.empty()) {
    throw InputError(fmt::format("{} needs the units' column, in {}", option_name("only"), option_name("unit")));
  }
  if (column.empty() || data.rows() == 0) return;
  const std::vector<std::string> labels = detail::unit_labels(data, column, options.time);
  units_ = {labels.begin(), labels.end()};
  label_ = only.empty() && units_.size() == 1 ? labels.front() : only;
  if (!units_.contains(label_)) {
    throw InputError(fmt::format("{} is for one unit, so give {} one of {}", task, option_name("only"),
                                 listed({units_.begin(), units_.end()})));
  }
  std::vector<std::size_t> own;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (labels[row] == label_) own.push_back(row);
  }
  rows_ = data.select(own);
}

ParameterValues OneUnit::settings(const Outline& outline, ParameterValues set) const {
  if (units_.empty()) return set;
  const ParameterValues own = take_unit_values(outline, {units_.begin(), units_.end()},
                                               set)[std::distance(units_.begin(), units_.find(label_))];
  set.insert(set.end(), own.begin(), own.end());
  return set;
}

}  // namespace shoal
