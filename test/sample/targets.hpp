#pragma once
// A model that is given as two functions, and checks of what sample() finds against exact answers.

#include <boost/test/unit_test.hpp>
#include <shoal/shoal.hpp>

namespace shoal::test {

// A model with no data: parameters "x", a prior and a log factor.
struct Target : Model {
  using Prior = std::function<void(Parameters&)>;
  using Factor = std::function<Real(const Vector&)>;
  Target(std::size_t size, Prior draws, Factor log_factor)
      : x(parameters("x", size)), draws(std::move(draws)), log_factor(std::move(log_factor)) {}
  void prior() override { draws(x); }
  void observe() override { factor(log_factor(x)); }

  Parameters x;
  Prior draws;
  Factor log_factor;
};

// Five standard errors, which come from 16 islands, are passed once in 6000 runs. `largest_error` keeps them honest.
inline void check_evidence(const SampleResult& result, double exact, double largest_error = 0.1) {
  BOOST_TEST(std::abs(result.log_evidence - exact) < 5 * result.standard_error + 1e-5);
  BOOST_TEST(result.standard_error < largest_error);
}

inline void check_mean(const SampleResult& result, const std::string& name, double mean, double sd) {
  BOOST_TEST_INFO_SCOPE(name);
  const DrawSummary& found = result.posterior[name];
  BOOST_TEST(std::abs(found.mean - mean) < 5 * found.standard_error);
  BOOST_TEST(found.standard_error < 0.06 * sd);
  BOOST_TEST(std::abs(found.sd / sd - 1) < 0.1);
}

// Whether the standard errors over `runs` seeds are those of the errors, and cover the truth as often as they should.
inline void check_coverage(const Model& model, const Data& data, SampleOptions options, double exact, int runs) {
  double covered = 0, errors = 0, reported = 0;
  for (int seed = 1; seed <= runs; ++seed) {
    options.run.seed = seed;
    const SampleResult result = sample(model, data, options);
    covered += std::abs(result.log_evidence - exact) < 2 * result.standard_error;
    errors += std::pow(result.log_evidence - exact, 2);
    reported += std::pow(result.standard_error, 2);
  }
  BOOST_TEST_MESSAGE("covered " << covered << " of " << runs << ", rms error " << std::sqrt(errors / runs)
                                << ", rms standard error " << std::sqrt(reported / runs));
  BOOST_TEST(covered / runs > 0.95 - 3 * std::sqrt(0.0475 / runs));
  BOOST_TEST(std::abs(std::log(errors / reported)) < 3 * std::sqrt(2.2 / runs));
}

}  // namespace shoal::test
