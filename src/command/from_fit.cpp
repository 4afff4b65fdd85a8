// The option `from`, which names a fit's result or a plain table of draws.

#include "command/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <shoal/algorithm/fit/draws_of.hpp>
#include <shoal/io/dataset_file.hpp>

#include "algorithm/common/unit_parameters.hpp"
#include "algorithm/fit/parameter_draws.hpp"
#include "data/data_table.hpp"
#include "model/declarations.hpp"
#include "support/lists.hpp"
#include "support/numbers.hpp"
#include "support/option_name.hpp"
#include "support/recorded_options.hpp"

namespace shoal::command {
namespace {

namespace fs = std::filesystem;

// Gives an option a value from the fit, which the new result then records too.
void inherit(Session& session, const void* member, const std::string& value) {
  Option* option = session.table.of(member);
  if (option == nullptr) return;
  option->given.push_back(value);
  option->read();
}

// A file with the same name as one that the fit read takes the fit's settings for reading it. A file of another name
// does not, since it may have been saved differently.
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
  const bool has_rows = session.has(session.data_source) && session.data_source.path != "-";
  if (has_rows) session.replace_data(settings.with_checked_columns(session.data()));
  for (const auto& [name, header] : session.data_source.path == "-" ? settings.columns : Option::NamedTexts()) {
    if (std::ranges::count(session.columns, name, &Option::NamedTexts::value_type::first) > 0) continue;
    inherit(session, &session.columns, fmt::format("{}={}", name, header));
  }
  // A fit to a long table of array elements ran on one series, so only its options name the column of units.
  const std::vector<std::string> typed_units = recorded_option(fit, "unit");
  const std::string unit = settings.unit.empty() && !typed_units.empty() ? typed_units.back() : settings.unit;
  for (const auto& [own, fitted] : {std::pair(&session.time, settings.time), {&session.unit, unit}}) {
    const bool applies = has_rows ? session.data().has(fitted) || fitted == "none" : own == &session.time;
    if (!session.table.given(own) && !fitted.empty() && applies) inherit(session, own, fitted);
  }
}

// An algorithm that takes draws finds the fit's start and inputs in them. For any other, the session must have those.
void inherit_start_and_inputs(Session& session, const Dataset& fit) {
  const FitSettings settings(fit);
  if (settings.start && !session.table.given(&session.start)) {
    inherit(session, &session.start,
            settings.dates.value_or(false) ? format_date(*settings.start) : fmt::format("{}", *settings.start));
  }
  if (session.has(session.inputs_source) || session.table.of(&session.inputs_source.path) == nullptr) return;
  const Data inputs = settings.inputs_table({.time = session.time, .unit = session.unit});
  if (inputs.rows() == 0) return;
  session.inputs_source.table = inputs;
  inherit(session, &session.inputs_source.path, "the inputs of " + session.from_source.path);
}

// A fit estimates what the one before it did, unless it is told otherwise.
void inherit_choice(Session& session, const Dataset& fit, const ParameterChoice& choice) {
  const auto is_named = [&](const std::string& pair) {
    const std::string name = stripped(pair.substr(0, pair.find('=')));
    const auto is_it = [&](const auto& given) { return given.first == name; };
    return std::ranges::any_of(choice.fix, is_it) || std::ranges::any_of(choice.set, is_it) ||
           std::ranges::count(choice.estimate, name) > 0;
  };
  const bool names_estimates = !choice.estimate.empty();
  for (const std::string word : {"fix", "estimate", "box", "per-unit"}) {
    Option* option = session.table.find(word);
    const bool adds_to_given = word == "fix";
    if (option == nullptr || (!option->given.empty() && !adds_to_given) || (word == "box" && names_estimates)) continue;
    std::vector<std::string> values;
    for (const std::string& value : recorded_option(fit, word)) {
      for (const std::string& item : word == "estimate" ? items_of(value) : std::vector{value}) {
        const bool is_fixed = std::ranges::count(choice.fix, stripped(item.substr(0, item.find('='))),
                                                 &ParameterValues::value_type::first) > 0;
        if (!(adds_to_given ? is_named(item) : is_fixed)) values.push_back(item);
      }
    }
    if (values.empty()) continue;
    option->given.insert(option->given.end(), values.begin(), values.end());
    option->read();
  }
}

Dataset read_fit(Session& session) {
  Dataset fit = session.from_fit ? *session.from_fit : read_dataset(session.from_source.path);
  const auto of_a_fit = [](const auto& group) { return group.name() == "posterior" || group.name() == "estimate"; };
  if (std::ranges::none_of(fit.groups(), of_a_fit)) {
    throw InputError(fmt::format("{} holds no fit: {} takes the {} of sample, pmmh, pgibbs, smc2, mle or if2",
                                 session.from_source.path, option_name("from"), option_name("output")));
  }
  inherit_settings(session, fit);
  return fit;
}

Data read_plain_table(Session& session) {
  Data draws = session.read_table(session.from_source);
  const bool has_rows = session.has(session.data_source) && session.data_source.path != "-";
  for (const auto& [name, header] : session.columns) {
    if (draws.has(header) && !(has_rows && session.data().has(header))) draws.rename(header, name);
  }
  return draws;
}

// The model's variables, for commands that must know them before they run.
BoundModel described_model(Session& session) {
  const bool has_rows = session.has(session.data_source) && session.data_source.path != "-";
  return {session.model(), has_rows ? session.data() : Data(), {}, DataUse::Describe};
}

// The columns of a table of starts that are parameters, under the model's names.
Data parameter_columns(Session& session, const Data& table) {
  const BoundModel model = described_model(session);
  const std::vector<std::string> names = model.outline().parameter_names();
  Data own;
  std::vector<std::string> others;
  for (const std::string& header : table.names()) {
    auto name = std::ranges::find(names, header);
    if (name == names.end() && !declarations_of(model.model()).taken.contains(header)) {
      name = std::ranges::find(names, detail::folded(header), &detail::folded);
    }
    const auto owns = [&](const std::string& parameter) { return is_unit_name(header, parameter); };
    if (name == names.end() && std::ranges::none_of(names, owns)) {
      others.push_back(header);
    } else {
      own.add(name == names.end() ? header : *name, table.column(header));
    }
  }
  if (own.names().empty()) {
    throw InputError(fmt::format("{} has none of the parameters of {} ({})", session.from_source.path,
                                 model.outline().name, listed(names)));
  }
  if (!others.empty()) {
    session.warn_at_once(
        {fmt::format("the starts leave out {}, since {} has no such parameter", listed(others), model.outline().name)});
  }
  return own;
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

// Whether a `set` line of the config file asks for a scenario, in which its value replaces the fit's draws of that
// parameter. If the fit read the same line, the value was only the fit's starting point.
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

// Removes from `set` the values of a config file that are not meant to override the draws.
void keep_overriding_values(Session& session, const Data& draws, ParameterValues& set) {
  const std::size_t in_file = session.table.of(&set)->in_file;
  const ParameterValues given = std::exchange(set, {});
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (i >= in_file || is_scenario(session, draws, given[i].first, given[i].second)) set.push_back(given[i]);
  }
}

Data read_draws(Session& session, ParameterValues& set) {
  Data draws = session.from_is_a_fit() ? draws_of(read_fit(session)) : read_plain_table(session);
  keep_overriding_values(session, draws, set);
  return draws;
}

}  // namespace

