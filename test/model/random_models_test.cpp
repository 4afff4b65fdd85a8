// Random models built from the language's features, against naive exact filters.

#include <valarray>

#include "common/compiled.hpp"
#include "model/random_case.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

using Scoring = RandomCase::Scoring;

// What both families share: their columns, and each way of scoring two observations.
struct RandomModel : Model {
  explicit RandomModel(RandomCase& job) : job(job) {
    for (double& weight : w) weight = job.between(0.3, 0.9);
  }

  void score(const std::function<void(const Real& k, Observations::Element&&)>& draw_one,
             const std::function<Real(const Real& k, const Real& y)>& density) {
    if (job.scoring == Scoring::SumInFactor) return factor(density(0, y[0]) + density(1, y[1]));
    Real total = 0;
    repeat(2, [&](const Real& k) {
      if (job.scoring == Scoring::LoopInFactor) total += density(k, y[k]);
      if (job.scoring != Scoring::LoopInFactor) draw_one(k, y[k]);
    });
    if (job.scoring == Scoring::LoopInFactor) factor(total);
  }
  Real last_seen() const {
    if (!job.uses_previous_observation) return 0;
    const Real last = previous(y[0], 0);
    return select(missing(last), 0.5, last);
  }

  const RandomCase& job;
  std::array<double, 8> w;
  Observations y = observations("y", 2);
  Input dose = input("dose"), rain = input("rain");
  State count = job.has_counter ? counter("count") : state("count");
  Derived summary = derived("summary");
};

struct RandomLinear : RandomModel {
  using RandomModel::RandomModel;
  State a = state("a"), b = state("b");

  void initial() override { draw(a, Normal(rain, 1)), draw(b, Normal(dose, 0.5)), count = 0; }
  void move() override {
    if (job.substep < 10) {
      substeps(dt(), job.substep, [&](const Real& h) {
        a += (rain - w[0] * a) * h + w[1] * sqrt(h) * draw(Normal(0, 1));
        count += 0.3 * a * h;
      });
    } else {  // so that there is a transition density
      draw(a, Normal(w[0] * a + rain, w[1] * sqrt(dt())));
      draw(count, Normal(count + 0.3 * a, 0.3));
    }
    draw(b, Normal(w[2] * b + 0.3 * a + dose + 0.3 * last_seen(), w[3]));
  }
  void observe() override {
    const Vector mean = {a + w[4] * count, b + (job.uses_previous_state ? w[5] * previous(a, 1) : 0)};
    if (job.scoring == Scoring::JointDraw) return draw(y, MultivariateNormal(mean, {{4, 1.2}, {1.2, 4}}));
    score([&](const Real& k, Observations::Element&& one) { draw(std::move(one), Normal(mean[k], 2)); },
          [&](const Real& k, const Real& value) { return log_density(Normal(mean[k], 2), value); });
  }
  void derive() override { summary = a - w[6] * b + count + dose * time(); }
};

// Every variable of a linear model is a constant, in element 0, plus multiples of independent standard normals.
class JointNormal {
 public:
  using Form = std::valarray<double>;
  static constexpr std::size_t size = 64;

  JointNormal() : mean_(constant(1)), covariance_(size, Form(size)) {
    for (std::size_t i = 1; i < size; ++i) covariance_[i][i] = 1;
  }
  static Form constant(double value) {
    Form form(size);
    form[0] = value;
    return form;
  }
  Form noise(double sd) {
    Form form(size);
    BOOST_REQUIRE(++noises_ < size);
    form[noises_] = sd;
    return form;
  }
  ExactAnswers::Moments moments(const Form& x) const {
    return {(x * mean_).sum(), std::sqrt(std::max(0.0, (x * covariance_with(x)).sum()))};
  }
  // Gives the log density of the value.
  double condition(const Form& x, double value) {
    const auto [mean, sd] = moments(x);
    const Form shared = covariance_with(x);
    mean_ += shared * ((value - mean) / (sd * sd));
    for (std::size_t i = 0; i < size; ++i) covariance_[i] -= shared * (shared[i] / (sd * sd));
    return log_unit_normal(value / sd, mean / sd) - std::log(sd);
  }

 private:
  Form covariance_with(const Form& x) const {
    Form shared(size);
    for (std::size_t i = 0; i < size; ++i) shared[i] = (covariance_[i] * x).sum();
    return shared;
  }

  Form mean_;
  std::vector<Form> covariance_;
  std::size_t noises_ = 0;
};

