#include "algorithm/optimise/likelihood_surface.hpp"

#include <algorithm>
#include <numeric>
#include <shoal/backend/choice.hpp>
#include <shoal/compiler/derivative.hpp>

namespace shoal::fit {
namespace {

// Each point is a filter of one particle. The columns are the parameters, which a step replaces by the derivatives, and
// then the log-likelihood.
class StaticSurface : public LikelihoodSurface {
 public:
  StaticSurface(const ParameterSpace& space, const RunOptions& run)
      : LikelihoodSurface(space),
        sampler_({.particles = 1, .columns = std::vector<std::string>(space.parameters() + 1), .run = run}),
        value_step_(add_step(false)) {
    try {
      gradient_step_ = add_step(true);
    } catch (const ModelError&) {
      gradient_step_.reset();  // The model calls plain C++, so the search takes differences.
    }
  }

  // A filter's columns are padded to a whole tile, so many points at once would take far more memory than they need.
  std::vector<double> at(const std::vector<double>& parameters, const Evaluation& evaluation) override {
    const std::size_t at_once = 32 * space.parameters();
    std::vector<double> values;
    for (std::size_t first = 0; first < parameters.size(); first += at_once) {
      run(std::span(parameters).subspan(first, std::min(at_once, parameters.size() - first)), evaluation);
      const std::vector<double> found = sampler_.population().read(space.parameters());
      const std::vector<Tally> tallies = sampler_.population().tallies();
      for (std::size_t i = 0; i < found.size(); ++i) {
        values.push_back(tallies[i].collapsed_at || !(found[i] < INFINITY) ? -INFINITY : found[i]);
      }
      if (evaluation.gradients != nullptr) append_gradients(*evaluation.gradients);
    }
    return values;
  }

  bool is_exact() const override { return true; }
  bool has_gradient() const override { return gradient_step_.has_value(); }
  const Sampler& sampler() const override { return sampler_; }

 private:
  void run(std::span<const double> parameters, const Evaluation& evaluation) {
    const std::size_t each = space.parameters(), count = parameters.size() / each;
    if (count != sampler_.options().filters) sampler_ = sampler_.resized(count, 1);
    sampler_.set_filter_inputs(parameters);
    const Sampler::Step step = evaluation.gradients != nullptr ? gradient_step_.value_or(value_step_) : value_step_;
    std::vector<double> column(count);
    run_filters(sampler_, evaluation, [&] {
      for (std::size_t k = 0; k < each; ++k) {
        for (std::size_t i = 0; i < count; ++i) column[i] = parameters[i * each + k];
        sampler_.population().write(k, column);
      }
      sampler_.run({.ticks = {{.stage = step}}, .record = false});
    });
  }

  void append_gradients(std::vector<double>& gradients) const {
    const std::size_t each = space.parameters(), first = gradients.size();
    gradients.resize(first + sampler_.options().filters * each);
    for (std::size_t k = 0; k < each; ++k) {
      const std::vector<double> column = sampler_.population().read(k);
      for (std::size_t i = 0; i < column.size(); ++i) gradients[first + i * each + k] = column[i];
    }
  }

  Sampler::Step add_step(bool differentiates) {
    return sampler_.add_step([&](Particle& point) {
      const std::vector<std::size_t> places = space.estimation().places();
      const Vector held = point.filter_inputs(0, space.parameters());
      const auto log_likelihood = [&](const Vector& estimated) {
        Vector parameters = held;
        for (std::size_t i = 0; i < places.size(); ++i) parameters[places[i]] = estimated[i];
        return ModelTrace(space.model(), parameters).log_likelihood();
      };
      Vector estimated(places.size());
      for (std::size_t i = 0; i < places.size(); ++i) estimated[i] = point[places[i]];
      const ValueAndGradient found = differentiates ? value_and_gradient(log_likelihood, estimated)
                                                    : ValueAndGradient{log_likelihood(estimated), {}};
      for (std::size_t i = 0; i < found.gradient.size(); ++i) point[places[i]] = found.gradient[i];
      point[space.parameters()] = found.value;
    });
  }

