#include "algorithm/common/rounding_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <shoal/model/model_trace.hpp>

#include "algorithm/common/indices.hpp"
#include "compiler/interpreter.hpp"
#include "support/option_name.hpp"

namespace shoal {
namespace {

using Point = std::vector<double>;  // the states of one particle

constexpr std::size_t screened_particles = 2, followed_paths = 9, most_checked_units = 4;
// An error is harmless below these shares of a move's length, of a state's sd, and of the distance that a state
// travels.
constexpr double share_of_move = 1e-4, share_of_sd = 0.1, share_of_travel = 1e-4, share_of_fixed_travel = 1e-2;
// A state that is not random has no sd to compare with, so its error may be this many roundings.
constexpr double roundings_of_fixed_state = 32;

std::shared_future<Graph> compile_method(const BoundModel& bound, bool moves) {
  const Outline& outline = bound.outline();
  Trace trace(Precision::Single);
  Vector parameters(outline.parameters.size()), states(outline.states.size());
  for (std::size_t k = 0; k < parameters.size(); ++k) parameters[k] = trace.filter_input(k);
  for (std::size_t k = 0; k < states.size(); ++k) states[k] = trace.column(k);
  ModelTrace model(bound, parameters);
  model.read_row(trace);
  if (moves) model.set_states(states), model.move();
  if (!moves) model.initial();
  states = model.states();
  for (std::size_t k = 0; k < states.size(); ++k) trace.output(k, states[k]);
  return std::async([tape = trace.finish()] { return compile(*tape); });
}

// The median absolute value. Errors are judged by their median, because rounding now and then changes a discrete draw,
// which is harmless.
double median_size(std::vector<double> values) {
  if (values.empty()) return 0;
  for (double& value : values) value = std::isnan(value) ? 0 : std::abs(value);
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

class RoundingCheck::Probe {
 public:
  Probe(const RoundingCheck& check, const Run& run) : check_(check), run_(run), states_(check.states_.size()) {
    const std::size_t count = run.rows.size() / check.row_width_;
    for (std::size_t r = 0; r < count; ++r) {
      const std::span<const double> row = run.rows.subspan(r * check.row_width_, check.row_width_);
      if (row[RowLayout::to] > row[RowLayout::from]) moves_.push_back(row);
    }
    from_start_ = count > 0 && run.rows[RowLayout::index] == 0;
    move_count_ = moves_.size() + (run.rows_done - count);
  }

  void run() const {
    if (moves_.empty() || !is_suspect(first_points(screened_particles), last_points(screened_particles))) return;
    const std::vector<Point> first = first_points(followed_paths), last = last_points(followed_paths);
    const std::vector<OneMove> early = one_move(first, moves_.front()), late = one_move(last, moves_.back());
    const std::vector<double> sds = filtered_sds();
    const auto moves = static_cast<double>(move_count_);
    std::optional<std::vector<Drift>> drifts;
    for (std::size_t k = 0; k < states_; ++k) {
      // A rounding error that is small beside the moves' own noise is harmless, since the filter could as well have
      // drawn that value.
      const double noise = std::max(early[k].noise, late[k].noise), sd = std::hypot(sds[k], std::sqrt(moves) * noise);
      const double projected = moves * std::max(early[k].notable_error(), late[k].notable_error());
      if (!(projected > share_of_sd * sd)) continue;
      // Errors may also die away, so the paths are followed to the end.
      if (!drifts) drifts = follow(from_start_ ? first : last);
      const Drift& drift = (*drifts)[k];
      const double tolerance =
          sd > 0 ? std::max(share_of_sd * sd, share_of_travel * drift.travel)
                 : std::max(share_of_fixed_travel * drift.travel, roundings_of_fixed_state * 0x1p-24 * drift.size);
      if (!(std::min(projected, drift.error) > tolerance)) continue;
      throw InputError(fmt::format(
          "single precision loses the small changes that move() makes to {}, which is about {:.3g} and ends {:.3g} "
          "out: use {}, or measure it from a nearer origin",
          check_.states_[k], drift.size, drift.error, option_name("precision", "double")));
    }
  }

 private:
  // For one state: the typical rounding error, change and noise in one move.
  struct OneMove {
    double error, change, noise;

    double notable_error() const { return error > share_of_move * change ? error : 0; }
  };
  struct Drift {
    double error, travel, size;
  };

  // The states after one method, with or without rounding to single precision. Nothing if the particle fails a check.
  std::optional<Point> apply(const Graph& graph, const Point& from, std::span<const double> row, std::size_t particle,
                             std::size_t step, bool rounds) const {
    const ParticleOutputs out = interpret(graph, {.particle = static_cast<std::uint32_t>(particle),
                                                  .step = static_cast<std::uint32_t>(step),
                                                  .columns = from,
                                                  .filter_inputs = {run_.parameters.begin(), run_.parameters.end()},
                                                  .row_inputs = {row.begin(), row.end()},
                                                  .rounds = rounds});
    if (out.fault) return std::nullopt;
    Point to;
    for (const auto& [column, value] : out.columns) to.push_back(value);
    return to;
  }

  std::vector<Point> first_points(std::size_t count) const {
    std::vector<Point> points;
    for (std::size_t i = 0; from_start_ && i < count; ++i) {
      if (auto point = apply(check_.initial_.get(), {}, run_.rows.first(check_.row_width_), i, 0, true)) {
        points.push_back(std::move(*point));
      }
    }
    return points;
  }

  std::vector<Point> last_points(std::size_t count) const {
    const Population& population = run_.population;
    count = std::min(count, population.shape.particles);
    std::vector<double> values = run_.filter == 0 ? population.head(count) : std::vector<double>(states_ * count);
    for (std::size_t k = 0; run_.filter > 0 && k < states_; ++k) {
      population.read_at(k, run_.filter * population.shape.particles, std::span(values).subspan(k * count, count));
    }
    std::vector<Point> points(count);
    for (std::size_t at = 0; at < states_ * count; ++at) points[at % count].push_back(values[at]);
    return points;
  }

  std::vector<OneMove> one_move(const std::vector<Point>& points, std::span<const double> row,
                                bool with_noise = true) const {
    std::vector<std::vector<double>> errors(states_), changes(states_);
    std::vector<double> squares(states_);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const auto rounded = apply(check_.move_.get(), points[i], row, i, 1, true);
      const auto exact = apply(check_.move_.get(), points[i], row, i, 1, false);
      if (!rounded || !exact) continue;
      const auto other = with_noise ? apply(check_.move_.get(), points[i], row, i, 2, false) : exact;
      for (std::size_t k = 0; other && k < states_; ++k) {
        errors[k].push_back((*rounded)[k] - (*exact)[k]);
        changes[k].push_back((*exact)[k] - points[i][k]);
        squares[k] += std::pow((*exact)[k] - (*other)[k], 2) / static_cast<double>(2 * points.size());
      }
    }
    std::vector<OneMove> moves;
    moves.reserve(states_);
    for (std::size_t k = 0; k < states_; ++k) {
      moves.push_back({median_size(errors[k]), median_size(changes[k]), std::sqrt(squares[k])});
    }
    return moves;
  }

  // Whether rounding might matter, judged cheaply from a handful of moves. It is false for nearly every run.
  bool is_suspect(const std::vector<Point>& first, const std::vector<Point>& last) const {
    const auto suspect = [&](const OneMove& move) {
      return std::sqrt(static_cast<double>(move_count_)) * move.notable_error() > share_of_sd / 8 * move.noise;
    };
    const auto has_suspect = [&](const std::vector<Point>& points, std::span<const double> row) {
      return std::ranges::any_of(one_move(points, row, false), suspect) &&
             std::ranges::any_of(one_move(points, row), suspect);
    };
    return has_suspect(first, moves_.front()) || has_suspect(last, moves_.back());
  }

  std::vector<double> filtered_sds() const {
    std::vector<double> shares(run_.population.shape.filters), sds(states_);
    shares[run_.filter] = 1;
    const std::vector<double> bounds =
        run_.population.quantiles(consecutive(states_), std::array{0.025, 0.975}, shares);
    for (std::size_t k = 0; k < states_; ++k) sds[k] = (bounds[2 * k + 1] - bounds[2 * k]) / 4;
    return sds;
  }

  // Follows each start through all the rows twice, with and without rounding, from the same draws.
  std::vector<Drift> follow(const std::vector<Point>& starts) const {
    std::vector<std::vector<double>> errors(states_), travels(states_), sizes(states_);
    for (std::size_t i = 0; i < starts.size(); ++i) {
      Point rounded = starts[i], exact = starts[i], error(states_), travel(states_);
      for (std::size_t step = 0; step < move_count_; ++step) {
        const std::span<const double> row = moves_[step % moves_.size()];
        auto next_rounded = apply(check_.move_.get(), rounded, row, i, step + 1, true);
        auto next_exact = apply(check_.move_.get(), exact, row, i, step + 1, false);
        if (!next_rounded || !next_exact) break;
        rounded = std::move(*next_rounded), exact = std::move(*next_exact);
        for (std::size_t k = 0; k < states_; ++k) travel[k] = std::max(travel[k], std::abs(exact[k] - starts[i][k]));
      }
      for (std::size_t k = 0; k < states_; ++k) {
        errors[k].push_back(rounded[k] - exact[k]), travels[k].push_back(travel[k]), sizes[k].push_back(exact[k]);
      }
    }
    std::vector<Drift> drifts;
    drifts.reserve(states_);
    for (std::size_t k = 0; k < states_; ++k) {
      drifts.push_back({median_size(errors[k]), median_size(travels[k]), median_size(sizes[k])});
    }
    return drifts;
  }

  const RoundingCheck& check_;
  const Run& run_;
  std::size_t states_, move_count_ = 0;
  std::vector<std::span<const double>> moves_;  // the rows that a move leads into
  bool from_start_ = false;
};

RoundingCheck::RoundingCheck(const BoundModel& model)
    : states_(model.outline().states),
      row_width_(model.rows().layout.width),
      initial_(compile_method(model, false)),
      move_(compile_method(model, true)) {}

// A model that calls plain C++ is not checked: the slightest change in its arguments may change what that code draws.
void RoundingCheck::operator()(const Run& run) const {
  const auto calls_host = [](const Graph& graph) { return std::ranges::count(graph.nodes, Op::Call, &Node::op) > 0; };
  if (!calls_host(initial_.get()) && !calls_host(move_.get())) Probe(*this, run).run();
}

void check_rounding(const BoundModel& model, const Sampler& filters, std::size_t rows_done) {
  if (filters.options().run.precision != Precision::Single) return;
  check_rounding(RoundingCheck(model), model, filters, rows_done);
}

void check_rounding(const RoundingCheck& check, const BoundModel& model, const Sampler& filters,
                    std::size_t rows_done) {
  const Rows& rows = model.rows();
  const std::vector<Tally> tallies = filters.population().tallies();
  const std::size_t units = rows.units.size(), stride = filters.filter_inputs().size() / tallies.size();
  std::vector<std::size_t> longest = consecutive(units);
  std::ranges::stable_sort(longest, std::greater(), [&](std::size_t u) { return rows.lengths[u]; });
  for (const std::size_t unit : std::span(longest).first(std::min(units, most_checked_units))) {
    std::size_t best = unit;
    for (std::size_t f = unit; f < tallies.size(); f += units)
      best = tallies[f].log_z() > tallies[best].log_z() ? f : best;
    if (tallies[best].collapsed_at) continue;
    const std::size_t count = std::min(rows_done, rows.lengths[unit]);
    check({filters.population(),
           best,
           std::span(filters.filter_inputs()).subspan(best * stride, model.outline().parameters.size()),
           {rows.row(0, unit).data(), count * rows.layout.width},
           count});
  }
}

}  // namespace shoal
