// Report::add(Dataset): the order of a page. It has the warnings, the answer, the plots and then the run's details.

#include <algorithm>
#include <sstream>

#include "io/names.hpp"
#include "io/report/bands.hpp"
#include "io/report/leftovers.hpp"
#include "io/report/sections.hpp"

namespace shoal {
namespace {

// A result's attributes, by where they go. Its real numbers are findings, while counts and text describe the run.
struct SortedAttributes {
  explicit SortedAttributes(const Dataset& result) {
    for (auto [name, value] : io::recorded_attributes(result)) {
      if (name == "warnings") {
        std::istringstream lines(io::text_of(value));
        for (std::string line; std::getline(lines, line);) warnings.push_back(line);
      } else if (const double* number = std::get_if<double>(&value)) {
        std::ranges::replace(name, '_', ' ');
        findings.emplace_back(name, io::table_text(*number));
      } else if (name != "settings") {
        details.push_back({name, io::text_of(value)});
      }
    }
  }

  std::vector<std::string> warnings;
  std::vector<std::pair<std::string, std::string>> findings;
  Report::Table details{{"name", "value"}};
};

// Adds the section of a group, with whatever the bands have not shown of it.
void add_section(Report& report, const io::Bands& bands, const Dataset::Group& group) {
  const std::vector<const Dataset::Variable*> draws = io::scalar_draws(group);
  const bool plots_draws = !std::ranges::all_of(draws, [](auto* variable) { return io::is_few(*variable); });
  io::Leftovers leftovers;
  for (const Dataset::Group* part : bands.parts_of(group)) {
    for (const Dataset::Variable& variable : part->variables()) {
      const bool of_draws = !variable.dimensions.empty() && io::draw_rank(variable) == variable.dimensions.size();
      if (of_draws ? !plots_draws && io::is_few(variable) : !bands.holds(variable)) leftovers.take(*part, variable);
    }
  }
  if (leftovers.empty() && !plots_draws) return;
  const io::Section section = io::section_for(group.name());
  report.heading(section.heading);
  if (!section.explanation.empty()) report.note(section.explanation);
  leftovers.add_to(report);
  if (!plots_draws) return;
  if (group.name() != "sample_stats") report.marginals(group).pairs(group);
  report.traces(group);
}

// Adds one table of a fit's estimates and their standard errors, and returns true, if it has a number of each kind for
// the same names.
bool add_estimates_with_errors(Report& report, const Dataset& result) {
  const auto estimates = std::ranges::find(result.groups(), "estimate", &Dataset::Group::name);
  const auto errors = std::ranges::find(result.groups(), "standard_error", &Dataset::Group::name);
  const auto are_a_pair = [](const Dataset::Variable& a, const Dataset::Variable& b) {
    return a.name == b.name && a.dimensions.empty() && b.dimensions.empty();
  };
  if (estimates == result.groups().end() || errors == result.groups().end() ||
      !std::ranges::equal(estimates->variables(), errors->variables(), are_a_pair)) {
    return false;
  }
  Report::Table table = {{"parameter", "estimate", "standard error"}};
  auto error = errors->variables().begin();
  for (const Dataset::Variable& estimate : estimates->variables()) {
    table.push_back(
        {estimate.name, io::table_text(estimate.values.front()), io::table_text((error++)->values.front())});
  }
  report.heading(io::section_for(estimates->name()).heading).table(std::move(table));
  return true;
}

}  // namespace

Report& Report::add(const Dataset& result) {
  SortedAttributes attributes(result);
  for (std::string& text : attributes.warnings) warning(std::move(text));
  if (!attributes.findings.empty()) figures(std::move(attributes.findings));
  const io::Bands bands(result);
  const bool has_errors = add_estimates_with_errors(*this, result);
  const auto add_sections = [&](io::Placement placement) {
    for (const Dataset::Group& group : result.groups()) {
      if (has_errors && (group.name() == "estimate" || group.name() == "standard_error")) continue;
      if (io::section_for(group.name()).placement == placement) add_section(*this, bands, group);
    }
  };
  add_sections(io::Placement::Answer);
  add_sections(io::Placement::Estimates);
  bands.add_to(*this);
  add_sections(io::Placement::Diagnostics);
  add_sections(io::Placement::Settings);
  return heading("About this run").table(std::move(attributes.details));
}

}  // namespace shoal
