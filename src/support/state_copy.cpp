#include "support/state_copy.hpp"

namespace shoal {

std::shared_ptr<StateCopy> StateCopy::of(const std::function<void(Archive&)>& state, std::size_t most_values) {
  auto copy = std::make_shared<StateCopy>();
  copy->room_ = most_values;
  Archive archive(*static_cast<Archive::Annex*>(copy.get()));
  try {
    state(archive);
  } catch (const TooLarge&) {
    return nullptr;
  }
  copy->bytes_ = archive.bytes();
  return copy;
}

void StateCopy::write(Archive& archive) {
  for (Piece& piece : pieces_) archive.annex()->transfer(piece.values, piece.extents, piece.total);
  archive.block(bytes_.data(), bytes_.size());
}

void StateCopy::transfer(std::span<double> own, const std::vector<Extent>& extents, std::size_t total) {
  if (own.size() > room_) throw TooLarge();
  room_ -= own.size();
  pieces_.push_back({{own.begin(), own.end()}, extents, total});
}

}  // namespace shoal
