#pragma once
/// \file
/// \ingroup backends
/// Where the CPU backend spends its time, by line of the model's source.

#include <string>
#include <vector>

namespace shoal {

/// The time of one draw, factor or loop.
///
/// A draw or a factor has all the arithmetic that was recorded since the one before it. A loop has what is left of its
/// body. Work that particles share is done once on the host, and is not counted.
struct LineTime {
  std::string place;   ///< "model.cpp:12", or words for work that is not the model's.
  double seconds = 0;  ///< The time, summed over all threads.
};

/// Starts sampling what the CPU backend's threads are doing, in programs compiled from now on. It changes no result.
void start_line_profile();

/// Stops sampling, and gives the times, the longest first.
std::vector<LineTime> finish_line_profile();

/// Formats the result of finish_line_profile() as a table.
std::string table_of(const std::vector<LineTime>& times);

}  // namespace shoal
