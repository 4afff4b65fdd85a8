// Seeded random linear-Gaussian models in every ordinary spelling, against a naive Kalman filter and smoother.

#include <random>
#include <valarray>

#include "integrated/exact_answers.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

using Grid = std::vector<Numbers>;

enum class MoveSpelling { NamedDraws, Assignments, JointDraw, Substeps, EulerMaruyama, RungeKutta, IndexedLoop, Count };
enum class ObserveSpelling { NamedDraws, JointDraw, ByHand, Loop, UnnamedNoise, Count };

constexpr double longest_step = 0.3;

// x' = x + h (drift x + push dose) + sqrt(h) noise e, where h is the gap or a substep.
// y = loadings x + lag previous(x[0]) + errors e. Where the dose is above 0.5, x[0] first takes a jump.
struct LinearCase {
  explicit LinearCase(unsigned seed, std::size_t size = 0)
      : random(seed),
        moves(static_cast<MoveSpelling>(seed % static_cast<unsigned>(MoveSpelling::Count))),
        observes(static_cast<ObserveSpelling>(seed % static_cast<unsigned>(ObserveSpelling::Count))),
        states(size != 0 ? size : 1 + random() % 4),
        outputs(size != 0 ? size : 1 + random() % 3),
        drift(grid(states, states, 0.4)),
        noise(grid(states, 1 + random() % (states + 1), 0.3)),
        loadings(grid(outputs, states, 0.2)),
        errors(grid(outputs, outputs, 0)),
        push(grid(1, states, 0.5)[0]),
        lag(random() % 2 == 0 ? 0 : 0.7),
        jumps(moves != MoveSpelling::NamedDraws && moves != MoveSpelling::JointDraw && random() % 2 == 0),
        starts_early(random() % 2 == 0) {
    if (moves == MoveSpelling::NamedDraws) noise = diagonal(states);
    for (std::size_t i = 0; i < outputs; ++i) {
      for (std::size_t j = 0; j < outputs; ++j) errors[i][j] *= observes == ObserveSpelling::JointDraw && j < i ? 1 : 0;
      errors[i][i] = between(0.3, 1);
    }
    const std::size_t rows = size != 0 ? 3 : 7;
    y = grid(outputs, rows, 0);
    for (std::size_t row = 0; row < rows; ++row) {
      times.push_back((row > 0 ? times.back() : 0) + between(0.2, 1.3));
      doses.push_back(between(0, 1));
      for (Numbers& column : y) column[row] = row > 0 && random() % 4 == 0 ? NAN : 2 * column[row];
    }
  }

  double between(double low, double high) { return low + (high - low) * static_cast<double>(random()) / 0x1p32; }
  Grid grid(std::size_t rows, std::size_t columns, double zeros) {
    Grid values(rows, Numbers(columns));
    for (Numbers& row : values) {
      for (double& value : row) value = between(0, 1) < zeros ? 0 : between(-1, 1);
    }
    return values;
  }
  Grid diagonal(std::size_t size) {
    Grid values(size, Numbers(size));
    for (std::size_t i = 0; i < size; ++i) values[i][i] = between(0.2, 1);
    return values;
  }
  Data data() const {
    Data table = {{"time", times}, {"dose", doses}};
    for (std::size_t i = 0; i < outputs; ++i) table.add("y[" + std::to_string(i) + "]", y[i]);
    return table;
  }

  std::mt19937 random;
  MoveSpelling moves;
  ObserveSpelling observes;
  std::size_t states, outputs;
  Grid drift, noise, loadings, errors;
  Numbers push;
  double lag;
  bool jumps, starts_early;
  Numbers times, doses;
  Grid y;
};

Matrix matrix_of(const Grid& grid) {
  Matrix matrix(grid.size(), grid[0].size());
  for (std::size_t i = 0; i < grid.size(); ++i) {
    for (std::size_t j = 0; j < grid[i].size(); ++j) matrix(i, j) = grid[i][j];
  }
  return matrix;
}

struct RandomLinear : Model {
  explicit RandomLinear(const LinearCase& given) : c(given) {
    if (c.starts_early) start_at(0);
  }

  const LinearCase& c;
  Parameter one = parameter("one", 1);
  States x = states("x", c.states);
  Input dose = input("dose");
  Observations y = observations("y", c.outputs);
  Derived change = derived("change");

  Vector slope(const Vector& at) const { return matrix_of(c.drift) * at * one + Vector(c.push) * dose; }
  Vector shock(const Real& h) const {
    Vector normals(c.noise[0].size());
    for (Real& normal : normals) normal = draw(Normal(0, 1));
    return matrix_of(c.noise) * normals * sqrt(h);
  }

