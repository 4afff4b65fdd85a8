#include <shoal/algorithm/fit/estimation.hpp>

#include "algorithm/common/option_tables.hpp"
#include "engine/resampler_names.hpp"

namespace shoal {

constexpr EnumNames<FilterMethod, 9> filter_methods = {
    "filter method", {"auto", "bootstrap", "guided", "auxiliary", "exact", "marginal", "twisted", "block", "ensemble"}};

const char* name_of(FilterMethod method) { return filter_methods[method]; }
FilterMethod parse_filter_method(std::string_view name) { return filter_methods.parse(name); }

void add_options(OptionTable& table, ParameterChoice& o) {
  table.add("set", &o.set, "NAME=VALUE", "a held parameter's value, or where an estimated one starts");
  table.add("fix", &o.fix, "NAME=VALUE", "hold a parameter at a value");
  table.add("estimate", &o.estimate, "NAMES", "estimate only these; by default all that have a prior");
}

void add_set_option(OptionTable& table, ParameterValues& set) {
  table.add("set", &set, "NAME=VALUE", "a parameter's value");
}

void add_per_unit_option(OptionTable& table, std::vector<std::string>& per_unit) {
  table.add("per_unit", &per_unit, "NAMES", "parameters that have a separate value in each unit");
}

Option& add_method_option(OptionTable& table, FilterMethod& method) {
  return table.add("method", choice_of(method, filter_methods), "M",
                   "the filter (auto picks one that suits the model and the command)");
}

// A checkpoint records this option and the ensemble filter's only for the method that uses them, so that the
// checkpoints of other methods are unchanged.
void add_block_option(OptionTable& table, FilterMethod method, std::size_t& block_size) {
  Option& size =
      table.add("block_size", &block_size, "K", "for the block filter, join K neighbouring units in a block");
  if (method == FilterMethod::Block) size.identifies();
}

void add_ensemble_options(OptionTable& table, FilterMethod method, double& inflation, double& localisation) {
  Option& factor = table.add("inflation", &inflation, "FACTOR",
                             "for the ensemble filter, widen the particles' spread by this before each update");
  Option& reach = table.add("localisation", &localisation, "DISTANCE",
                            "for the ensemble filter, update only the units nearer than this; 0 is all of them");
  if (method == FilterMethod::Ensemble) factor.identifies(), reach.identifies();
}

void add_resampling_options(OptionTable& table, Resampler& resampler, double& threshold) {
  table.add("resampler", choice_of(resampler, resampler_names), "SCHEME", "the resampling scheme");
  table.add("threshold", &threshold, "SHARE", "resample when ESS / particles is below this; 0 is never and 1 always");
}

}  // namespace shoal
