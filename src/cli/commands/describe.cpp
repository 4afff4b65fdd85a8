#include <fmt/core.h>

#include <shoal/algorithm/diagnostics/tune.hpp>

#include "cli/command.hpp"

namespace shoal::cli {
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

void run_describe(Session& session) {
  const Data data = session.args.has("data") ? session.data() : Data();
  const BoundModel model(session.model(), data, session.data_options(data),
                         session.args.has("data") ? DataUse::Simulate : DataUse::Describe);
  const Outline& outline = model.outline();
  const std::vector<double> values = outline.values(session.args.values("set"));

  if (session.args.flag("graph") || session.args.has("after")) {
    const std::string pass = session.args.text("after", "schedule");
    const std::string text = graph_text(model, pass, {.run = session.run_options()});
    return session.args.flag("json") ? session.print(session.summary.add("graph", text)) : session.print(text);
  }
#if SHOAL_WITH_OPENCL
  if (session.args.flag("opencl")) {
    const std::string source = opencl_source(model, {.run = session.run_options()});
    return session.args.flag("json") ? session.print(session.summary.add("opencl", source)) : session.print(source);
  }
#else
  if (session.args.flag("opencl")) throw InputError("--opencl needs shoal built with SHOAL_WITH_OPENCL on");
#endif

  Summary::Texts parameters, options, supported;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const ParameterOutline& parameter = outline.parameters[i];
    parameters.emplace_back(parameter.name, fmt::format("{:.6g}, {}{}", values[i], support_text(parameter),
                                                        parameter.has_prior ? "with a prior" : "fixed"));
  }
  for (const Outline::Option& option : outline.options) options.emplace_back(option.name, option.value);
  for (const Command& command : commands()) {
    if (command.needs) supported.emplace_back(command.name, verdict(model, *command.needs));
  }
  const Summary::Texts methods = {
      {"guided filter", verdict(model, {Capability::States, Capability::Proposal})},
      {"auxiliary filter", verdict(model, {Capability::States, Capability::LookAhead})},
      {"transition density", verdict(model, {Capability::States, Capability::TransitionDensity})},
      {"draws from the prior", verdict(model, {Capability::PriorDraws})}};

  session.summary.add("model", outline.name)
      .add("kind", outline.is_static() ? "static" : "state-space")
      .add("states", outline.states)
      .add("observations", outline.observations)
      .add("inputs", outline.inputs)
      .add("derived", outline.derived)
      .add("start", outline.start)
      .add("parameters", parameters)
      .add("options", options)
      .add("commands", supported)
      .add("methods", methods);
  session.print(session.summary);
}

}  // namespace

Command describe_command() {
  const Options own = {{"opencl", "", "print the OpenCL C that the model becomes"},
                       {"graph", "", "print the graph that the model is compiled to"},
                       {"after", "PASS", "print it after that pass of the compiler; or tape, or all"},
                       {"precision", "P", "of that code: double (the default) or single"}};
  return {"describe", "List the model's variables, the commands that it supports, and why not the others",
          takes::data() + takes::times() + takes::set() + own, run_describe};
}

}  // namespace shoal::cli