  void initial() override {
    draw(x[0], Normal(1, 2));
    for (std::size_t i = 1; i < c.states; ++i) x[i] = x[i - 1] / 2 + (i == 2 ? 1 : draw(Normal(0, one)));
  }
  void move() override {
    if (c.jumps) branch(dose > 0.5, [&] { x[0] += draw(Normal(1, 0.5)); });
    const Vector mean = x + dt() * slope(x);
    const Matrix noise = matrix_of(c.noise);
    const auto field = [&](const Vector& at) { return slope(at); };
    switch (c.moves) {
      case MoveSpelling::NamedDraws:
        for (std::size_t i = 0; i < c.states; ++i) draw(x[i], Normal(mean[i], c.noise[i][i] * sqrt(dt())));
        return;
      case MoveSpelling::Assignments: x = mean + shock(dt()); return;
      case MoveSpelling::JointDraw: return draw(x, MultivariateNormal(mean, noise * transpose(noise) * dt()));
      case MoveSpelling::Substeps:
        return substeps(dt(), longest_step, [&](const Real& h) { x = x + h * slope(x) + shock(h); });
      case MoveSpelling::EulerMaruyama:
        x = euler_maruyama(
            field, [&](const Vector&) { return matrix_of(c.noise); }, x, dt(), longest_step);
        return;
      case MoveSpelling::RungeKutta: x = rk4(field, x, dt(), longest_step) + shock(dt()); return;
      default:
        const Vector next = mean + shock(dt());
        repeat(one * static_cast<double>(c.states), [&](const Real& i) { x[i] = next[i]; });
    }
  }
  void observe() override {
    Vector mean = matrix_of(c.loadings) * x, sd(c.outputs);
    for (std::size_t i = 0; i < c.outputs; ++i) sd[i] = c.errors[i][i];
    if (c.lag != 0) mean += Vector(c.outputs, c.lag * previous(x[0], 0));
    if (c.observes == ObserveSpelling::JointDraw) {
      return draw(y, MultivariateNormal::from_cholesky(mean, matrix_of(c.errors)));
    }
    if (c.observes == ObserveSpelling::Loop) {
      return repeat(one * static_cast<double>(c.outputs), [&](const Real& i) { draw(y[i], Normal(mean[i], sd[i])); });
    }
    for (std::size_t i = 0; i < c.outputs; ++i) {
      if (c.observes == ObserveSpelling::NamedDraws) draw(y[i], Normal(mean[i], sd[i]));
      if (c.observes == ObserveSpelling::UnnamedNoise)
        draw(y[i], Normal(draw(Normal(mean[i], 0.6 * sd[i])), 0.8 * sd[i]));
      if (c.observes != ObserveSpelling::ByHand) continue;
      const Real error = y[i] - mean[i];
      factor(-0.5 * error * error / (sd[i] * sd[i]) - log(sd[i] * std::sqrt(2 * M_PI)));
    }
  }
  void derive() override { change = c.lag != 0 ? x[0] - previous(x[0], 0) : 2 * sum(x) + dose; }
};

// A constant, and then a coefficient for each standard normal of the whole series.
using Combination = std::valarray<double>;
using Combinations = std::vector<Combination>;

// Writes every state and observation as a Combination, and conditions their joint covariance on one value at a time.
class NaiveKalman {
 public:
  explicit NaiveKalman(const LinearCase& c) : c_(c) {
    Combinations x = {constant(1) + 2.0 * normal()};
    for (std::size_t i = 1; i < c.states; ++i) x.push_back(x[i - 1] / 2.0 + (i == 2 ? constant(1) : normal()));
    for (std::size_t row = 0; row < c.times.size(); ++row) {
      const Combination before = row > 0 ? x[0] : constant(0);
      if (row > 0 || c.starts_early) move(x, c.times[row] - (row > 0 ? c.times[row - 1] : 0), c.doses[row]);
      all_.insert(all_.end(), x.begin(), x.end());
      all_.push_back(c.lag != 0 ? Combination(x[0] - before)
                                : 2.0 * product({Numbers(c.states, 1)}, x)[0] + constant(c.doses[row]));
      for (const Combination& y : add(product(c.loadings, x), 1, product(c.errors, normals(c.outputs)))) {
        all_.emplace_back(y + c.lag * before);
      }
    }
  }

  ExactAnswers answers() const {
    const std::size_t reported = c_.states + 1, width = reported + c_.outputs;
    Numbers mean;
    Grid covariance;
    for (const Combination& a : all_) {
      mean.push_back(a[0]);
      Numbers& row = covariance.emplace_back();
      for (const Combination& b : all_) row.push_back((a * b).sum() - a[0] * b[0]);
    }
    ExactAnswers found = {0, ExactMoments(reported), ExactMoments(reported), ExactMoments(reported)};
    const auto note = [&](ExactMoments& moments, std::size_t row) {
      for (std::size_t k = 0, at = row * width; k < reported; ++k, ++at) moments.add(k, mean[at], covariance[at][at]);
    };
    for (std::size_t row = 0; row < c_.times.size(); ++row) {
      note(found.predicted, row);
      for (std::size_t i = 0; i < c_.outputs; ++i) {
        if (std::isnan(c_.y[i][row])) continue;
        const std::size_t at = row * width + reported + i;
        const Numbers with = covariance[at];
        const double error = c_.y[i][row] - mean[at];
        found.log_likelihood -= (std::log(2 * M_PI * with[at]) + error * error / with[at]) / 2;
        for (std::size_t a = 0; a < mean.size(); ++a) {
          mean[a] += with[a] * error / with[at];
          for (std::size_t b = 0; b < mean.size(); ++b) covariance[a][b] -= with[a] * with[b] / with[at];
        }
      }
      note(found.filtered, row);
    }
    for (std::size_t row = 0; row < c_.times.size(); ++row) note(found.smoothed, row);
    return found;
  }

