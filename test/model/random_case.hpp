#pragma once
// A small random model's features and data, and a check of filter(), smooth() and forecast() against exact answers.

#include <map>
#include <random>

#include "model/scripted.hpp"

namespace shoal::test {

struct RandomCase {
  enum class Scoring { Draws, JointDraw, SumInFactor, LoopInFactor };

  struct Row {
    double from, to;  // the move into it; there is none if they are equal
    double dose;      // a column of the data
    std::array<double, 2> y;
  };
  struct Unit {
    std::string label;
    std::vector<Row> rows;  // the last `ahead` are for the forecast
  };

  explicit RandomCase(unsigned seed) : random(seed) {
    scoring = static_cast<Scoring>(seed % 4);
    irregular = chance(0.7), has_start = chance(0.6), has_counter = has_start && chance(0.7);
    uses_previous_state = chance(0.5);
    uses_previous_observation = scoring <= Scoring::JointDraw && chance(0.5);
    substep = chance(0.7) ? 0.7 : 100;
    for (double time = -1; time < 20; time += between(0.3, 2)) knots.push_back(time), rain.push_back(between(0, 1));
    for (std::size_t u = 0, count = chance(0.5) ? 1 : 3; u < count; ++u) {
      Unit& unit = units.emplace_back(Unit{std::string(1, static_cast<char>('A' + u))});
      double time = 0;
      for (std::size_t r = 0, rows = 2 + random() % 4 + ahead; r < rows; ++r) {
        const double next = time + (irregular ? between(0.2, 2) : 1);
        unit.rows.push_back({r == 0 && !has_start ? next : time, next, between(-1, 1)});
        time = next;
      }
    }
  }

  double between(double low, double high) { return low + (high - low) * static_cast<double>(random()) / 0x1p32; }
  bool chance(double probability) { return between(0, 1) < probability; }

  double rain_at(double time) const {
    std::size_t k = 1;
    while (knots[k] < time) ++k;
    return rain[k - 1] + (rain[k] - rain[k - 1]) * (time - knots[k - 1]) / (knots[k] - knots[k - 1]);
  }
  int substeps_in(const Row& row) const { return static_cast<int>(std::ceil((row.to - row.from) / substep - 1e-3)); }

  // The units' rows in turn, as a file sorted by time has them.
  Data table(bool future) const {
    std::vector<std::string> labels;
    std::map<std::string, Numbers> columns;
    for (std::size_t r = 0; r < 8; ++r) {
      for (const Unit& unit : units) {
        if (r >= unit.rows.size() || (r + ahead >= unit.rows.size()) != future) continue;
        const Row& row = unit.rows[r];
        labels.push_back(unit.label);
        columns["time"].push_back(row.to), columns["dose"].push_back(row.dose);
        if (!future) columns["y[0]"].push_back(row.y[0]), columns["y[1]"].push_back(row.y[1]);
      }
    }
    Data data;
    for (const auto& [name, values] : columns) data.add(name, values);
    return data.add_text("unit", labels);
  }

  DataOptions options() const {
    return {.time = irregular ? "time" : "",
            .start = has_start ? std::optional(0.0) : std::nullopt,
            .inputs = {{"time", knots}, {"rain", rain}},
            .unit = units.size() > 1 ? "unit" : ""};
  }

  static constexpr std::size_t ahead = 2;
  std::mt19937 random;
  Scoring scoring;
  bool irregular, has_start, has_counter, uses_previous_state, uses_previous_observation;
  double substep;
  Numbers knots, rain;
  std::vector<Unit> units;
};

// For one unit.
struct ExactAnswers {
  struct Moments {
    double mean, sd;
  };
  using ByRow = std::map<std::string, std::vector<Moments>>;

  double log_likelihood = 0;
  ByRow filtered, smoothed, ahead;
};

// `draws` is the number of independent draws that the estimates are worth.
inline void check_moments(const EstimateList& found, const ExactAnswers::ByRow& exact, double draws,
                          std::size_t offset = 0) {
  for (const auto& [name, rows] : exact) {
    for (std::size_t r = 0; r < rows.size(); ++r) {
      const double mean = found[name].mean.at(offset + r), sd = found[name].sd.at(offset + r);
      const double error = (rows[r].sd + 0.1) / std::sqrt(draws);  // an outcome of little spread may be rare
      BOOST_TEST((std::abs(mean - rows[r].mean) < 5 * error && std::abs(sd - rows[r].sd) < 5 * error),
                 name << " at row " << r << " is " << mean << " +/- " << sd << ", not " << rows[r].mean << " +/- "
                      << rows[r].sd);
    }
  }
}

// Each row adds a variance of about 1 / ESS, to the log-likelihood and to a standardised mean alike.
inline void check_against(const Model& model, const RandomCase& job, const std::vector<ExactAnswers>& exact,
                          const RunOptions& run) {
  constexpr std::size_t particles = 50'000;
  const Data data = job.table(false);
  const FilterOptions options = {.particles = particles, .data = job.options(), .run = run};
  const auto worth = [](const double* ess, std::size_t rows) {
    double variance = 0;
    for (std::size_t r = 0; r < rows; ++r) variance += 1 / ess[r];
    return 1 / variance;
  };
  double last_worth = 0;
  if (job.units.size() == 1) {
    const FilterResult result = filter(model, data, options);
    last_worth = worth(result.ess.data(), result.ess.size());
    BOOST_CHECK_SMALL(result.log_likelihood - exact[0].log_likelihood, 5 / std::sqrt(last_worth));
    BOOST_TEST_CONTEXT("filter") { check_moments(result.filtered, exact[0].filtered, last_worth); }
  } else {
    const PanelResult result = filter_panel(model, data, options);
    for (std::size_t u = 0; u < exact.size(); ++u) BOOST_TEST_CONTEXT("filter of unit " << u) {
        last_worth = worth(&result.ess[u * result.rows], job.units[u].rows.size() - job.ahead);
        BOOST_CHECK_SMALL(result.log_likelihoods[u] - exact[u].log_likelihood, 5 / std::sqrt(last_worth));
        check_moments(result.filtered, exact[u].filtered, last_worth, u * result.rows);
      }
  }
  const std::string only = job.units.size() > 1 ? job.units.back().label : "";
  for (const FilterMethod method : {FilterMethod::Bootstrap, FilterMethod::Auto}) {
    BOOST_TEST_INFO_SCOPE("smooth, " << name_of(method));
    const Smoothing result = smooth(
        model, data,
        {.particles = particles, .only = only, .quantiles = {}, .method = method, .data = job.options(), .run = run});
    check_moments(result.smoothed, exact.back().smoothed, std::min(last_worth, std::ranges::min(result.ancestors)));
  }
  BOOST_TEST_CONTEXT("forecast") {
    ForecastOptions ahead = {.future = job.table(true), .only = only, .particles = particles};
    ahead.paths.observations = job.scoring <= RandomCase::Scoring::JointDraw;
    ahead.paths.count = particles, ahead.paths.quantiles = {}, ahead.data = job.options(), ahead.run = run;
    check_moments(forecast(model, data, ahead).estimates, exact.back().ahead, 1 / (1 / last_worth + 1.0 / particles));
  }
}

}  // namespace shoal::test
