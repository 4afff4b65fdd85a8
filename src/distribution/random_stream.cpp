// Turns successive Philox blocks into random bits, uniforms and normals on the host.

#include <shoal/distribution/random_stream.hpp>
#include <shoal/support/error.hpp>

#include "compiler/philox.hpp"

namespace shoal {

PhiloxWords RandomStream::next_block() {
  if (counter_[3] == UINT32_MAX) throw Error("a particle has used all 2^32 blocks of random numbers of one step");
  const PhiloxWords words = philox(counter_, key_);
  ++counter_[3];
  return words;
}

RandomStream::result_type RandomStream::operator()() {
  has_spare_ = !has_spare_;
  if (!has_spare_) return spare_;
  const PhiloxWords words = next_block();
  spare_ = result_type{words[3]} << 32 | words[2];
  return result_type{words[1]} << 32 | words[0];
}

double RandomStream::uniform() {
  const result_type bits = (*this)();
  return uniform_pair({static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32)}, 0,
                      Precision::Double)[0];
}

double RandomStream::normal() { return normal_pair(next_block(), 0, Precision::Double)[0]; }

}  // namespace shoal
