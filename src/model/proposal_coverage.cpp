// Checks that a proposal covers the model's own support. One that does not would bias the filter without any sign.

#include "model/checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/trace/control.hpp>

#include "compiler/interpreter.hpp"
#include "model/tracer.hpp"
#include "support/option_name.hpp"

namespace shoal::detail {
namespace {

constexpr std::size_t tried_particles = 256, tried_rows = 6;
constexpr double notable_share = 0.02;

// Compiles one trial move, or one trial start. Its outputs are the guided states, their log weight, and the log weight
// of an unguided draw if the proposal could not have made it (otherwise -infinity).
Graph compile_trial(const BoundModel& model, const Guide& guide, bool starts) {
  Trace trace(Precision::Double);
  const Outline& outline = model.outline();
  Vector parameters(outline.parameters.size()), before(outline.states.size()), row(model.rows().layout.width);
  for (std::size_t k = 0; k < parameters.size(); ++k) parameters[k] = outline.parameters[k].value;
  for (std::size_t k = 0; k < before.size(); ++k) before[k] = trace.column(k);
  for (std::size_t k = 0; k < row.size(); ++k) row[k] = trace.row_input(k);
  ModelTrace guided(model, parameters), plain(model, parameters);
  for (ModelTrace* copy : {&guided, &plain}) copy->set_row(row), copy->set_states(before);

  const Real correction = starts ? guided.guided_initial() : guided.guided_move();
  const Vector states = guided.states();
  for (std::size_t k = 0; k < states.size(); ++k) trace.output(k, states[k]);
  trace.output(states.size(), correction + guided.observe());

  Real missed = -INFINITY;
  if (guide.bounded) {
    starts ? plain.initial() : plain.move();
    const Vector drawn = plain.states();
    Tracer proposal(model.model(), model.data(), &model.rows());
    proposal.set(Role::Parameter, parameters);
    proposal.set(Role::State, before);
    proposal.set_row(row, model.rows().layout);
    Call call = {starts ? Method::ProposeInitial : Method::Propose, Action::Score, guide.states, &drawn};
    branch(proposal.run(call) == -INFINITY, [&] { missed = plain.observe(); });
  }
  trace.output(states.size() + 1, missed);
  return compile(*trace.finish());
}

double log_total(const std::vector<double>& log_weights) {
  const double top = log_weights.empty() ? -INFINITY : std::ranges::max(log_weights);
  double total = 0;
  for (const double log_weight : log_weights) total += std::exp(log_weight - top);
  return top == -INFINITY ? top : top + std::log(total);
}

}  // namespace

std::optional<std::string> proposal_coverage_problem(const BoundModel& model, const ModelInspection& inspection) {
  const Rows& rows = model.rows();
  if (rows.count == 0 || !(inspection.proposal.bounded || inspection.initial_proposal.bounded)) return std::nullopt;
  const std::size_t states = model.outline().states.size();
  const Graph start = compile_trial(model, inspection.initial_proposal, true);
  const Graph move = compile_trial(model, inspection.proposal, false);
  std::vector<std::vector<double>> particles(tried_particles, std::vector<double>(states));
  for (std::size_t step = 0; step <= std::min(tried_rows, rows.lengths[0]); ++step) {
    const std::span<const double> row = rows.row(step == 0 ? 0 : step - 1);
    const bool moves = row[RowLayout::from] < row[RowLayout::to];
    if (step > 0 && !moves) continue;
    std::vector<double> covered, missed;
    for (std::uint32_t i = 0; i < particles.size(); ++i) {
      const ParticleOutputs out = interpret(step == 0 ? start : move, {.particle = i,
                                                                       .step = static_cast<std::uint32_t>(step),
                                                                       .columns = particles[i],
                                                                       .row_inputs = {row.begin(), row.end()}});
      if (out.fault) continue;
      for (std::size_t k = 0; k < states; ++k) particles[i][k] = out.columns.at(k);
      covered.push_back(out.columns.at(states));
      missed.push_back(out.columns.at(states + 1));
    }
    const bool observes = step > 0 || !moves;
    const bool complete = std::ranges::none_of(row, [](double number) { return std::isnan(number); });
    if (!observes || !complete || !(log_total(missed) > log_total(covered) + std::log(notable_share))) continue;
    return fmt::format(
        "at time {}, {} cannot give states that {} can and the row allows, which would bias the results: widen its "
        "law, or use {}",
        format_time(row[RowLayout::to], rows.dates), name_of(step == 0 ? Method::ProposeInitial : Method::Propose),
        name_of(step == 0 ? Method::Initial : Method::Move), option_name("method", "bootstrap"));
  }
  return std::nullopt;
}

}  // namespace shoal::detail
