#include "algorithm/twisted/twisted_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/compiler/derivative.hpp>
#include <shoal/support/error.hpp>
#include <shoal/trace/control.hpp>

#include "model/sources.hpp"
#include "model/structure/gaussian_move.hpp"

namespace shoal::twisted {
namespace {

// The fit works on whole matrices over the states, so its code grows as the cube of their number.
constexpr std::size_t most_twisted_states = 48;

using OfStates = std::function<Vector(const ModelRow& row, const Vector& states)>;

// The states that the values of `function` depend on.
std::set<std::size_t> states_behind(const BoundModel& model, const OfStates& function) {
  Trace trace(Precision::Double);
  Vector states(model.outline().states.size());
  for (std::size_t k = 0; k < states.size(); ++k) states[k] = trace.column(k);
  const Vector values = function(ModelRow(model, trace), states);
  for (std::size_t k = 0; k < values.size(); ++k) trace.output(k, values[k]);
  return columns_behind_outputs(*trace.finish());
}

}  // namespace

std::optional<std::string> why_not_twisted(const BoundModel& model) {
  for (const Capability need : {Capability::States, Capability::ExactLikelihood}) {
    if (auto reason = model.why_not(need)) return reason;
  }
  const std::size_t states = model.outline().states.size();
  if (states > most_twisted_states) {
    return fmt::format("it has {} states, and a twist can be fitted to {} at most", states, most_twisted_states);
  }
  if (auto reason = why_initial_is_not_gaussian(model)) return reason;
  if (auto reason = why_move_is_not_gaussian(model)) return reason;
  try {
    states_behind(model, [](const ModelRow& row, const Vector& at) {
      row.linear_move(at, false);
      return value_and_gradient([&](const Vector& x) { return row.log_likelihood(x, at); }, at).gradient;
    });
  } catch (const ModelError& error) {
    return fmt::format("the twist is fitted from derivatives of move() and observe(), but {}", error.what());
  }
  return std::nullopt;
}

TwistedModel::TwistedModel(const BoundModel& model) : bound_(model) {
  // A draw stands for the previous states, since the compiler can assume nothing about it.
  const std::set<std::size_t> observed = states_behind(model, [](const ModelRow& row, const Vector& states) {
    return Vector{row.log_likelihood(states, Vector(states.size(), standard_normal()))};
  });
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
  model->set_states(states);
  return model;
}

Matrix ModelRow::noise(const Vector& last) const { return gaussian_move(*at(last)).factor; }

LinearMove ModelRow::linear_move(const Vector& last, bool starts) const {
  if (starts) {
    const GaussianMove initial = gaussian_initial(*at(last));
    return {initial.mean, Matrix(last.size(), last.size()), initial.factor};
  }
  const ValueAndJacobian mean = value_and_jacobian([&](const Vector& x) { return gaussian_move(*at(x)).mean; }, last);
  LinearMove move = {mean.value, mean.jacobian, noise(last)};
  if (!model_.rows().may_rest) return move;
  // A unit whose first row is at the time of the initial states makes no move into it.
  branch(row_[RowLayout::to] <= row_[RowLayout::from], [&] {
    move = {last, Matrix::identity(last.size()), Matrix(last.size(), move.noise.columns())};
  });
  return move;
}

Real ModelRow::log_likelihood(const Vector& states, const Vector& previous) const {
  const std::unique_ptr<ModelTrace> model = at(states);
  model->set_previous_states(previous);
  return model->observe();
}

}  // namespace shoal::twisted
