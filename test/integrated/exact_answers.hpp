#pragma once
// What a filter and a smoother should find, and the checks against it.

#include <shoal/shoal.hpp>

#include "model/scripted.hpp"

namespace shoal::test {

/// Moments by quantity and then by row.
struct ExactMoments {
  explicit ExactMoments(std::size_t quantities = 0) : mean(quantities), sd(quantities) {}
  ExactMoments(std::vector<Numbers> mean, std::vector<Numbers> sd) : mean(std::move(mean)), sd(std::move(sd)) {}
  void add(std::size_t quantity, double average, double variance) {
    mean[quantity].push_back(average);
    sd[quantity].push_back(std::sqrt(std::max(variance, 0.0)));
  }
  std::vector<Numbers> mean, sd;
};

struct ExactAnswers {
  double log_likelihood = 0;
  ExactMoments predicted, filtered, smoothed;
};

inline void check_moments(const EstimateList& found, const ExactMoments& wanted, double tolerance) {
  BOOST_REQUIRE(!found.empty());
  for (std::size_t k = 0; k < found.size(); ++k) {
    BOOST_TEST_INFO_SCOPE(found[k].name);
    check_near(found[k].mean, wanted.mean.at(k), tolerance);
    check_near(found[k].sd, wanted.sd.at(k), tolerance);
  }
}

/// An sd of 0 is known only to the root of a naive reference's rounding.
inline double exact_tolerance(const TestBackend& backend) { return backend.single() ? 1e-4 : 2e-7; }

inline void check_exact_filter(const Model& model, const Data& data, const ExactAnswers& answers,
                               const TestBackend& backend, const DataOptions& times = {}) {
  const FilterResult result =
      filter(model, data, {.method = FilterMethod::Exact, .predicted = true, .data = times, .run = on(backend)});
  check_near({result.log_likelihood}, {answers.log_likelihood}, backend.single() ? 1e-5 : 1e-11);
  check_moments(result.filtered, answers.filtered, exact_tolerance(backend));
  check_moments(result.predicted, answers.predicted, exact_tolerance(backend));
}

inline void check_exact_smoother(const Model& model, const Data& data, const ExactAnswers& answers,
                                 const TestBackend& backend, const DataOptions& times = {}) {
  const Smoothing result = smooth(model, data, {.method = FilterMethod::Exact, .data = times, .run = on(backend)});
  check_moments(result.smoothed, answers.smoothed, exact_tolerance(backend));
}

}  // namespace shoal::test
