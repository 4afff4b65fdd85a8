#include "backend/distributed/layout.hpp"

namespace shoal::distributed {

Layout::Layout(Communicator ranks, Sharing sharing, const Shape& shape, Precision precision)
    : ranks(std::move(ranks)),
      sharing(sharing),
      shape(shape),
      precision(precision),
      parts(parts_of(this->ranks.rank())) {}

std::vector<Layout::Part> Layout::parts_of(std::size_t rank) const {
  if (sharing == Sharing::Filters) {
    const auto start = [&](std::size_t k) { return (k * shape.filters + ranks.size() - 1) / ranks.size(); };
    if (start(rank) == start(rank + 1)) return {};
    return {{{start(rank), start(rank + 1) - start(rank)}, {0, shape.particles}}};
  }
  const Slice slice(ranks, shape.particles, shape.columns, precision);
  std::vector<Part> slices(shape.filters);
  for (std::size_t f = 0; f < shape.filters; ++f) slices[f] = {{f, 1}, slice.share(slice.ranks.size() > 1 ? rank : 0)};
  return slices;
}

std::size_t Layout::holder_of(std::size_t filter) const { return filter * ranks.size() / shape.filters; }

void Layout::gather(std::size_t first, std::span<double> values, const Read& read) const {
  const auto held = collect_values(ranks, [&] {
    std::vector<std::vector<double>> own(parts.size());
    for_held(ranks.rank(), first, values, [&](std::size_t part, std::size_t place, std::span<double> wanted) {
      own[part].resize(wanted.size());
      read(part, place, own[part]);
    });
    return own;
  });
  for (std::size_t rank = 0; rank < held.size(); ++rank) {
    const auto copy = [&](std::size_t part, auto, auto to) { std::ranges::copy(held[rank][part], to.begin()); };
    for_held(rank, first, values, copy);
  }
}

void Layout::transfer(Archive& archive, const Read& read, const Write& write) const {
  std::vector<Extent> extents;
  std::vector<double> own;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    extents.push_back(extent_of(parts[k]));
    own.resize(own.size() + extents[k].count);
    if (!archive.reading()) read(k, 0, std::span(own).last(extents[k].count));
  }
  archive.annex()->transfer(own, extents, shape.filters * shape.particles);
  for (std::size_t k = 0, done = 0; archive.reading() && k < parts.size(); done += extents[k++].count) {
    write(k, 0, std::span(own).subspan(done, extents[k].count));
  }
}

}  // namespace shoal::distributed
