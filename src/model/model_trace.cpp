// Runs each of a model's methods through the Tracer, with the Action that an algorithm asks for.

#include <fmt/core.h>

#include <algorithm>
#include <shoal/model/model_trace.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "model/inspection.hpp"
#include "model/tracer.hpp"

namespace shoal {
namespace {

using detail::Action;
using detail::Call;
using detail::Method;
using detail::Role;
using detail::Tracer;

constexpr std::size_t most_rows_summed_plainly = 1024;  // In single precision, more rows need a compensated sum.
constexpr double rows_per_chunk = 128;

Real run(Tracer& tracer, Call call) { return tracer.run(call); }

Real run_density(Tracer& tracer, Call call) {
  const Real total = tracer.run(call);
  if (!call.random) return total;
  throw ModelError(fmt::format("{} draws a value that is no variable, so it has no density", name_of(call.method)));
}

// Whether the row has every observation that a proposal or look-ahead reads.
Bool can_guide(const Tracer& tracer, const detail::Guide& guide) {
  if (guide.flaw) throw ModelError(*guide.flaw);
  const Vector now = tracer.get(Role::Observed), before = tracer.get_previous(Role::Observed);
  Bool present = true;
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (guide.observations[i]) present = present && !isnan(now[i]);
    if (guide.previous[i]) present = present && !isnan(before[i]);
  }
  return present;
}

// A guided move or start, which returns the log of the model's density over the proposal's. The proposal draws some
// states. The `plain` method then runs with those draws given, and samples the other states itself.
Real run_guided(Tracer& tracer, const detail::Guide& guide, Method proposal, Method plain) {
  Real log_weight = 0;
  const auto guided = [&] {
    const Vector before = tracer.get(Role::State);
    const Real log_proposal = run(tracer, {proposal, Action::Propose});
    const Vector proposed = tracer.get(Role::State);
    tracer.set(Role::State, before);
    const Real log_plain = run(tracer, {plain, Action::Score, guide.states, &proposed});
    log_weight = select(log_plain == -INFINITY, log_plain, log_plain - log_proposal);
  };
  branch(can_guide(tracer, guide), guided, [&] { run(tracer, {plain, Action::Sample}); });
  return log_weight;
}

void check_mask(const std::vector<bool>& free, const Outline& outline) {
  if (free.empty() || free.size() == outline.parameters.size()) return;
  throw InputError(fmt::format("{} flags were given for {} parameters", free.size(), outline.parameters.size()));
}

}  // namespace

ModelTrace::ModelTrace(const BoundModel& model, const Vector& parameters)
    : model_(model), tracer_(std::make_unique<Tracer>(model_.model(), model_.data(), &model_.rows())) {
  set_parameters(parameters);
}

ModelTrace::~ModelTrace() = default;

Vector ModelTrace::parameters() const { return tracer_->get(Role::Parameter); }
Vector ModelTrace::states() const { return tracer_->get(Role::State); }
Vector ModelTrace::previous_states() const { return tracer_->get_previous(Role::State); }
Vector ModelTrace::observations() const { return tracer_->get(Role::Observed); }
void ModelTrace::set_parameters(const Vector& values) { tracer_->set(Role::Parameter, values); }
void ModelTrace::set_states(const Vector& values) { tracer_->set(Role::State, values); }
void ModelTrace::set_previous_states(const Vector& values) { tracer_->set_previous(Role::State, values); }
void ModelTrace::set_previous_observations(const Vector& values) { tracer_->set_previous(Role::Observed, values); }
void ModelTrace::set_row(const Vector& row) { tracer_->set_row(row, model_.rows().layout); }
Real ModelTrace::row(std::size_t place) const { return tracer_->row(place); }

void ModelTrace::read_row(Trace& trace, std::size_t first) {
  Vector row(model_.rows().layout.width);
  for (std::size_t i = 0; i < row.size(); ++i) row[i] = trace.row_input(first + i);
  set_row(row);
}

void ModelTrace::draw_prior(const std::vector<bool>& free) {
  check_mask(free, model_.outline());
  run(*tracer_, {Method::Prior, Action::Sample, free});
}

Real ModelTrace::prior_density(const std::vector<bool>& free, const Chooser& choose) {
  check_mask(free, model_.outline());
  return run_density(*tracer_, {Method::Prior, Action::Score, free, nullptr, choose ? &choose : nullptr});
}

