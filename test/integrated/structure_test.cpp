// What the analysis finds in a model, and what it must never take for linear or finite.

#include "model/structure/structure.hpp"

#include "common/interpreted.hpp"
#include "integrated/exact_answers.hpp"
#include "model/structure/gaussian_move.hpp"
#include "models/leverage.hpp"
#include "models/regime_switching.hpp"
#include "models/sir.hpp"
#include "models/tracking.hpp"
#include "models/trend_inflation.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

// A linear model, unless a test changes one of its methods.
struct Pliable : Model {
  using Method = std::function<void(Pliable&)>;

  Parameter zero = parameter("zero", 0);
  State x = state("x"), v = state("v");
  Observed y = observed("y");
  Method starts = [](Pliable& m) { draw({m.x, m.v}, Normal(0, 1)); };
  Method moves = [](Pliable& m) { m.drift(m.x + m.v); };
  Method observes = [](Pliable& m) { draw(m.y, Normal(m.x, 1)); };

  void drift(const Real& mean) {
    draw(x, Normal(mean, 1));
    draw(v, Normal(v, 1));
  }
  void initial() override { starts(*this); }
  void move() override { moves(*this); }
  void observe() override { observes(*this); }
};

BoundModel described(const Model& model) { return {model, {}, {}, DataUse::Describe}; }

ModelStructure structure_with(Pliable::Method Pliable::*which, const Pliable::Method& method) {
  Pliable model;
  model.*which = method;
  return ModelStructure(described(model));
}

void check_mentions(const std::optional<std::string>& reason, const std::string& part) {
  BOOST_CHECK_MESSAGE(reason.value_or("").find(part) != std::string::npos, reason.value_or("nothing")
                                                                               << " lacks " << part);
}

std::string this_line(int line) { return "(structure_test.cpp:" + std::to_string(line) + ")"; }

}  // namespace

BOOST_AUTO_TEST_SUITE(structure)

BOOST_AUTO_TEST_CASE(a_nearly_linear_model_is_not_exact) {
  BOOST_CHECK(!ModelStructure(described(Pliable())).why_not_exact());
  const std::vector<Pliable::Method> moves = {
      [](Pliable& m) { m.drift(m.x + 1e-300 * m.x * m.x); },
      [](Pliable& m) { m.drift(m.x + m.zero * sin(m.v)); },
      [](Pliable& m) { m.drift(m.x + 1e-12 * m.x * m.v); },
      [](Pliable& m) { m.drift(min(m.x, 1e30)); },
      [](Pliable& m) { m.drift(select(m.x > 1e30, 0, m.x)); },
      [](Pliable& m) { m.drift(m.x / (1 + m.zero * m.v)); },
      [](Pliable& m) { m.drift(pow(m.x, 1.0000001)); },
      [](Pliable& m) {
        m.drift(Vector{m.x, -m.x}[m.v > 1e30]);
      },
      [](Pliable& m) { m.x += (1 + 1e-9 * m.x) * draw(Normal(0, 1)); },
      [](Pliable& m) { m.x += draw(StudentT(1e9)); },
      [](Pliable& m) { m.x += draw(TruncatedNormal(0, 1, -50, 50)); },
      [](Pliable& m) { m.x += draw(Normal(0, 1)) * draw(Normal(1, 1e-9)); },
      [](Pliable& m) { branch(m.v > 1e30, [&] { m.x += 1; }); },
      [](Pliable& m) { branch(draw(Bernoulli(1e-12)) == 1, [&] { m.x += 1; }); },
      [](Pliable& m) { repeat_while([&] { return m.x > 1e30; }, [&] { m.x -= 1; }); },
      [](Pliable& m) { substeps(m.dt(), 0.1, [&](const Real& h) { m.x += h * m.v, m.v -= 1e-9 * h * abs(m.x); }); },
  };
  const std::vector<Pliable::Method> observations = {
      [](Pliable& m) { draw(m.y, Normal(m.x, 1 + 1e-9 * abs(m.v))); },
      [](Pliable& m) { draw(m.y, Normal(m.x + 1e-9 * square(m.x), 1)); },
      [](Pliable& m) { draw(m.y, Normal(m.x + 1e-9 * exp(previous(m.v, 0)), 1)); },
      [](Pliable& m) { draw(m.y, StudentT(1e9, m.x, 1)); },
      [](Pliable& m) { draw(m.y, TruncatedNormal(m.x, 1, -1e3, 1e3)); },
      [](Pliable& m) { factor(log_cdf(Normal(m.x, 1), m.y)); },
      [](Pliable& m) { factor(-square(m.y - m.x) * (1 + 1e-9 * m.v)); },
  };
  for (std::size_t k = 0; k < moves.size(); ++k) {
    BOOST_CHECK_MESSAGE(structure_with(&Pliable::moves, moves[k]).why_not_exact(), "move " << k);
  }
  for (std::size_t k = 0; k < observations.size(); ++k) {
    BOOST_CHECK_MESSAGE(structure_with(&Pliable::observes, observations[k]).why_not_exact(), "observation " << k);
  }
  BOOST_CHECK(structure_with(&Pliable::starts, [](Pliable& m) { draw({m.x, m.v}, Uniform(0, 1)); }).why_not_exact());
}

