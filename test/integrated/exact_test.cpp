// The exact method on the Nile's flow and on a switching model, through each algorithm that runs a filter.

#include <numeric>

#include "common/reference.hpp"
#include "filter/kalman.hpp"
#include "inference/exact.hpp"
#include "integrated/exact_answers.hpp"
#include "io/scratch.hpp"
#include "models/regime_switching.hpp"

using namespace shoal;
using namespace shoal::test;
using examples::LocalLevel;

namespace {

constexpr FilterMethod exact = FilterMethod::Exact;
constexpr double upper_score = 1.959963984540054;  // the standard normal's quantile at 0.975

struct LevelWithDerived : LocalLevel {
  Derived rise = derived("rise"), growth = derived("growth");
  void derive() override { rise = level - previous(level, 0), growth = exp(level / 500); }
};

// In single precision, subtracting covariances would leave nothing of the observation's variance.
struct DiffuseLevel : LocalLevel {
  void initial() override { draw(level, Normal(1000, 1e7)); }
};

// The regime can change once, and the data is against that long before it is for it.
struct ChangePoint : Model {
  State changed = state("changed");
  Observed y = observed("y");
  void initial() override { changed = 0; }
  void move() override { changed = max(changed, draw(Bernoulli(0.5))); }
  void observe() override { draw(y, Normal(changed, 0.01)); }
};

const Data growth = {{"growth", {1.5, 0.2, -1, NAN, -0.8, 0.4, 2, 1.1}}};

}  // namespace

BOOST_AUTO_TEST_SUITE(exact_method)

BOOST_AUTO_TEST_CASE(gives_the_likelihood_of_the_nile) {
  for (const TestBackend& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    for (const auto& [name, wanted] : {std::pair{"nile", -639.711715}, {"nile_missing", -387.753001}}) {
      const FilterResult result = filter(LocalLevel(), nile(name), {.method = exact, .run = on(backend)});
      BOOST_CHECK_SMALL(result.log_likelihood - wanted, backend.single() ? 1e-4 : 1e-6);
      BOOST_CHECK(result.method == exact && result.particles == 1 && result.warnings.empty());
    }
  }
}

BOOST_AUTO_TEST_CASE(gives_the_moments_of_the_nile, *boost::unit_test::precondition(has_references)) {
  for (const char* name : {"nile", "nile_missing"}) {
    const Data wanted = expected(name);
    const FilterResult filtered = filter(LocalLevel(), nile(name), {.method = exact, .run = on_cpu()});
    const Smoothing smoothed = smooth(LocalLevel(), nile(name), {.method = exact, .run = on_cpu()});
    Numbers totals(filtered.increments.size());
    std::partial_sum(filtered.increments.begin(), filtered.increments.end(), totals.begin());
    check_near(totals, wanted.column("cum_loglik"), 1e-10);
    check_moments(filtered.filtered, {{wanted.column("filt_mean")}, {wanted.column("filt_sd")}}, 1e-10);
    check_moments(smoothed.smoothed, {{wanted.column("smooth_mean")}, {wanted.column("smooth_sd")}}, 1e-10);
  }
}

BOOST_AUTO_TEST_CASE(keeps_its_digits_under_a_diffuse_start) {
  const auto run = [](const TestBackend& backend) {
    return filter(DiffuseLevel(), nile(), {.method = exact, .run = on(backend)});
  };
  const FilterResult wanted = run(backends()[0]), found = run(backends()[1]);
  check_near({wanted.filtered[0].sd[0]}, {std::sqrt(15099.0)}, 1e-9);
  check_near(found.filtered[0].sd, wanted.filtered[0].sd, 1e-6);
  check_near({found.log_likelihood}, {wanted.log_likelihood}, 1e-6);
}

BOOST_AUTO_TEST_CASE(gives_quantiles) {
  const FilterOptions options = {.method = exact, .quantiles = {0.025, 0.5}, .run = on_cpu()};
  const Estimates filtered = filter(LocalLevel(), nile(), options).filtered[0];
  const Estimates smoothed = smooth(LocalLevel(), nile(), {.method = exact, .run = on_cpu()}).smoothed[0];
  for (const Estimates& level : {filtered, smoothed}) {
    check_near(level.quantiles[1], level.mean);
    check_near({level.quantiles[0][30]}, {level.mean[30] - upper_score * level.sd[30]});
  }
  const Estimates regime = filter(examples::RegimeSwitching(), growth, options).filtered[0];
  for (std::size_t row = 0; row < regime.mean.size(); ++row) {
    BOOST_CHECK_EQUAL(regime.quantiles[0][row], regime.mean[row] > 0.975 ? 1 : 0);
    BOOST_CHECK_EQUAL(regime.quantiles[1][row], regime.mean[row] > 0.5 ? 1 : 0);
  }
}

