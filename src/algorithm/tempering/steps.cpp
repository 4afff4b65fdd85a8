#include "algorithm/tempering/steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <shoal/compiler/derivative.hpp>
#include <shoal/model/model_trace.hpp>
#include <shoal/trace/control.hpp>
#include <shoal/trace/math.hpp>

#include "algorithm/tempering/normal_fit.hpp"
#include "compiler/graph.hpp"
#include "trace/overflow_scope.hpp"

namespace shoal::tempering {
namespace {

// The places of a tick's row inputs. From Sds on come the sds of the coordinates and the log-likelihood, and then each
// block's step size and number of leapfrogs.
enum Input : std::size_t { Temperature = 1, FirstRow, RowCount, Rise, MoveCount, StartsStage, Varied, Sds };

constexpr double most_leapfrogs = 16;  // in a Hamiltonian trajectory

// When step sizes vary, this share is cut by a factor from `shortest` to 1 that is uniform in its logarithm.
constexpr double short_share = 0.8, shortest = 0.03, least_varied_leapfrogs = 4;

// A distance is capped at 3 sds, so that a few particles cannot dominate its mean. For a new, independent draw the mean
// of its square is that of min(2 chi^2_1, 9), which is the second number.
constexpr double farthest = 3, distance_of_new_draw = 1.8805;

// The first column of each group that follows the target's own columns. A group has a column for each coordinate.
struct Layout {
  explicit Layout(std::size_t size)
      : start(size + 2), force(start + size + 1), kept(force + size), total(kept + size + 2) {}

