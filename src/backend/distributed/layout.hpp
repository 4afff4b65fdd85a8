#pragma once
// Which of a batch's particles each rank holds, and how a column's values pass between their holders and all ranks.

#include <algorithm>
#include <shoal/backend/distributed/backend.hpp>

#include "backend/common/slice.hpp"

namespace shoal::distributed {

// Runs `work` on every rank, and gives each rank what it returned on all of them, as Communicator::collect() does for
// strings. The values may be of any type that an Archive takes.
template <class Work>
auto collect_values(const Communicator& ranks, const Work& work) {
  std::vector<decltype(work())> all;
  const auto saved = [&] {
    auto own = work();
    Archive message;
    message(own);
    return message.bytes();
  };
  for (std::string& message : ranks.collect(saved)) Archive(std::move(message))(all.emplace_back());
  return all;
}

class Layout {
 public:
  // A range of filters, and of their particles, that one rank holds in one population or history of its local backend.
  struct Part {
    Extent filters, particles;
  };
  // Callbacks that read or write consecutive values of one Part, from index `first` of its [filter][particle].
  using Read = std::function<void(std::size_t part, std::size_t first, std::span<double> values)>;
  using Write = std::function<void(std::size_t part, std::size_t first, std::span<const double> values)>;

  Layout(Communicator ranks, Sharing sharing, const Shape& shape, Precision precision);

  const Communicator ranks;
  const Sharing sharing;
  const Shape shape;
  const Precision precision;
  const std::vector<Part> parts;  // The parts that this rank holds.

  std::vector<Part> parts_of(std::size_t rank) const;
  Shape shape_of(const Part& part) const { return {part.filters.count, part.particles.count, shape.columns}; }
  std::size_t holder_of(std::size_t filter) const;  // The rank that holds a filter, if filters are not split.

  // Where a part's values lie among the batch's [filter][particle].
  Extent extent_of(const Part& part) const {
    return {part.filters.first * shape.particles + part.particles.first, part.filters.count * part.particles.count};
  }

  // Divides `values`, which belong to the batch's particles from `first` on, among a rank's parts. It calls visit(part,
  // first index in that part, its values) for each part that holds some.
  template <class Value, class Visit>
  void for_held(std::size_t rank, std::size_t first, std::span<Value> values, const Visit& visit) const {
    const std::vector<Part> own = parts_of(rank);
    for (std::size_t k = 0; k < own.size(); ++k) {
      const Extent held = extent_of(own[k]);
      const std::size_t begin = std::max(first, held.first);
      const std::size_t end = std::min(first + values.size(), held.first + held.count);
      if (begin < end) visit(k, begin - held.first, values.subspan(begin - first, end - begin));
    }
  }

  // Gives every rank the values of the batch's particles from `first` on.
  void gather(std::size_t first, std::span<double> values, const Read& read) const;
  // Saves or restores the values of the whole batch. Each rank handles only its own share, through an annex of the
  // Archive, so none needs room for the whole.
  void transfer(Archive& archive, const Read& read, const Write& write) const;
};

}  // namespace shoal::distributed