BOOST_AUTO_TEST_CASE(draws_whole_paths_and_nonlinear_derived_quantities) {
  constexpr std::size_t paths = 4000, row = 25, rows = 100;
  const Smoothing result = smooth(LevelWithDerived(), nile("nile_missing"),
                                  {.particles = paths, .keep = paths, .method = exact, .run = on_cpu()});
  Sample level, rise;
  for (std::size_t at = row; at < paths * rows; at += rows) {
    const Numbers& levels = result.paths[0].second;
    level.add(levels[at]), rise.add(levels[at] - levels[at - 1]);
    check_near({result.paths[1].second[at]}, {levels[at] - levels[at - 1]}, 1e-9);
  }
  for (const auto& [sample, estimates] :
       {std::pair{level, result.smoothed["level"]}, {rise, result.smoothed["rise"]}}) {
    BOOST_CHECK_SMALL(sample.mean() - estimates.mean[row], 4 * sample.error());
    BOOST_CHECK_SMALL(std::sqrt(sample.variance()) - estimates.sd[row], 3 * sample.error());
  }
  const FilterResult filtered =
      filter(LevelWithDerived(), nile(), {.particles = paths, .method = exact, .run = on_cpu()});
  BOOST_CHECK_SMALL(filtered.log_likelihood + 639.711715, 1e-6);
  for (const EstimateList& list : {result.smoothed, filtered.filtered}) {
    const double wanted = std::exp(list[0].mean[row] / 500 + std::pow(list[0].sd[row] / 500, 2) / 2);
    BOOST_CHECK_SMALL(list["growth"].mean[row] - wanted, 4 * list["growth"].sd[row] / std::sqrt(paths));
  }
}

BOOST_AUTO_TEST_CASE(draws_paths_of_finite_states) {
  constexpr std::size_t paths = 4000;
  const Smoothing result =
      smooth(examples::RegimeSwitching(), growth, {.keep = paths, .method = exact, .run = on_cpu()});
  for (std::size_t row = 0; row < growth.rows(); ++row) {
    Sample regime;
    for (std::size_t path = 0; path < paths; ++path) regime.add(result.paths[0].second[path * growth.rows() + row]);
    BOOST_CHECK_SMALL(regime.mean() - result.smoothed[0].mean[row], 4 * result.smoothed[0].sd[row] / std::sqrt(paths));
  }
}

BOOST_AUTO_TEST_CASE(a_value_that_was_all_but_ruled_out_can_come_back) {
  const FilterResult result = filter(ChangePoint(), {{"y", {0, 1, 0, 0}}}, {.method = exact, .run = on(backends()[1])});
  check_near(result.filtered[0].mean, {0, 1, 2.0 / 3, 0}, 1e-3);
}

BOOST_AUTO_TEST_CASE(runs_batches_and_ragged_panels) {
  const Numbers flows = nile("nile_missing").column("flow");
  const LocalLevel model;
  for (const TestBackend& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    Numbers parameters, wanted;
    for (int f = 0; f < 300; ++f) {
      parameters.insert(parameters.end(), {8 + f / 100.0, 9 - f / 100.0});
      wanted.push_back(Kalman(flows, std::exp(8 + f / 100.0), std::exp(9 - f / 100.0)).log_likelihood);
    }
    BatchFilter batch(BoundModel(model, nile("nile_missing")), {.filters = 300, .method = exact}, on(backend));
    check_near(batch.run(parameters, 0), wanted, backend.single() ? 1e-6 : 1e-12);
  }
  Numbers gauges(flows.size(), 2);
  std::fill_n(gauges.begin(), 15, 1);
  const PanelResult panel = filter_panel(model, {{"gauge", gauges}, {"flow", flows}},
                                         {.method = exact, .data = {.unit = "gauge"}, .run = on_cpu()});
  const Kalman first(Numbers(flows.begin(), flows.begin() + 15)), second(Numbers(flows.begin() + 15, flows.end()));
  check_near(panel.log_likelihoods, {first.log_likelihood, second.log_likelihood});
  check_near({panel.filtered[0].sd[14], panel.filtered[0].sd.back()}, {first.sd.back(), second.sd.back()});
  BOOST_CHECK(panel.warnings.empty());
}

