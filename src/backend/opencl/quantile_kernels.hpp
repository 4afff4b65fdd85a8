#pragma once
// Launches the kernels of histograms.cl. Each method that returns a result waits for the device once.

#include <shoal/opencl/kernel.hpp>

#include "backend/common/quantiles.hpp"
#include "backend/opencl/script_buffer.hpp"

namespace shoal::opencl {

class QuantileKernels {
 public:
  // The even columns, the odd ones and the log weights.
  using Buffers = std::array<const ByteBuffer*, 3>;

  QuantileKernels(const Queue& queue, Precision precision, const Shape& shape);

  PopulationSummary summarize(const Buffers& rows, const HistogramRequest& request);
  std::vector<std::uint64_t> histograms(const Buffers& rows, const HistogramRequest& request);
  std::vector<histogram::FamilyMasses> family_masses(const ByteBuffer& log_weights, const Families& families,
                                                     const histogram::Scale& scale);

  // These keep track of the particles' families through resampling. Call send_families() before a script, descend()
  // after each tick's children are counted, and fetch_families() after the script. None waits for the device.
  void send_families(const Families& families, const ScriptBuffer& script_buffer);
  void descend(const ByteBuffer& counts, const ByteBuffer& child_offsets);
  void fetch_families(Families& families);

 private:
  void send_starts(const Families& families);
  std::uint64_t send(const HistogramRequest& request);
  std::size_t parts_for(std::size_t particles, std::size_t jobs) const;
  std::vector<std::uint64_t> receive(std::size_t words) const;

  Queue queue_;
  Precision precision_;
  Shape shape_;
  std::size_t group_;
  opencl::Program program_;
  Kernel summarize_, histograms_, descend_, family_masses_;
  std::vector<std::uint64_t> sent_;
  ByteBuffer request_, reply_, starts_, child_starts_;
};

}  // namespace shoal::opencl
