// The twisted filter against exact answers, and against the variances that it is meant to reach.

#include <boost/test/unit_test.hpp>
#include <numbers>

#include "common/backends.hpp"
#include "common/reference.hpp"
#include "models/leverage.hpp"
#include "models/sir.hpp"
#include "models/stochastic_volatility.hpp"
#include "models/tracking.hpp"
#include "twisted/models.hpp"

using namespace shoal;
using namespace shoal::examples;
using namespace shoal::test;
namespace utf = boost::unit_test;

namespace {

constexpr FilterMethod twisted_method = FilterMethod::Twisted;

std::vector<double> estimates(const BoundModel& model, std::size_t filters, std::size_t particles,
                              const RunOptions& run = on_cpu(), FilterMethod method = twisted_method) {
  BatchFilter batch(model, {.particles = particles, .filters = filters, .method = method}, run);
  return batch.run(model.outline().values(), 0);
}

// The likelihoods over the exact one must average 1, and be precise enough for that to mean something.
void check_unbiased(const std::vector<double>& log_likelihoods, double exact, double largest_error) {
  Sample ratio;
  for (const double estimate : log_likelihoods) ratio.add(std::exp(estimate - exact));
  BOOST_TEST(std::abs(ratio.mean() - 1) < 4 * ratio.error() + 1e-6);
  BOOST_TEST(ratio.error() < largest_error);
}

// A variance from 128 filters has an error of 13%.
std::vector<double> check_variance(const Model& model, const Data& data, double target) {
  std::vector<double> found = estimates(BoundModel(model, data), 128, 144);
  BOOST_TEST(sample_of(found).variance() < target);
  return found;
}

// The likelihood of an Autoregression, by sums over a grid of the state.
double grid_log_likelihood(const std::vector<double>& ys, double mean, double sd,
                           const std::function<double(double y, double x)>& density) {
  constexpr std::size_t size = 400;
  const double spread = sd / std::sqrt(1 - 0.81), step = 14 * spread / size;
  const auto normal = [](double gap, double s) {
    return std::exp(-0.5 * gap * gap / (s * s)) / (s * std::sqrt(2 * std::numbers::pi));
  };
  const auto offset = [&](std::size_t i) { return (static_cast<double>(i) - size / 2.0) * step; };
  std::vector<double> mass(size);
  for (std::size_t i = 0; i < size; ++i) mass[i] = normal(offset(i), spread) * step;
  double total = 0;
  for (const double y : ys) {
    double sum = 0;
    for (std::size_t i = 0; i < size; ++i) sum += mass[i] *= std::isnan(y) ? 1 : density(y, mean + offset(i));
    total += std::log(sum);
    std::vector<double> next(size);
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < size; ++j) next[j] += mass[i] / sum * normal(offset(j) - 0.9 * offset(i), sd) * step;
    }
    mass = next;
  }
  return total;
}

double poisson_density(double y, double x) { return std::exp(y * x - std::exp(x) - std::lgamma(y + 1)); }
double student_density(double y, double x) {
  return 2 / (std::numbers::pi * std::sqrt(3.0) * 0.2) / std::pow(1 + (y - x) * (y - x) / 0.12, 2);
}

// One noise drives two states, its size depends on one of them, the gaps vary, and the states start before the data.
struct Awkward : Model {
  Parameter scale = parameter("scale", 0.3, Support::positive());
  State level = state("level"), slope = state("slope"), clock = state("clock");
  Observed count = observed("count"), change = observed("change");

  Awkward() { start_at(0); }
  void initial() override {
    draw(level, Normal(1, 0.5));
    slope = 0.1;
    clock = 0;
  }
  void move() override {
    const Real shock = draw(Normal(0, 1)) * scale * sqrt(dt()) * (1 + 0.3 * tanh(level));
    level += (0.3 * slope + 0.2 * sin(1 - level)) * dt() + shock;
    slope = 0.5 * slope + 0.2 * shock;
    clock += dt();
  }
  void observe() override {
    draw(count, Poisson(exp(level + 0.01 * clock)));
    draw(change, Normal(level - previous(level, 1), 1));
  }
};

const Data awkward_panel = {{"unit", {1, 1, 1, 1, 1, 1, 2, 2, 2, 3}},
                            {"t", {0.5, 1, 3, 3.2, 4, 6, 0, 1, 2.5, 2}},
                            {"count", {2, 5, NAN, 9, NAN, 3, 1, 0, 4, 7}},
                            {"change", {0.1, 0.4, NAN, NAN, -0.3, 0.2, 0, -1, 0.5, 0.3}}};
const DataOptions by_unit = {.time = "t", .unit = "unit"};

}  // namespace

BOOST_AUTO_TEST_SUITE(twisted_filter)

// The twist of a linear-Gaussian model is exact, so every particle has the same weight.
BOOST_AUTO_TEST_CASE(is_exact_for_the_nile) {
  const LocalLevel model;
  const BoundModel bound(model, nile("nile_missing"));
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    for (const double found : estimates(bound, 3, 2, {.seed = 1, .backend = backend})) {
      BOOST_TEST(std::abs(found + 387.753001) < (backend.single() ? 1e-3 : 1e-6));
    }
  }
}

