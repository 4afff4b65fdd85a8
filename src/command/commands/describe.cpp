#include <fmt/core.h>

#include <algorithm>
#include <shoal/algorithm/diagnostics/tune.hpp>

#include "algorithm/approximate/advice.hpp"
#include "algorithm/twisted/twisted_model.hpp"
#include "command/command.hpp"
#include "model/structure/gaussian_move.hpp"
#include "model/structure/structure.hpp"

namespace shoal::command {
namespace {

std::string support_text(const ParameterOutline& parameter) {
  if (parameter.kind == Support::Kind::Simplex) return "on a simplex, ";
  if (parameter.kind == Support::Kind::Ordered) return "ordered, ";
  if (Support::is_joint(parameter.kind)) return "of a correlation matrix, ";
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

// Adds what the analysis of the model's graph finds: the kinds of its states, and the methods that they allow.
void add_structure(const BoundModel& model, Summary::Texts& kinds, Summary::Texts& methods) {
  if (!model.can(States) || !model.can(Likelihood)) return;
  const ModelStructure structure(model);
  const bool finite = !structure.finite.why_not, wholly = !structure.linear.why_not_wholly;
  const std::vector<std::string>& states = model.outline().states;
  for (std::size_t k = 0; k < states.size(); ++k) {
    const char* kind = wholly || finite ? "not random" : "sampled";
    if (structure.linear.states[k]) kind = wholly ? "linear-Gaussian" : "linear-Gaussian given the rest";
    if (finite && std::ranges::count(structure.finite.random_variables, k) > 0) kind = "finite";
    kinds.emplace_back(states[k], kind);
  }
  const auto add = [&](const char* name, const std::optional<std::string>& reason, const std::string& how = "") {
    methods.emplace_back(name, reason ? "no: " + *reason : "yes" + how);
  };
  add("exact filter", structure.why_not_exact(),
      finite ? fmt::format(": the forward algorithm, over {} values", structure.finite.configurations.rows())
             : ": the Kalman filter");
  add("marginal filter", structure.why_not_marginal());
  add("twisted filter", twisted::why_not_twisted(model));
  add("Gaussian move", why_move_is_not_gaussian(model));
  for (const FilterMethod method : {FilterMethod::Block, FilterMethod::Ensemble}) {
    add(fmt::format("{} filter", name_of(method)).c_str(), why_not_approximate(model, method), ", approximately");
  }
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
    add_unit_option();
    add_set_option(table, options.set);
    add_from_option(options);
    table.add("opencl", &opencl, "", "give the OpenCL C that the model becomes");
    table.add("graph", &graph, "", "give the graph that the model is compiled to");
    table.add("after", &after, "PASS", "give the graph after this pass of the compiler; or tape, or all");
    add_precision_option(options.run.precision);
    add_model_options();
  }

  void show_code(const std::string& key, const std::string& code) { show(summary.add(key, code), code); }

  void execute() override {
    const Model& described = model();  // It may put the data's units side by side.
    const Data rows = has(data_source) ? data() : Data();
    if (!has(data_source)) unit.clear();
    const BoundModel bound(described, rows, data_options(rows),
                           has(data_source) ? DataUse::Simulate : DataUse::Describe);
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
    Summary::Texts methods = {{"guided filter", verdict(bound, {States, Proposal})},
                              {"auxiliary filter", verdict(bound, {States, LookAhead})},
                              {"transition density", verdict(bound, {States, TransitionDensity})},
                              {"draws from the prior", verdict(bound, {PriorDraws})}};
    Summary::Texts kinds;
    add_structure(bound, kinds, methods);

    summary.add("model", outline.name).add("kind", outline.is_static() ? "static" : "state-space");
    summary.add("states", outline.states).add("observations", outline.observations).add("inputs", outline.inputs);
    summary.add("derived", outline.derived).add("start", outline.start).add("parameters", parameters);
    summary.add("options", settings).add("commands", supported).add("methods", methods);
    summary.add("kinds_of_state", kinds);
    show(summary, summary.text());
  }
};

}  // namespace

std::unique_ptr<Command> describe_command() { return std::make_unique<DescribeCommand>(); }

}  // namespace shoal::command
