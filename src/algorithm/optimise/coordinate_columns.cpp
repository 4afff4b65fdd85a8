#include "algorithm/optimise/coordinate_columns.hpp"

#include <algorithm>
#include <shoal/trace/control.hpp>

#include "algorithm/approximate/block_filter.hpp"
#include "algorithm/common/indices.hpp"
#include "support/option_name.hpp"
#include "trace/vector_parts.hpp"

namespace shoal::fit {

CoordinateColumns::CoordinateColumns(const ParameterSpace& space, FilterMethod method, std::size_t block_size)
    : space_(space) {
  const Outline& outline = space.model().outline();
  std::vector<std::size_t> block_of_parameter(space.parameters(), 0);
  if (method == FilterMethod::Block) {
    if (space.own() > 0) {
      throw InputError("the iterated block filter takes no " + option_name("per_unit") +
                       ": declare a parameter that differs between the model's units as an array of their number");
    }
    Blocks blocks = filter_blocks(outline, block_size);
    blocks_ = blocks.count(), block_of_parameter = std::move(blocks.of_parameter);
  }
  for (std::size_t k = 0; k < space.width(); ++k) {
    // A coordinate of a simplex, or of a like array, moves all of its elements, so it belongs to no one unit.
    const std::size_t parameter = space.coordinate(k).parameter;
    const bool shared =
        block_of_parameter[parameter] == Blocks::none || Support::is_joint(outline.parameters[parameter].kind);
    const std::vector<std::size_t> blocks = shared ? consecutive(blocks_) : std::vector{block_of_parameter[parameter]};
    copies_.push_back(consecutive(blocks.size(), count()));
    block_of_column_.insert(block_of_column_.end(), blocks.begin(), blocks.end());
  }
}

void CoordinateColumns::add_to(FilterDesign& design) const {
  design.extra_columns.assign(count(), "(coordinate)");
  design.extra_column_blocks = block_of_column_;
  std::ranges::copy_if(copies_, std::back_inserter(design.tied_columns),
                       [](const auto& own) { return own.size() > 1; });
}

void CoordinateColumns::set_parameters(FilterTick& tick, const Vector& columns) const {
  const Vector held = tick.model.parameters();
  std::vector<Vector> copies;
  copies.reserve(copies_.size());
  for (const std::vector<std::size_t>& own : copies_) copies.push_back(part(columns, own[0], own.size()));
  const auto parameters_at = [&](const auto& coordinate_from) {
    Vector coordinates(copies_.size());
    for (std::size_t k = 0; k < copies_.size(); ++k) coordinates[k] = coordinate_from(copies[k]);
    return part(space_.constrain(coordinates, held), 0, space_.parameters());
  };
  tick.model.set_parameters(
      parameters_at([](const Vector& own) { return sum(own) / static_cast<double>(own.size()); }));

  for (std::size_t k = 0; k < copies_.size(); ++k) {
    const std::size_t parameter = space_.coordinate(k).parameter;
    const ParameterOutline& own = space_.model().outline().parameters[parameter];
    const bool joint = Support::is_joint(own.kind);
    for (const std::size_t moved : joint ? consecutive(own.array_size, own.array_first) : std::vector{parameter}) {
      if (copies_[k].size() > 1) tick.block_parameters.try_emplace(moved, blocks_);
    }
  }
  if (tick.block_parameters.empty()) return;
  // The transform takes all of the parameters, which may be as many as the blocks, so it is traced only once.
  repeat(static_cast<double>(blocks_), [&](const Real& block) {
    const Vector all = parameters_at([&](const Vector& own) { return own.size() > 1 ? own[block] : own[0]; });
    for (auto& [parameter, values] : tick.block_parameters) values[block] = all[parameter];
  });
}

Records::Moments CoordinateColumns::moments(const Records& records, std::size_t filter, std::size_t coordinate) const {
  Records::Moments average;
  for (const std::size_t column : copies_[coordinate]) {
    const Records::Moments& own = records.moments_at(0, filter, column);
    average.mean += own.mean / static_cast<double>(copies_[coordinate].size());
    average.sd += own.sd / static_cast<double>(copies_[coordinate].size());
  }
  return average;
}

}  // namespace shoal::fit
