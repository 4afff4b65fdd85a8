// Dividing any number of points among batches of a few sizes, and choosing the filters' method and particles.

#include "algorithm/mcmc/point_filters.hpp"

#include <tbb/info.h>
#include <algorithm>
#include <bit>
#include <cmath>
#include <shoal/support/communicator.hpp>
#include <utility>

#include "algorithm/common/indices.hpp"
#include "algorithm/integrated/integrated_states.hpp"

namespace shoal::fit {
namespace {

constexpr std::size_t usual_particles = 256, most_rough_particles = 1024;
// The device is chosen for a batch of this many points, whatever the number of threads.
constexpr std::size_t usual_points = 256;
constexpr std::size_t points_for_each_worker = 64, most_points_on_a_device = 8192;

// Rounds a number of particles up to one of 1, 2, 3, 4, 6, 8, 12... An OpenCL device compiles a kernel for each size,
// so there are few.
std::size_t rounded_size(std::size_t count) {
  const std::size_t power = std::bit_ceil(count);
  return count <= power / 4 * 3 ? power / 4 * 3 : power;
}

// With fewer, the filters would be little quicker, or their weights would too often vanish.
std::size_t least_particles(FilterMethod method) {
  return method == FilterMethod::Twisted ? 8 : method == FilterMethod::Marginal ? 32 : 128;
}

// Without a number of threads, the ranks on a computer share its cores.
std::size_t count_workers(const RunOptions& run) {
  const Communicator& ranks = Communicator::current();
  const auto cores = static_cast<std::size_t>(tbb::info::default_concurrency());
  return ranks.agreed(run.threads != 0 ? run.threads * ranks.size() : std::max(cores, ranks.size()));
}

}  // namespace

std::size_t PointFilters::first_particles(const Request& request) {
  return request.design.particles != 0 ? request.design.particles : usual_particles;
}

PointFilters::PointFilters(const ParameterSpace& space, const Request& request, const RunOptions& run,
                           std::vector<double>& paths)
    : failures(space),
      space_(space),
      request_(request),
      run_(run),
      workers_(count_workers(run)),
      path_size_(request.keep_paths ? space.model().rows().count * Genealogy(space.model().outline()).names.size() : 0),
      requested_(make_filters(request.design.method, request.chains, first_particles(request))),
      paths_(paths) {
  provisional_ = is_open();
  use(requested_.method(), first_particles(request));
}

// Whether the request leaves anything to choose.
bool PointFilters::is_open() const {
  const FilterDesign& design = request_.design;
  return design.method == FilterMethod::Auto || (design.method != FilterMethod::Exact && design.particles == 0);
}

// Provisional filters run about once, which is seldom worth opening a GPU for.
BatchFilter PointFilters::make_filters(FilterMethod method, std::size_t points, std::size_t particles) {
  const BoundModel& model = space_.model();
  FilterDesign design = request_.design;
  design.method = method, design.filters = points * space_.units(), design.particles = particles;
  design.passes = provisional_ ? 1 : design.passes * static_cast<double>(request_.chains) / static_cast<double>(points);
  if (!request_.keep_paths) return {model, design, run_};
  genealogy_.emplace(model.outline(), false, integrated_states(model, method));
  genealogy_->keep_rows(design, model.outline(), model.rows().count);
  BatchFilter filters(model, design, run_);
  closing_ = genealogy_->prepare(filters.sampler(), model.rows().count);
  return filters;
}

// A batch is kept to about this many numbers, but it always has room for the chains.
std::size_t PointFilters::points_that_fit(FilterMethod method, std::size_t particles) const {
  constexpr std::size_t most_numbers = 1 << 26;
  const std::size_t columns = space_.model().outline().states.size() + 2, rows = space_.model().rows().count;
  const std::size_t twists = method == FilterMethod::Twisted ? rows * columns * columns : 0;
  const std::size_t each = space_.units() * (particles * (2 * columns + 2 * path_size_) + twists);
  return std::max(std::min(most_numbers / each, max_filters / space_.units()), request_.chains);
}

void PointFilters::use(FilterMethod method, std::size_t particles) {
  const std::size_t points = std::min(std::max(usual_points, request_.chains), points_that_fit(method, particles));
  batches_.clear();
  batches_.emplace(latest_size_ = points, Batch{make_filters(method, points, particles)});
}

// The cost of an effective draw is about the filter's cost times e^(1.2 variance). Without a fixed cost it is least at
// a variance of 0.83 (Pitt, Silva, Giordani and Kohn 2012). `unit_variance` is the variance times the particles.
std::size_t PointFilters::best_particles(FilterMethod method, double unit_variance, std::size_t most) const {
  const double half = 0.6 * unit_variance, best = half + std::sqrt(half * half + 2 * half * fixed_cost_);
  const std::size_t least = least_particles(method);
  return rounded_size(std::max(least, best < static_cast<double>(most) ? static_cast<std::size_t>(best) : most));
}

bool PointFilters::choose(std::span<const double> parameters, bool rough, double power) {
  using enum FilterMethod;
  constexpr double most_passes = 2000;  // The pilots' work is kept to a share of this, since little of it is parallel.
  const FilterDesign& design = request_.design;
  if (method() == Exact || !is_open()) return false;
  const std::size_t most = rough ? std::min(most_rough_particles, request_.most_particles) : request_.most_particles;
  MethodChoiceOptions options = {.particles = design.particles,
                                 .most_particles = most,
                                 .passes = rough ? 1 : most_passes,
                                 .resampler = design.resampler,
                                 .threshold = design.threshold,
                                 .run = run_};
  options.methods = design.method == Auto ? allowed_ : std::vector{design.method};
  if (design.method == Auto && twisted_ruled_out_) options.methods = {Bootstrap, Auto, Marginal};
  const MethodChoice choice = choose_method(space_.model(), parameters, options);
  if (design.method == Auto) reason_ = choice.reason;
  allowed_.clear();
  for (const MethodPilot& pilot : choice.pilots) {
    allowed_.push_back(pilot.method);
    if (pilot.method == Twisted && pilot.flaw && choice.method != Twisted && !rough) twisted_ruled_out_ = true;
    if (pilot.method == choice.method && !pilot.flaw) fixed_cost_ = pilot.cost.each_filter / pilot.cost.each_particle;
  }
  twisted_ruled_out_ = Communicator::current().agreed(twisted_ruled_out_);
  fixed_cost_ = Communicator::current().agreed(fixed_cost_);
  std::size_t count = choice.particles;
  if (design.particles == 0 && choice.method != Exact) {
    const double variance = std::isfinite(choice.variance) ? power * power * choice.variance : 1;
    count = best_particles(choice.method, variance * static_cast<double>(count), most);
  }
  const bool changes = choice.method != method() || count != particles();
  if (std::exchange(provisional_, false) || changes) use(choice.method, count);
  return changes;
}

void PointFilters::tune_particles(double variance) {
  constexpr double most_growth = 4;
  if (request_.design.particles != 0 || method() == FilterMethod::Exact) return;
  const double unit_variance = std::clamp(variance, 0.01, most_growth) * static_cast<double>(particles());
  const std::size_t best = best_particles(method(), unit_variance, request_.most_particles);
  const std::size_t count = std::max(best, rounded_size(particles() / static_cast<std::size_t>(most_growth)));
  if (count != particles()) use(method(), count);
}

// A thread takes several tiny filters through the rows together.
std::size_t PointFilters::capacity() const {
  constexpr std::size_t lanes_of_a_thread = 128, most_together = 16, lanes_of_a_device = 1 << 17;
  if (!on_host()) return std::max<std::size_t>(Communicator::current().size() * lanes_of_a_device / particles(), 1);
  return workers_ * std::clamp<std::size_t>(lanes_of_a_thread / particles(), 1, most_together);
}

PointFilters::Batch& PointFilters::batch_for(std::size_t points) {
  if (!batches_.contains(points))
    batches_.emplace(points, Batch{batch().resized(points * space_.units(), particles())});
  return batches_.at(latest_size_ = points);
}

std::size_t PointFilters::most_points() const {
  const std::size_t enough =
      on_host() ? std::max(usual_points, workers_ * points_for_each_worker) : most_points_on_a_device;
  return std::min(std::max(enough, request_.chains), points_that_fit(method(), particles()));
}

// An idle filter costs far less than making another batch, so the sizes of the batches are powers of 4. The idle
// filters come last, unless there are ranks, which each hold a part of the batch and must each have their share of
// work.
void PointFilters::run_batch(std::span<const std::size_t> points, std::span<const double> parameters,
                             std::span<const std::uint64_t> streams, const Flags& skip, Estimates& estimates) {
  std::size_t size = on_host() ? 1 : usual_points;
  while (size < points.size()) size *= 4;
  size = std::min(size, most_points());
  const std::size_t spread = Communicator::current().size() > 1 ? size : points.size();
  const auto point_at = [&](std::size_t place) { return std::min(place * points.size() / spread, points.size() - 1); };
  const std::size_t units = space_.units(), width = space_.parameters();
  std::vector<std::size_t> cells;  // By filter.
  std::vector<double> inputs;
  std::vector<std::uint64_t> own_streams;
  Flags idle;
  for (std::size_t place = 0; place < size; ++place) {
    const std::size_t k = point_at(place);
    const bool repeats = place > 0 && k == point_at(place - 1);
    for (std::size_t cell = points[k] * units; cell < (points[k] + 1) * units; ++cell) {
      cells.push_back(cell), own_streams.push_back(streams[cell]), idle.push_back(repeats || skip[cell] != 0);
      std::ranges::copy(parameters.subspan(cell * width, width), std::back_inserter(inputs));
    }
  }
  Batch& own = batch_for(size);
  Sampler& sampler = own.filters.sampler();
  own.filters.set_parameters(inputs);
  sampler.set_streams(own_streams);
  for (auto& [filter, text] :
       failures.run_apart_from_failures(sampler, idle, [&] { own.filters.advance(SIZE_MAX, false); })) {
    estimates.failures[cells[filter]] = std::move(text);
  }
  const std::vector<double> found = own.filters.log_likelihoods();
  Flags alive(found.size());
  for (std::size_t f = 0; f < found.size(); ++f) {
    if (idle[f] == 0) estimates.log_likelihoods[cells[f]] = found[f];
    alive[f] = found[f] > -INFINITY ? 1 : 0;
  }
  if (!genealogy_) return;
  if (!own.paths) own.paths.emplace(space_.model(), *genealogy_, sampler, space_.model().rows().count);
  std::vector<double> paths;
  Genealogy::close(sampler, closing_);
  own.paths->draw(sampler, alive, paths);
  for (std::size_t f = 0; f < alive.size(); ++f) {
    if (alive[f] != 0) std::copy_n(&paths[f * path_size_], path_size_, &estimates.paths[cells[f] * path_size_]);
  }
}

PointFilters::Estimates PointFilters::estimate(std::span<const double> parameters,
                                               std::span<const std::uint64_t> streams, const Flags& skip) {
  Estimates estimates = {std::vector<double>(skip.size(), -INFINITY), std::vector<double>(skip.size() * path_size_)};
  std::vector<std::size_t> points;
  for (std::size_t cell = 0; cell < skip.size(); ++cell) {
    const std::size_t point = cell / space_.units();
    if (skip[cell] == 0 && (points.empty() || points.back() != point)) points.push_back(point);
  }
  const std::size_t most = most_points();
  for (std::size_t first = 0; first < points.size(); first += most) {
    run_batch(std::span(points).subspan(first, std::min(most, points.size() - first)), parameters, streams, skip,
              estimates);
  }
  return estimates;
}

std::vector<double> PointFilters::log_likelihoods(const std::vector<double>& parameters, const Flags& skip,
                                                  std::uint32_t round) {
  const std::size_t cells = parameters.size() / space_.parameters();
  Estimates estimates =
      estimate(parameters, consecutive(cells, first_stream(round)), skip.empty() ? Flags(cells) : skip);
  for (const auto& [cell, description] : estimates.failures) failures.add(cell, description);
  latest_paths_ = std::move(estimates.paths);
  return std::move(estimates.log_likelihoods);
}

// The streams run on into those of the later rounds if there are more cells than one round has.
std::vector<double> PointFilters::replicated(const std::vector<double>& parameters, std::size_t replicates,
                                             std::uint32_t round) {
  std::vector<double> all;
  for (std::size_t r = 0; r < replicates; ++r) all.insert(all.end(), parameters.begin(), parameters.end());
  return log_likelihoods(all, {}, round);
}

void PointFilters::accept(const Flags& cells) {
  if (path_size_ == 0) return;
  paths_.resize(cells.size() * path_size_);
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    if (cells[cell] != 0) std::copy_n(&latest_paths_[cell * path_size_], path_size_, &paths_[cell * path_size_]);
  }
}

void PointFilters::transfer_particles(Archive& archive) {
  std::size_t count = particles();
  archive(count);
  if (!archive.reading()) return;
  provisional_ = false;
  use(method(), count);
}

void PointFilters::transfer_choice(Archive& archive) {
  std::string name = name_of(method());
  std::size_t count = particles();
  archive.record("FilterChoice")
      .field("method", name)
      .field("particles", count)
      .field("reason", reason_)
      .field("fixed_cost", fixed_cost_)
      .field("twisted_ruled_out", twisted_ruled_out_);
  if (name != name_of(method()) || count != particles()) use(parse_filter_method(name), count);
}

}  // namespace shoal::fit
