#include <fmt/core.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <map>
#include <set>
#include <shoal/compiler/derivative.hpp>
#include <shoal/distribution/distributions.hpp>
#include <shoal/trace/math.hpp>

#include "common/messages.hpp"
#include "distribution/count_sampler.hpp"
#include "references.hpp"

using namespace shoal;
using namespace shoal::test;

namespace {

constexpr double inf = INFINITY;

std::string described(const Reference& law, const Values& arguments) {
  std::string text;
  for (const double argument : arguments) text += fmt::format("{}{:g}", text.empty() ? "" : ", ", argument);
  return law.name + "(" + text + ")";
}

std::size_t place_of(const std::string& name) {
  return std::ranges::find(references(), name, &Reference::name) - references().begin();
}

const Reference& named(const std::string& name) { return references().at(place_of(name)); }

// Runs `code` for any law. The basic laws share one program. One that is built from another, and so has two words in
// its name, has a program of its own, because a device's compiler is far slower on one large program.
class LawPrograms {
 public:
  using LawCode = std::function<Reals(const Reference&, const Reals&)>;

  LawPrograms(const TestBackend& backend, std::size_t results, const LawCode& code) {
    std::vector<std::vector<Code>> groups(1);
    for (const Reference& law : references()) {
      const std::size_t group = law.name.find(' ') == std::string::npos ? 0 : groups.size();
      groups.resize(std::max(groups.size(), group + 1));
      places_.emplace_back(group, groups[group].size());
      groups[group].emplace_back([&](const Reals& in) { return code(law, in); });
    }
    for (const auto& pieces : groups) programs_.emplace_back(backend, pieces, most_arguments + 1, results);
  }

  Rows operator()(std::size_t law, const Rows& arguments) const {
    return programs_[places_[law].first](places_[law].second, arguments);
  }
  Rows draws(std::size_t law, const Values& arguments, std::size_t count) const {
    return programs_[places_[law].first].draws(places_[law].second, arguments, count);
  }

 private:
  std::vector<Compiled> programs_;
  std::vector<std::pair<std::size_t, std::size_t>> places_;  // For each law: its program, and its piece of that.
};

// Each program is compiled once for all the cases that use it.
const LawPrograms& sampler(const TestBackend& backend) {
  static std::map<const Backend*, std::optional<LawPrograms>> known;
  auto& program = known[backend.get()];
  if (!program) program = LawPrograms(backend, 1, [](auto& law, auto& in) { return Reals{draw(*law.make(in))}; });
  return *program;
}

Vector functions_at(const Reference& reference, const Reals& in) {
  const auto law = reference.make(in);
  const Real& x = in[most_arguments];
  if (!reference.has_cdf) return {log_density(*law, x), 0, 0};
  return {log_density(*law, x), log_cdf(*law, x), log_survival(*law, x)};
}

const LawPrograms& functions(const TestBackend& backend) {
  static std::map<const Backend*, std::optional<LawPrograms>> known;
  auto& program = known[backend.get()];
  const auto code = [](const Reference& law, const Reals& in) {
    const Vector found = functions_at(law, in);
    return Reals(found.begin(), found.end());
  };
  if (!program) program = LawPrograms(backend, 3, code);
  return *program;
}

Values with_value(Values arguments, double x) {
  arguments.resize(most_arguments);
  arguments.push_back(x);
  return arguments;
}

// The logarithm of an exact function, and how it changes with each argument and with x.
struct Expected {
  Expected(const Reference& law, Function f, const Values& row) {
    const Arguments point(row.begin(), row.end());
    const auto log_at = [&](std::size_t k, Exact step) {
      Arguments moved = point;
      moved[k] += step;
      return std::log(law.exact(f, moved, moved.back()));
    };
    value = static_cast<double>(log_at(0, 0));
    // A truncated law's logarithm is a difference of two of about this size, each with its own rounding error.
    if (law.divisor) condition = -static_cast<double>(std::log(law.divisor(point))) / 4;
    for (std::size_t k = 0; k < row.size() && std::isfinite(value); ++k) {
      const bool counted = k == most_arguments ? law.whole : k == 0 && law.counts_trials;
      if (counted || row[k] == 0 || std::isinf(row[k])) continue;
      const Exact step = -1e-11L * row[k];
      const Exact slope = (log_at(k, step) - log_at(k, 0)) / step;
      if (std::isfinite(slope)) condition += std::fabs(static_cast<double>(slope * row[k]));
    }
  }

