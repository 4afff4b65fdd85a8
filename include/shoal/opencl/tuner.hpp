#pragma once
/// \file
/// \ingroup opencl
/// Finding the fastest launch by trying them. tunable_kernel.hpp applies this to a hand-written kernel.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "shoal/opencl/configure.hpp"
#include "shoal/opencl/tuning_store.hpp"
#include "shoal/support/digest.hpp"
#include "shoal/support/progress.hpp"

namespace shoal::opencl {

/// What to try: the baseline, then every local size with every amount of work.
struct TuningSpace {
  Candidate baseline;                             ///< The untuned choice. Its output is taken to be the right one.
  std::vector<std::size_t> local_sizes;           ///< Usually from local_sizes_to_try().
  std::vector<std::size_t> work_per_item{1};      ///< Elements for each work-item.
  std::function<bool(const Candidate&)> allowed;  ///< If set, only the pairs that it accepts are tried.
};

/// Every multiple of the preferred size that the constraints allow, or only its doublings where the driver compiles
/// again for each.
std::vector<std::size_t> local_sizes_to_try(const Device& device, const GroupConstraints& constraints);

/// One run of one candidate.
struct Measurement {
  double seconds = 0;        ///< Device time: `queue.take_profile().seconds()`.
  std::uint64_t digest = 0;  ///< The digest_of() everything that the run computed.
};

/// Runs a candidate once, from the same scratch input each time. A DriverError or an InputError drops the candidate.
using Trial = std::function<Measurement(const Candidate&)>;

/// How a candidate fared.
enum class Verdict {
  Timed,          ///< It gave the baseline's output every time.
  OutputDiffers,  ///< It gave another output at least once.
  Failed          ///< It could not be built or launched.
};

/// One line of the tuner's table.
struct TuningRow {
  Candidate candidate;               ///< What was tried.
  Verdict verdict = Verdict::Timed;  ///< How it fared.
  double seconds = 0;                ///< Its shortest run, if it was timed.
  std::string failure;               ///< The error's message, if it failed.
};

/// What the tuner found.
struct TuningResult {
  Candidate best;               ///< The fastest with the right output; the baseline unless another is clearly faster.
  double speedup = 1;           ///< The baseline's time over the winner's.
  std::vector<TuningRow> rows;  ///< Every candidate, the baseline first.
  bool stored = false;          ///< Whether the winner reached the store.

  /// A table for people, with a last line that names the winner.
  std::string table() const;
};

/// How to tune.
struct TuningOptions {
  int repeats = 5;            ///< Timed runs of each promising candidate, after one to warm up.
  TuningStore store;          ///< Where the winner goes.
  ProgressCallback progress;  ///< Called before each candidate.
};

/// Times every candidate and stores the winner under `key`. If the baseline fails, its error is thrown; if its output
/// varies from run to run, no candidate can be checked, and that is an Error.
TuningResult tune(const TuningKey& key, const TuningSpace& space, const Trial& trial,
                  const TuningOptions& options = {});

}  // namespace shoal::opencl
