// A filter whose weights fail names a better method first, if the model allows one.

#include <boost/test/unit_test.hpp>
#include <shoal/shoal.hpp>

#include "common/backends.hpp"

using namespace shoal;

namespace {

// So vague a start leaves one particle with all of the weight.
struct VagueStart : Model {
  State x = state("x");
  Observed y = observed("y");

  void initial() override { draw(x, Normal(0, 1e4)); }
  void move() override { draw(x, Normal(x, 1)); }
  void observe() override { draw(y, Normal(x, 1)); }
};

std::string first_warning(const Model& model) {
  return filter(model, {{"y", {1, 2, 3}}}, {.particles = 1000, .run = test::on_cpu()}).warnings.at(0);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(advice)

BOOST_AUTO_TEST_CASE(a_better_method_comes_before_more_particles) {
  struct UnknownNoise : VagueStart {
    State noise = state("noise");
    void initial() override { VagueStart::initial(), draw(noise, Uniform(1, 2)); }
    void observe() override { draw(y, Normal(x, noise)); }
  };
  struct Outliers : VagueStart {
    void observe() override { draw(y, StudentT(30, x, 1)); }
  };
  struct Jumps : Outliers {
    void move() override { draw(x, Cauchy(x, 1)); }
  };
  const auto check = [](const Model& model, const std::string& method) {
    const std::string warning = first_warning(model);
    BOOST_TEST(warning.find(method) < warning.find("more particles"), warning);
  };
  check(VagueStart(), "exact");
  check(UnknownNoise(), "marginal");
  check(Outliers(), "twisted");
  BOOST_TEST(first_warning(Jumps()).starts_with("the ESS"));
}

BOOST_AUTO_TEST_SUITE_END()