Data read_from(Session& session, ParameterValues& set) {
  Data draws = read_draws(session, set);
  if (draws.table().fit) session.fitted_data = FitSettings(*draws.table().fit).whole_columns;
  return draws;
}

void read_estimate(Session& session, ParameterValues& set) {
  const Data table = read_draws(session, set);
  if (const std::shared_ptr<const Dataset>& fit = table.table().fit) {
    inherit_start_and_inputs(session, *fit);
    FitSettings(*fit).check_model(session.model());
  }
  const ParameterDraws draws(described_model(session), table, set, "");
  if (draws.size() > 1) {
    if (session.data_source.path == "-") {
      throw InputError(fmt::format("a stream is filtered at one estimate, but {} has {} draws",
                                   session.from_source.path, draws.size()));
    }
    session.warn({fmt::format("{} takes one set of parameters, so it uses the first of the {} draws", session.name,
                              draws.size())});
  }
  session.warn(draws.warnings);
  set = draws.named_values(0);
}

void read_starts(Session& session, ParameterChoice& choice, bool takes_starts) {
  if (session.from_is_a_fit()) {
    const Dataset fit = read_fit(session);
    inherit_start_and_inputs(session, fit);
    keep_overriding_values(session, draws_of(fit), choice.set);
    inherit_choice(session, fit, choice);
    choice.starts = starts_of(fit);
  } else {
    choice.starts = starts_of(parameter_columns(session, read_plain_table(session)));
  }
  if (takes_starts) return;
  session.warn_at_once(
      {fmt::format("{} always starts from the prior, so it takes only the settings and the held values of {}",
                   session.name, session.from_source.path)});
}

}  // namespace shoal::command
