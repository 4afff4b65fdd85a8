#include <shoal/algorithm/simulate/forecast.hpp>

#include "algorithm/common/option_tables.hpp"
#include "support/numbers.hpp"

namespace shoal {
namespace {

void add_path_options(OptionTable& table, PathOptions& o) {
  const std::string outputs = fingerprint_of(o.keep, o.quantiles);
  table.add("paths", &o.count, "N", "the number of paths, such as 100000 or 1e5");
  table.add("keep", &o.keep, "K", "how many whole paths the result holds").identifies("outputs", outputs);
  table.add("quantiles", &o.quantiles, "LEVELS", "the quantiles to report; none is faster")
      .identifies("outputs", outputs);
  table.add("observations", &o.observations, "", "the draws of the observations").spelled("states-only");
}

void add_change_option(OptionTable& table, std::vector<ParameterChange>& changes) {
  const auto read = [&changes](const Option& option) {
    changes.clear();
    for (const auto& [name, text] : option.named_texts()) {
      std::vector<std::string> parts = items_of(text, '@');
      const bool is_factor = parts.size() == 2 && parts[0].ends_with('%');
      if (is_factor) parts[0].pop_back();
      const std::optional<double> value = parts.size() == 2 ? parse_number(stripped(parts[0])) : std::nullopt;
      if (!value) option.refuse("NAME=VALUE@TIME or NAME=PERCENT%@TIME", (name + '=').append(text));
      changes.push_back(
          {name, is_factor ? *value / 100 : *value, parse_time(parts[1], !parse_number(parts[1])), is_factor});
    }
  };
  table
      .add("changes", Option::Custom{&changes, read}, "NAME=VALUE@TIME",
           "change a parameter after a time or date; a value such as 50% is a share of its value before any change")
      .spelled("change");
}

}  // namespace

void add_options(OptionTable& table, SimulateOptions& o) {
  add_set_option(table, o.set);
  add_change_option(table, o.changes);
  table.add("rows", &o.rows, "N", "the number of rows, if there is no data");
  table.add("step", &o.step, "T", "the time between those rows");
  table.add("prior", &o.prior, "", "draw each path's parameters from the prior, except those that are set");
  table.add("gaps", &o.gaps, "", "leave out each observation that is missing in the data");
  add_path_options(table, o.paths);
}

void add_options(OptionTable& table, ForecastOptions& o) {
  add_set_option(table, o.set);
  add_change_option(table, o.changes);
  table.add("horizon", &o.horizon, "K", "how many rows ahead, at the data's spacing");
  table.add("only", &o.only, "UNIT", "the unit of a panel to forecast, with its own parameters from the fit");
  add_path_options(table, o.paths);
  table.add("particles", &o.particles, "N", "particles in the filter; by default 10000, or 1000 for each draw");
  add_method_option(table, o.method);  // forecast() identifies it, together with the number of particles that it chose.
  add_resampling_options(table, o.resampler, o.threshold);
  add_approximation_options(table, o);
}

}  // namespace shoal