Real ModelTrace::draw_start(const std::vector<bool>& free, const PriorPart& part) {
  check_mask(free, model_.outline());
  detail::PriorDifference difference = {part};
  run(*tracer_, {.method = Method::Prior, .action = Action::Sample, .chosen = free, .difference = &difference});
  return difference.only_in_prior - difference.only_in_start;
}

ModelTrace::PriorTerms ModelTrace::prior_terms(const std::vector<bool>& free, const Chooser& choose,
                                               const PriorPart& part) {
  check_mask(free, model_.outline());
  detail::PriorDifference difference = {part};
  const Real common = run_density(*tracer_, {.method = Method::Prior,
                                             .action = Action::Score,
                                             .chosen = free,
                                             .choose = choose ? &choose : nullptr,
                                             .difference = &difference});
  const Real &prior = difference.only_in_prior, &start = difference.only_in_start;
  return {common + prior, common + start, select(prior == -INFINITY, prior, prior - start)};
}

void ModelTrace::initial() { run(*tracer_, {Method::Initial, Action::Sample}); }
void ModelTrace::move() { run(*tracer_, {Method::Move, Action::Sample}); }

Real ModelTrace::initial_density(const Vector& states) {
  return run_density(*tracer_, {Method::Initial, Action::Score, {}, &states});
}

Real ModelTrace::move_density(const Vector& next) {
  return run_density(*tracer_, {Method::Move, Action::Score, {}, &next});
}

Real ModelTrace::guided_initial() {
  if (!model_.outline().has_initial_proposal) return run(*tracer_, {Method::Initial, Action::Sample});
  return run_guided(*tracer_, model_.inspection_->initial_proposal, Method::ProposeInitial, Method::Initial);
}

Real ModelTrace::guided_move() {
  if (!model_.outline().has_proposal) return run(*tracer_, {Method::Move, Action::Sample});
  return run_guided(*tracer_, model_.inspection_->proposal, Method::Propose, Method::Move);
}

Real ModelTrace::look_ahead() {
  Real log_weight = 0;
  if (!model_.outline().has_look_ahead) return log_weight;
  const Vector before = states();
  branch(can_guide(*tracer_, model_.inspection_->look_ahead), [&] {
    log_weight = run(*tracer_, {Method::LookAhead, Action::Score});
  });
  set_states(before);
  return log_weight;
}

Real ModelTrace::observe() { return run(*tracer_, {Method::Observe, Action::Score}); }
void ModelTrace::simulate_observations() { run(*tracer_, {Method::Observe, Action::Sample}); }

std::vector<MeanVariance> ModelTrace::observation_moments() {
  std::vector<MeanVariance> moments;
  run(*tracer_, {.method = Method::Observe, .action = Action::Score, .moments = &moments});
  return moments;
}

Vector ModelTrace::derive() {
  run(*tracer_, {Method::Derive, Action::Sample});
  return tracer_->get(Role::Derived);
}

Real ModelTrace::log_likelihood(const Real& first, const Real& count) {
  const Rows& rows = model_.rows();
  if (!model_.outline().is_static() || rows.units.size() > 1) {
    throw ModelError("only a static model, with no units, has a likelihood that is one loop over the rows");
  }
  Tracer looped(model_.model(), model_.data(), &rows);
  looped.set(Role::Parameter, parameters());
  for (std::size_t i = 0; i < model_.outline().observations.size(); ++i) {
    looped.complete.push_back(std::ranges::none_of(rows.observed(i), [](double y) { return std::isnan(y); }));
  }
  const auto plain_sum = [&](const Real& start, const Real& length) {
    Real total = 0;
    repeat(length, [&](const Real& pass) {
      looped.set_row(rows.table().row(start + pass), rows.layout);
      total += run(looped, {Method::Observe, Action::Score});
    });
    return total;
  };
  if (traced_precision() == Precision::Double || rows.count <= most_rows_summed_plainly) return plain_sum(first, count);

  // Kahan's compensated summation. It is applied to the sums of chunks of rows, so that it adds no work to each row.
  Real total = 0, excess = 0;
  repeat(ceil(count / rows_per_chunk), [&](const Real& chunk) {
    const Real done = chunk * rows_per_chunk, before = total;
    const Real term = plain_sum(first + done, min(count - done, rows_per_chunk)) - excess;
    total += term;
    excess = detached(select(isfinite(total), (total - before) - term, 0));
  });
  return total;
}

Real ModelTrace::log_likelihood() { return log_likelihood(0, static_cast<double>(model_.rows().count)); }

}  // namespace shoal
