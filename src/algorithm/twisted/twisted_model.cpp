#include "algorithm/twisted/twisted_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/compiler/derivative.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>

#include "model/sources.hpp"
#include "trace/vector_parts.hpp"

namespace shoal::twisted {
namespace {

// The fit works on whole matrices over the states, so its code grows as the cube of their number.
constexpr std::size_t most_twisted_states = 48;

using OfStates = std::function<Vector(const ModelRow& row, const Vector& states)>;

// The states that the values of `function` depend on.
std::set<std::size_t> states_behind(const BoundModel& model, const OfStates& function) {
  Trace trace(Precision::Double);
  Vector states(twisted_states(model));
  for (std::size_t k = 0; k < states.size(); ++k) states[k] = trace.column(k);
  const Vector values = function(ModelRow(model, trace), states);
  for (std::size_t k = 0; k < values.size(); ++k) trace.output(k, values[k]);
  return columns_behind_outputs(*trace.finish());
}

}  // namespace

std::size_t twisted_states(const BoundModel& model) {
  return model.outline().states.size() * (model.outline().observes_previous_states ? 2 : 1);
}

GaussianMove with_previous_states(const GaussianMove& move, const Vector& last, const BoundModel& model) {
  if (!model.outline().observes_previous_states) return move;
  GaussianMove whole = {joined(move.mean, last), Matrix(2 * last.size(), move.factor.columns()), move.may_be_nonzero};
  whole.may_be_nonzero.resize(2 * last.size(), std::vector<bool>(move.factor.columns()));
  for (std::size_t i = 0; i < last.size(); ++i) {
    for (std::size_t j = 0; j < move.factor.columns(); ++j) whole.factor(i, j) = move.factor(i, j);
  }
  return whole;
}

std::optional<std::string> why_not_twisted(const BoundModel& model) {
  for (const Capability need : {Capability::States, Capability::ExactLikelihood}) {
    if (auto reason = model.why_not(need)) return reason;
  }
  const std::size_t states = twisted_states(model);
  if (states > most_twisted_states) {
    return fmt::format("it has {} states, counting any previous ones, and a twist can be fitted to {} at most", states,
                       most_twisted_states);
  }
  if (auto reason = why_initial_is_not_gaussian(model)) return reason;
  if (auto reason = why_move_is_not_gaussian(model)) return reason;
  try {
    states_behind(model, [](const ModelRow& row, const Vector& at) {
      row.linear_move(at, false);
      return value_and_gradient([&](const Vector& x) { return row.log_likelihood(x); }, at).gradient;
    });
  } catch (const ModelError& error) {
    return fmt::format("the twist is fitted from derivatives of move() and observe(), but {}", error.what());
  }
  return std::nullopt;
}

TwistedModel::TwistedModel(const BoundModel& model) : bound_(model) {
  const std::set<std::size_t> observed = states_behind(
      model, [](const ModelRow& row, const Vector& states) { return Vector{row.log_likelihood(states)}; });
  observed_states_.assign(observed.begin(), observed.end());
  const auto noise_elements = [&](const ModelRow& row, const Vector& states) {
    const Matrix noise = row.noise(states);
    shared_draws_ = noise.columns();
    return Vector(noise.elements());
  };
  shares_noise_ = states_behind(model, noise_elements).empty();
  if (!shares_noise_) shared_draws_ = 0;
}

Twist TwistedModel::twist(const std::function<Real(std::size_t)>& number) const {
  Twist twist(states(), shared_draws_);
  std::size_t place = 0;
  if (number) twist.for_each([&](Real& own) { own = number(place++); });
  return twist;
}

TwistedSpread TwistedModel::spread_of(const Matrix& noise, const Twist& twist, bool starts) const {
  return shares_noise_ && !starts ? twist.spread : TwistedSpread(noise, twist.psi.curvature);
}

Schedule TwistedModel::schedule(std::initializer_list<SlotPass> passes) const {
  const Rows& rows = bound_.rows();
  Schedule schedule = {.row_inputs = rows.layout.width + 2, .record = false};
  for (std::size_t unit = 0; unit < rows.units.size(); ++unit) {
    const std::size_t last_slot = slot_of(rows.lengths[unit] - 1);
    for (const SlotPass& pass : passes) {
      for (std::size_t k = 0; k < slots(); ++k) {
        const std::size_t slot = pass.backward ? slots() - 1 - k : k;
        const std::span<const double> row = rows.row(row_of(std::min(slot, last_slot)), unit);
        const auto copy = schedule.rows.insert(schedule.rows.end(), row.begin(), row.end());
        if (slot > last_slot) copy[RowLayout::index] = -1;
        schedule.rows.insert(schedule.rows.end(), {static_cast<double>(slot), static_cast<double>(last_slot + 1)});
        if (unit > 0) continue;
        schedule.ticks.push_back(
            {.stage = slot == 0 ? pass.first_slot : pass.later_slots, .step = static_cast<std::uint32_t>(slot)});
      }
    }
  }
  return schedule;
}

ModelRow::ModelRow(const BoundModel& model, Trace& trace)
    : model_(model), parameters_(model.outline().parameters.size()), row_(model.rows().layout.width) {
  for (std::size_t k = 0; k < parameters_.size(); ++k) parameters_[k] = trace.filter_input(k);
  for (std::size_t k = 0; k < row_.size(); ++k) row_[k] = trace.row_input(k);
}

std::unique_ptr<ModelTrace> ModelRow::at(const Vector& states) const {
  auto model = std::make_unique<ModelTrace>(model_, parameters_);
  model->set_row(row_);
  const std::size_t own = model_.outline().states.size();
  model->set_states(part(states, 0, own));
  model->set_previous_states(part(states, states.size() - own, own));
  return model;
}

GaussianMove ModelRow::move_from(const Vector& last) const {
  const std::unique_ptr<ModelTrace> model = at(last);
  const Vector own = model->states();
  return with_previous_states(gaussian_move(*model), own, model_);
}

Matrix ModelRow::noise(const Vector& last) const { return move_from(last).factor; }

LinearMove ModelRow::linear_move(const Vector& last, bool starts) const {
  if (starts) {
    const GaussianMove initial =
        with_previous_states(gaussian_initial(*at(last)), Vector(model_.outline().states.size()), model_);
    return {initial.mean, Matrix(last.size(), last.size()), initial.factor};
  }
  const ValueAndJacobian mean = value_and_jacobian([&](const Vector& x) { return move_from(x).mean; }, last);
  LinearMove move = {mean.value, mean.jacobian, noise(last)};
  if (!model_.rows().may_rest) return move;
  // A unit whose first row is at the time of the initial states makes no move into it.
  branch(row_[RowLayout::to] <= row_[RowLayout::from], [&] {
    move = {last, Matrix::identity(last.size()), Matrix(last.size(), move.noise.columns())};
  });
  return move;
}

Real ModelRow::log_likelihood(const Vector& states) const { return at(states)->observe(); }

}  // namespace shoal::twisted
