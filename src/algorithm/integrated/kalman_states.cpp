#include "algorithm/integrated/kalman_states.hpp"

#include <algorithm>
#include <numeric>
#include <shoal/support/error.hpp>
#include <shoal/trace/math.hpp>
#include <utility>

#include "compiler/gaussian/gaussian_replay.hpp"
#include "distribution/normal_quantile.hpp"
#include "model/structure/method_graph.hpp"
#include "trace/vector_parts.hpp"

namespace shoal {
namespace {

// Variables of a triangular JointNormal are packed one after another, each as its mean and then its row of the factor.
std::size_t packed_size(std::size_t first, std::size_t last) { return (last - first) * (first + last + 3) / 2; }

void pack_variables(const JointNormal& normal, std::size_t first, Vector& packed, std::size_t place) {
  for (std::size_t i = first; i < normal.size(); ++i) {
    packed[place++] = normal.mean[i].real();
    for (std::size_t j = 0; j <= i; ++j) packed[place++] = normal.factor[i][j].real();
  }
}

// Appends the variables from `place` to the end.
void unpack_variables(const Vector& packed, std::size_t place, JointNormal& normal) {
  while (place < packed.size()) {
    normal.mean.set(normal.size(), packed[place++]);
    SparseRow& row = normal.factor.emplace_back();
    for (std::size_t j = 0; j < normal.size(); ++j) row.set(j, packed[place++]);
  }
}

Real observation_factor(ModelTrace& model) { return model.observe(); }

Real normal_quantile_at(double level, const Real& mean, const Real& variance) {
  const Real score = level == 0 ? -INFINITY : level == 1 ? INFINITY : normal_above(1 - level, level);
  return select(variance > 0, mean + score * sqrt(variance), mean);
}

}  // namespace

KalmanStates::KalmanStates(const BoundModel& model, const ModelStructure& structure)
    : IntegratedStates(model.outline(), structure), linear_(structure.linear), ranks_(2 * states_, none) {
  for (std::size_t place = 0; place < variables_.size(); ++place) {
    if (!linear_.states[variables_[place] % states_]) continue;
    ranks_[variables_[place]] = static_cast<std::uint32_t>(gaussian_.size());
    gaussian_.push_back(place);
  }
  find_blocks(model);
}

// Groups of variables that are never correlated, such as the two axes of a track, get separate blocks of the
// covariance's factor. Blocks are merged until none of the model's methods can make an entry outside them nonzero.
void KalmanStates::find_blocks(const BoundModel& model) {
  std::vector<std::size_t> blocks(gaussian_.size());
  std::iota(blocks.begin(), blocks.end(), 0);
  for (bool joined_some = true; std::exchange(joined_some, false);) {
    entries_.clear();
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        if (blocks[i] == blocks[j]) entries_.emplace_back(i, j);
      }
    }
    if (entries_.size() == blocks.size() * (blocks.size() + 1) / 2) return;
    const auto join = [&](const Belief& belief) {
      for (std::size_t i = 0; i < blocks.size(); ++i) {
        for (std::size_t j = 0; j < i; ++j) {
          if (blocks[i] == blocks[j] || belief.normal.factor[i][j].is_zero()) continue;
          std::ranges::replace(blocks, std::size_t{blocks[i]}, std::size_t{blocks[j]});
          joined_some = true;
        }
      }
    };
    with_unknown_model(model, [&](ModelTrace& traced) {
      Belief belief = unpack(Vector(width()));
      join(started(traced));
      join(moved(traced, belief, false));
      weigh(traced, belief, observation_factor);
      join(belief);
    });
  }
}

std::size_t KalmanStates::smoothing_width() const {
  return width() + packed_size(gaussian_.size(), 2 * gaussian_.size());
}

bool KalmanStates::has_formula(std::size_t quantity) const {
  return quantity < states_ ? linear_.states[quantity] : linear_.affine_derived[quantity - states_];
}

KalmanStates::Belief KalmanStates::unpack(const Vector& summary) const {
  Belief belief = {all_variables(summary), {.factor = std::vector<SparseRow>(gaussian_.size())}};
  std::size_t place = variables_.size();
  for (const auto& [i, j] : entries_) belief.normal.factor[i].set(j, summary[place++]);
  unpack_variables(summary, place, belief.normal);
  return belief;
}