  double value;
  double condition = 0;  // what rounding each input would do to the value, in roundings
};

std::set<double> test_points(const Reference& law, const Values& arguments) {
  std::set<double> points = {-1, 0, 1, 2};
  for (const double tail : {1e-25, 1e-6, 0.01, 0.2, 0.45}) {
    for (const bool upper : {false, true})
      points.insert(law.quantile({arguments.begin(), arguments.end()}, tail, upper));
  }
  // Past these, a ratio to a scale leaves the range of single precision.
  std::erase_if(points, [](double x) { return x != 0 && !(std::fabs(x) > 1e-30 && std::fabs(x) < 1e30); });
  return points;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(univariate)

BOOST_AUTO_TEST_CASE(densities_and_tails_match_boost) {
  const std::vector<TestBackend>& all = backends_for_large_programs();
  for (const Reference& law : references()) {
    for (const Values& arguments : law.grid) {
      Rows rows;
      for (const double x : test_points(law, arguments)) rows.push_back(with_value(arguments, x));
      std::vector<Rows> found;
      found.reserve(all.size());
      for (const auto& backend : all) found.push_back(functions(backend)(place_of(law.name), rows));
      for (std::size_t i = 0; i < rows.size(); ++i) {
        for (const Function f : {density, cdf, survival}) {
          // Boost gives 0 for some densities that are positive at the edges, which have a test of their own.
          const bool edge = !law.whole && (rows[i].back() == 0 || (rows[i].back() == 1 && law.name == "Beta"));
          if (f == density ? edge : !law.has_cdf) continue;
          const Expected expected(law, f, rows[i]);
          // A tail near 1 gives the other by subtraction, which a shape near 0 magnifies.
          const bool shaped = law.name.ends_with("Gamma") || law.name == "Beta" || law.name == "NegativeBinomial";
          const double shape = arguments[law.whole && shaped ? 1 : 0];
          const double roundings = 16 * (1 + std::fabs(expected.value) + expected.condition) /
                                   (shaped && f != density ? std::min(shape, 1.0) : 1);
          for (std::size_t b = 0; b < found.size(); ++b) {
            const double got = found[b][i][f];
            const bool right = expected.value == -inf ? got < -11000  // where a long double underflows
                                                      : got == expected.value || std::fabs(got - expected.value) <=
                                                                                     roundings * all[b].epsilon();
            BOOST_TEST(right, all[b] << fmt::format(": function {} of {} at {} is {}, not {}", int{f},
                                                    described(law, arguments), rows[i].back(), got, expected.value));
          }
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(samplers_fit) {
  for (const Reference& law : references()) {
    for (const Values& values : law.grid) {
      const Arguments arguments(values.begin(), values.end());
      std::set<double> distinct;
      for (const double tail : {3e-4, 3e-3, 0.02, 0.06, 0.12, 0.2, 0.3, 0.4, 0.49}) {
        for (const bool upper : {false, true}) distinct.insert(law.quantile(arguments, tail, upper));
      }
      // An edge is no use where rounding a draw to a float would often cross it.
      std::erase_if(distinct, [&](double x) {
        if (law.whole) return false;
        return std::fabs(x) < 1e-30 || std::fabs(x) > 1e30 ||
               law.exact(cdf, arguments, x + std::fabs(x) * 0x1p-22) -
                       law.exact(cdf, arguments, x - std::fabs(x) * 0x1p-22) >
                   1e-3;
      });
      const Values edges(distinct.begin(), distinct.end());
      Values probabilities;
      double below = 0;
      for (const double edge : edges) {
        const auto through = static_cast<double>(law.exact(cdf, arguments, edge));
        probabilities.push_back(through - std::exchange(below, through));
      }
      probabilities.push_back(edges.empty() ? 1 : static_cast<double>(law.exact(survival, arguments, edges.back())));
      for (const auto& backend : backends_for_large_programs()) {
        BOOST_TEST_CONTEXT(backend << ", " << described(law, values)) {
          const Values draws = sampler(backend).draws(place_of(law.name), values, 40'000)[0];
          Values counts(probabilities.size());
          double* const count = counts.data();
          const double *const first = edges.data(), *const last = first + edges.size();
          std::size_t invalid = 0;
          for (const double x : draws) {
            const double* edge = first;
            while (edge != last && *edge < x) ++edge;
            ++count[edge - first];
            invalid += x - x != 0 || (law.whole && x != floor(x));  // NOLINT(misc-redundant-expression)
          }
          BOOST_TEST(invalid == 0);
          check_fit(counts, probabilities);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(gradients_match_finite_differences) {
  // The arguments, then x.
  const std::map<std::string, Rows> points = {
      {"Normal", {{1, 2, 0.5}, {0, 1, 0}, {0, 1, -25}}},
      {"StudentT", {{4, 1, 2, -0.5}, {40, 1, 2, 1}, {2, 0, 1, 9}}},
      {"Cauchy", {{1, 2, 0.5}}},
      {"Laplace", {{1, 2, 0.5}}},
      {"Logistic", {{1, 2, 0.5}, {1, 2, 1}}},
      {"Exponential", {{2, 0.75}}},
      {"Gamma", {{0.5, 2, 0.25}, {1, 1, 3}, {2, 1.5, 8}, {50, 2, 90}}},
      {"InverseGamma", {{3, 2, 0.75}}},
      {"LogNormal", {{1, 0.5, 2}}},
      {"Weibull", {{1, 2, 0.5}, {3, 2, 2.5}}},
      {"Uniform", {{-1, 2, 0.5}}},
      {"Beta", {{1, 1, 0.25}, {2, 3, 0.75}, {40, 0.5, 0.875}}},
      {"TruncatedNormal", {{0, 1, 0, inf, 0.5}, {1, 2, -inf, 3, 1}, {0, 1, 8, 9, 8.25}, {0, 9, 1, 1.5, 1.25}}},
      {"Truncated Cauchy", {{0, 5, 0, inf, 2}, {1, 2, -1, 2, 0.5}, {0, 100, 1, 1.5, 1.25}}},
      {"Truncated Logistic", {{0, 1, 50, inf, 51}, {1, 2, -inf, 2, 0.5}}},
      {"Truncated Gamma", {{2, 1, 1, inf, 3}, {3, 2, 2, 9, 4}}},
      {"Truncated NegativeBinomial", {{3, 2, 1, inf, 2}, {5, 1, 1.5, 7.5, 4}}},
      {"Rounded Normal", {{3.25, 2, 0}, {3.25, 2, 5}, {1, 1, 30}, {200, 60, 180}}},
      {"VonMises", {{1, 2, 0.5}, {0.5, 30, 0.75}}},
      {"Mixture", {{1, -2, 3, 1.5}, {1, -2, 3, -1}}},
      {"Bernoulli", {{0.25, 0}, {0.25, 1}}},
      {"BernoulliLogit", {{0, 1}, {-100, 1}, {2, 0}}},
      {"Binomial", {{10, 0.25, 0}, {10, 0.25, 4}, {10, 0.25, 10}}},
      {"BetaBinomial", {{10, 2, 0.5, 0}, {10, 20, 30, 4}}},
      {"Poisson", {{2.5, 0}, {2.5, 4}}},
      {"NegativeBinomial", {{3, 1, 0}, {3, 2, 5}, {30, 50, 25}}},
      {"Geometric", {{0.25, 0}, {0.25, 3}}},
      {"Categorical", {{1, 2, 3, 4, 2}}}};
  constexpr std::size_t inputs = most_arguments + 1;
  const auto code = [](const Reference& law, const Reals& in) {
    const auto all = [&](const Vector& at) { return functions_at(law, Reals(at.begin(), at.end())); };
    const Vector slopes = value_and_jacobian(all, Reals(in.begin(), in.begin() + inputs)).jacobian.elements();
    return Reals(slopes.begin(), slopes.end());
  };
  for (const auto& backend : backends_for_large_programs()) {
    const LawPrograms program(backend, 3 * inputs, code);
    for (const Reference& law : references()) {
      for (const Values& point : points.at(law.name)) {
        const Values row = with_value({point.begin(), point.end() - 1}, point.back());
        const Values found = program(place_of(law.name), {row})[0];
        for (std::size_t j = 0; j < (law.has_cdf ? 3 : 1) * inputs; ++j) {
          const std::size_t k = j % inputs;
          if (k == most_arguments ? law.whole : k == 0 && law.counts_trials) continue;
          const auto log_at = [&](Exact step) {
            Arguments moved(row.begin(), row.end());
            moved[k] += step;
            return std::log(law.exact(static_cast<Function>(j / inputs), moved, moved.back()));
          };
          const auto slope = static_cast<double>(log_at(0) == -inf ? 0 : (log_at(1e-6L) - log_at(-1e-6L)) / 2e-6L);
          BOOST_TEST(std::fabs(found[j] - slope) <= (backend.single() ? 1e-4 : 1e-8) * (1 + std::fabs(slope)),
                     backend << ": "
                             << fmt::format("function {} of {} by input {} is {}, not {}", j / inputs,
                                            described(law, point), k, found[j], slope));
        }
      }
    }
  }
}

// A test of fit would miss a count that is wrong once in 10^5 draws, so this looks either side of each jump.
BOOST_AUTO_TEST_CASE(counts_are_exact_quantiles) {
  const std::vector<Code> pieces = {
      [](const Reals& in) { return Reals{CountSampler::binomial(in[0], in[1]).quantile(in[2], in[3])}; },
      [](const Reals& in) { return Reals{CountSampler::poisson(in[0]).quantile(in[2], in[3])}; }};
  const Rows laws = {{16, 0.5},   {24, 0.5}, {22, 0.25}, {33, 0.25}, {70, 0.0625}, {2000, 0.015625}, {15, 0.5},
                     {0x1p-9, 0}, {0.25, 0}, {4, 0},     {7.25, 0},  {8, 0},       {150, 0}};
  for (const auto& backend : backends()) {
    BOOST_TEST_CONTEXT(backend) {
      const Compiled program(backend, pieces, 4, 1);
      const double gap = backend.single() ? 2e-5 : 1e-11, least_tail = backend.single() ? 0x1p-32 : 0x1p-53;
      for (const Values& a : laws) {
        const Reference law = named(a[1] == 0 ? "Poisson" : "Binomial");
        Rows rows, expected;
        const auto expect = [&](double above, double below, double count) {
          if (std::min(above, below) < least_tail) return;  // beyond any uniform draw
          rows.push_back({a[0], a[1], above, below});
          expected.push_back({count});
        };
        const auto expect_at = [&](double z, double count) {
          expect(std::erfc(z / std::sqrt(2)) / 2, std::erfc(-z / std::sqrt(2)) / 2, count);
        };
        // A sum of masses from 0 is right to some roundings of P(K > 0). Its far upper tail, and the expansion, are
        // right
        // to a share of the tail.
        const bool summed = (a[1] == 0 ? a[0] : a[0] * a[1]) < CountSampler::small_mean;
        const auto any = static_cast<double>(law.exact(survival, {a[0], a[1]}, 0));
        const double slack = 16 * any * (backend.single() ? 0x1p-24 : 0x1p-53);
        for (int k = 0; k < 250; ++k) {
          const auto lower = static_cast<double>(law.exact(cdf, {a[0], a[1]}, k));
          const auto upper = static_cast<double>(law.exact(survival, {a[0], a[1]}, k));
          const bool far = backend.single() && upper < 0.99 * any * 0x1p-16;
          if (std::min(lower, upper) < (summed && !far ? 4 * slack : least_tail)) continue;
          if (summed && !far) {
            expect(upper + slack, lower - slack, k);
            expect(upper - slack, lower + slack, k + 1);
            continue;
          }
          const double z = lower < upper ? normal_quantile(lower) : -normal_quantile(upper);
          expect_at(z - gap, k);
          expect_at(z + gap, k + 1);
        }
        // Past the first jump and the last, the count must stay at the end of its support.
        for (int step = 1; step < 830; ++step) {
          const double z = step / 100.0, tail = std::erfc(z / std::sqrt(2)) / 2;
          if (tail < 0.99 * law.exact(cdf, {a[0], a[1]}, 0)) expect_at(-z, 0);
          if (tail < 0.99 * std::pow(a[1], a[0])) expect_at(z, a[0]);
        }
        BOOST_TEST((program(a[1] == 0 ? 1 : 0, rows) == expected), described(law, a));
      }
      BOOST_TEST(program(0, {{6, 0.45, 1 - 0.9999997, 0.9999997}})[0][0] == 6);
      BOOST_TEST(program(0, {{6, 0.45, 0x1p-32, 1}})[0][0] == 6);
    }
  }
}

BOOST_AUTO_TEST_CASE(edges_and_extremes) {
  for (const auto& backend : backends_for_large_programs()) {
    BOOST_TEST_CONTEXT(backend) {
      const auto density_of = [&](const std::string& name, const Values& arguments, double x) {
        return functions(backend)(place_of(name), {with_value(arguments, x)})[0][0];
      };
      const auto draws_of = [&](const std::string& name, const Values& arguments, std::size_t count) {
        return sampler(backend).draws(place_of(name), arguments, count)[0];
      };
      BOOST_CHECK_SMALL(density_of("Poisson", {1e6}, 1e6) + 7.8266939, 2e-6);
      BOOST_CHECK_SMALL(density_of("NegativeBinomial", {3, 1e30}, 2) - density_of("Poisson", {3}, 2), 2e-5);
      for (const char* name : {"Gamma", "Weibull"}) {
        BOOST_CHECK_SMALL(density_of(name, {1, 2}, 0) + std::log(2), 1e-6);
        BOOST_TEST(density_of(name, {0.5, 2}, 0) == inf);
        BOOST_TEST(density_of(name, {3, 2}, 0) == -inf);
      }
      BOOST_CHECK_SMALL(density_of("Beta", {1, 3}, 0) - std::log(3), 1e-6);
      BOOST_CHECK_SMALL(density_of("Beta", {3, 1}, 1) - std::log(3), 1e-6);
      BOOST_TEST(density_of("LogNormal", {0, 1}, 0) == -inf);
      BOOST_TEST(density_of("InverseGamma", {0.5, 1}, 0) == -inf);
      BOOST_TEST(density_of("Poisson", {2}, 1.5) == -inf);
      BOOST_TEST(density_of("Poisson", {0}, 1) == -inf);
      BOOST_TEST(density_of("Poisson", {0}, 0) == 0);
      BOOST_TEST(density_of("NegativeBinomial", {0, 2}, 0) == 0);
      BOOST_TEST(density_of("Binomial", {3, 0.5}, 5) == -inf);
      BOOST_TEST(density_of("Binomial", {9, 0}, 0) == 0);
      BOOST_TEST(density_of("Binomial", {9, 1}, 9) == 0);
      BOOST_TEST(density_of("Binomial", {0, 0.3}, 0) == 0);
      BOOST_TEST(draws_of("Poisson", {0}, 100) == Values(100, 0));
      BOOST_TEST(draws_of("Binomial", {9, 1}, 100) == Values(100, 9));
      BOOST_TEST(draws_of("Normal", {3, 0}, 100) == Values(100, 3));

      double squares = 0;
      for (const double x : draws_of("Poisson", {1e7}, 1'000'000)) squares += (x - 1e7) * (x - 1e7);
      BOOST_CHECK_SMALL(squares / 1e6 / 1e7 - 1, 0.006);
      const Values ends = draws_of("Beta", {1e-3, 1e-3}, 10'000);
      BOOST_CHECK_SMALL(std::ranges::count_if(ends, [](double x) { return x < 0.01; }) - 5000.0, 250.0);
      BOOST_CHECK_SMALL(std::ranges::count_if(ends, [](double x) { return x > 0.99; }) - 5000.0, 250.0);
      if (backend.single()) {
        check_error<ParticleError>([&] { draws_of("Poisson", {3e9}, 1); }, {"Poisson", "use double precision"});
        check_error<ParticleError>([&] { draws_of("Binomial", {2e7, 0.1}, 1); }, {"trials", "use double precision"});
        check_error<ParticleError>([&] { density_of("Poisson", {3e7}, 3e7); }, {"use double precision"});
      } else {
        BOOST_CHECK_SMALL(draws_of("Poisson", {3e9}, 1)[0] - 3e9, 3e5);
      }

      BOOST_TEST(density_of("Poisson", {inf}, 3) == -inf);
      BOOST_TEST(density_of("NegativeBinomial", {inf, 2}, 3) == -inf);
      BOOST_TEST(density_of("Weibull", {1e30, 1e-37}, 300) == -inf);

      // A prior's own draw must have a finite density, even where the exact one would underflow.
      for (const char* name : {"Gamma", "InverseGamma", "Beta"}) {
        Rows rows;
        for (const double x : draws_of(name, {1e-3, 1e-3}, 200)) rows.push_back(with_value({1e-3, 1e-3}, x));
        const Rows found = functions(backend)(place_of(name), rows);
        BOOST_TEST(std::ranges::all_of(found, [](const Values& f) { return std::isfinite(f[0]); }), name);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_bad_argument_is_named_and_never_hangs) {
  for (const auto& backend : backends_for_large_programs()) {
    for (const Reference& law : references()) {
      for (std::size_t k = 0; k < law.grid[0].size(); ++k) {
        for (const double bad : {double{NAN}, -inf, inf, -2.5}) {
          Values arguments = law.grid[1];
          arguments[k] = bad;
          BOOST_TEST_CONTEXT(backend << ", " << described(law, arguments)) {
            const auto check = [&](const std::function<Values()>& run) {
              try {
                for (const double x : run()) BOOST_TEST((!std::isnan(x) && !std::isnan(bad)));
              } catch (const ParticleError& error) {
                check_error<Error>([&] { throw error; }, {law.name + ": ", "but it is", "(univariate_test.cpp:"});
              }
            };
            check([&] { return sampler(backend).draws(place_of(law.name), arguments, 3)[0]; });
            check([&] { return functions(backend)(place_of(law.name), {with_value(arguments, 1)})[0]; });
          }
        }
      }
    }
    for (const auto& [bad, shown] : {std::pair{-1.0, "-1"}, {NAN, "NaN"}, {inf, "inf"}}) {
      const Values mean = {bad};
      check_error<ParticleError>([&] { sampler(backend).draws(place_of("Poisson"), mean, 1); },
                                 {std::string("Poisson: the mean must be finite and at least 0, but it is ") + shown});
    }
  }
}

BOOST_AUTO_TEST_CASE(what_particles_share_costs_them_no_division_or_gamma_function) {
  Trace trace(Precision::Single);
  const Real x = trace.column(0), scale = trace.filter_input(0), y = trace.row_input(0);
  trace.weigh(log_density(Normal(x, scale), y) + log_density(StudentT(scale, x, scale), y) +
              log_density(Cauchy(x, scale), y) + log_density(Laplace(x, scale), y) +
              log_density(Logistic(x, scale), y) + log_density(Gamma(scale, scale), x) +
              log_density(Weibull(scale, scale), x) + log_density(Beta(scale, scale), x) +
              log_density(TruncatedNormal(0, scale, 0, inf), x) + log_density(VonMises(x, scale), y) +
              log_density(Poisson(x), y) + log_density(Binomial(y, x), y - 1) +
              log_density(MultivariateNormal({x, x}, {{scale, 1}, {1, scale}}), {y, y}));
  const Graph graph = compile(*trace.finish());
  for (const Id id : graph.regions[0].body) {
    const Op op = graph[id].op;
    BOOST_TEST((op != Op::Div && op != Op::Lgamma && op != Op::Sqrt && op != Op::Erfc && op != Op::Region));
  }
}

BOOST_AUTO_TEST_SUITE_END()
