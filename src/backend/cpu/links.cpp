// Turns chains of cheap arithmetic into the instructions of link.hpp, which simd/chain.hpp interprets. They pass one
// value along in the accumulator.

#include <optional>
#include <stdexcept>

#include "backend/cpu/code.hpp"

namespace shoal::cpu {
namespace {

using Value = std::uint32_t;
using Places = std::array<Place, 3>;

std::optional<LinkKind> kind_of(Act act, const Places& places) {
  constexpr auto key = [](Act x, Place a, Place b, Place c) {
    return int(x) << 6 | int(a) << 4 | int(b) << 2 | int(c);
  };
  switch (key(act, places[0], places[1], places[2])) {
#define SHOAL_CASE(act, a, b, c) \
  case key(Act::act, Place::a, Place::b, Place::c): return LinkKind::act##a##b##c;
    SHOAL_LINKS(SHOAL_CASE)
#undef SHOAL_CASE
    default: return std::nullopt;
  }
}

bool commutes(Act act) {
  return act == Act::Add || act == Act::Mul || act == Act::Min || act == Act::Max || act == Act::Equal ||
         act == Act::NotEqual || act == Act::RequireEqual || (act >= Act::Fma && act <= Act::Fnma);
}

class Linker {
 public:
  Linker(std::vector<bool> read, const std::function<Value(Value)>& address_of, std::vector<Link>& links)
      : read_(std::move(read)), address_of_(address_of), links_(links) {}

  void add_chain(const std::vector<TileOp>& chain) {
    held_ = none;
    for (const TileOp& tile_op : chain) add_link(tile_op);
    append({LinkKind::End});
  }

 private:
  std::uint32_t read(Value value) {
    if (is_varying(value)) read_[value - first_varying] = true;
    return address_of_(value);
  }

  void append(const Link& link) { links_.push_back(link); }

  void hold(Value value) {
    if (held_ != value) append({is_varying(value) ? LinkKind::LoadVNN : LinkKind::LoadSNN, read(value)});
    held_ = value;
  }

  void add_link(const TileOp& tile_op) {
    const Value out = tile_op.out[0];
    if (tile_op.act == Act::Output || tile_op.act == Act::Weigh) {
      hold(tile_op.in[0]);
      return append({tile_op.act == Act::Output ? LinkKind::OutputANN : LinkKind::WeighANN, tile_op.index});
    }
    // The update sum += value * scalar has its own instruction, which leaves `value` in the accumulator. A regression's
    // gradient does this with one value for many sums.
    if (const auto [a, b, c] = tile_op.in;
        tile_op.act == Act::Fma && c == out && c != held_ && is_varying(a) != is_varying(b)) {
      hold(is_varying(a) ? a : b);
      append({LinkKind::AddScaledVSN, read(out), read(is_varying(a) ? b : a)});
      if (held_ == out) held_ = none;
      return;
    }
    if (tile_op.act != Act::Load) {
      compute(tile_op);
    } else if (address_of_(out) == address_of_(tile_op.in[0])) {
      read(tile_op.in[0]);
      return;
    } else {
      hold(tile_op.in[0]);
    }
    if (out == none) return;
    held_ = out;
    if (read_[out - first_varying]) append({LinkKind::StoreANN, address_of_(out)});
  }

  // Adds one arithmetic instruction. One of its operands must be in the accumulator. If none is, one is loaded first,
  // and a varying operand is preferred.
  void compute(const TileOp& tile_op) {
    const auto [a, b, c] = tile_op.in;
    const auto if_varying = [](Value value) { return is_varying(value) ? value : none; };
    for (const Value held : {held_, if_varying(a), if_varying(b), if_varying(c), a, b}) {
      if (held == none) continue;
      if (try_link(tile_op.act, {a, b, c}, held) || (commutes(tile_op.act) && try_link(tile_op.act, {b, a, c}, held)))
        return;
    }
    throw std::logic_error("no link has these operands");
  }

  bool try_link(Act act, const std::array<Value, 3>& in, Value held) {
    for (const unsigned taken : {3, 1, 2, 4}) {  // which operands come from the accumulator
      Places places = {};
      bool possible = true;
      for (std::size_t k = 0; k < in.size(); ++k) {
        const bool take = (taken >> k & 1) != 0;
        possible &= !take || in[k] == held;
        places[k] = take ? Place::A : in[k] == none ? Place::N : is_varying(in[k]) ? Place::V : Place::S;
      }
      const std::optional<LinkKind> kind = kind_of(act, places);
      if (!possible || !kind) continue;
      hold(held);
      const auto operand = [&](std::size_t k) { return places[k] == Place::A ? 0 : read(in[k]); };
      append({*kind, operand(0), operand(1), operand(2)});
      return true;
    }
    return false;
  }

  std::vector<bool> read_;  // whether each varying value is ever read from memory
  const std::function<Value(Value)>& address_of_;
  std::vector<Link>& links_;
  Value held_ = none;  // the value that the accumulator holds
};

}  // namespace

std::vector<std::uint32_t> link_chains(const std::vector<std::vector<TileOp>>& chains, std::vector<bool> read,
                                       const std::function<std::uint32_t(std::uint32_t)>& address_of,
                                       std::vector<Link>& links) {
  Linker linker(std::move(read), address_of, links);
  // The first pass finds which values are ever read from memory, so that the second stores only those.
  for (const std::vector<TileOp>& chain : chains) linker.add_chain(chain);
  links.clear();
  std::vector<std::uint32_t> starts;
  for (const std::vector<TileOp>& chain : chains) {
    starts.push_back(static_cast<std::uint32_t>(links.size()));
    linker.add_chain(chain);
  }
  return starts;
}

}  // namespace shoal::cpu