// Also fills in the unit's observations, each near what is predicted of it.
ExactAnswers solve_exactly(const RandomLinear& model, RandomCase& job, RandomCase::Unit& unit) {
  using Form = JointNormal::Form;
  const auto constant = JointNormal::constant;
  const std::array<double, 8>& w = model.w;
  JointNormal joint;
  ExactAnswers exact;
  Form a = constant(job.rain_at(unit.rows[0].from)) + joint.noise(1),
       b = constant(unit.rows[0].dose) + joint.noise(0.5);
  Form count = constant(0), last_seen = constant(0);
  std::vector<std::map<std::string, Form>> variables;
  for (std::size_t r = 0; r < unit.rows.size(); ++r) {
    RandomCase::Row& row = unit.rows[r];
    const Form previous_a = r == 0 ? constant(1) : a;
    if (const int steps = job.substeps_in(row); steps > 0) {
      const double h = (row.to - row.from) / steps;
      if (job.has_counter) count = constant(0);
      for (int step = 0; step < steps && job.substep < 10; ++step) {
        a += (constant(job.rain_at(row.from + step * h)) - w[0] * a) * h + joint.noise(w[1] * std::sqrt(h));
        count += 0.3 * a * h;
      }
      if (job.substep >= 10) {
        a = w[0] * a + constant(job.rain_at(row.to)) + joint.noise(w[1] * std::sqrt(h));
        count += 0.3 * a + joint.noise(0.3);
      }
      b = w[2] * b + 0.3 * a + constant(row.dose) + 0.3 * last_seen + joint.noise(w[3]);
    }
    const double correlation = job.scoring == Scoring::JointDraw ? 0.3 : 0;
    const Form error = joint.noise(2);
    const std::array<Form, 2> y = {a + w[4] * count + error,
                                   b + (job.uses_previous_state ? w[5] : 0) * previous_a + correlation * error +
                                       joint.noise(2 * std::sqrt(1 - correlation * correlation))};
    variables.push_back({{"a", a}, {"b", b}, {"count", count}});
    variables.back().emplace("summary", a - w[6] * b + count + constant(row.dose * row.to));
    if (r + job.ahead >= unit.rows.size()) {
      if (job.scoring <= Scoring::JointDraw) variables.back().insert({{"y[0]", y[0]}, {"y[1]", y[1]}});
      if (job.uses_previous_observation) last_seen = y[0];
      continue;
    }
    for (const int k : {0, 1}) {
      const auto [mean, sd] = joint.moments(y[k]);
      row.y[k] = job.chance(0.3) ? NAN : mean + sd * job.between(-1.5, 1.5);
      if (!std::isnan(row.y[k])) exact.log_likelihood += joint.condition(y[k], row.y[k]);
    }
    if (job.uses_previous_observation) last_seen = constant(std::isnan(row.y[0]) ? 0.5 : row.y[0]);
    for (const auto& [name, form] : variables.back()) exact.filtered[name].push_back(joint.moments(form));
  }
  for (std::size_t r = 0; r < variables.size(); ++r) {
    ExactAnswers::ByRow& part = r + job.ahead < variables.size() ? exact.smoothed : exact.ahead;
    for (const auto& [name, form] : variables[r]) part[name].push_back(joint.moments(form));
  }
  return exact;
}

// Three regimes in a ring. `count` is the number of jumps in a move.
struct RandomFinite : RandomModel {
  using RandomModel::RandomModel;
  State regime = state("regime");

  void initial() override { draw(regime, Categorical({1, w[0], rain + 0.1})), count = 0; }
  void move() override {
    if (!job.has_counter) count = 0;
    substeps(time(), dt(), job.substep, [&](const Real& t, const Real& h) {
      const Real rate = w[1] * rain + select(t >= 2, w[2], 0.1) + 0.2 * abs(dose) + 0.1 * min(last_seen(), 1);
      branch(draw(Bernoulli(-expm1(-rate * h))) == 1, [&] { regime = (regime + 1) % 3, count += 1; });
    });
  }
  void observe() override {
    const Vector mean = {1 + w[3] * regime + w[4] * count,
                         1 + regime + (job.uses_previous_state ? w[5] * previous(regime, 1) : 0)};
    if (job.scoring == Scoring::JointDraw) return draw(y[0], Poisson(mean[0])), draw(y[1], Poisson(mean[1]));
    score([&](const Real& k, Observations::Element&& one) { draw(std::move(one), Poisson(mean[k])); },
          [&](const Real& k, const Real& value) { return log_density(Poisson(mean[k]), value); });
  }
  void derive() override { summary = (regime == 2) + dose * count; }
};

