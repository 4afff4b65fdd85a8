#include "cli/from_fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <shoal/algorithm/simulate/forecast.hpp>
#include <shoal/io/dataset_file.hpp>

#include "algorithm/fit/fit_settings.hpp"
#include "data/data_table.hpp"
#include "io/formats.hpp"
#include "support/numbers.hpp"
#include "support/recorded_options.hpp"

namespace shoal::cli {
namespace {

namespace fs = std::filesystem;

// A file of the name that the fit read is read in the same way. Another may have been saved differently.
void inherit_reading(Arguments& args, const Dataset& fit, const std::string& table) {
  const std::vector<std::string> paths = recorded_option(fit, table);
  if (paths.empty() || fs::path(paths.back()).filename() != fs::path(args.text(table)).filename()) return;
  for (const char* option : {"decimal", "encoding"}) {
    const std::string fitted = value_for_table(recorded_option(fit, option), table);
    if (!fitted.empty() && value_for_table(args.all(option), table).empty()) {
      args.add(option, fmt::format("{}={}", table, fitted));
    }
  }
}

// Version 0.1 kept only the name of the file of inputs, as it was typed.
void inherit_inputs_file(Arguments& args, const std::string& name) {
  if (name.empty() || args.has("inputs")) return;
  std::error_code ignored;
  for (const fs::path& path : {fs::path(name), fs::path(args.text("from")).parent_path() / name}) {
    if (fs::is_regular_file(path, ignored)) return args.add("inputs", path);
  }
}

void inherit_settings(Session& session, const Dataset& fit) {
  Arguments& args = session.args;
  const FitSettings settings(fit);
  const ModelOptions given = args.pairs("option");
  for (const auto& [name, value] : settings.options) {
    if (std::ranges::count(given, name, &ModelOptions::value_type::first) > 0) continue;
    args.add("option", fmt::format("{}={}", name, value));
  }
  inherit_inputs_file(args, settings.inputs_file);
  for (const char* table : {"data", "inputs"}) inherit_reading(args, fit, table);
  session.replace_data(settings.with_checked_columns(session.data()));
  if (!args.has("time") && !settings.time.empty() && session.data().has(settings.time)) args.add("time", settings.time);
  if (!args.has("unit") && !settings.unit.empty() && session.data().has(settings.unit)) args.add("unit", settings.unit);
}

Data read_draws(Session& session) {
  const std::string path = session.args.text("from");
  if (!io::is_result_file(path)) {
    Data draws = session.read_table("from");
    for (const auto& [name, header] : session.args.pairs("column")) {
      if (draws.has(header) && !session.data().has(header)) draws.rename(header, name);
    }
    return draws;
  }
  const Dataset fit = read_dataset(path);
  const auto of_a_fit = [](const Dataset::Group& group) {
    return group.name() == "posterior" || group.name() == "estimate";
  };
  if (std::ranges::none_of(fit.groups(), of_a_fit)) {
    throw InputError(fmt::format("{} holds no fit: --from takes the --output of pmmh, pgibbs, smc2 or if2", path));
  }
  inherit_settings(session, fit);
  return draws_of(fit);
}

bool was_given_to_fit(const Data& draws, const std::string& name, double value) {
  const auto is_it = [&](const std::string& pair) {
    const std::size_t equals = pair.find('=');
    return without(pair.substr(0, equals), " ") == name && parse_number(without(pair.substr(equals + 1), " ")) == value;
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

// In a file of options that a fit shares, `set` is where that fit started.
ParameterValues scenario_beside(const Data& draws, Session& session) {
  const Arguments& args = session.args;
  ParameterValues given = args.values("set"), kept;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto& [name, value] = given[i];
    const bool typed = i + args.typed("set") >= given.size();
    if (!typed && was_given_to_fit(draws, name, value)) continue;
    if (typed || args.typed("from") == 0 || !differs_from_draws(draws, name, value)) {
      kept.push_back(given[i]);
      continue;
    }
    const std::shared_ptr<const Dataset>& fit = draws.table().fit;
    if (!fit || !recorded_option(*fit, "config").empty()) {
      session.warn({fmt::format("{} is taken from {}, not {}; --set on the command line would make it a scenario", name,
                                args.text("from"), args.text("config"))});
      continue;
    }
    throw InputError(fmt::format(
        "{0} sets {1}, which {2} has too: give --set {1}={3} on the command line for a scenario, or remove that line",
        args.text("config"), name, args.text("from"), value));
  }
  return kept;
}

}  // namespace

FromFit read_from(Session& session) {
  const Data draws = session.args.has("from") ? read_draws(session) : Data();
  return {draws, scenario_beside(draws, session)};
}

}  // namespace shoal::cli
