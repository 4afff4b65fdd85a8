#pragma once

#include <functional>
#include <shoal/engine/chunk_sizer.hpp>
#include <shoal/support/progress.hpp>
#include <string>

namespace shoal::cli {

// Text such as "120 of 945 rows, 35.2 rows/s, 23 s left", given the units done in the last `seconds`.
std::string progress_text(const Progress& progress, double units, double seconds);

// Progress, by default on standard error: one line that is rewritten on a terminal, and a line now and then in a log.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(std::function<void(const std::string&)> write, bool terminal);
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void show(const Progress& progress);
  void clear();

 private:
  std::function<void(const std::string&)> write_;
  Stopwatch clock_;
  bool terminal_, drawn_ = false;
  double shown_at_ = 0;

  // The rate counts from a phase's first report, which leaves out compiling and the rows of a resumed run.
  std::string unit_;
  std::uint64_t first_done_ = 0, last_done_ = 0;
  double first_at_ = 0;
};

}  // namespace shoal::cli