BOOST_AUTO_TEST_CASE(is_unbiased_over_many_small_filters) {
  const PoissonCounts counts;
  std::vector<double> ys = simulated(counts, 40).column("y");
  ys[0] = ys[7] = ys[8] = ys[39] = NAN;
  const double exact = grid_log_likelihood(ys, 3, 0.3, poisson_density);
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    check_unbiased(estimates(BoundModel(counts, {{"y", ys}}), 2000, 3, {.seed = 2, .backend = backend}), exact, 0.01);
  }
}

BOOST_AUTO_TEST_CASE(is_unbiased_with_heavy_tails) {
  const HeavyTails model;
  const std::vector<double> ys = {0.2, -0.1, 0.4, 1.9, 0.3, 0.1, -0.6, -0.9, -0.5, 3, -0.2, 0};
  const double exact = grid_log_likelihood(ys, 0, 0.5, student_density);
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    check_unbiased(estimates(BoundModel(model, {{"y", ys}}), 4000, 16, {.seed = 3, .backend = backend}), exact, 0.03);
  }
}

BOOST_AUTO_TEST_CASE(meets_its_targets_on_simulated_data) {
  const PoissonCounts counts;
  check_variance(counts, simulated(counts, 500), 0.012);
  const HeavyTails heavy;  // Without its untwisted moves the variance is 0.75.
  check_variance(heavy, simulated(heavy, 300), 0.35);
  struct Kinked : HeavyTails {
    void observe() override { draw(y, Laplace(x, 0.2)); }
  } kinked;  // The bootstrap filter's is about 6.
  check_variance(kinked, simulated(kinked, 200), 0.5);
  const CoupledCounts ten;
  check_variance(ten, simulated(ten, 100), 0.02);
}

// Twenty such states are not stationary, and drift up or down together. The target is for data that has drifted down,
// to counts of about 2. The skew of larger counts, which no Gaussian twist can follow, gives a variance of about 0.035.
BOOST_AUTO_TEST_CASE(meets_its_target_with_twenty_states) {
  struct StartingLow : CoupledCounts {
    void initial() override { draw(x, Normal(-4, 1)); }
  };
  const ModelOptions twenty = {{"size", "20"}};
  check_variance(make_model<CoupledCounts>(twenty), simulated(make_model<StartingLow>(twenty), 100), 0.02);
}

BOOST_AUTO_TEST_CASE(meets_its_targets_on_real_data, *utf::precondition(has_references)) {
  check_unbiased(check_variance(StochasticVolatility(), reference_data("gbpusd_1981_85"), 0.006), -918.658477, 0.01);
  check_unbiased(check_variance(ThetaLogistic(), reference_data("nutria"), 1e-5), -78.315360, 0.001);
  check_unbiased(check_variance(Tracking(), reference_data("smctc_tracking"), 0.03), 19.453427, 0.02);
}

BOOST_AUTO_TEST_CASE(agrees_with_the_bootstrap_filter_on_a_ragged_panel) {
  const Awkward model;
  const BoundModel bound(model, awkward_panel, by_unit);
  const std::vector<double> plain = estimates(bound, 3, 400'000, on_cpu(), FilterMethod::Bootstrap);
  for (const auto& backend : backends()) {
    const std::vector<double> found = estimates(bound, 3 * 100, 32, {.seed = 4, .backend = backend});
    for (std::size_t unit = 0; unit < 3; ++unit) {
      BOOST_TEST_INFO_SCOPE(backend << ", unit " << unit);
      Sample ratio;
      for (std::size_t f = unit; f < found.size(); f += 3) ratio.add(std::exp(found[f] - plain[unit]));
      BOOST_TEST(std::abs(ratio.mean() - 1) < 4 * std::hypot(ratio.error(), 0.004));
      BOOST_TEST(ratio.variance() < 0.02);
    }
  }
}

BOOST_AUTO_TEST_CASE(finds_a_state_far_from_a_diffuse_start) {
  struct Diffuse : PoissonCounts {
    void initial() override { draw(x, Normal(-20, 1e5)); }
  } model;
  const BoundModel bound(model, {{"y", {900, 500, 420, 300, 0, 150}}});
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    BOOST_TEST(sample_of(estimates(bound, 32, 16, {.device = "cpu", .precision = precision, .seed = 1})).variance() <
               0.01);
  }
}