BOOST_AUTO_TEST_CASE(the_reason_names_the_line) {
  const auto assigns = [](Pliable& m) {
    draw(m.v, Normal(m.v, 1));
    m.x = sin(m.x) + draw(Normal(0, 1));
    draw(m.v, Normal(m.v, 1));
  };
  check_mentions(structure_with(&Pliable::moves, assigns).why_not_exact(), "in x " + this_line(__LINE__ - 3));
  const auto counts = [](Pliable& m) { draw(m.y, Poisson(exp(m.x + m.v))); };
  check_mentions(structure_with(&Pliable::observes, counts).why_not_marginal(), this_line(__LINE__ - 1));
  check_mentions(ModelStructure(described(examples::Sir())).why_not_exact(), "sir.hpp:");
  check_error<ModelError>(
      [] {
        filter(examples::Tracking(), {{"x", {1}}, {"y", {1}}}, {.method = FilterMethod::Exact});
      },
      {"the exact filter cannot run Tracking", "observe()", "position[0]", "tracking.hpp:"});
}

BOOST_AUTO_TEST_CASE(finds_the_states_that_are_linear_given_the_rest) {
  using Flags = std::vector<bool>;
  BOOST_CHECK(ModelStructure(described(examples::TrendInflation())).linear.states == Flags({false, false, true}));
  BOOST_CHECK(ModelStructure(described(examples::Tracking())).linear.states == Flags({false, false, true, true}));
  BOOST_CHECK(ModelStructure(described(examples::Leverage())).why_not_marginal());
  const auto linear_with = [](const Pliable::Method& move) {
    return structure_with(&Pliable::moves, move).linear.states;
  };
  BOOST_CHECK(linear_with([](Pliable& m) { m.drift(atan(m.x) + m.v); }) == Flags({false, true}));
  BOOST_CHECK(linear_with([](Pliable& m) { m.x += m.v * draw(Normal(0, 1)); }) == Flags({true, false}));
  BOOST_CHECK(linear_with([](Pliable& m) { m.x += draw(Bernoulli(0.1)) * draw(Normal(0, 5)); }) == Flags({true, true}));
}

BOOST_AUTO_TEST_CASE(finds_finite_states) {
  BOOST_CHECK_EQUAL(ModelStructure(described(examples::RegimeSwitching())).finite.configurations.rows(), 2);
  Pliable model;
  model.starts = [](Pliable& m) { m.x = 0, m.v = 0; };
  model.moves = [](Pliable& m) { m.x += draw(Bernoulli(exp(m.zero) * (5 - m.x) / 5)); };
  BOOST_CHECK_EQUAL(ModelStructure(described(model)).finite.configurations.rows(), 6);
  model.moves = [](Pliable& m) { m.x += draw(Bernoulli(1e-9)); };
  check_mentions(ModelStructure(described(model)).why_not_exact(), "different values " + this_line(__LINE__ - 1));
  model.moves = [](Pliable& m) { draw(m.x, Poisson(1e-9)); };
  check_mentions(ModelStructure(described(model)).why_not_exact(), "many outcomes " + this_line(__LINE__ - 1));
  model.moves = [](Pliable& m) { m.x = m.zero + draw(Bernoulli(0.5)); };
  check_mentions(ModelStructure(described(model)).why_not_exact(), "depends on the parameters");
}

BOOST_AUTO_TEST_CASE(gives_the_mean_and_factor_of_a_gaussian_move) {
  Pliable model;
  model.moves = [](Pliable& m) {
    const Real scale = exp(m.x);
    m.x = sin(m.x);
    substeps(m.dt(), 0.5, [&](const Real& h) { m.x += h * m.v, m.v += scale * sqrt(h) * draw(Normal(0, 1)); });
  };
  const BoundModel bound = described(model);
  BOOST_CHECK(!why_move_is_not_gaussian(bound) && !why_initial_is_not_gaussian(bound));
  BOOST_CHECK(gaussian_noise_reads_states(bound));
  BOOST_CHECK(!gaussian_noise_reads_states(described(Pliable())));
  const Code moments = [&](const std::vector<Real>& in) {
    ModelTrace traced(bound, {0});
    traced.set_row({1, 0, in[0], 0});
    traced.set_states({in[1], 3});
    const GaussianMove move = gaussian_move(traced);
    const Matrix covariance = move.factor * transpose(move.factor);
    return std::vector{move.mean[0], move.mean[1], covariance(0, 0), covariance(0, 1), covariance(1, 1)};
  };
  const double variance = std::exp(2.0);
  check_near(interpreted(moments, {1, 1}), {std::sin(1.0) + 3, 3, variance / 8, variance / 4, variance});

  model.moves = [](Pliable& m) { substeps(m.dt(), 0.5, [&](const Real&) { m.x = sin(m.x) + draw(Normal(0, 1)); }); };
  check_mentions(why_move_is_not_gaussian(described(model)), this_line(__LINE__ - 1));
}

BOOST_AUTO_TEST_SUITE_END()
