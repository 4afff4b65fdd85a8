#include "algorithm/common/angles.hpp"

#include <algorithm>
#include <numbers>
#include <shoal/model/model_trace.hpp>
#include <shoal/trace/math.hpp>

namespace shoal {
namespace {

double radians_per_unit(const AngleRange& range) { return 2 * std::numbers::pi / range.period; }

Vector fresh_columns(Trace& trace, std::size_t count) {
  Vector values(count);
  for (Real& value : values) value = trace.column(0);
  return values;
}

// The circular mean and sd of a weighted mixture, in which `part(i)` gives the circular mean and sd of component i.
template <class Part>
Records::Moments mix_directions(std::size_t count, std::span<const double> weights, const AngleRange& range,
                                Part part) {
  const double scale = radians_per_unit(range);
  const auto average = [&](auto function) {
    double total = 0, weight = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double w = weights.empty() ? 1 : weights[i];
      if (w == 0) continue;
      const auto [mean, sd] = part(i);
      total += w * function(scale * mean, -std::pow(scale * sd, 2) / 2), weight += w;
    }
    return total / weight;
  };
  const double direction =
      std::atan2(average([](double angle, double log_length) { return std::exp(log_length) * std::sin(angle); }),
                 average([](double angle, double log_length) { return std::exp(log_length) * std::cos(angle); }));
  // 1 - R, where R is the length of the mean unit vector. This form keeps its digits when the angles are close
  // together.
  const double shortfall = average([&](double angle, double log_length) {
    return 2 * std::exp(log_length) * std::pow(std::sin((angle - direction) / 2), 2) - std::expm1(log_length);
  });
  return {range.centre + std::remainder(direction / scale - range.centre, range.period),
          std::sqrt(-2 * std::log1p(-std::min(shortfall, 1 - 0x1p-53))) / scale};
}

// The mean and sd of an angle, from those of its cosine and sine.
// The variances of the cosine and the sine add up to 1 - R^2, and keep their digits even where R rounds to 1.
Records::Moments circular_moments(const Records::Moments& cosine, const Records::Moments& sine,
                                  const AngleRange& range) {
  const double scale = radians_per_unit(range), spread = cosine.sd * cosine.sd + sine.sd * sine.sd;
  const double log_squared_length =
      spread < 0.5 ? std::log1p(-spread) : 2 * std::log(std::max(std::hypot(cosine.mean, sine.mean), 0x1p-53));
  return {range.centre + std::remainder(std::atan2(sine.mean, cosine.mean) / scale - range.centre, range.period),
          std::sqrt(0 - log_squared_length) / scale};
}

template <class Summarise>
DrawSummary summarise_unwrapped(std::span<const double> angles, std::span<const double> weights,
                                const AngleRange& range, Summarise summarise) {
  const auto point = [&](std::size_t i) { return Records::Moments{angles[i], 0}; };
  const auto [mean, sd] = mix_directions(angles.size(), weights, range, point);
  std::vector<double> unwrapped(angles.begin(), angles.end());
  unwrap(unwrapped, mean, range);
  DrawSummary summary = summarise(unwrapped);
  summary.mean = mean, summary.sd = sd;
  return summary;
}

}  // namespace

Angles::Angles(const BoundModel& model, bool simulated) {
  const Outline& outline = model.outline();
  const std::vector<std::string> parameters = outline.parameter_names();
  Trace trace(Precision::Double);
  ModelTrace traced(model, fresh_columns(trace, parameters.size()));
  traced.read_row(trace);
  AngleFinder finder;
  const auto note = [&](const std::vector<std::string>& names, const Vector& values, bool carried = false) {
    for (std::size_t k = 0; k < names.size(); ++k) {
      const auto range = finder.range_of(values[k], carried ? std::optional(k) : std::nullopt);
      if (range) ranges_.insert_or_assign(names[k], *range);
      if (!range) ranges_.erase(names[k]);
    }
  };
  const auto unknown = [&](const std::vector<std::string>& names, bool carried) {
    Vector values = fresh_columns(trace, names.size());
    for (std::size_t k = 0; k < names.size(); ++k) {
      if (const auto range = (*this)[names[k]])
        finder.assume(values[k], *range, carried ? std::optional(k) : std::nullopt);
    }
    return values;
  };

  if (model.can(Capability::StartingValues)) traced.draw_start();
  note(parameters, traced.parameters());
  traced.set_parameters(unknown(parameters, false));
  if (!outline.is_static()) {
    traced.initial();
    note(outline.states, traced.states());
    // A state may copy another that only becomes an angle in move(), so move() is traced until no more are found.
    for (std::size_t known = 0, round = 0; round == 0 || ranges_.size() > known; ++round) {
      known = ranges_.size();
      traced.set_states(unknown(outline.states, true));
      traced.move();
      note(outline.states, traced.states(), true);
    }
    traced.set_states(unknown(outline.states, false));
  }
  if (simulated) {
    traced.simulate_observations();
    note(outline.observations, traced.observations());
  }
  note(outline.derived, traced.derive());
}

