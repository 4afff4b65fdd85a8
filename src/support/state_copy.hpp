#pragma once
// A run's state, held in memory so that it can be written to a checkpoint after the run has moved on.

#include <functional>
#include <memory>
#include <shoal/support/archive.hpp>
#include <string>
#include <vector>

namespace shoal {

class StateCopy : Archive::Annex {
 public:
  // Null if the state has over `most_values` in its large arrays.
  static std::shared_ptr<StateCopy> of(const std::function<void(Archive&)>& state, std::size_t most_values);

  // Writes what `state` wrote, to an empty archive that has an annex.
  void write(Archive& archive);

 private:
  struct Piece {
    std::vector<double> values;
    std::vector<Extent> extents;
    std::size_t total;
  };
  struct TooLarge {};

  void transfer(std::span<double> own, const std::vector<Extent>& extents, std::size_t total) override;

  std::string bytes_;
  std::vector<Piece> pieces_;
  std::size_t room_ = 0;
};

}  // namespace shoal
