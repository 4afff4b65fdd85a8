// Seeded random models with finite states, against sums over all of their paths.

#include <random>

#include "integrated/exact_answers.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

constexpr std::size_t finite_rows = 4;

// A regime follows a Markov chain. A count of working parts, of at most 2, loses each with a chance that depends on the
// regime, and is reset to 2 where the input says so. A clock counts the moves.
struct FiniteCase {
  explicit FiniteCase(unsigned seed) : spelling(seed % 3), remembers(seed % 2 == 0) {
    std::mt19937 random(seed);
    const auto uniform = [&] { return static_cast<double>(random()) / 0x1p32; };
    regimes = 2 + random() % 3;
    for (std::size_t k = 0; k < regimes * regimes; ++k)
      weights.push_back(k % regimes > 0 && uniform() < 0.3 ? 0 : uniform());
    for (std::size_t k = 0; k < regimes; ++k) risks.push_back(uniform());
    for (std::size_t row = 0; row < finite_rows; ++row) {
      repairs.push_back(uniform() < 0.3 ? 1 : 0);
      counts.push_back(row > 0 && uniform() < 0.25 ? NAN : static_cast<double>(random() % 6));
    }
  }

  unsigned spelling;
  bool remembers;
  std::size_t regimes;
  Numbers weights, risks, repairs, counts;
};

struct RandomFinite : Model {
  explicit RandomFinite(const FiniteCase& given) : c(given) {}

  const FiniteCase& c;
  Parameters risk = parameters("risk", c.risks);
  State regime = state("regime"), working = state("working"), clock = state("clock");
  Input repair = input("repair");
  Observed count = observed("count");
  Derived hazard = derived("hazard");

  void initial() override {
    draw(regime, Categorical(Vector(c.regimes, 1)));
    working = 1 + draw(Bernoulli(0.25));
    clock = 0;
  }
  void move() override {
    draw(regime, Categorical(Table(c.weights, c.regimes).row(regime)));
    const auto wear = [&] {
      if (c.spelling == 0) return draw(working, Binomial(working, 1 - risk[regime]));
      const Real parts = working;
      if (c.spelling == 1) return repeat(parts, [&] { working -= draw(Bernoulli(risk[regime])); });
      for (const int part : {0, 1}) working -= select(parts > part, draw(Bernoulli(risk[regime])), 0);
    };
    branch(
        repair == 1, [&] { working = 2; }, wear);
    clock += 0.5;
  }
  void observe() override {
    draw(count, Poisson(0.5 + regime + working + clock + (c.remembers ? previous(regime, 1) : 0)));
  }
  void derive() override { hazard = risk[regime] * working; }
};

struct FinitePath {
  double probability;                             // with the observations so far
  std::vector<std::array<double, 4>> quantities;  // by row
};

void add_finite_moments(ExactMoments& moments, const std::vector<FinitePath>& paths, std::size_t row) {
  for (std::size_t k = 0; k < 4; ++k) {
    const auto average = [&](auto function) {
      double total = 0, weight = 0;
      for (const FinitePath& path : paths)
        total += path.probability * function(path.quantities[row][k]), weight += path.probability;
      return total / weight;
    };
    const double mean = average([](double x) { return x; });
    moments.add(k, mean, average([&](double x) { return (x - mean) * (x - mean); }));
  }
}

double chance_of_step(const FiniteCase& c, const FinitePath& path, std::size_t regime, int working) {
  const std::size_t row = path.quantities.size();
  if (row == 0) return std::array{0.0, 0.75, 0.25}[working] / static_cast<double>(c.regimes);
  const double* weights = &c.weights[c.regimes * static_cast<std::size_t>(path.quantities.back()[0])];
  const double switches = weights[regime] / std::reduce(weights, weights + c.regimes);
  const double lost = path.quantities.back()[1] - working, risk = c.risks[regime];
  if (c.repairs[row] == 1) return working == 2 ? switches : 0;
  return lost < 0 ? 0
                  : switches * std::pow(risk, lost) * std::pow(1 - risk, working) * (lost == 1 && working == 1 ? 2 : 1);
}

ExactAnswers sum_over_paths(const FiniteCase& c) {
  ExactAnswers found = {0, ExactMoments(4), ExactMoments(4), ExactMoments(4)};
  std::vector<FinitePath> paths = {{1}};
  for (std::size_t row = 0; row < finite_rows; ++row) {
    for (const FinitePath& path : std::exchange(paths, {})) {
      for (std::size_t regime = 0; regime < c.regimes; ++regime) {
        for (const int working : {0, 1, 2}) {
          const double chance = chance_of_step(c, path, regime, working);
          if (chance == 0) continue;
          paths.push_back({path.probability * chance, path.quantities});
          paths.back().quantities.push_back({1.0 * regime, 1.0 * working, 0.5 * row, c.risks[regime] * working});
        }
      }
    }
    add_finite_moments(found.predicted, paths, row);
    for (FinitePath& path : paths) {
      const auto [regime, working, clock, hazard] = path.quantities[row];
      const double before = !c.remembers ? 0 : row == 0 ? 1 : path.quantities[row - 1][0];
      const double mean = 0.5 + regime + working + clock + before, count = c.counts[row];
      if (!std::isnan(count)) path.probability *= std::exp(-mean) * std::pow(mean, count) / std::tgamma(count + 1);
    }
    add_finite_moments(found.filtered, paths, row);
  }
  for (std::size_t row = 0; row < finite_rows; ++row) add_finite_moments(found.smoothed, paths, row);
  for (const FinitePath& path : paths) found.log_likelihood += path.probability;
  found.log_likelihood = std::log(found.log_likelihood);
  return found;
}

void check_finite_case(unsigned seed, const TestBackend& backend) {
  BOOST_TEST_INFO_SCOPE("seed " << seed << " on " << backend);
  const FiniteCase c(seed);
  const Data data = {{"repair", c.repairs}, {"count", c.counts}};
  const ExactAnswers answers = sum_over_paths(c);
  check_exact_filter(RandomFinite(c), data, answers, backend);
  check_exact_smoother(RandomFinite(c), data, answers, backend);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(random_finite_models)

BOOST_AUTO_TEST_CASE(match_a_sum_over_all_paths) {
  for (unsigned seed = 0; seed < 12; ++seed) check_finite_case(seed, backends()[seed / 6]);
}

BOOST_AUTO_TEST_CASE(match_on_every_backend) {
  for (const TestBackend& backend : backends()) check_finite_case(2, backend);
}

BOOST_AUTO_TEST_SUITE_END()
