// add_predictive_groups(): each row's log-likelihood and a new draw of its observations, at a fit's posterior draws.

#include <algorithm>
#include <shoal/algorithm/check/check.hpp>
#include <shoal/algorithm/fit/draws_of.hpp>

#include "algorithm/check/row_predictor.hpp"

#include "algorithm/common/row_outputs.hpp"
#include "algorithm/fit/parameter_draws.hpp"
#include "model/declared_columns.hpp"

namespace shoal {
namespace {

constexpr std::size_t most_scored_draws = 2000, most_predicted_draws = 400, most_group_values = 1 << 23;

// A posterior that has the values of all the model's states at every row, if it has any states.
class WholePosterior {
 public:
  static bool exists(const Dataset::Group& posterior, const BoundModel& model) {
    const auto has_path = [&](const std::string& state) {
      const auto found = std::ranges::find(posterior.variables(), state, &Dataset::Variable::name);
      return found != posterior.variables().end() && found->dimensions.size() == 3;
    };
    return std::ranges::count(posterior.dimensions(), "chain", &Dataset::Dimension::name) > 0 &&
           std::ranges::all_of(model.outline().states, has_path);
  }

  WholePosterior(const Dataset::Group& posterior, const BoundModel& model, const Data& table, const RunOptions& run)
      : posterior_(posterior),
        model_(model),
        draws_(model, table, {}, ""),
        run_(run),
        chains_(posterior.dimension("chain").size()),
        length_(posterior.dimension("draw").size()),
        rows_(model.rows().count),
        axis_(model.outline().is_static() ? "row" : "time") {}

  const std::string& axis() const { return axis_; }

  // Adds a group of up to `most` draws. At each row, `evaluate` gives its variables as [variable][draw].
  template <class Evaluate>
  void write(Dataset& fit, const char* group_name, const std::vector<std::string>& names, std::size_t most,
             Evaluate evaluate) const {
    const std::size_t affordable = most_group_values / (rows_ * names.size());
    const std::size_t each = std::min(length_, std::max<std::size_t>(std::min(most, affordable) / chains_, 1));
    if (affordable < most / 5 && each < length_) return;
    std::vector<double> numbers(each);
    std::vector<std::size_t> used(chains_ * each);
    for (std::size_t c = 0; c < used.size(); ++c) {
      const std::size_t draw = c % each * length_ / each;
      numbers[c % each] = static_cast<double>(draw);
      used[c] = c / each * length_ + draw;
    }

    RowPredictor predictor(model_, used.size(), draws_.values(used), false, run_, max_filters);
    std::vector values(names.size(), std::vector<double>(used.size() * rows_));
    std::vector<double> states(used.size());
    for (std::size_t row = 0; row < rows_; ++row) {
      for (std::size_t k = 0; k < model_.outline().states.size(); ++k) {
        const std::vector<double>& paths = posterior_.variable(model_.outline().states[k]).values;
        std::ranges::transform(used, states.begin(), [&](std::size_t draw) { return paths[draw * rows_ + row]; });
        predictor.set_state(k, states);
      }
      const std::vector<std::vector<double>> found = evaluate(predictor, row);
      for (std::size_t k = 0; k < names.size(); ++k) {
        for (std::size_t c = 0; c < used.size(); ++c) values[k][c * rows_ + row] = found[k][c];
      }
    }
    Dataset::Group& group = fit.group(group_name).counter("chain", chains_);
    each == length_ ? group.counter("draw", each) : group.coordinates("draw", numbers);
    group.coordinates(axis_, model_.rows().times(), model_.rows().dates);
    for (std::size_t k = 0; k < names.size(); ++k) group.add(names[k], {"chain", "draw", axis_}, std::move(values[k]));
  }

 private:
  const Dataset::Group& posterior_;
  const BoundModel& model_;
  ParameterDraws draws_;
  RunOptions run_;
  std::size_t chains_, length_, rows_;
  std::string axis_;
};

}  // namespace

void add_predictive_groups(Dataset& fit, const Model& model, const Data& data, const RunOptions& run) {
  const auto lacks = [&](const char* name) {
    return std::ranges::count(fit.groups(), name, &Dataset::Group::name) == 0;
  };
  if (lacks("posterior") || !lacks("log_likelihood") || data.rows() == 0) return;
  const Data table = draws_of(fit);
  const DataAsFitted fitted(model, data, {}, table, false);
  const Dataset::Group& posterior = std::as_const(fit).group("posterior");
  if (!WholePosterior::exists(posterior, fitted.described)) return;
  const BoundModel bound = fitted.described.with_rows(fitted.rows, fitted.options);
  const std::vector<std::string>& observations = bound.outline().observations;
  if (bound.rows().units.size() > 1 || observations.empty()) return;
  if (!fitted.fit.has_fitted_rows(bound, detail::as_declared(bound.outline(), fitted.rows, fitted.options.time))
           .value_or(true)) {
    throw InputError("the data is not what the model was fitted to");
  }
  const WholePosterior whole(posterior, bound, table, run);

  if (lacks("observed_data")) {
    Dataset::Group& group =
        fit.group("observed_data").coordinates(whole.axis(), bound.rows().times(), bound.rows().dates);
    for (const auto& [name, values] : observed_columns(bound)) group.add(name, {whole.axis()}, values);
  }
  // A row is left out whole, so it has one log-likelihood however many streams it has.
  if (bound.can(Capability::ExactLikelihood)) {
    whole.write(fit, "log_likelihood", {observations.size() == 1 ? observations.front() : "observations"},
                most_scored_draws, [](RowPredictor& predictor, std::size_t row) {
                  return std::vector<std::vector<double>>{predictor.log_likelihoods(row)};
                });
  }
  if (!bound.can(Capability::Simulation)) return;
  whole.write(fit, "posterior_predictive", observations, most_predicted_draws,
              [](RowPredictor& predictor, std::size_t row) { return predictor.simulate(row); });
}

}  // namespace shoal
