#include "references.hpp"

#include <bit>
#include <boost/math/distributions/beta.hpp>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/cauchy.hpp>
#include <boost/math/distributions/exponential.hpp>
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/geometric.hpp>
#include <boost/math/distributions/inverse_gamma.hpp>
#include <boost/math/distributions/laplace.hpp>
#include <boost/math/distributions/logistic.hpp>
#include <boost/math/distributions/lognormal.hpp>
#include <boost/math/distributions/negative_binomial.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/distributions/uniform.hpp>
#include <boost/math/distributions/weibull.hpp>
#include <boost/test/unit_test.hpp>
#include <numeric>
#include <shoal/distribution/distributions.hpp>

namespace shoal::test {
namespace {

namespace bm = boost::math;
using Quiet = bm::policies::policy<bm::policies::overflow_error<bm::policies::ignore_error>>;
using ExactFunctions = decltype(Reference::exact);
constexpr Exact pi = bm::constants::pi<Exact>();
constexpr double inf = INFINITY;

Exact outside(Function f, bool below) { return f == (below ? survival : cdf) ? 1 : 0; }

template <class Law>
Exact of(Function f, const Law& law, Exact x) {
  if (x < range(law).first || x > range(law).second) return outside(f, x < range(law).first);
  return f == density ? pdf(law, x) : f == cdf ? bm::cdf(law, x) : bm::cdf(complement(law, x));
}

template <template <class, class> class Law>
Exact one(Function f, const Arguments& a, Exact x) {
  return of(f, Law<Exact, Quiet>(a[0]), x);
}

template <template <class, class> class Law>
Exact two(Function f, const Arguments& a, Exact x) {
  return of(f, Law<Exact, Quiet>(a[0], a[1]), x);
}

Exact normal(Function f, Exact z) { return two<bm::normal_distribution>(f, {0, 1}, z); }

Exact student(Function f, const Arguments& a, Exact x) {
  return one<bm::students_t_distribution>(f, a, (x - a[1]) / a[2]) / (f == density ? a[2] : 1);
}

Exact truncated_normal(Function f, const Arguments& a, Exact x) {
  if (x < a[2] || x > a[3]) return outside(f, x < a[2]);
  const auto mass = [&](Exact from, Exact to) {
    const Exact width = (to - from) / a[1], start = (from - a[0]) / a[1];
    if (width < 1e-5) {  // Simpson's rule, where a difference would cancel
      return width *
             (normal(density, start) + 4 * normal(density, start + width / 2) + normal(density, start + width)) / 6;
    }
    const Function tail = from > a[0] ? survival : cdf;
    return std::fabs(normal(tail, (to - a[0]) / a[1]) - normal(tail, (from - a[0]) / a[1]));
  };
  const Exact part = f == density ? normal(f, (x - a[0]) / a[1]) / a[1] : f == cdf ? mass(a[2], x) : mass(x, a[3]);
  return part / mass(a[2], a[3]);
}

// Boost has none. The trapezoid rule on a periodic function is exact to rounding; the CDF serves only a test of fit.
Exact von_mises(Function f, const Arguments& a, Exact x) {
  const auto height = [&](Exact t) { return std::exp(-2 * a[1] * std::pow(std::sin((t - a[0]) / 2), 2)); };
  const auto area = [&](Exact from, Exact to) {
    const Exact reach = a[1] > 100 ? 10 / std::sqrt(a[1]) : inf;
    from = std::max(from, a[0] - reach);
    to = std::max(from, std::min(to, a[0] + reach));
    Exact total = 0;
    for (int i = 0; i < 200; ++i) total += height(from + (to - from) * (i + 0.5L) / 200);
    return total * (to - from) / 200;
  };
  if (f == density) return height(x) / area(-pi, pi);
  if (std::fabs(x) > pi) return outside(f, x < 0);
  return (f == cdf ? area(-pi, x) : area(x, pi)) / (area(-pi, x) + area(x, pi));
}

ExactFunctions from_masses(const std::function<Exact(const Arguments&)>& most,
                           const std::function<Exact(const Arguments&, Exact)>& mass) {
  return [=](Function f, const Arguments& a, Exact x) {
    if (x < 0 || x > most(a)) return outside(f, x < 0);
    if (f == density) return mass(a, x);
    Exact total = 0;
    for (int k = f == cdf ? 0 : static_cast<int>(x) + 1; k <= (f == cdf ? x : most(a)); ++k) total += mass(a, k);
    return total;
  };
}

Exact beta_binomial_mass(const Arguments& a, Exact k) {
  const auto log_beta = [](Exact p, Exact q) { return std::lgamma(p) + std::lgamma(q) - std::lgamma(p + q); };
  return std::exp(log_beta(a[1] + k, a[2] + (a[0] - k)) - log_beta(a[1], a[2]) - log_beta(k + 1, a[0] - k + 1)) /
         (a[0] + 1);
}

Exact negative_binomial(Function f, const Arguments& a, Exact x) {
  return two<bm::negative_binomial_distribution>(f, {a[1], a[1] / (a[0] + a[1])}, x);
}

Exact mixture(Function f, const Arguments& a, Exact x) {
  return (a[0] * two<bm::normal_distribution>(f, {a[1], 1}, x) + 2 * two<bm::gamma_distribution>(f, {a[2], 3}, x)) /
         (a[0] + 2);
}

// The mass above `from` and up to `to`, from whichever tail is smaller.
Exact mass_between(const ExactFunctions& law, const Arguments& a, Exact from, Exact to, bool whole) {
  if (!(from < to)) return 0;
  const auto tail = [&](Function f, Exact x) { return std::isinf(x) ? outside(f, x < 0) : law(f, a, x); };
  const Function side = tail(cdf, from) > 0.5 ? survival : cdf;
  const Exact near = tail(side, from), mass = std::fabs(tail(side, to) - near);
  if (whole || mass >= 1e-5L * near) return mass;
  // Simpson's rule, where the difference cancels.
  return (to - from) * (law(density, a, from) + 4 * law(density, a, (from + to) / 2) + law(density, a, to)) / 6;
}

// The last two of the four arguments are the bounds.
ExactFunctions truncated(const ExactFunctions& law, bool whole = false) {
  return [=](Function f, const Arguments& a, Exact x) {
    const Exact from = whole ? std::ceil(a[2] - 1e-3L) - 1 : a[2], to = whole ? std::floor(a[3] + 1e-3L) : a[3];
    if (x < from + (whole ? 1 : 0) || x > to) return outside(f, x < to);
    const Exact part =
        f == density ? law(f, a, x) : mass_between(law, a, f == cdf ? from : x, f == cdf ? x : to, whole);
    return part / mass_between(law, a, from, to, whole);
  };
}

Exact rounded_normal(Function f, const Arguments& a, Exact x) {
  if (x < 0) return outside(f, true);
  if (f != density) return two<bm::normal_distribution>(f, a, x + 0.5L);
  return mass_between(two<bm::normal_distribution>, a, x == 0 ? -inf : x - 0.5L, x + 0.5L, false);
}

template <class Law>
Reference truncation_of(const std::string& name, const ExactFunctions& law, const Rows& grid, bool whole = false) {
  return {
      .name = "Truncated " + name,
      .make = [](const Reals& a) { return std::make_unique<Truncated>(Law(a[0], a[1]), a[2], a[3]); },
      .exact = truncated(law, whole),
      .grid = grid,
      .whole = whole,
      .divisor =
          [=](const Arguments& a) { return mass_between(law, a, whole ? std::ceil(a[2]) - 1 : a[2], a[3], whole); }};
}

template <class Law, std::size_t... K>
std::unique_ptr<Distribution> make(const Reals& a) {
  return std::make_unique<Law>(a[K]...);
}

std::vector<Reference> listed() {
  const Rows located = {{0, 1}, {-3, 1e-3}, {1e4, 250}, {0, 1e-15}, {1e15, 1e15}};
  const Rows shaped = {{1e-3, 1}, {0.1, 50}, {0.99, 2}, {1, 1}, {2, 1e-10}, {7.5, 0.2}, {300, 1e8}, {1e6, 1e-3}};
  const auto one_trial = [](const Arguments&) { return 1; };
  return {
      {"Normal", make<Normal, 0, 1>, two<bm::normal_distribution>, located},
      {"StudentT", make<StudentT, 0, 1, 2>, student, {{0.1, 0, 1}, {1, 2, 3}, {4, 0, 1}, {30, -1, 0.1}, {1e6, 0, 1}}},
      {"Cauchy", make<Cauchy, 0, 1>, two<bm::cauchy_distribution>, located},
      {"Laplace", make<Laplace, 0, 1>, two<bm::laplace_distribution>, located},
      {"Logistic", make<Logistic, 0, 1>, two<bm::logistic_distribution>, located},
      {"Exponential", make<Exponential, 0>, one<bm::exponential_distribution>, {{1}, {1e-10}, {3e9}}},
      {"Gamma", make<Gamma, 0, 1>, two<bm::gamma_distribution>, shaped},
      {"InverseGamma", make<InverseGamma, 0, 1>, two<bm::inverse_gamma_distribution>, shaped},
      {"LogNormal", make<LogNormal, 0, 1>, two<bm::lognormal_distribution>, {{0, 1}, {-20, 0.01}, {5, 8}}},
      {"Weibull", make<Weibull, 0, 1>, two<bm::weibull_distribution>, {{0.1, 1e3}, {1, 1}, {2.5, 4}, {200, 1e-5}}},
      {"Uniform", make<Uniform, 0, 1>, two<bm::uniform_distribution>, {{0, 1}, {-1e10, 3e10}, {5, 5.5}}},
      {"Beta",
       make<Beta, 0, 1>,
       two<bm::beta_distribution>,
       {{1e-3, 1e-3}, {0.5, 0.5}, {1, 1}, {2, 5}, {0.2, 40}, {1e3, 3}, {2, 1e7}, {1e6, 2e6}}},
      {"TruncatedNormal",
       make<TruncatedNormal, 0, 1, 2, 3>,
       truncated_normal,
       {{0, 1, 0, inf},
        {1, 2, -inf, inf},
        {1, 2, -1, 2},
        {0, 1, 3, 3.2},
        {0, 1, 5, inf},
        {3, 0.5, -inf, -40},
        {0, 1, 100, 100.1},
        {0, 1e4, 1, 2},
        {0.5, 100, 0, 1},
        {0, 1, 0.5, 0.9}}},
      truncation_of<Cauchy>("Cauchy", two<bm::cauchy_distribution>,
                            {{0, 5, 0, inf}, {1, 2, -1, 2}, {0, 1, -inf, -1e6}, {0, 1e6, -1, 1}, {0, 1, -inf, inf}}),
      truncation_of<Logistic>("Logistic", two<bm::logistic_distribution>,
                              {{0, 1, 500, inf}, {1, 2, -1, 2}, {0, 1, -301, -300}}),
      truncation_of<Gamma>("Gamma", two<bm::gamma_distribution>,
                           {{2, 1, 1, inf}, {3, 2, 2, 9}, {2, 1, 200, inf}, {30, 1, -inf, 0.5}}),
      truncation_of<NegativeBinomial>(
          "NegativeBinomial", negative_binomial,
          {{3, 2, 1, inf}, {5, 1, 1.5, 7.5}, {1e-4, 2, 1, inf}, {2, 5, 300, inf}, {1e3, 30, 0, 100}, {3, 2, 4, 4}},
          true),
      {"Rounded Normal",
       [](const Reals& a) { return std::make_unique<Rounded>(Normal(a[0], a[1])); },
       rounded_normal,
       {{0, 1}, {3.3, 2}, {-20, 1}, {40, 0.25}, {2e3, 300}, {1e5, 2e4}},
       true},
      {"VonMises",
       make<VonMises, 0, 1>,
       von_mises,
       {{0, 0}, {1, 1e-6}, {3, 1}, {-2, 7.9}, {0, 8}, {1, 19.9}, {1, 20}, {0, 1e8}},
       false,
       false},
      {"Mixture",
       [](const Reals& a) {
         return std::make_unique<Mixture>(Mixture({a[0], 2}, {Normal(a[1], 1), Gamma(a[2], 3)}));
       },
       mixture,
       {{1, -2, 3}, {1e-3, 100, 2}, {50, 0, 40}}},
      {"Bernoulli",
       make<Bernoulli, 0>,
       from_masses(one_trial, [](auto a, Exact k) { return k == 1 ? a[0] : 1 - a[0]; }),
       {{0}, {1e-20}, {0.3}, {1}},
       true},
      {"BernoulliLogit",
       make<BernoulliLogit, 0>,
       from_masses(one_trial, [](auto a, Exact k) { return 1 / (1 + std::exp(k == 1 ? -a[0] : a[0])); }),
       {{-200}, {-2}, {0}, {1}, {40}},
       true},
      {"Binomial",
       make<Binomial, 0, 1>,
       two<bm::binomial_distribution>,
       {{0, 0.3},
        {9, 0},
        {9, 1},
        {1, 0.5},
        {6, 0.45},
        {16, 0.5},
        {30, 0.9},
        {100, 0.025},
        {763, 0.01},
        {1e5, 0.02},
        {1e7, 1e-7},
        {1e7, 0.6},
        {1e6, 0.999999}},
       true,
       true,
       true},
      {"BetaBinomial",
       make<BetaBinomial, 0, 1, 2>,
       from_masses([](auto a) { return a[0]; }, beta_binomial_mass),
       {{0, 1, 2}, {10, 1, 1}, {20, 1e-3, 2e-3}, {200, 2, 0.5}, {50, 1e3, 3e3}},
       true,
       false,
       true},
      {"Poisson",
       make<Poisson, 0>,
       one<bm::poisson_distribution>,
       {{1e-20}, {0.01}, {1}, {3.99}, {4}, {9.5}, {200}, {1e6}, {1e7}},
       true},
      {"NegativeBinomial",
       make<NegativeBinomial, 0, 1>,
       negative_binomial,
       {{1e-6, 2}, {3, 0.01}, {5, 1}, {40, 7.5}, {1e5, 30}, {10, 1e4}},
       true},
      {"Geometric", make<Geometric, 0>, one<bm::geometric_distribution>, {{1e-5}, {0.3}, {0.999}, {1}}, true},
      {"Categorical",
       [](const Reals& a) {
         return std::make_unique<Categorical>(Vector{a[0], a[1], a[2], a[3]});
       },
       from_masses([](auto) { return 3; },
                   [](auto a, Exact k) { return a[static_cast<int>(k)] / (a[0] + a[1] + a[2] + a[3]); }),
       {{1, 2, 3, 4}, {0, 0.5, 0.5, 0}, {1e-20, 1e-30, 3e-20, 0}},
       true},
  };
}

// Floats in the order of whole numbers.
float float_at(std::int64_t place) {
  return std::copysign(std::bit_cast<float>(static_cast<std::int32_t>(std::abs(place))), static_cast<float>(place));
}

}  // namespace

const std::vector<Reference>& references() {
  static const std::vector<Reference> all = [] {
    std::vector<Reference> laws = listed();
    for (Reference& law : laws) {
      for (Values& arguments : law.grid) {
        for (double& argument : arguments) argument = static_cast<float>(argument);
      }
    }
    return laws;
  }();
  return all;
}

double Reference::quantile(const Arguments& arguments, double tail, bool upper) const {
  const auto at = [&](std::int64_t place) -> double { return whole ? static_cast<double>(place) : float_at(place); };
  std::int64_t high = whole ? (1 << 24) - 1 : std::bit_cast<std::int32_t>(1e36F), low = whole ? -1 : -high;
  while (high - low > 1) {
    const std::int64_t middle = std::midpoint(low, high);
    const Exact found = exact(upper ? survival : cdf, arguments, at(middle));
    ((upper ? found <= tail : found >= tail) ? high : low) = middle;
  }
  return at(high);
}

double normal_quantile(double probability) {
  return static_cast<double>(quantile(bm::normal_distribution<Exact, Quiet>(), probability));
}

void check_fit(const Values& counts, const Values& probabilities) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  std::vector<std::pair<double, double>> cells = {{0, 0}};  // observed and expected, pooled until 10 are expected
  for (std::size_t k = 0; k < counts.size(); ++k) {
    if (probabilities[k] == 0) BOOST_TEST(counts[k] == 0);
    if (cells.back().second >= 10) cells.emplace_back();
    cells.back().first += counts[k];
    cells.back().second += total * probabilities[k];
  }
  if (cells.size() > 1 && cells.back().second < 10) {
    cells[cells.size() - 2].first += cells.back().first;
    cells[cells.size() - 2].second += cells.back().second;
    cells.pop_back();
  }
  Exact statistic = 0;
  for (const auto& [observed, expected] : cells) statistic += std::pow(observed - expected, 2) / expected;
  const auto freedom = static_cast<Exact>(std::max<std::size_t>(cells.size() - 1, 1));
  BOOST_TEST(bm::gamma_q(freedom / 2, statistic / 2, Quiet()) > 1e-6, "chi-squared " << statistic << " on " << freedom);
}

}  // namespace shoal::test
