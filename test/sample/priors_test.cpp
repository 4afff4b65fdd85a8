// Priors that are improper, have factors, or constrain an array as a whole.

#include <shoal/model/model_trace.hpp>
#include <shoal/model/transform.hpp>

#include "common/compiled.hpp"
#include "model/scripted.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

// A normal sample of sd 1, under a prior that each test writes.
struct Location : Model {
  using Prior = std::function<void(Location&)>;
  Parameter mean = parameter("mean");
  Observed y = observed("y");
  Prior written;

  explicit Location(Prior written) : written(std::move(written)) {}
  void prior() override { written(*this); }
  void observe() override { draw(y, Normal(mean, 1)); }
};

// Its likelihood is constant, so its posterior is its prior.
struct Constrained : Model {
  Parameters sorted = parameters("sorted", {0.2, 0.5, 0.7}), r = correlations("r", 3),
             l = cholesky_correlations("l", 3);

  void prior() override {
    draw(sorted, Ordered(Uniform(0, 1), 3));
    draw(r, LKJ(3, 2));
    draw(l, LKJCholesky(3, 2));
  }
  void observe() override { factor(0); }
};

void check_posterior(const DrawSummary& found, double mean, double sd) {
  BOOST_TEST_INFO_SCOPE(found.name);
  BOOST_CHECK_SMALL(found.mean - mean, 5 * sd / std::sqrt(found.ess_bulk));
  BOOST_CHECK_SMALL(found.sd - sd, 5 * sd / std::sqrt(found.ess_bulk));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(priors)

BOOST_AUTO_TEST_CASE(a_flat_prior_gives_the_posterior_and_no_evidence) {
  const Location model([](Location& m) { draw(m.mean, Flat()); });
  const Data far = {{"y", {4999, 5000, 5002, 5003}}};
  for (const SampleMethod method : {SampleMethod::WasteFree, SampleMethod::Tempering, SampleMethod::Ibis}) {
    const SampleResult fit = sample(model, far, {.method = method, .run = on_cpu()});
    check_posterior(fit.posterior["mean"], 5001, 0.5);
    BOOST_TEST(std::isnan(fit.log_evidence));
    BOOST_TEST(fit.warnings.back().find("the prior of mean is improper") != std::string::npos);
  }
  const Location positive([](Location& m) { draw(m.mean, Flat(0)); });
  for (const auto& backend : backends()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const SampleResult fit = sample(positive, {{"y", {0}}}, {.run = on(backend)});
    check_posterior(fit.posterior["mean"], std::sqrt(2 / M_PI), std::sqrt(1 - 2 / M_PI));
  }
  check_error<ModelError>([&] { simulate(model, {.prior = true, .rows = 1, .run = on_cpu()}); }, {"Flat is improper"});
}

// The factor turns Normal(0, 2) into Normal(1, 1), so the evidence is known.
BOOST_AUTO_TEST_CASE(a_factor_counts_in_the_posterior_and_the_evidence) {
  const Location model([](Location& m) {
    draw(m.mean, Normal(0, 2));
    factor(log_density(Normal(1, 1), m.mean) - log_density(Normal(0, 2), m.mean));
  });
  for (const SampleMethod method : {SampleMethod::WasteFree, SampleMethod::Ibis}) {
    const SampleResult fit = sample(model, {{"y", {3, 2}}}, {.method = method, .run = on_cpu()});
    check_posterior(fit.posterior["mean"], 2, std::sqrt(1.0 / 3));
    BOOST_CHECK_SMALL(fit.log_evidence - (-std::log(2 * M_PI) - std::log(3) / 2 - 1), 5 * fit.standard_error);
  }
  const Location cut([](Location& m) {
    draw(m.mean, Normal(0, 1));
    factor(select(m.mean > 0, 0, -INFINITY));
  });
  const SampleResult fit = sample(cut, {{"y", {0}}}, {.run = on_cpu()});
  check_posterior(fit.posterior["mean"], std::sqrt(1 / M_PI), std::sqrt(0.5 - 1 / M_PI));
  BOOST_CHECK_SMALL(fit.log_evidence - std::log(0.25 / std::sqrt(M_PI)), 5 * fit.standard_error);
}

BOOST_AUTO_TEST_CASE(starting_values_carry_their_weight) {
  const auto weight_of = [](const Location::Prior& prior) {
    const Location model(prior);
    const BoundModel bound(model, {}, {}, DataUse::Describe);
    const auto code = [&](const std::vector<Real>&) {
      ModelTrace traced(bound, Vector(1));
      const Real drawn = traced.draw_start();
      return std::vector<Real>{drawn, traced.prior_terms().log_weight};
    };
    return interpreted(code, {});
  };
  check_near(weight_of([](Location& m) { draw(m.mean, Normal(0, 1)); }), {0, 0}, 0);
  check_near(weight_of([](Location& m) { draw(m.mean, Flat(1, 5)), factor(2); }), Numbers(2, 2 + std::log(4)));
}

BOOST_AUTO_TEST_CASE(a_factor_counts_in_one_part_of_a_panels_prior) {
  struct Panel : Model {
    Parameter own = parameter("own", 2), shared = parameter("shared", 3);
    void prior() override {
      draw(own, Flat());
      const Real doubled = 2 * own;
      draw(shared, Flat());
      factor(doubled * shared);
      factor(shared);
    }
  } model;
  const BoundModel bound(model, {}, {}, DataUse::Describe);
  const auto log_prior = [&](bool of_unit) {
    const Transform map(bound, {2, 3}, {of_unit, !of_unit}, Transform::Integers::Refuse, {{true, false}, of_unit});
    return map.constrain_on_host(Numbers{of_unit ? 2.0 : 3.0}).log_prior;
  };
  check_near({log_prior(true), log_prior(false)}, {12, 3});
}

BOOST_AUTO_TEST_CASE(joint_supports_map_both_ways_with_the_right_jacobian) {
  const Constrained model;
  const BoundModel bound(model, {}, {}, DataUse::Describe);
  const Transform map(bound, bound.outline().values());
  const Numbers at = {0.3, -1, 2, 0.5, -0.8, 1.2, -0.4, 0.9, 0.1};
  const Transform::HostPoint point = map.constrain_on_host(at);
  check_near(map.unconstrain_on_host(point.parameters), at, 1e-10);
  // Each parameter depends only on the coordinates up to its own, so the Jacobian is triangular.
  double log_jacobian = 0;
  for (std::size_t k = 0; k < at.size(); ++k) {
    Numbers moved = at;
    moved[k] += 1e-7;
    log_jacobian += std::log((map.constrain_on_host(moved).parameters[k] - point.parameters[k]) / 1e-7);
  }
  BOOST_CHECK_SMALL(point.log_jacobian - log_jacobian, 1e-5);
  BOOST_TEST(map.constrain_on_host(Numbers{0, 0, 0, 50, 0, 0, 0, 0, 0}).log_prior == -INFINITY);
  check_error<InputError>([&] { bound.outline().values({{"r", -0.9}}); }, {"r[1,0]", "positive definite"});
}

BOOST_AUTO_TEST_CASE(moves_keep_joint_priors) {
  for (const auto& backend : backends_for_large_programs()) {
    BOOST_TEST_INFO_SCOPE(backend);
    const SampleResult fit = sample(Constrained(), {}, {.particles = 1024, .moves = 20, .run = on(backend)});
    check_posterior(fit.posterior["sorted[0]"], 0.25, std::sqrt(3.0 / 80));
    check_posterior(fit.posterior["sorted[1]"], 0.5, std::sqrt(0.05));
    for (const char* name : {"r[1,0]", "r[2,0]", "r[2,1]", "l[1,0]", "l[2,0]", "l[2,1]"}) {
      check_posterior(fit.posterior[name], 0, std::sqrt(1.0 / 6));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_chain_starts_under_a_flat_prior_and_obeys_a_factor) {
  struct Level : Model {
    Parameter mean = parameter("mean");
    State x = state("x");
    Observed y = observed("y");
    void prior() override {
      draw(mean, Flat());
      factor(-square(mean) / 2);
    }
    void initial() override { x = mean; }
    void observe() override { draw(y, Normal(x, 1)); }
  };
  const auto fit = pmmh(Level(), {{"y", {3, 2, 3}}}, {.run = on_cpu()});
  check_posterior(fit.summary["mean"], 2, 0.5);
}

BOOST_AUTO_TEST_SUITE_END()
