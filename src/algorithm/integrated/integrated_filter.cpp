#include "algorithm/integrated/integrated_filter.hpp"

#include <algorithm>
#include <utility>

namespace shoal {

std::shared_ptr<const IntegratedFilter> IntegratedFilter::of(const BoundModel& model, const FilterDesign& design,
                                                             FilterMethod method, const Angles* angles) {
  std::shared_ptr<const IntegratedStates> states = integrated_states(model, method);
  if (!states) return nullptr;
  return std::make_shared<const IntegratedFilter>(std::move(states), model.outline(), design, method, angles);
}

IntegratedFilter::IntegratedFilter(std::shared_ptr<const IntegratedStates> integrated, const Outline& outline,
                                   const FilterDesign& design, FilterMethod method, const Angles* angles)
    : states(std::move(integrated)),
      working_width_(design.smooths ? states->smoothing_width() : states->width()),
      in_state_column_(states->width()) {
  const bool exact = method == FilterMethod::Exact;
  const std::size_t count = outline.states.size();
  if (design.moments) {
    filtered = {*states, outline, *angles, count + outline.derived.size(),
                exact ? design.quantiles : std::vector<double>()};
  }
  if (design.predicted) predicted = {*states, outline, *angles, count, {}};
  draws_ = design.draws || (design.after && !design.smooths) || (design.moments && !exact) || filtered.needs_draws() ||
           predicted.needs_draws();
  is_single_ = exact && !draws_ && !design.before;
  for (std::size_t k = 0; k < count; ++k) in_state_column_[k] = !draws_ || !states->integrates(k);
  own_columns_ = std::ranges::count(in_state_column_, false);
}

Vector IntegratedFilter::load(Particle& particle, std::size_t first, bool starts) const {
  Vector summary(working_width_);
  for (std::size_t k = 0; !starts && k < in_state_column_.size(); ++k)
    summary[k] = particle[in_state_column_[k] ? k : first++];
  return summary;
}

void IntegratedFilter::store(Particle& particle, std::size_t first, const Vector& summary) const {
  for (std::size_t k = 0; k < in_state_column_.size(); ++k) particle[in_state_column_[k] ? k : first++] = summary[k];
}

void IntegratedFilter::show_states(ModelTrace& model, const Vector& summary) const {
  draws_ ? states->draw(model, summary) : states->set_typical(model, summary);
}

// The columns that hold summaries come last among the sampler's columns.
std::vector<std::vector<double>> IntegratedFilter::read_moments(const Sampler& sampler, std::span<const double> weights,
                                                                std::vector<std::vector<double>>& covariance) const {
  std::vector<std::vector<double>> columns;
  std::size_t own = sampler.options().columns.size() - own_columns_;
  for (std::size_t k = 0; k < in_state_column_.size(); ++k)
    columns.push_back(sampler.population().read(in_state_column_[k] ? k : own++));
  std::vector<double> summary(columns.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    for (std::size_t k = 0; k < columns.size(); ++k) summary[k] = columns[k][i];
    states->add_moments(summary, weights[i], covariance);
    for (std::size_t k = 0; k < covariance.size(); ++k) columns[k][i] = summary[k];
  }
  columns.resize(covariance.size());
  return columns;
}

}  // namespace shoal