  std::size_t start;  // where the stage began, and then the log-likelihood there
  std::size_t force;  // Chain::Force
  std::size_t kept;   // waste-free: the state that is picked so far, with its prior and likelihood
  std::size_t total;  // waste-free: the log of the sum of the states' weights
};

// Whether HMC is likely to beat a random walk. A walk needs evaluations in proportion to the number of coordinates,
// while HMC needs about the same number of gradients for any. A gradient usually costs under two evaluations, but
// through an ODE solver's loop its cost grows with the coordinates.
bool gradient_pays(const StaticTarget& target) {
  constexpr double cheap = 3;
  try {
    return evaluation_cost(target, true) <=
           std::max(cheap, static_cast<double>(target.size()) / 2) * evaluation_cost(target, false);
  } catch (const ModelError&) {
    return false;
  }
}

MoveKind chosen_kind(const StaticTarget& target, const SampleOptions& options) {
  if (options.move == MoveKind::None && options.custom_moves.empty()) {
    throw InputError("the move \"none\" needs custom moves, which only a call of sample() in C++ can give");
  }
  if (options.move != MoveKind::Auto) return options.move;
  return gradient_pays(target) ? MoveKind::Hmc : MoveKind::RandomWalk;
}

std::vector<ParameterBlock> blocks_of(const StaticTarget& target, const SampleOptions& options, MoveKind kind) {
  if (kind == MoveKind::None) return {};
  const Transform& transform = target.transform();
  std::vector<ParameterBlock> blocks;
  std::vector<bool> taken(target.size());
  for (const std::vector<std::string>& names : options.blocks) {
    std::vector<std::size_t>& own = blocks.emplace_back().coordinates;
    for (const std::string& name : names) {
      for (const std::size_t k : transform.find(name)) {
        if (std::ranges::count(own, k) > 0) throw InputError(fmt::format("a block names {} twice", name));
        own.push_back(k);
        taken[k] = true;
      }
    }
  }
  const bool leaves_whole_numbers = options.move == MoveKind::Auto && !options.custom_moves.empty();
  std::vector<std::size_t>& rest = blocks.emplace_back().coordinates;
  for (std::size_t k = 0; k < target.size(); ++k) {
    if (!taken[k] && !(leaves_whole_numbers && transform.coordinates()[k].whole)) rest.push_back(k);
  }
  std::erase_if(blocks, [](const ParameterBlock& block) { return block.coordinates.empty(); });
  for (ParameterBlock& block : blocks) {
    transform.require_continuous(fmt::format("the continuous move {}", name_of(kind)), block.coordinates);
    // Roberts, Gelman and Gilks (1997) give the walk's scale.
    block.step_size =
        kind == MoveKind::RandomWalk ? 2.38 / std::sqrt(static_cast<double>(block.coordinates.size())) : 1.2;
  }
  return blocks;
}

SamplerOptions sampler_options(const StaticTarget& target, const SampleOptions& options, std::size_t islands) {
  std::vector<std::string> columns = target.columns();
  const Layout layout(target.size());
  columns.resize(options.method == SampleMethod::WasteFree ? layout.total + 1 : layout.kept);
  return {.particles = options.particles / islands + (options.particles % islands != 0 ? 1 : 0),
          .columns = columns,
          .filters = islands,
          .resampler = options.resampler,
          .threshold = options.threshold,
          .expected_ticks = 10,  // Few, because the cost of a tick's loop of moves is overestimated.
          .run = options.run};
}

std::vector<double> row_at(const TemperedRows& at) {
  return {0, at.temperature, static_cast<double>(at.first_row), static_cast<double>(at.rows)};
}

Real input(Particle& particle, std::size_t index) { return particle.trace().row_input(index); }

void keep_where(const Bool& condition, Particle& particle, std::size_t first, const Vector& values) {
  for (const Real& value : values) particle[first] = select(condition, value, particle[first]), ++first;
}

}  // namespace

double evaluation_cost(const StaticTarget& target, bool with_gradient) {
  Trace trace(Precision::Double);
  Vector coordinates(target.size());
  for (std::size_t k = 0; k < target.size(); ++k) coordinates[k] = trace.column(k);
  const auto log_density = [&](const Vector& x) {
    const Transform::Point point = target.transform().constrain(x);
    return point.log_prior + point.log_jacobian + ModelTrace(target.model(), point.parameters).log_likelihood();
  };
  trace.output(0,
               with_gradient ? sum(value_and_gradient(log_density, coordinates).gradient) : log_density(coordinates));
  return cost_of(compile(*trace.finish()));
}

TracedSteps::TracedSteps(const StaticTarget& target, const SampleOptions& options, std::size_t islands)
    : kind(chosen_kind(target, options)),
      blocks(blocks_of(target, options, kind)),
      sampler(sampler_options(target, options, islands)),
      target_(target),
      options_(options),
      may_fail_(target.has_solver() || OverflowScope::is_active()) {
  const std::size_t size = target.size(), prior = target.prior_column(), likelihood = target.likelihood_column();
  const Layout layout(size);
  const auto add = [&](const std::function<void(Particle&)>& code) { return sampler.add_step(code, {likelihood}); };
  // The library's own steps keep the log prior and log-likelihood up to date. The cache does so after a custom move
  // that assigns to a coordinate.
  sampler.add_cache(target.cache([this](Particle& particle) { return batch_of(particle); }));

  draw_ = add([&](Particle& particle) {
    particle.set(0, target.draw());
    particle.set(prior, {0, 0});
  });
  batch_ = add([&](Particle& particle) {
    const StaticTarget::Terms terms = target.terms(particle.get(0, size), batch_of(particle));
    particle.set(prior, {terms.log_prior + terms.log_jacobian, terms.log_likelihood});
    particle.record(terms.solver_failed);
    require(
        particle[likelihood] < INFINITY,
        "the log-likelihood is NaN or infinite: an argument of a law may have overflowed, as under a very wide prior",
        SourceLine("", 0));
    particle.weigh(select(isfinite(particle[likelihood]), 0, particle[likelihood]));
  });
  weigh_ = add([&](Particle& particle) { target.weigh(particle, input(particle, Rise)); });
  move_ = add([&](Particle& particle) { trace_moves(particle); });
  if (options.method == SampleMethod::WasteFree) {
    pick_ = add([&](Particle& particle) {
      particle.set(0, particle.get(layout.kept, size + 2));
      particle.weigh(particle[layout.total] - log(input(particle, MoveCount)));
    });
  }
  report_ = add([&](Particle& particle) {
    const Vector parameters = target.parameters(particle);
    for (const std::size_t place : target.estimation().places()) particle.record(parameters[place]);
    for (const Real& value : ModelTrace(target.model(), parameters).derive()) particle.record(value);
  });
}

std::optional<Chain::Batch> TracedSteps::batch_of(Particle& particle) const {
  if (options_.method != SampleMethod::Ibis) return std::nullopt;
  return Chain::Batch{input(particle, FirstRow), input(particle, RowCount)};
}

Bool TracedSteps::trace_block(Chain& chain, std::size_t index, const Scales& scales, Chain::Force* force) const {
  const std::size_t first = Sds + target_.size() + 1 + 2 * index;
  const Real step_size = input(chain.particle(), first);
  const Real u = standard_uniform();
  const Bool shortened = input(chain.particle(), Varied) == 1 && u < short_share;
  const Real jitter = select(shortened, exp(u * (std::log(shortest) / short_share)), 0.7 + 0.5 * u);
  if (kind == MoveKind::RandomWalk) return chain.random_walk(scales, step_size * jitter);
  return chain.hamiltonian(scales, step_size * jitter, input(chain.particle(), first + 1), force);
}

void TracedSteps::trace_moves(Particle& particle) {
  const std::size_t size = target_.size(), likelihood = target_.likelihood_column();
  const Layout layout(size);
  const bool waste_free = options_.method == SampleMethod::WasteFree;
  const Bool starts = input(particle, StartsStage) == 1;
  const auto tracked = [&](std::size_t k) { return particle[k < size ? k : likelihood]; };
  for (std::size_t k = 0; k <= size; ++k) keep_where(starts, particle, layout.start + k, {tracked(k)});
  if (waste_free) keep_where(starts, particle, layout.total, {-INFINITY});

  std::vector<Scales> scales;
  std::size_t next_input = 0;
  for (const ParameterBlock& block : blocks) {
    const std::size_t count = block.coordinates.size();
    scales.push_back({block.coordinates, particle.filter_inputs(next_input, count),
                      particle.filter_inputs(next_input + count, factor_size(count))});
    next_input += count + factor_size(count);
  }
  const bool carries_force = kind != MoveKind::RandomWalk && blocks.size() == 1 && options_.custom_moves.empty();
  Chain::Force force = {particle.get(layout.force, carries_force ? size : 0), !starts};

  Chain chain(target_, particle, input(particle, Temperature), batch_of(particle));
  Vector accepted(blocks.size());
  repeat(input(particle, MoveCount), [&] {
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      accepted[b] += trace_block(chain, b, scales[b], carries_force ? &force : nullptr);
    }
    for (const auto& custom : options_.custom_moves) {
      custom(chain);
      particle.refresh();
    }
    if (!waste_free) return;
    // Reservoir sampling picks one state of the chain, with a chance in proportion to its weight at the next rise.
    const Real log_weight = input(particle, Rise) * particle[likelihood];
    particle[layout.total] = log_sum_exp(particle[layout.total], log_weight);
    keep_where(log(standard_uniform()) < log_weight - particle[layout.total], particle, layout.kept,
               particle.get(0, size + 2));
  });
  particle.set(layout.force, force.values);
  particle.discard(layout.force + force.values.size(), size - force.values.size());