 private:
  static Combination constant(double value) {
    Combination x(300);
    x[0] = value;
    return x;
  }
  Combination normal() {
    Combination x = constant(0);
    BOOST_REQUIRE(++used_ < x.size());
    x[used_] = 1;
    return x;
  }
  Combinations normals(std::size_t count) {
    Combinations x(count);
    for (Combination& element : x) element = normal();
    return x;
  }
  static Combinations add(Combinations x, double scale, const Combinations& y) {
    for (std::size_t i = 0; i < x.size(); ++i) x[i] += scale * y[i];
    return x;
  }
  static Combinations product(const Grid& matrix, const Combinations& x) {
    Combinations y(matrix.size(), constant(0));
    for (std::size_t i = 0; i < y.size(); ++i) {
      for (std::size_t j = 0; j < x.size(); ++j) y[i] += matrix[i][j] * x[j];
    }
    return y;
  }

  void move(Combinations& x, double gap, double dose) {
    const auto slope = [&](const Combinations& at) {
      Combinations y = product(c_.drift, at);
      for (std::size_t i = 0; i < y.size(); ++i) y[i][0] += c_.push[i] * dose;
      return y;
    };
    const auto shock = [&] { return product(c_.noise, normals(c_.noise[0].size())); };
    if (c_.jumps && dose > 0.5) x[0] += constant(1) + 0.5 * normal();
    const bool solves = c_.moves == MoveSpelling::RungeKutta;
    const bool in_steps = solves || c_.moves == MoveSpelling::Substeps || c_.moves == MoveSpelling::EulerMaruyama;
    const int steps = in_steps ? static_cast<int>(std::ceil(gap / longest_step - 1e-3)) : 1;
    const double h = gap / steps;
    for (int step = 0; step < steps; ++step) {
      const Combinations k1 = slope(x), k2 = slope(add(x, h / 2, k1)), k3 = slope(add(x, h / 2, k2));
      x = solves ? add(x, h / 6, add(add(k1, 2, add(k2, 1, k3)), 1, slope(add(x, h, k3))))
                 : add(add(x, h, k1), std::sqrt(h), shock());
    }
    if (solves) x = add(x, std::sqrt(gap), shock());
  }

  const LinearCase& c_;
  std::size_t used_ = 0;
  Combinations all_;  // by row: the states, the Derived and the observations
};

void check_linear_case(unsigned seed, const TestBackend& backend, std::size_t size = 0) {
  BOOST_TEST_INFO_SCOPE("seed " << seed << " on " << backend);
  const LinearCase c(seed, size);
  const ExactAnswers answers = NaiveKalman(c).answers();
  check_exact_filter(RandomLinear(c), c.data(), answers, backend, {.time = "time"});
  check_exact_smoother(RandomLinear(c), c.data(), answers, backend, {.time = "time"});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(random_linear_models)

// The seeds cover every pair of spellings twice.
BOOST_AUTO_TEST_CASE(match_a_naive_kalman_filter_and_smoother) {
  for (unsigned seed = 0; seed < 70; ++seed) check_linear_case(seed, backends()[seed / 35]);
}

BOOST_AUTO_TEST_CASE(match_with_enough_states_for_loops) { check_linear_case(0, backends()[0], 40); }

// Their twists are exact too, so every particle has the same weight.
BOOST_AUTO_TEST_CASE(are_matched_by_the_twisted_filter) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    const LinearCase c(seed, 0);
    const RandomLinear model(c);
    const BoundModel bound(model, c.data(), {.time = "time"});
    if (!bound.can(Capability::ExactLikelihood)) continue;
    const FilterResult found = filter(model, c.data(),
                                      {.particles = 4,
                                       .method = FilterMethod::Twisted,
                                       .data = {.time = "time"},
                                       .run = {.device = "cpu", .seed = seed}});
    BOOST_TEST(std::abs(found.log_likelihood - NaiveKalman(c).answers().log_likelihood) < 1e-6);
  }
}

BOOST_AUTO_TEST_CASE(match_on_every_backend) {
  for (const TestBackend& backend : backends()) check_linear_case(3, backend);
}

BOOST_AUTO_TEST_SUITE_END()
