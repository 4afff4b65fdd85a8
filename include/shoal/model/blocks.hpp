#pragma once
/// \file
/// \ingroup models
/// The division of a model's variables into blocks, such as the towns of an epidemic or the sites of a grid.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <shoal/trace/vector.hpp>
#include <string>
#include <vector>

namespace shoal {

/// Which block each of a model's variables belongs to. A model's own blocks are its units: those that it names with
/// Model::add_block() or else, if its arrays of states and observations all have one length, their elements.
struct Blocks {
  /// The block of a variable that belongs to none.
  static constexpr std::size_t none = SIZE_MAX;

  std::vector<std::string> names;           ///< A name for each block, for messages. It is empty if there are no units.
  std::vector<std::size_t> of_state;        ///< The block of each state.
  std::vector<std::size_t> of_observation;  ///< The block of each observation.
  std::vector<std::size_t> of_parameter;    ///< The block of each parameter. One that is in none is shared by all.
  std::optional<Table> distances;           ///< From Model::set_distances().

  /// The number of blocks.
  std::size_t count() const { return names.size(); }
  /// The blocks that each run of `size` neighbours makes. If that leaves one block, it has every variable.
  Blocks joined(std::size_t size) const;
  /// The distance between two blocks. Unless the model sets distances, the blocks lie 1 apart around a ring.
  double distance(std::size_t a, std::size_t b) const;
};

}  // namespace shoal
