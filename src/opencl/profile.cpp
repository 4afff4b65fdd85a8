// Adds up the times of kernels, and prints them as a table.

#include "shoal/opencl/profile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "opencl/text.hpp"

namespace shoal::opencl {

void Profile::add(std::string_view kernel, double seconds) {
  auto entry = std::ranges::find(kernels_, kernel, &KernelTime::name);
  if (entry == kernels_.end()) entry = kernels_.insert(entry, {std::string(kernel)});
  ++entry->launches;
  entry->seconds += seconds;
}

double Profile::seconds() const {
  double total = 0;
  for (const KernelTime& kernel : kernels_) total += kernel.seconds;
  return total;
}

std::string Profile::table() const {
  std::vector<KernelTime> rows = kernels_;
  std::size_t width = 6;
  for (const KernelTime& row : rows) width = std::max(width, row.name.size());
  std::ranges::sort(rows, std::greater(), &KernelTime::seconds);
  const double total = seconds();
  std::string text = fmt::format("{:<{}}  launches       total        each   share\n", "kernel", width);
  for (const KernelTime& row : rows) {
    text += fmt::format("{:<{}}  {:>8}  {:>10}  {:>10}  {:>5.1f}%\n", row.name, width, row.launches,
                        duration(row.seconds), duration(row.seconds / static_cast<double>(row.launches)),
                        total > 0 ? 100 * row.seconds / total : 0);
  }
  return text;
}

}  // namespace shoal::opencl