void KalmanStates::pack(const Belief& belief, Vector& summary) const {
  std::size_t place = 0;
  for (const std::size_t v : variables_) {
    summary[place++] = belief.values[v] + (ranks_[v] != none ? belief.normal.mean[ranks_[v]].real() : 0);
  }
  for (const auto& [i, j] : entries_) summary[place++] = belief.normal.factor[i][j].real();
  pack_variables(belief.normal, gaussian_.size(), summary, place);
}

bool KalmanStates::keeps_states_gaussian(const FunctionGraph& function, const Linearity& linearity) const {
  return std::ranges::none_of(function.inputs, [&](Id input) { return linearity.obstacle(input).has_value(); });
}

std::vector<QuadraticForm> KalmanStates::replay(const FunctionGraph& function, std::vector<Degree> degrees,
                                                JointNormal& normal) const {
  const bool reads_states = !function.inputs.empty();
  const Linearity linearity(function, reads_states ? linear_.gaussian_variables() : std::vector<bool>(),
                            std::move(degrees));
  if (!keeps_states_gaussian(function, linearity)) {
    throw ModelError("a method of the model was linear in its Gaussian states when it was analysed, and is not here");
  }
  return replay_as_forms(function, linearity, reads_states ? ranks_ : std::vector<std::uint32_t>(), normal);
}

// The belief after initial() or move(). The states of the given `belief` become the previous() values of the new one.
KalmanStates::Belief KalmanStates::advanced(const FunctionGraph& method, Belief belief) const {
  const std::size_t sources = belief.normal.size();
  const std::vector<QuadraticForm> states = replay(method, linear_.state_degrees(), belief.normal);
  Vector values = joined(Vector(states_), part(belief.values, 0, states_));
  for (std::size_t k = 0; k < states_; ++k) values[k] = states[k].affine.value.real();
  std::vector<AffineForm> forms;
  for (const std::size_t place : gaussian_) {
    const std::size_t v = variables_[place];
    forms.push_back({{}, v < states_ ? states[v].affine.slopes : SparseRow::unit(ranks_[v - states_])});
  }
  for (std::size_t i = gaussian_.size(); i < sources; ++i) forms.push_back({{}, SparseRow::unit(i)});
  JointNormal normal = belief.normal.image(forms);
  normal.triangularise();
  return {values, normal};
}

KalmanStates::Belief KalmanStates::started(ModelTrace& model) const {
  return advanced(initial_graph(model), {Vector(2 * states_), {.factor = std::vector<SparseRow>(gaussian_.size())}});
}

KalmanStates::Belief KalmanStates::moved(ModelTrace& model, Belief belief, bool smooths) const {
  for (std::size_t j = 0; smooths && j < gaussian_.size(); ++j) belief.normal.factor.push_back(SparseRow::unit(j));
  const FunctionGraph method = move_graph(model, belief.values);
  return advanced(method, std::move(belief));
}

void KalmanStates::initial(ModelTrace& model, Vector& summary) const { pack(started(model), summary); }

void KalmanStates::move(ModelTrace& model, Vector& summary) const {
  pack(moved(model, unpack(part(summary, 0, width())), summary.size() > width()), summary);
}

FunctionGraph KalmanStates::factor_graph(ModelTrace& model, const Vector& values, const LogFactor& log_factor) const {
  return {[&](const Vector& at) { return set_model_variables(model, at), Vector{log_factor(model)}; }, values};
}

bool KalmanStates::can_weigh(ModelTrace& model, const LogFactor& log_factor) const {
  const FunctionGraph function = factor_graph(model, Vector(2 * states_), log_factor);
  const Linearity linearity(function, linear_.gaussian_variables(), {Degree::Quadratic});
  return keeps_states_gaussian(function, linearity) && !linearity.sampled_draw();
}

Real KalmanStates::weigh(ModelTrace& model, Belief& belief, const LogFactor& log_factor) const {
  JointNormal& normal = belief.normal;
  const std::size_t size = normal.size();
  const QuadraticForm form = replay(factor_graph(model, belief.values, log_factor), {Degree::Quadratic}, normal)[0];
  const Real log_likelihood = normal.weigh(form);
  normal.factor.resize(size);  // without the normal draws that the factor made
  normal.triangularise();
  return log_likelihood;
}

Real KalmanStates::weigh(ModelTrace& model, Vector& summary, const LogFactor& log_factor) const {
  Belief belief = unpack(summary);
  const Real log_likelihood = weigh(model, belief, log_factor);
  pack(belief, summary);
  return log_likelihood;
}

Real KalmanStates::observe(ModelTrace& model, Vector& summary) const {
  return weigh(model, summary, observation_factor);
}