std::optional<AngleRange> Angles::operator[](const std::string& name) const {
  const auto found = ranges_.find(name);
  return found == ranges_.end() ? std::nullopt : std::optional(found->second);
}

void Angles::record(Particle& particle, const std::vector<std::string>& names, const Vector& values) const {
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (const std::optional<AngleRange> range = (*this)[names[k]]) {
      particle.record(cos(radians_per_unit(*range) * values[k]));
      particle.record(sin(radians_per_unit(*range) * values[k]));
    }
  }
}

void append_moments(std::vector<Records::Moments>& moments, const Records& ticks, std::size_t tick, std::size_t filter,
                    const std::vector<std::optional<AngleRange>>& variables) {
  const auto monitor = [&](std::size_t m) { return ticks.moments_at(tick, filter, m); };
  for (std::size_t k = 0, next = variables.size(); k < variables.size(); ++k) {
    moments.push_back(variables[k] ? circular_moments(monitor(next), monitor(next + 1), *variables[k]) : monitor(k));
    next += variables[k] ? 2 : 0;
  }
}

Records::Moments pooled_moments(std::span<const Records::Moments> parts, std::span<const double> shares,
                                const std::optional<AngleRange>& range) {
  if (parts.size() == 1) return parts[0];
  if (range) return mix_directions(parts.size(), shares, *range, [&](std::size_t i) { return parts[i]; });
  double mean = 0, variance = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) mean += shares[i] == 0 ? 0 : shares[i] * parts[i].mean;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const double gap = parts[i].mean - mean;
    variance += shares[i] == 0 ? 0 : shares[i] * (parts[i].sd * parts[i].sd + gap * gap);
  }
  return {mean, std::sqrt(variance)};
}

void unwrap(std::span<double> angles, double mean, const AngleRange& range) {
  for (double& angle : angles) angle -= range.period * std::round((angle - mean) / range.period);
}

DrawSummary summarise_weighted(std::string name, std::span<const double> values, std::span<const double> weights,
                               std::span<const double> levels, const std::optional<AngleRange>& range) {
  const auto summarise = [&](std::span<const double> own) {
    return summarise_weighted(std::move(name), own, weights, levels);
  };
  return range ? summarise_unwrapped(values, weights, *range, summarise) : summarise(values);
}

DrawSummary summarise_chains(std::string name, std::span<const double> draws, std::size_t chains,
                             std::span<const double> levels, std::size_t threads,
                             const std::optional<AngleRange>& range) {
  const auto summarise = [&](std::span<const double> own) {
    return summarise_chains(std::move(name), own, chains, levels, threads);
  };
  return range ? summarise_unwrapped(draws, {}, *range, summarise) : summarise(draws);
}

DrawSummary summarise_angle(const Population& population, std::size_t column, std::span<const double> levels,
                            std::span<const double> shares, const AngleRange& range) {
  const std::size_t particles = population.shape.particles;
  std::vector<double> weights = shares.empty() ? std::vector<double>() : population.read(Population::log_weights);
  for (std::size_t f = 0; f < shares.size(); ++f) {
    const std::span own = std::span(weights).subspan(f * particles, particles);
    if (shares[f] > 0) normalise_log_weights(own, shares[f]);
    if (!(shares[f] > 0)) std::ranges::fill(own, 0);
  }
  return summarise_weighted("", population.read(column), weights, levels, range);
}

void append_quantiles(EstimateList& list, const Population& population, std::span<const std::size_t> columns,
                      std::span<const double> levels, std::span<const double> shares, const Angles& angles) {
  append_quantiles(list, population, columns, levels, shares);
  for (std::size_t k = 0; k < list.size(); ++k) {
    const std::optional<AngleRange> range = angles[list[k].name];
    if (!range) continue;
    const DrawSummary summary = summarise_angle(population, columns[k], levels, shares, *range);
    for (std::size_t level = 0; level < levels.size(); ++level) {
      list[k].quantiles[level].back() = summary.quantiles[level];
    }
  }
}

}  // namespace shoal