// The forward and backward recursions over (regime, count, whether the first observation is above 0).
ExactAnswers solve_exactly(const RandomFinite& model, RandomCase& job, RandomCase::Unit& unit) {
  constexpr int cells = 24;
  const auto regime_of = [](int cell) { return cell % 3; };
  const auto count_of = [](int cell) { return cell / 3 % 4; };
  const auto poisson = [](double y, double mean) {
    return std::isnan(y) ? 1 : std::exp(y * std::log(mean) - mean - std::lgamma(y + 1));
  };
  const std::array<double, 8>& w = model.w;
  const std::size_t rows = unit.rows.size(), past = rows - job.ahead;
  std::vector<std::array<Numbers, cells>> weights(rows);  // [row][from][to], with the row's observations
  for (std::size_t r = 0; r < rows; ++r) {
    RandomCase::Row& row = unit.rows[r];
    for (double& y : row.y) y = r >= past || job.chance(0.3) ? NAN : static_cast<double>(job.random() % 4);
    const int steps = job.substeps_in(row);
    const bool unseen = r > 0 && r <= past && std::isnan(unit.rows[r - 1].y[0]);
    for (int from = 0; from < cells; ++from) {
      weights[r][from].resize(cells);
      const double last_seen = !job.uses_previous_observation ? 0 : unseen ? 0.5 : from >= 12 ? 1 : 0;
      for (int jumps = 0; jumps < 1 << steps; ++jumps) {
        double weight = 1;
        for (int step = 0; step < steps; ++step) {
          const double h = (row.to - row.from) / steps, t = row.from + step * h;
          const double rate =
              w[1] * job.rain_at(t) + (t >= 2 ? w[2] : 0.1) + 0.2 * std::abs(row.dose) + 0.1 * last_seen;
          weight *= (jumps >> step & 1) != 0 ? -std::expm1(-rate * h) : std::exp(-rate * h);
        }
        const int count = std::popcount(static_cast<unsigned>(jumps)), regime = (regime_of(from) + count) % 3;
        const double first = 1 + w[3] * regime + w[4] * count;
        const double second = 1 + regime + (job.uses_previous_state ? w[5] * (r == 0 ? 1 : regime_of(from)) : 0);
        const double above = std::isnan(row.y[0]) ? -std::expm1(-first) : row.y[0] > 0 ? 1 : 0;
        weight *= poisson(row.y[0], first) * poisson(row.y[1], second);
        weights[r][from][regime + 3 * count] += weight * (1 - above);
        weights[r][from][regime + 3 * count + 12] += weight * above;
      }
    }
  }

  ExactAnswers exact;
  const auto record = [&](ExactAnswers::ByRow& part, std::size_t r, const std::valarray<double>& mass) {
    for (const std::string name : {"regime", "count", "summary"}) {
      std::valarray<double> x(cells);
      for (int cell = 0; cell < cells; ++cell) {
        const double summary = (regime_of(cell) == 2 ? 1 : 0) + unit.rows[r].dose * count_of(cell);
        x[cell] = name == "regime" ? regime_of(cell) : name == "count" ? count_of(cell) : summary;
      }
      const double mean = (x * mass).sum() / mass.sum();
      part[name].push_back({mean, std::sqrt(((x - mean) * (x - mean) * mass).sum() / mass.sum())});
    }
  };
  std::vector<std::valarray<double>> forward(rows + 1, std::valarray<double>(cells)), backward = forward;
  forward[0][0] = 1, forward[0][1] = w[0], forward[0][2] = job.rain_at(unit.rows[0].from) + 0.1;
  forward[0] /= forward[0].sum();
  backward[rows] = 1;
  for (std::size_t r = 0, back = rows - 1; r < rows; ++r, --back) {
    for (int pair = 0; pair < cells * cells; ++pair) {
      const int from = pair / cells, to = pair % cells;
      forward[r + 1][to] += forward[r][from] * weights[r][from][to];
      backward[back][from] += weights[back][from][to] * backward[back + 1][to];
    }
  }
  for (std::size_t r = 0; r < rows; ++r) {
    record(r < past ? exact.filtered : exact.ahead, r, forward[r + 1]);
    if (r < past) record(exact.smoothed, r, forward[r + 1] * backward[r + 1]);
  }
  exact.log_likelihood = std::log(forward[past].sum());
  return exact;
}

// The first model runs on every backend. An OpenCL device would take minutes to compile the rest.
template <class Family>
void check_family(unsigned first_seed, unsigned count) {
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed) {
    RandomCase job(seed);
    const Family model(job);
    std::vector<ExactAnswers> exact;
    for (RandomCase::Unit& unit : job.units) exact.push_back(solve_exactly(model, job, unit));
    for (const auto& backend : seed == first_seed ? backends() : backends_for_large_programs()) {
      BOOST_TEST_CONTEXT("model " << seed << " on " << backend) {
        check_against(model, job, exact, {.seed = seed, .backend = backend});
      }
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(random_models)

BOOST_AUTO_TEST_CASE(linear_gaussian_models_match_their_joint_normal_law) { check_family<RandomLinear>(2, 24); }
BOOST_AUTO_TEST_CASE(finite_models_match_the_forward_and_backward_recursions) { check_family<RandomFinite>(103, 24); }

BOOST_AUTO_TEST_SUITE_END()
