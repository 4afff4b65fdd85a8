#include "io/report/sections.hpp"

#include <map>

#include "support/recorded_options.hpp"

namespace shoal::io {

Section section_for(const std::string& group) {
  using enum Placement;
  static const std::map<std::string, Section> known = {
      {"summary", {Answer, "Summary"}},
      {"estimate", {Answer, "Estimates"}},
      {"standard_error", {Answer, "Standard errors"}},
      {"correlation", {Estimates, "Correlations of the estimates"}},
      {"local_slices",
       {Estimates, "Log-likelihood along each parameter",
        "The other parameters are held at their estimates, so these curves are narrower than the profiles that give "
        "confidence intervals."}},
      {"steps", {Diagnostics, "The steps of the search"}},
      {"posterior", {Estimates, "Posterior"}},
      {"units", {Diagnostics, "Units"}},
      {"filter", {Diagnostics, "The filter at each row"}},
      {"smooth", {Diagnostics, "The smoother at each row"}},
      {"sequence", {Diagnostics, "The sampler at each row"}},
      {"stages", {Diagnostics, "The sampler at each stage"}},
      {"sample_stats", {Diagnostics, "The chains"}},
      {"starts", {Diagnostics, "Where each search ended"}},
      {"iterations",
       {Diagnostics, "The searches", "Each line is one start. They should level off at the same values."}},
      {"pit",
       {Diagnostics, "PIT values",
        "Each is the model's probability of a value below the one observed. If the model is right, they are spread "
        "evenly from 0 to 1, with no pattern."}},
      {"pit_histogram",
       {Diagnostics, "Distribution of the PIT values",
        "It is flat if the model is right. A U shape means that the predictions are too narrow, a hump that they are "
        "too wide, and a slope that they are biased."}},
      {"pit_autocorrelation",
       {Diagnostics, "Autocorrelation of the PIT values", "It is near 0 at every lag if the model is right."}},
      {"row_log_likelihood", {Diagnostics, "Log-likelihood of each row"}},
      {"streams", {Diagnostics, "Each observed series"}},
      {"worst_rows", {Diagnostics, "The rows that fit worst"}},
      {"parameters", {Settings, "Parameters"}},
      {"paths", {Settings, "Parameters of the paths"}},
      // These two are for ArviZ, and have a number for every draw and row.
      {"log_likelihood", {Hidden}},
      {"posterior_predictive", {Hidden}}};
  if (is_settings_group(group)) return {Hidden};
  if (const auto found = known.find(group); found != known.end()) return found->second;
  const std::string rest = group.substr(group.find('_') + 1);
  if (group.starts_with("profile_")) return {Estimates, "Profile likelihood of " + rest, "", rest};
  if (group.starts_with("slice_")) return {Estimates, "Likelihood along " + rest + ", with the rest held", "", rest};
  return {Diagnostics, group};
}

std::string source_in_words(const std::string& group) {
  static const std::map<std::string, std::string> sources = {{"filter", "filtered"},
                                                             {"smooth", "smoothed"},
                                                             {"sequence", "given the rows so far"},
                                                             {"one_step", "one step ahead"},
                                                             {"predictive", "posterior predictive"},
                                                             {"paths", "single paths"}};
  const auto found = sources.find(group);
  return found != sources.end() ? found->second : group;
}

std::string meaning_of(std::string_view group, std::string_view variable) {
  static const std::map<std::string_view, const char*> meanings = {
      {"ess", "effective sample size"},
      {"increment", "log-likelihood of the row, given those before"},
      {"resampled", "1 where the particles were resampled"},
      {"effective_ancestors", "distinct particles behind the estimate"},
      {"temperature", "power of the likelihood"},
      {"acceptance", "share of the proposals accepted"}};
  const bool is_diagnostic = group == "filter" || group == "smooth" || group == "sequence" || group == "stages";
  const auto found = meanings.find(variable.substr(0, variable.find('[')));
  return is_diagnostic && found != meanings.end() ? found->second : "";
}

}  // namespace shoal::io
