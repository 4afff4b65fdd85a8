#pragma once
// Which of a batch's particles each rank holds, and passing a row of values between all ranks and their holders.

#include <shoal/backend/distributed/backend.hpp>

#include "backend/common/slice.hpp"

namespace shoal::distributed {

class Layout {
 public:
  // What one population or history of the local backend holds.
  struct Part {
    Extent filters, particles;
  };
  // Gives or takes a part's values: [filter][particle], for all its filters or for one, numbered within the part.
  using Read = std::function<std::vector<double>(std::size_t part, std::size_t filter)>;
  using Write = std::function<void(std::size_t part, std::size_t filter, std::span<const double> values)>;

  Layout(Communicator ranks, Sharing sharing, const Shape& shape, Precision precision);

  const Communicator ranks;
  const Sharing sharing;
  const Shape shape;
  const Precision precision;
  const std::vector<Part> parts;  // this rank's

  std::vector<Part> parts_of(std::size_t rank) const;
  Shape shape_of(const Part& part) const { return {part.filters.count, part.particles.count, shape.columns}; }
  std::size_t holder_of(std::size_t filter) const;  // when filters are whole

  // Of one filter, or of Population::all_filters.
  std::vector<double> gather(std::size_t filter, const Read& read) const;
  void scatter(std::size_t filter, std::span<const double> values, const Write& write) const;
  // Calls fill(part, filter within it, values) with this rank's share of `values`, which has one for each filter asked.
  void scatter_by_filter(std::size_t filter, std::span<const double> values, const Write& fill) const;
  // Of all filters. With an annex, no rank comes to hold more than its own.
  void transfer(Archive& archive, const Read& read, const Write& write) const;
  // Calls visit(part, filter within it, place among the values of `filter`) for a rank's parts that have any.
  void for_parts(std::size_t rank, std::size_t filter,
                 const std::function<void(std::size_t, std::size_t, const Extent&)>& visit) const;
};

}  // namespace shoal::distributed