// A Markov chain over the parameters needs the twist to be a function of them alone.
BOOST_AUTO_TEST_CASE(a_filter_depends_only_on_its_parameters_and_stream) {
  const HeavyTails model;
  const BoundModel bound(model, simulated(model, 50));
  const FilterDesign design = {.particles = 20, .filters = 3, .method = twisted_method};
  BatchFilter batch(bound, design, on_cpu());
  const std::vector<double> parameters = {0, 0.5, 2, 0.05, -1, 3};
  batch.run(std::vector{5.0, 0.1}, 100);
  BatchFilter copy = batch;
  const std::vector<double> together = batch.run(parameters, 0);
  for (std::size_t f = 0; f < 3; ++f) {
    BOOST_TEST(batch.resized(1, 20).run(std::span(parameters).subspan(2 * f, 2), f)[0] == together[f]);
  }

  copy.set_parameters(parameters);
  copy.restart(0);
  copy.advance(17);
  Archive saved;
  saved(copy);
  BatchFilter restored(bound, design, on_cpu());
  Archive(saved.bytes())(restored);
  restored.advance();
  BOOST_TEST(restored.log_likelihoods() == together, boost::test_tools::per_element());

  // With a hook the twists travel in the rows, and not in the history.
  FilterDesign hooked = design;
  hooked.after = [](FilterTick&) {};
  BOOST_TEST(BatchFilter(bound, hooked, on_cpu()).run(parameters, 0) == together, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(gives_nothing_about_the_rows_so_far) {
  const Leverage model;
  const Data data = simulated(model, 30);
  const FilterResult result = filter(model, data, {.particles = 100, .method = twisted_method, .run = on_cpu()});
  BOOST_TEST(std::isfinite(result.log_likelihood));
  BOOST_TEST(result.filtered.empty());
  BOOST_TEST(result.increments.empty());
  BOOST_CHECK_THROW(filter(model, data, {.method = twisted_method, .predicted = true}), InputError);
  BOOST_CHECK_THROW(filter(model, data, {.method = twisted_method, .quantiles = {0.5}}), InputError);
  BOOST_CHECK_THROW(OnlineFilter(model, {.method = twisted_method}), InputError);
  BOOST_CHECK_THROW(smc2(model, data, {.method = twisted_method}), InputError);
  BOOST_CHECK_THROW(smooth(model, data, {.lag = 3, .method = twisted_method}), InputError);

  const PanelResult panel =
      filter_panel(Awkward(), awkward_panel, {.particles = 100, .method = twisted_method, .data = by_unit});
  BOOST_TEST((panel.method == twisted_method && panel.filtered.empty() && panel.increments.empty()));
}

BOOST_AUTO_TEST_CASE(reports_the_faults_of_a_model) {
  const Sir epidemic;
  BOOST_CHECK_THROW(filter(epidemic, simulated(epidemic, 5), {.method = twisted_method}), ModelError);

  struct NegativeRate : PoissonCounts {
    void observe() override { draw(y, Poisson(x - 100)); }
  } faulty;
  BOOST_CHECK_THROW(filter(faulty, {{"y", {1, 2}}}, {.method = twisted_method}), ParticleError);
}

// A vague prior reaches such values, and a chain would never leave an estimate that rounding had made too high. No
// normal density of a return of 1 is above 0.242, and an unbiased estimate exceeds e^30 times its mean once in e^30.
BOOST_AUTO_TEST_CASE(parameters_far_from_the_data_get_no_high_estimate) {
  constexpr std::size_t rows = 300;
  std::vector<double> returns(rows);
  for (std::size_t r = 0; r < rows; ++r) returns[r] = (r % 2 == 0 ? 1.0 : -1.0) * static_cast<double>(1 + r % 3);
  const StochasticVolatility model;
  const BoundModel bound(model, {{"ret", returns}});
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    const double step = precision == Precision::Double ? -4 : -0.6;
    std::vector<double> points;
    for (int k = 1; k <= 64; ++k) points.insert(points.end(), {step * k, 0.5, 0.3});
    BatchFilter batch(bound, {.particles = 8, .filters = 64, .method = twisted_method}, on_cpu(1, precision));
    BOOST_TEST(std::ranges::max(batch.run(points, 0)) < rows * std::log(0.242) + 30);
  }
}

BOOST_AUTO_TEST_CASE(smooths_as_the_kalman_smoother_does) {
  const std::vector<double> flows = nile("nile_missing").column("flow");
  const Kalman kalman(flows);
  std::vector<double> mean = kalman.mean, sd = kalman.sd;
  for (std::size_t r = flows.size() - 1; r-- > 0;) {
    const double gain = std::pow(kalman.sd[r] / kalman.predicted_sd[r + 1], 2);
    mean[r] += gain * (mean[r + 1] - kalman.predicted_mean[r + 1]);
    sd[r] = std::sqrt(sd[r] * sd[r] + gain * gain * (sd[r + 1] * sd[r + 1] - std::pow(kalman.predicted_sd[r + 1], 2)));
  }
  for (const Smoother smoother : {Smoother::Backward, Smoother::Genealogy}) {
    const Smoothing found =
        smooth(LocalLevel(), nile("nile_missing"),
               {.particles = 8000, .smoother = smoother, .method = twisted_method, .run = on_cpu()});
    BOOST_TEST((found.method == twisted_method));
    for (std::size_t r = 0; r < flows.size(); ++r) {
      const double error = sd[r] / std::sqrt(found.ancestors[r]);
      BOOST_TEST(found.ancestors[r] > 1500);
      BOOST_TEST(std::abs(found.smoothed[0].mean[r] - mean[r]) < 4.5 * error);
      BOOST_TEST(std::abs(found.smoothed[0].sd[r] - sd[r]) < 4.5 * error);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