  monitors = {1, 2, 3, size + 4, size + 4 + blocks.size()};
  const Bool movable = particle[target_.prior_column()] > -INFINITY;
  particle.record(movable);
  Bool unmoved = movable;
  for (std::size_t k = 0; k < size; ++k) unmoved = unmoved && particle[k] == particle[layout.start + k];
  particle.record(unmoved);
  for (std::size_t k = 0; k <= size; ++k) {
    const Real distance = abs(tracked(k) - particle[layout.start + k]) * (1 / input(particle, Sds + k));
    particle.record(square(fmin(distance, farthest)) * (1 / distance_of_new_draw));
  }
  for (const Real& count : accepted) particle.record(count * (1 / input(particle, MoveCount)));
}

Records TracedSteps::tick(Sampler::Step step, std::vector<double> row, double threshold) {
  row.resize(std::max<std::size_t>(row.size(), Sds));
  const std::size_t width = row.size();
  return sampler.run({{{.stage = step, .step = sampler.next_step(), .threshold = threshold}}, width, std::move(row)});
}

void TracedSteps::draw_prior() {
  std::size_t inputs = 0;
  for (const ParameterBlock& block : blocks) inputs += block.coordinates.size() + factor_size(block.coordinates.size());
  set_scales(std::vector<double>(inputs * sampler.options().filters, 1));
  tick(draw_, {});
}

Records TracedSteps::begin_batch(const TemperedRows& at) { return tick(batch_, row_at(at)); }

// A failed particle has no weight, so the weighted monitor cannot count it.
std::size_t TracedSteps::failed_solves() const {
  if (!may_fail_) return 0;
  return static_cast<std::size_t>(std::ranges::count(sampler.recorded(0, Population::all_filters), 1));
}

Records TracedSteps::weigh(double rise) { return tick(weigh_, {0, 0, 0, 0, rise}); }
Records TracedSteps::pick(std::size_t moves) { return tick(pick_, {0, 0, 0, 0, 0, static_cast<double>(moves)}); }

Records TracedSteps::move(const TemperedRows& at, const MoveRequest& request) {
  std::vector<double> row = row_at(at);
  row.insert(row.end(), {request.next_rise, static_cast<double>(request.moves), request.first ? 1.0 : 0.0,
                         request.varied ? 1.0 : 0.0});
  row.insert(row.end(), request.sds.begin(), request.sds.end());
  for (const ParameterBlock& block : blocks) {
    const double quarter_turn = std::clamp(std::round(std::numbers::pi / 2 / block.step_size),
                                           request.varied ? least_varied_leapfrogs : 1, most_leapfrogs);
    row.insert(row.end(), {block.step_size, kind == MoveKind::Hmc ? quarter_turn : 1});
  }
  const double threshold = request.resamples ? resample_always : options_.threshold;
  return tick(move_, std::move(row), request.first ? threshold : resample_never);
}

std::vector<std::vector<double>> TracedSteps::report(std::size_t each) {
  tick(report_, {});
  std::optional<Sampler> thinned;
  if (each < sampler.options().particles) {
    thinned.emplace(sampler.resized(sampler.options().filters, each)).resample_from(sampler);
  }
  const Sampler& kept = thinned ? *thinned : sampler;
  std::vector<std::vector<double>> variables;
  const std::size_t count = target_.estimation().estimated.size() + target_.model().outline().derived.size();
  for (std::size_t k = 0; k < count; ++k) variables.push_back(kept.recorded(k, Population::all_filters));
  return variables;
}

}  // namespace shoal::tempering
