// In a panel, the prior of a shared parameter may not read one that is per unit.

#include "model/scripted.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

struct Towns : Model {
  using Prior = std::function<void(Towns&)>;
  Parameter own = parameter("own"), shared = parameter("shared"), linked = parameter("linked", 0);
  State x = state("x");
  Observed y = observed("y");
  Prior draws_shared;

  explicit Towns(Prior draws_shared) : draws_shared(std::move(draws_shared)) {}
  void prior() override { draw(own, Normal(0, 1)), draws_shared(*this); }
  void initial() override { x = 0; }
  void observe() override { draw(y, Normal(own + shared + x, 1)); }
};

void fit_towns(const Towns::Prior& prior, const RunOptions& run) {
  PmmhOptions options;
  options.particles = 1, options.per_unit = {"own"}, options.data.unit = "town", options.run = run;
  pmmh(Towns(prior), parse_csv("town,y\nHull,1\nYork,2\n"), options);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(shared_priors)

BOOST_AUTO_TEST_CASE(any_way_of_reading_a_units_parameter_is_refused) {
  const std::vector<Towns::Prior> priors = {[](Towns& m) { draw(m.shared, Normal(m.own, 1)); },
                                            [](Towns& m) { draw(m.shared, Normal(select(m.own > 1, 5, 0), 1)); },
                                            [](Towns& m) { draw(m.shared, Normal(fmax(m.own, 0), 1)); },
                                            [](Towns& m) { draw(m.shared, Uniform(m.own > 1, 1 + (m.own > 1))); },
                                            [](Towns& m) {
                                              Real sd = 1;
                                              branch(m.own > 1, [&] { sd = 2; });
                                              draw(m.shared, Normal(0, sd));
                                            }};
  for (const auto& backend : backends()) {
    for (const Towns::Prior& prior : priors) {
      check_error<ModelError>([&] { fit_towns(prior, on(backend)); }, {"shared parameter", "per unit (own)"});
    }
  }
}

BOOST_AUTO_TEST_CASE(an_arm_that_a_fixed_parameter_rules_out_is_not_read) {
  const auto unlinked = [](Towns& m) { draw(m.shared, Normal(select(m.linked > 0, m.own, 0), 1)); };
  BOOST_CHECK_NO_THROW(fit_towns(unlinked, on_cpu()));
}

BOOST_AUTO_TEST_SUITE_END()
