#pragma once
// Where the particles of an iterated filter hold their coordinates.

#include <shoal/algorithm/filter/batch_filter.hpp>

#include "algorithm/fit/parameter_space.hpp"

namespace shoal::fit {

// Each coordinate has one of the design's extra columns, except in the iterated block filter (Ning and Ionides 2023).
// There, the coordinate of a unit's own parameter is resampled with that unit's block. That of a shared parameter has a
// copy in each block, and the copies are pulled together after each row (Ionides, Ning and Wheeler 2024).
class CoordinateColumns {
 public:
  CoordinateColumns(const ParameterSpace& space, FilterMethod method, std::size_t block_size);

  // Sets the design's extra columns.
  void add_to(FilterDesign& design) const;
  std::size_t count() const { return block_of_column_.size(); }
  // The places among the extra columns of the copies of a coordinate.
  const std::vector<std::size_t>& of(std::size_t coordinate) const { return copies_[coordinate]; }

  // Gives the tick's model the parameters that the values of the extra columns stand for.
  void set_parameters(FilterTick& tick, const Vector& columns) const;
  // The average over a coordinate's copies of their moments, from a tick that monitors all the extra columns.
  Records::Moments moments(const Records& records, std::size_t filter, std::size_t coordinate) const;

 private:
  const ParameterSpace& space_;
  std::vector<std::vector<std::size_t>> copies_;
  std::vector<std::size_t> block_of_column_;
  std::size_t blocks_ = 1;
};

}  // namespace shoal::fit
