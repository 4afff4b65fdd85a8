#include "backend/opencl/quantile_kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "backend/common/weights.hpp"
#include "backend/opencl/geometry.hpp"
#include "backend/opencl/planner.hpp"
#include "backend/opencl/source.hpp"
#include "backend/opencl/storage.hpp"
#include "embedded/shoal_backend_opencl.inc"

namespace shoal::opencl {
namespace {

constexpr std::size_t word = sizeof(std::uint64_t), run_length = 1024;
constexpr long values_in_a_round_trip = 1024;

std::string histograms_source(const Device& device, Precision precision, std::size_t group) {
  return define("GROUP", group) + define("BLOCK_SIZE", block_size) + define("MOST_BINS", histogram::most_bins) +
         define("RUN_LENGTH", run_length) +
         fmt::format("#define STATUSES_SECTION s{}\n#define RESAMPLING(status) (status[{}] == {} && status[{}] != 0)\n",
                     +layout::STATUSES_AT, +layout::STATUS_HALT, +layout::RUNNING, +layout::STATUS_RESAMPLES) +
         numbers_source(device, precision) + embedded::histograms;
}

}  // namespace

QuantileKernels::QuantileKernels(const Queue& queue, Precision precision, const Shape& shape)
    : queue_(queue),
      precision_(precision),
      shape_(shape),
      group_(fitted_geometry(queue.device(), 1,
                             [&](const Geometry& sizes) {
                               return built(queue.device(), histograms_source(queue.device(), precision, sizes.group));
                             })
                 .group),
      program_(built(queue.device(), histograms_source(queue.device(), precision, group_))),
      summarize_(program_, "summarize", queue),
      histograms_(program_, "histograms", queue),
      descend_(program_, "descend", queue),
      family_masses_(program_, "family_masses", queue) {}

// How many parts to divide the particles into: enough for the groups to fill the device, but few enough that each has
// many particles to add to its histogram.
std::size_t QuantileKernels::parts_for(std::size_t particles, std::size_t jobs) const {
  constexpr std::size_t groups_per_unit = 8, least_particles = 2048;
  return std::min(groups_for(particles, least_particles),
                  groups_for(groups_per_unit * queue_.device().compute_units(), jobs));
}

// Writes a request to the device, and returns where its windows start, in words.
std::uint64_t QuantileKernels::send(const HistogramRequest& request) {
  const std::size_t scale_words = 2 * bytes_of(precision_) / word, windows_at = request.scales.size() * scale_words;
  const std::size_t window_bytes = request.windows.size() * sizeof(histogram::Window);
  sent_.resize(windows_at + window_bytes / word);
  std::vector<double> scales;
  for (const auto [top, factor] : request.scales) scales.insert(scales.end(), {top, factor});
  std::vector<double> packed(scales.size());
  store_reals(scales, precision_, packed.data());
  if (windows_at > 0) std::memcpy(sent_.data(), packed.data(), windows_at * word);
  if (window_bytes > 0) std::memcpy(&sent_[windows_at], request.windows.data(), window_bytes);
  reserve(request_, queue_.device(), std::bit_ceil(sent_.size() * word));
  queue_.write_bytes(request_, 0, sent_.data(), sent_.size() * word, Blocking::No);
  return windows_at;
}

std::vector<std::uint64_t> QuantileKernels::receive(std::size_t words) const {
  std::vector<std::uint64_t> reply(words);
  queue_.read_bytes(reply_, 0, reply.data(), words * word);
  return reply;
}

PopulationSummary QuantileKernels::summarize(const Buffers& rows, const HistogramRequest& request) {
  const std::size_t parts = request.scales.empty() ? 0 : parts_for(shape_.particles, shape_.filters);
  const std::size_t groups = shape_.filters * parts, words = 2 * groups + shape_.columns * histogram::SAMPLE_SIZE;
  const bool scaled =
      std::ranges::any_of(request.scales, [](const histogram::Scale& scale) { return scale.factor > 0; });
  if (scaled) send(request);
  reserve(reply_, queue_.device(), std::bit_ceil(words * word));
  summarize_.over_groups(std::max<std::size_t>(groups, 1))(narrowed(shape_.filters), narrowed(shape_.particles),
                                                           *rows[0], *rows[1], *rows[2], narrowed(shape_.columns),
                                                           narrowed(parts), std::uint32_t{scaled}, request_, reply_);
  const std::vector<std::uint64_t> reply = receive(words);
  const auto value = [&](std::size_t place) {
    const auto key = static_cast<long>(reply[place]);
    return precision_ == Precision::Single ? histogram::value_of<float>(key) : histogram::value_of<double>(key);
  };
  PopulationSummary summarize = {.precision = precision_,
                                 .tops = std::vector<double>(request.scales.size(), -INFINITY),
                                 .masses = std::vector<std::uint64_t>(request.scales.size()),
                                 .affordable = values_in_a_round_trip};
  for (std::size_t group = 0; group < groups; ++group) {
    summarize.tops[group / parts] = std::max(summarize.tops[group / parts], value(2 * group));
    summarize.masses[group / parts] += reply[2 * group + 1];
  }
  for (std::size_t place = 2 * groups; place < words; ++place) summarize.sample.push_back(value(place));
  return summarize;
}

std::vector<std::uint64_t> QuantileKernels::histograms(const Buffers& rows, const HistogramRequest& request) {
  const std::uint64_t windows_at = send(request);
  const std::uint32_t zero = 0;
  reserve(reply_, queue_.device(), std::bit_ceil(request.size() * word));
  const std::size_t windows = request.windows.size(),
                    parts = parts_for(shape_.filters * padded(shape_.particles), windows);
  if (parts > 1) queue_.fill_bytes(reply_, 0, request.size() * word, &zero, sizeof zero);
  histograms_.over_groups(windows * parts)(narrowed(shape_.filters), narrowed(shape_.particles), *rows[0], *rows[1],
                                           *rows[2], narrowed(windows), windows_at, request_, reply_);
  return receive(request.size());
}

void QuantileKernels::send_starts(const Families& families) {
  const std::size_t bytes = std::span(families.starts).size_bytes();
  reserve(starts_, queue_.device(), bytes);
  queue_.write_bytes(starts_, 0, families.starts.data(), bytes, Blocking::No);
}

void QuantileKernels::send_families(const Families& families, const ScriptBuffer& script_buffer) {
  send_starts(families);
  if (child_starts_.bytes() == 0) {
    child_starts_ = ByteBuffer(queue_.device(), starts_.bytes());
    queue_.clear(child_starts_);
  }
  script_buffer.bind(descend_.over_items(families.starts.size()), 4);
}

void QuantileKernels::descend(const ByteBuffer& counts, const ByteBuffer& child_offsets) {
  descend_(counts, child_offsets, starts_, child_starts_);
  std::swap(starts_, child_starts_);
}

void QuantileKernels::fetch_families(Families& families) {
  queue_.read_bytes(starts_, 0, families.starts.data(), starts_.bytes(), Blocking::No);
}

std::vector<histogram::FamilyMasses> QuantileKernels::family_masses(const ByteBuffer& log_weights,
                                                                    const Families& families,
                                                                    const histogram::Scale& scale) {
  std::vector<histogram::FamilyMasses> runs(groups_for(shape_.particles, run_length));
  const std::size_t bytes = std::span(runs).size_bytes();
  send({{scale}});
  send_starts(families);
  reserve(reply_, queue_.device(), bytes);
  family_masses_.over_items(runs.size())(narrowed(shape_.particles), log_weights, starts_, request_, reply_);
  queue_.read_bytes(reply_, 0, runs.data(), bytes);
  return runs;
}

}  // namespace shoal::opencl
