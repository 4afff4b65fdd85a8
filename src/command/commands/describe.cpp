#include <fmt/core.h>

#include <shoal/algorithm/diagnostics/tune.hpp>

#include "command/command.hpp"

namespace shoal::command {
namespace {

std::string support_text(const ParameterOutline& parameter) {
  if (parameter.kind == Support::Kind::Simplex) return "on a simplex, ";
  std::string text = parameter.kind == Support::Kind::Whole ? "whole, " : "";
  const bool below = std::isfinite(parameter.lower), above = std::isfinite(parameter.upper);
  if (below && above) return text + fmt::format("from {} to {}, ", parameter.lower, parameter.upper);
  if (below) return text + fmt::format("at least {}, ", parameter.lower);
  return above ? text + fmt::format("at most {}, ", parameter.upper) : text;
}

std::string verdict(const BoundModel& model, const std::vector<Capability>& needs) {
  for (const Capability capability : needs) {
    if (const auto reason = model.why_not(capability)) return "no: " + *reason;
  }
  return "yes";
}

struct DescribeCommand : Command {
  TrialOptions options;
  bool opencl = false, graph = false;
  std::string after = "schedule";

  DescribeCommand()
      : Command("describe", "List the model's variables, the commands that it supports, and why not the others", {}) {
    reads_observations = false;
    add_data_options();
    add_time_options();
    add_set_option(table, options.set);
    table.add("opencl", &opencl, "", "give the OpenCL C that the model becomes");
    table.add("graph", &graph, "", "give the graph that the model is compiled to");
    table.add("after", &after, "PASS", "give the graph after this pass of the compiler; or tape, or all");
    add_precision_option(options.run.precision);
    add_model_options();
  }

  void show_code(const std::string& key, const std::string& code) { show(summary.add(key, code), code); }

  void execute() override {
    const Data rows = has(data_source) ? data() : Data();
    const BoundModel bound(model(), rows, data_options(rows), has(data_source) ? DataUse::Simulate : DataUse::Describe);
    const Outline& outline = bound.outline();
    const std::vector<double> values = outline.values(options.set);
    if (graph || table.given(&after)) return show_code("graph", graph_text(bound, after, {.run = options.run}));
#if SHOAL_WITH_OPENCL
    if (opencl) return show_code("opencl", opencl_source(bound, {.run = options.run}));
#else
    if (opencl) throw InputError(option_name("opencl") + " needs shoal built with SHOAL_WITH_OPENCL on");
#endif

    Summary::Texts parameters, settings, supported;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const ParameterOutline& parameter = outline.parameters[i];
      parameters.emplace_back(parameter.name, fmt::format("{:.6g}, {}{}", values[i], support_text(parameter),
                                                          parameter.has_prior ? "with a prior" : "fixed"));
    }
    for (const Outline::Option& option : outline.options) settings.emplace_back(option.name, option.value);
    for (const std::unique_ptr<Command>& command : commands()) {
      if (!command->needs.empty()) supported.emplace_back(command->name, verdict(bound, command->needs));
    }
    const Summary::Texts methods = {{"guided filter", verdict(bound, {States, Proposal})},
                                    {"auxiliary filter", verdict(bound, {States, LookAhead})},
                                    {"transition density", verdict(bound, {States, TransitionDensity})},
                                    {"draws from the prior", verdict(bound, {PriorDraws})}};

    summary.add("model", outline.name).add("kind", outline.is_static() ? "static" : "state-space");
    summary.add("states", outline.states).add("observations", outline.observations).add("inputs", outline.inputs);
    summary.add("derived", outline.derived).add("start", outline.start).add("parameters", parameters);
    summary.add("options", settings).add("commands", supported).add("methods", methods);
    show(summary, summary.text());
  }
};

}  // namespace

std::unique_ptr<Command> describe_command() { return std::make_unique<DescribeCommand>(); }

}  // namespace shoal::command