BOOST_AUTO_TEST_CASE(filters_online_and_forecasts) {
  const Numbers flows = nile().column("flow");
  const Kalman wanted(flows);
  OnlineFilter online(LocalLevel(), {.method = exact, .run = on_cpu()});
  for (std::size_t row = 0; row < flows.size(); ++row) {
    check_near(online.update({{"flow", {flows[row]}}}).filtered[0].sd, {wanted.sd[row]});
  }
  check_near({online.log_likelihood()}, {wanted.log_likelihood});

  const Forecast ahead = forecast(LocalLevel(), nile(), {.horizon = 1, .method = exact, .run = on_cpu()});
  const double sd = std::sqrt(wanted.sd.back() * wanted.sd.back() + 1469.1), error = sd * std::sqrt(2 / 1e4);
  BOOST_CHECK(ahead.method == exact);
  BOOST_CHECK_SMALL(ahead.estimates["level"].mean[0] - wanted.mean.back(), 4 * error);
  BOOST_CHECK_SMALL(ahead.estimates["level"].sd[0] - sd, 4 * error);
}

BOOST_AUTO_TEST_CASE(resumes_from_a_checkpoint) {
  for (const FilterMethod method : {exact, FilterMethod::Marginal}) {
    const Scratch scratch;
    const auto run = [&](const Checkpoint& checkpoint, const ProgressCallback& progress) {
      SmoothOptions options = {.particles = 50, .method = method, .run = on_cpu(), .checkpoint = checkpoint};
      options.run.progress = progress;
      return bits_of(smooth(LevelWithDerived(), {{"flow", first_flows(12)}}, options).dataset());
    };
    BOOST_TEST(with_stops(scratch.path("run"), run) == run({}, {}));
  }
}

// The posterior, the evidence and the level at the first row are from quadrature over the Kalman filter's likelihood.
BOOST_AUTO_TEST_CASE(serves_the_fits) {
  PmmhOptions chains = {.method = exact, .run = on_cpu()};
  chains.draws = 1000, chains.warmup = 500, chains.keep_paths = true;
  const PmmhResult posterior = pmmh(LocalLevel(), nile(), chains);
  BOOST_CHECK(posterior.method == exact && posterior.particles == 1 && posterior.log_likelihood_sd < 1e-6);
  const DrawSummary& log_r = posterior.summary["log_r"];
  BOOST_CHECK_SMALL(log_r.mean - 9.620951, 4 * 0.200703 / std::sqrt(log_r.ess_bulk));
  Sample first_level;
  for (std::size_t at = 0; at < posterior.paths[0].second.size(); at += 100)
    first_level.add(posterior.paths[0].second[at]);
  BOOST_CHECK_SMALL(first_level.mean() - 1107.8203, 4 * 62.6713 / std::sqrt(log_r.ess_bulk));
  BOOST_CHECK_SMALL(std::sqrt(first_level.variance()) - 62.6713, 4 * 62.6713 / std::sqrt(log_r.ess_bulk));

  const Smc2Result sequence = smc2(LocalLevel(), nile(), {.method = exact, .run = on_cpu()});
  BOOST_CHECK_SMALL(sequence.log_evidence + 643.217319, 4 * sequence.standard_error);
  BOOST_CHECK(sequence.method == exact && sequence.particles == 1);

  const If2Result search = if2(LocalLevel(), nile(), {.starts = 2, .particles = 200, .method = exact, .run = on_cpu()});
  BOOST_CHECK_SMALL(search.log_likelihood + 639.7117, 0.1);
  BOOST_CHECK_SMALL(search.standard_error, 1e-6);
}

BOOST_AUTO_TEST_CASE(is_what_smooth_chooses_unless_a_smoother_is_named) {
  BOOST_CHECK(smooth(LocalLevel(), nile(), {.run = on_cpu()}).method == exact);
  BOOST_CHECK(
      smooth(LocalLevel(), nile(), {.particles = 50, .smoother = Smoother::Genealogy, .run = on_cpu()}).method !=
      exact);
  check_error<InputError>([] { smooth(LocalLevel(), nile(), {.lag = 5, .method = exact}); }, {"exact", "lag"});
}

BOOST_AUTO_TEST_SUITE_END()
