#include "compiler/graph_cache.hpp"

#include <bit>

namespace shoal {

std::optional<CacheKey> key_of(const Tape& tape) {
  if (!tape.calls.empty()) return std::nullopt;
  CacheKey key;
  key.add(tape.precision, tape.arrays.size(), tape.tables.size(), tape.messages.size()).add_all(tape.declared_at);
  // An Instruction has padding, so its members are copied out, a few thousand at a time.
  std::vector<std::array<std::uint32_t, 8>> words;
  for (const Instruction& at : tape.instructions) {
    const auto [low, high] = std::bit_cast<std::array<std::uint32_t, 2>>(at.value);
    words.push_back({static_cast<std::uint32_t>(at.op), at.out, at.in[0], at.in[1], at.in[2], at.index, low, high});
    if (words.size() == 4096) key.add_all(words), words.clear();
  }
  key.add_all(words);
  for (const std::vector<Slot>& array : tape.arrays) key.add_all(array);
  for (const Table& table : tape.tables) key.add(table.columns()).add_all(table.values());
  for (const Message& message : tape.messages)
    key.add_all(message.text).add_all(message.where).add(message.in_users_code);
  return key;
}

std::size_t bytes_in(const Graph& graph) {
  std::size_t bytes = 2 * graph.nodes.size() * sizeof(Node);  // The regions and prologues take about as much again.
  for (const Table& table : graph.tables) bytes += table.values().size() * sizeof(double);
  return bytes;
}

Graph cached_graph(const Tape& tape, Purpose purpose, const std::function<Graph()>& compile) {
  // The cache is never destroyed, since another thread may be compiling as the program ends.
  static auto* const graphs = new RecentValues<Graph>(32 << 20, bytes_in);
  std::optional<CacheKey> key = key_of(tape);
  if (!key) return compile();
  return *graphs->get(key->add(purpose), [&] { return std::make_shared<const Graph>(compile()); });
}

}  // namespace shoal
