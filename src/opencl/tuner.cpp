// The tuner's search: it times each candidate, checks its output against the baseline's, and picks the fastest.

#include "shoal/opencl/tuner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "opencl/text.hpp"
#include "shoal/opencl/error.hpp"
#include "shoal/opencl/quirks.hpp"

namespace shoal::opencl {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();
// A candidate this many times slower than the best so far is not worth its repeats.
constexpr double hopeless = 2;
// Candidates within this factor of the best time are timed again, taking turns, so that a drifting clock favours none.
constexpr double contending = 1.1;
// A candidate must be faster than the baseline by this factor. A smaller gain is taken for noise.
constexpr double clear_gain = 1.02;

// The candidates and their best times so far. A candidate is dropped if it fails, or if its output is not the
// baseline's.
class CandidateTimes {
 public:
  CandidateTimes(const TuningSpace& space, const Trial& trial) : trial_(trial), digest_(trial(space.baseline).digest) {
    rows_.push_back({.candidate = space.baseline, .seconds = never});
    for (const std::size_t work : space.work_per_item) {
      for (const std::size_t size : space.local_sizes) {
        const Candidate candidate{size, work};
        if (candidate == space.baseline || (space.allowed && !space.allowed(candidate))) continue;
        rows_.push_back({.candidate = candidate, .seconds = never});
      }
    }
  }

  std::vector<TuningRow>& rows() { return rows_; }
  const TuningRow& fastest() const { return *std::ranges::min_element(rows_, {}, &TuningRow::seconds); }

  void time(TuningRow& row) {
    const double seconds = run(row);
    row.seconds = std::min(row.seconds, seconds);
  }

  // Runs a candidate once and checks its output. It gives the time, but does not record it.
  double run(TuningRow& row) {
    if (row.verdict != Verdict::Timed) return never;
    const bool is_baseline = &row == &rows_.front();
    const auto drop = [&](Verdict verdict, const char* failure) {
      row = {row.candidate, verdict, never, failure};
      return never;
    };
    try {
      const Measurement measured = trial_(row.candidate);
      if (measured.digest == digest_) return measured.seconds;
    } catch (const DriverError& error) {
      if (is_baseline) throw;
      return drop(Verdict::Failed, error.what());
    } catch (const InputError& error) {
      if (is_baseline) throw;
      return drop(Verdict::Failed, error.what());
    }
    if (is_baseline) {
      throw Error(
          "cannot tune: the untuned kernel's output changes from run to run, so no candidate can be checked against "
          "it. Look for a race, or for memory that is read before it is written");
    }
    return drop(Verdict::OutputDiffers, "");
  }

 private:
  const Trial& trial_;
  std::uint64_t digest_;
  std::vector<TuningRow> rows_;
};

}  // namespace

std::vector<std::size_t> local_sizes_to_try(const Device& device, const GroupConstraints& constraints) {
  if (constraints.required != 0) return {constraints.required};
  const std::size_t limit = group_limit(device, constraints);
  const bool doubling = compiles_for_each_local_size(device);
  std::vector<std::size_t> sizes;
  // Where the limit is below the preferred multiple, any size will do.
  for (const std::size_t step : {preferred_multiple(device, constraints), std::size_t{1}}) {
    for (std::size_t size = step; size <= limit; size += step) {
      if (allows(device, constraints, size) && (!doubling || sizes.empty() || size >= 2 * sizes.back())) {
        sizes.push_back(size);
      }
    }
    if (!sizes.empty()) break;
  }
  return sizes;
}

TuningResult tune(const TuningKey& key, const TuningSpace& space, const Trial& trial, const TuningOptions& options) {
  if (options.repeats < 1) throw InputError(fmt::format("the tuner needs at least 1 repeat, not {}", options.repeats));
  CandidateTimes times(space, trial);
  std::vector<TuningRow>& rows = times.rows();
  const auto report = [&](std::size_t done) {
    if (options.progress) options.progress({"candidates", done, rows.size()});
  };
  for (std::size_t i = 0; i < rows.size(); ++i) {
    report(i);
    times.run(rows[i]);  // This warm-up pays for compilation and for the first use of memory.
    for (int repeat = 0; repeat < options.repeats; ++repeat) {
      times.time(rows[i]);
      // A candidate is given up only after two slow runs, since one may be chance.
      if (repeat > 0 && rows[i].seconds > hopeless * times.fastest().seconds) break;
    }
  }
  TuningRow& baseline = rows.front();
  for (int repeat = 0; repeat < options.repeats; ++repeat) {
    for (TuningRow& row : rows) {
      if (&row == &baseline || row.seconds <= contending * times.fastest().seconds) times.time(row);
    }
  }
  report(rows.size());

  TuningResult result{.best = baseline.candidate, .rows = rows};
  if (const TuningRow& fastest = times.fastest(); baseline.seconds > clear_gain * fastest.seconds) {
    result.best = fastest.candidate;
    result.speedup = baseline.seconds / fastest.seconds;
  }
  result.stored = options.store.save(key, result.best);
  return result;
}

std::string TuningResult::table() const {
  std::string text = "local size  work per item        time\n";
  for (const TuningRow& row : rows) {
    std::vector<std::string> notes;
    if (&row == &rows.front()) notes.emplace_back("untuned");
    if (row.candidate == best) notes.emplace_back("best");
    if (row.verdict == Verdict::OutputDiffers) notes.emplace_back("rejected: its output differs");
    if (row.verdict == Verdict::Failed) notes.push_back(row.failure.substr(0, row.failure.find('\n')));
    text += fmt::format("{:>10}  {:>13}  {:>10}{}{}\n", row.candidate.local_size, row.candidate.work_per_item,
                        row.verdict == Verdict::Timed ? duration(row.seconds) : "-", notes.empty() ? "" : "  ",
                        joined(notes));
  }
  return text +
         fmt::format("Best: local size {} with work per item {}, at {:.2f} times the untuned speed. {}\n",
                     best.local_size, best.work_per_item, speedup,
                     stored ? "Stored for later runs." : "Not stored: set SHOAL_CACHE_DIR to a writable folder.");
}

}  // namespace shoal::opencl