void KalmanStates::draw(ModelTrace& model, const Vector& summary) const {
  Belief belief = unpack(part(summary, 0, width()));
  const SparseRow deviations = belief.normal.draw();
  for (std::size_t i = 0; i < gaussian_.size(); ++i) belief.values[variables_[gaussian_[i]]] += deviations[i].real();
  set_model_variables(model, belief.values);
}

Vector KalmanStates::estimates(ModelTrace& model, const Vector& summary, std::span<const std::size_t> quantities,
                               std::span<const double> levels) const {
  Belief belief = unpack(part(summary, 0, width()));
  std::vector<QuadraticForm> derived;
  if (std::ranges::any_of(quantities, [&](std::size_t k) { return k >= states_; })) {
    std::vector<Degree> degrees;
    for (const bool affine : linear_.affine_derived) degrees.push_back(affine ? Degree::Affine : Degree::Any);
    derived = replay(derive_graph(model, belief.values), degrees, belief.normal);
  }
  std::vector<Real> found;
  for (const std::size_t k : quantities) {
    const AffineForm form =
        k < states_ ? AffineForm{belief.values[k], SparseRow::unit(ranks_[k])} : derived[k - states_].affine;
    const JointNormal quantity = belief.normal.image({form});
    const Real mean = quantity.mean[0].real(), variance = select(isnan(mean), mean, quantity.variance(0).real());
    found.push_back(mean);
    found.push_back(variance);
    for (const double level : levels) found.push_back(normal_quantile_at(level, mean, variance));
  }
  return found;
}

void KalmanStates::add_moments(std::span<double> summary, double weight,
                               std::vector<std::vector<double>>& covariance) const {
  const std::size_t size = gaussian_.size();
  std::vector<double> root(size * size);
  std::size_t place = variables_.size();
  for (const auto& [i, j] : entries_) root[i * size + j] = summary[place++];
  for (const auto& [i, j] : entries_) {
    if (gaussian_[i] >= states_) continue;  // It is a previous() value.
    const double* row = &root[i * size];
    covariance[gaussian_[i]][gaussian_[j]] += weight * std::inner_product(row, row + j + 1, &root[j * size], 0.0);
  }
}

// The hindsight of a drawn path holds only the value of u, and no covariance.
std::size_t KalmanStates::hindsight_width(bool drawn) const {
  return drawn ? gaussian_.size() : packed_size(0, gaussian_.size());
}

JointNormal KalmanStates::unpack_hindsight(const Vector& hindsight) const {
  JointNormal normal;
  if (hindsight.size() > gaussian_.size()) return unpack_variables(hindsight, 0, normal), normal;
  normal.factor.resize(gaussian_.size());
  for (std::size_t i = 0; i < gaussian_.size(); ++i) normal.mean.set(i, hindsight[i]);
  return normal;
}

Vector KalmanStates::pack_hindsight(const JointNormal& normal) const {
  Vector hindsight(hindsight_width(false));
  pack_variables(normal, 0, hindsight, 0);
  return hindsight;
}

Vector KalmanStates::last_hindsight(const Vector& /*summary*/) const {
  JointNormal standard;
  standard.extend(gaussian_.size());
  return pack_hindsight(standard);
}

Vector KalmanStates::earlier_hindsight(ModelTrace& /*model*/, const Vector& summary, const Vector& /*earlier*/,
                                       const Vector& hindsight) const {
  const JointNormal filtered = unpack(summary).normal;
  std::vector<AffineForm> last_row;
  for (std::size_t i = gaussian_.size(); i < filtered.size(); ++i)
    last_row.push_back({filtered.mean[i], filtered.factor[i]});
  JointNormal sources = unpack_hindsight(hindsight);
  sources.extend(filtered.size());
  JointNormal earlier = sources.image(last_row);
  earlier.triangularise();
  return pack_hindsight(earlier);
}

Vector KalmanStates::draw_hindsight(const Vector& hindsight) const {
  const SparseRow drawn = unpack_hindsight(hindsight).draw();
  Vector certain(gaussian_.size());
  for (std::size_t i = 0; i < certain.size(); ++i) certain[i] = drawn[i].real();
  return certain;
}

Vector KalmanStates::smoothed(const Vector& summary, const Vector& hindsight) const {
  Vector result = part(summary, 0, width());
  Belief belief = unpack(result);
  std::vector<AffineForm> deviations;
  for (const SparseRow& row : belief.normal.factor) deviations.push_back({{}, row});
  belief.normal = unpack_hindsight(hindsight).image(deviations);
  pack(belief, result);
  return result;
}

}  // namespace shoal
