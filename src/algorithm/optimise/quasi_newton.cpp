#include "algorithm/optimise/quasi_newton.hpp"

#include <algorithm>

namespace shoal::fit {

void QuasiNewton::Search::serialize(Archive& archive) {
  archive.record("QuasiNewtonSearch")
      .field("coordinates", dense_field(archive, at.coordinates))
      .field("steps", dense_field(archive, at.steps))
      .field("held", at.held)
      .field("log_likelihood", log_likelihood)
      .field("gradient", dense_field(archive, gradient))
      .field("covariance", dense_field(archive, covariance))
      .field("length", length)
      .field("reach", reach)
      .field("updates", updates)
      .field("level_at_reset", level_at_reset)
      .field("needs_reset", needs_reset)
      .field("ended", ended);
}

void QuasiNewton::begin(const std::vector<double>& cells, const std::vector<double>& held, const MatrixXd& covariance) {
  const std::size_t size = space_.held().size();
  searches_.assign(cells.size() / (space_.units() * space_.width()), {});
  std::vector<Search*> all;
  for (Search& search : searches_) {
    const double* own = &held[all.size() * size % held.size()];
    search.at = slopes_.point(space_.vector_of(cells, all.size()), {own, own + size});
    all.push_back(&search);
  }
  reset(all);
  for (Search& search : searches_) {
    if (covariance.size() > 0) search.covariance = covariance;
  }
}

// Sets the covariance afresh from the curvature along each coordinate, so that no scale needs to be known in advance.
void QuasiNewton::reset(const std::vector<Search*>& searches) {
  if (searches.empty()) return;
  std::vector<SlopePoint*> points(searches.size());
  std::ranges::transform(searches, points.begin(), [](Search* search) { return &search->at; });
  const std::vector<Slope> slopes = slopes_.at(points, true),
                           compiled = slopes_.has_gradient() ? slopes_.at(points, false) : slopes;
  for (std::size_t s = 0; s < searches.size(); ++s) {
    Search& search = *searches[s];
    search.level_at_reset = search.log_likelihood = compiled[s].log_likelihood;
    search.gradient = compiled[s].gradient;
    search.length = 1, search.updates = 0, search.needs_reset = false;
    search.ended = !std::isfinite(search.log_likelihood);
    VectorXd variances = space_.guessed_scales(search.at.coordinates).cwiseAbs2();
    for (Index i = 0; i < slopes[s].curvature.size(); ++i) {
      // Where there is slope but no curvature, the Newton step should at least promise a gain of 1.
      const double bend = std::abs(slopes[s].curvature[i]);
      const double variance = bend > 0 ? 1 / bend : std::max(variances[i], std::pow(search.gradient[i], -2));
      if (std::isfinite(variance) && variance > 0) variances[i] = variance;
    }
    search.covariance = variances.asDiagonal();
  }
}

// The Newton step, shortened to the search's reach. A transformed coordinate never moves far at once, since it could
// land where its parameter is all but on a bound and the likelihood is flat.
VectorXd QuasiNewton::next_move(Search& search) {
  constexpr double longest_transformed_move = 2;
  const VectorXd newton = product(search.covariance, search.gradient);
  const VectorXd scales = space_.guessed_scales(search.at.coordinates);
  for (Index i = 0; i < newton.size(); ++i) {
    double longest = search.reach * scales[i];
    if (space_.is_transformed(i)) longest = std::min(longest, longest_transformed_move);
    search.length = std::min(search.length, longest / std::abs(newton[i]));
  }
  return search.length * newton;
}

void QuasiNewton::judge(Search& search, const SlopePoint& trial, const Slope& slope) {
  constexpr double sufficient_share = 1e-4, damping = 0.2, reach_growth = 3;
  const VectorXd move = trial.coordinates - search.at.coordinates;
  const double promised = search.gradient.dot(move), gained = slope.log_likelihood - search.log_likelihood;
  if (!(gained > sufficient_share * promised)) {
    // The next try is at the top of the parabola through what is known along this line.
    search.length *= std::isfinite(gained) ? std::clamp(promised / (2 * (promised - gained)), 0.1, 0.5) : 0.1;
    if (promised > 2 * tolerance()) return;
    search.ended = search.log_likelihood - search.level_at_reset <= 2 * tolerance() || search.length > 0.01;
    search.needs_reset = true;
    return;
  }
  // Powell's damping: the observed change of the gradient is mixed with the predicted change, so that the covariance
  // stays positive definite.
  const VectorXd expected = search.length * search.gradient;
  VectorXd fall = search.gradient - slope.gradient;
  const double bend = move.dot(fall), expected_bend = move.dot(expected);
  if (bend < damping * expected_bend) {
    const double share = (1 - damping) * expected_bend / (expected_bend - bend);
    fall = share * fall + (1 - share) * expected;
  }
  const VectorXd unit_move = move / move.dot(fall), response = product(search.covariance, fall);
  const VectorXd other = (move.dot(fall) + fall.dot(response)) / 2 * unit_move - response;
  const MatrixXd half_update = product(other, unit_move.transpose());
  search.covariance += half_update + half_update.transpose();

  if (search.length < 1 && gained > promised / 2) search.reach = std::min(search.reach * reach_growth, 1e15);
  search.at = trial, search.log_likelihood = slope.log_likelihood, search.gradient = slope.gradient;
  search.length = 1, ++search.updates;
  const double to_gain = search.gradient.dot(VectorXd(product(search.covariance, search.gradient))) / 2;
  search.ended = to_gain >= 0 && std::max(to_gain, gained / 10) < tolerance();
  // The covariance may be far too small along a coordinate whose curvature has since fallen, which hides its gain.
  bool hides_gain = false;
  for (Index i = 0; search.ended && i < slope.curvature.size(); ++i) {
    hides_gain = hides_gain || std::pow(slope.gradient[i], 2) / 2 > 2 * tolerance() * std::abs(slope.curvature[i]);
  }
  search.ended = search.ended && !hides_gain;
  // Curvature that was measured where the log-likelihood was far lower no longer applies, so the covariance is then
  // reset.
  const auto size = static_cast<double>(move.size());
  const bool is_stale = static_cast<double>(search.updates) >= 2 * size + 4 && to_gain > 10 * size &&
                        search.log_likelihood - search.level_at_reset > 100 * size;
  search.needs_reset = is_stale || hides_gain || !(to_gain >= 0 && std::isfinite(to_gain));
}

void QuasiNewton::step() {
  std::vector<Search*> active, stale;
  for (Search& search : searches_) {
    if (!search.ended && search.needs_reset) stale.push_back(&search);
  }
  reset(stale);
  std::vector<SlopePoint> trials;
  for (Search& search : searches_) {
    if (search.ended) continue;
    active.push_back(&search);
    trials.push_back(search.at);
    trials.back().coordinates += next_move(search);
  }
  ++steps_;
  if (active.empty()) return;
  std::vector<SlopePoint*> points(trials.size());
  std::ranges::transform(trials, points.begin(), [](SlopePoint& trial) { return &trial; });
  const std::vector<Slope> slopes = slopes_.at(points, false);
  for (std::size_t s = 0; s < active.size(); ++s) judge(*active[s], trials[s], slopes[s]);
}

bool QuasiNewton::finished() const {
  const auto most_steps = static_cast<std::size_t>((slopes_.is_rough() ? 100 : 1000) + 20 * space_.dimension());
  return steps_ >= most_steps || std::ranges::all_of(searches_, &Search::ended);
}

// The correlations are those that the search has learnt, and the scales those that its differences have measured.
MatrixXd QuasiNewton::information(std::size_t search) const {
  const MatrixXd learnt = inverse_of_definite(searches_[search].covariance);
  const VectorXd ratios = slopes_.curvature_implied(searches_[search].at).cwiseQuotient(learnt.diagonal());
  return sandwich(ratios.cwiseSqrt().asDiagonal(), learnt);
}

std::vector<double> QuasiNewton::ends() const {
  std::vector<double> cells;
  for (const Search& search : searches_) {
    std::ranges::copy(space_.cells_of(search.at.coordinates), std::back_inserter(cells));
  }
  return cells;
}

}  // namespace shoal::fit
