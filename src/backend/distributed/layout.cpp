#include "backend/distributed/layout.hpp"

#include <algorithm>

namespace shoal::distributed {
namespace {

constexpr std::size_t all = Population::all_filters;

}  // namespace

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

void Layout::for_parts(std::size_t rank, std::size_t filter,
                       const std::function<void(std::size_t, std::size_t, const Extent&)>& visit) const {
  const std::vector<Part> own = parts_of(rank);
  for (std::size_t k = 0; k < own.size(); ++k) {
    const auto [filters, particles] = own[k];
    if (filter == all) {
      visit(k, all, {filters.first * shape.particles + particles.first, filters.count * particles.count});
    } else if (filter >= filters.first && filter < filters.first + filters.count) {
      visit(k, filter - filters.first, particles);
    }
  }
}

std::vector<double> Layout::gather(std::size_t filter, const Read& read) const {
  const std::vector<std::string> held = ranks.collect([&] {
    std::string bytes;
    for_parts(ranks.rank(), filter, [&](std::size_t part, std::size_t within, const Extent&) {
      const std::vector<double> values = read(part, within);
      bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
    });
    return bytes;
  });
  std::vector<double> values((filter == all ? shape.filters : 1) * shape.particles);
  for (std::size_t rank = 0; rank < held.size(); ++rank) {
    std::size_t done = 0;
    for_parts(rank, filter, [&](std::size_t, std::size_t, const Extent& place) {
      done += held[rank].copy(reinterpret_cast<char*>(&values[place.first]), place.count * sizeof(double), done);
    });
  }
  return values;
}

void Layout::scatter(std::size_t filter, std::span<const double> values, const Write& write) const {
  for_parts(ranks.rank(), filter, [&](std::size_t part, std::size_t within, const Extent& place) {
    write(part, within, values.subspan(place.first, place.count));
  });
}

void Layout::scatter_by_filter(std::size_t filter, std::span<const double> values, const Write& fill) const {
  for_parts(ranks.rank(), filter, [&](std::size_t part, std::size_t within, const Extent&) {
    fill(part, within, filter == all ? values.subspan(parts[part].filters.first, parts[part].filters.count) : values);
  });
}

void Layout::transfer(Archive& archive, const Read& read, const Write& write) const {
  const std::size_t total = shape.filters * shape.particles;
  if (archive.annex() == nullptr) {
    std::vector<double> values = archive.reading() ? std::vector<double>(total) : gather(all, read);
    archive.bulk(values);
    if (archive.reading()) scatter(all, values, write);
    return;
  }
  std::vector<Extent> extents;
  std::vector<double> own;
  for_parts(ranks.rank(), all, [&](std::size_t part, std::size_t, const Extent& place) {
    extents.push_back(place);
    const std::vector<double> values = archive.reading() ? std::vector<double>(place.count) : read(part, all);
    own.insert(own.end(), values.begin(), values.end());
  });
  archive.annex()->transfer(own, extents, total);
  for (std::size_t part = 0, done = 0; archive.reading() && part < extents.size(); done += extents[part++].count) {
    write(part, all, std::span(own).subspan(done, extents[part].count));
  }
}

}  // namespace shoal::distributed
