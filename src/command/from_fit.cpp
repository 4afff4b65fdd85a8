// The option `from`, which names a fit's result or a plain table of draws.

#include "command/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <shoal/algorithm/simulate/forecast.hpp>
#include <shoal/io/dataset_file.hpp>

#include "algorithm/fit/fit_settings.hpp"
#include "data/data_table.hpp"
#include "support/numbers.hpp"
#include "support/option_name.hpp"
#include "support/recorded_options.hpp"

namespace shoal::command {
namespace {

namespace fs = std::filesystem;

// Gives an option a value from the fit, which the new result then records too.
void inherit(Session& session, const void* member, const std::string& value) {
  Option& option = *session.table.of(member);
  option.given.push_back(value);
  option.read();
}

// A file with the name of one that the fit read is read in the same way. Another may have been saved differently.
void inherit_reading(Session& session, const Dataset& fit, const Session::Source& source) {
  const std::vector<std::string> paths = recorded_option(fit, source.name);
  if (paths.empty() || fs::path(paths.back()).filename() != fs::path(source.path).filename()) return;
  for (const std::vector<std::string>* values : {&session.decimals, &session.encodings}) {
    const std::string fitted = value_for_table(recorded_option(fit, session.table.of(values)->word), source.name);
    if (fitted.empty() || !value_for_table(*values, source.name).empty()) continue;
    inherit(session, values, fmt::format("{}={}", source.name, fitted));
  }
}

// Version 0.1 kept only the name of the file of inputs, as it was typed.
void inherit_inputs_file(Session& session, const std::string& name) {
  if (name.empty() || session.has(session.inputs_source)) return;
  std::error_code ignored;
  for (const fs::path& path : {fs::path(name), fs::path(session.from_source.path).parent_path() / name}) {
    if (fs::is_regular_file(path, ignored)) return inherit(session, &session.inputs_source.path, path);
  }
}

void inherit_settings(Session& session, const Dataset& fit) {
  const FitSettings settings(fit);
  for (const auto& [name, value] : settings.options) {
    if (std::ranges::count(session.model_options, name, &ModelOptions::value_type::first) > 0) continue;
    inherit(session, &session.model_options, fmt::format("{}={}", name, value));
  }
  inherit_inputs_file(session, settings.inputs_file);
  for (const auto* source : {&session.data_source, &session.inputs_source}) inherit_reading(session, fit, *source);
  session.replace_data(settings.with_checked_columns(session.data()));
  for (const auto& [own, fitted] : {std::pair(&session.time, settings.time), {&session.unit, settings.unit}}) {
    if (!session.table.given(own) && !fitted.empty() && session.data().has(fitted)) inherit(session, own, fitted);
  }
}

Data read_draws(Session& session) {
  if (!session.from_is_a_fit()) {
    Data draws = session.read_table(session.from_source);
    for (const auto& [name, header] : session.columns) {
      if (draws.has(header) && !session.data().has(header)) draws.rename(header, name);
    }
    return draws;
  }
  const Dataset fit = session.from_fit ? *session.from_fit : read_dataset(session.from_source.path);
  const auto of_a_fit = [](const auto& group) { return group.name() == "posterior" || group.name() == "estimate"; };
  if (std::ranges::none_of(fit.groups(), of_a_fit)) {
    throw InputError(fmt::format("{} holds no fit: {} takes the {} of pmmh, pgibbs, smc2 or if2",
                                 session.from_source.path, option_name("from"), option_name("output")));
  }
  inherit_settings(session, fit);
  return draws_of(fit);
}

bool was_given_to_fit(const Data& draws, const std::string& name, double value) {
  const auto is_it = [&](const std::string& pair) {
    const std::size_t equals = pair.find('=');
    return stripped(pair.substr(0, equals)) == name && parse_number(stripped(pair.substr(equals + 1))) == value;
  };
  const std::shared_ptr<const Dataset>& fit = draws.table().fit;
  return fit && (std::ranges::any_of(recorded_option(*fit, "set"), is_it) ||
                 std::ranges::any_of(recorded_option(*fit, "fix"), is_it));
}

bool differs_from_draws(const Data& draws, const std::string& name, double value) {
  return std::ranges::any_of(draws.names(), [&](const std::string& column) {
    const bool is_it = column == name || column.starts_with(name + '[') ||
                       (name.ends_with(']') && column.starts_with(name.substr(0, name.size() - 1) + ','));
    return is_it && std::ranges::any_of(draws.column(column), [&](double x) { return x != value; });
  });
}

// Whether a value of `set` in the config file is a scenario. In a file that the fit read too, it is the fit's start.
bool is_scenario(Session& session, const Data& draws, const std::string& name, double value) {
  if (was_given_to_fit(draws, name, value)) return false;
  const std::string& from = session.from_source.path;
  if (session.table.of(&from)->typed() == 0 || !differs_from_draws(draws, name, value)) return true;
  if (const auto& fit = draws.table().fit; fit && recorded_option(*fit, "config").empty()) {
    throw InputError(
        fmt::format("{} sets {}, which {} has too: give {} on the command line for a scenario, or remove that line",
                    session.config, name, from, option_name("set", fmt::format("{}={}", name, value))));
  }
  session.warn({fmt::format("{} is taken from {}, not {}; {} on the command line would make it a scenario", name, from,
                            session.config, option_name("set"))});
  return false;
}

}  // namespace

Data read_from(Session& session, ParameterValues& set) {
  Data draws = session.has(session.from_source) ? read_draws(session) : Data();
  const std::size_t in_file = session.table.of(&set)->in_file;
  const ParameterValues given = std::exchange(set, {});
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (i >= in_file || is_scenario(session, draws, given[i].first, given[i].second)) set.push_back(given[i]);
  }
  return draws;
}

}  // namespace shoal::command