  Sampler sampler_;
  Sampler::Step value_step_;
  std::optional<Sampler::Step> gradient_step_;
};

}  // namespace

// FailedFilters does not count a failure at a parameter's bound, which is an ordinary rejection for a proposal. But the
// evaluations that warn are those whose values are reported, so there it must be explained too.
void LikelihoodSurface::run_filters(Sampler& filters, const Evaluation& evaluation, const std::function<void()>& run) {
  for (const auto& [filter, description] : failures.run_apart_from_failures(filters, {}, run)) {
    if (!evaluation.warns) return;
    const std::size_t each = filters.filter_inputs().size() / filters.options().filters;
    failures.add(filter, !description.empty() ? description
                                              : "with " + space.describe(&filters.filter_inputs()[filter * each]) +
                                                    ", where a parameter is on a bound of its support");
  }
}

// A batch is kept to a few hundred megabytes. A filter's memory goes to its particles, and to its rows' records or
// twists.
std::size_t FilterSurface::points_at_once() const {
  constexpr std::size_t most_numbers = 1 << 24, in_a_twist = 12, in_a_record = 3;
  const std::size_t states = space.model().outline().states.size();
  const std::size_t each_row = batch.method() == FilterMethod::Twisted ? in_a_twist * states * states : in_a_record;
  const std::size_t each_filter = (is_exact() ? 1 : particles_) * (states + 1) + each_row * space.model().rows().count;
  return std::max<std::size_t>(std::min(most_numbers / each_filter, max_filters) / space.units(), 1);
}

std::vector<double> FilterSurface::at(const std::vector<double>& parameters, const Evaluation& evaluation) {
  const std::size_t units = space.units(), each = units * space.parameters(), points = parameters.size() / each;
  const std::size_t batches = (points + points_at_once() - 1) / points_at_once();
  const std::size_t at_once = (points + batches - 1) / batches;
  if (evaluation.by_row != nullptr) {
    evaluation.by_row->setZero(static_cast<Index>(points * units), static_cast<Index>(space.model().rows().count));
  }
  std::vector<double> values;
  for (std::size_t first = 0; first < points; first += at_once) {
    const std::size_t count = std::min(at_once, points - first);
    const SamplerOptions& size = sampler().options();
    if (count * units != size.filters || (particles_ != size.particles && !is_exact())) {
      batch = batch.resized(count * units, particles_);
    }
    batch.set_parameters(std::span(parameters).subspan(first * each, count * each));
    std::vector<std::uint64_t> streams(count * units, first_stream(evaluation.round, evaluation.family));
    for (std::size_t f = 0; f < streams.size(); ++f) {
      const std::size_t point = first + f / units;
      streams[f] += (evaluation.groups.empty() ? point : evaluation.groups[point]) * units + f % units;
    }
    Records records;
    run_filters(batch.sampler(), evaluation, [&] {
      batch.sampler().set_streams(streams);
      records = batch.advance(SIZE_MAX, evaluation.by_row != nullptr);
    });
    for (std::size_t at = 0; evaluation.by_row != nullptr && at < records.entries.size(); ++at) {
      const auto cell = static_cast<Index>(first * units + at % records.filters);
      (*evaluation.by_row)(cell, static_cast<Index>(at / records.filters)) = records.entries[at].increment;
    }
    std::ranges::copy(batch.log_likelihoods(), std::back_inserter(values));
  }
  return values;
}

std::unique_ptr<LikelihoodSurface> static_surface(const ParameterSpace& space, RunOptions run) {
  run.backend = local_backend({.device = "cpu", .threads = run.threads});
  return std::make_unique<StaticSurface>(space, run);
}

double point_total(const std::vector<double>& cells, std::size_t point, std::size_t units) {
  const std::span own = std::span(cells).subspan(point * units, units);
  return std::accumulate(own.begin(), own.end(), 0.0);
}

}  // namespace shoal::fit
