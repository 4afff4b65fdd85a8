#include "backend/common/slice.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "compiler/passes.hpp"
#include "support/ranks.hpp"

namespace shoal {
namespace {

using W = Weights<double>;
using BlockPlan = ParentReader::BlockPlan;

// Slices are cut at multiples of Slice::unit blocks. Each has at least this many such units, so that slices differ
// little in size.
constexpr std::size_t least_units = 64;
constexpr std::size_t most_blocks_read = 1024;

std::size_t blocks_in(std::size_t particles) { return padded(particles) / block_size; }

// Element `index` of an array of T that may be unaligned.
template <class T>
T load(const void* values, std::size_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(values) + index * sizeof value, sizeof value);
  return value;
}

double load_value(const std::byte* values, std::size_t index, Precision precision) {
  return precision == Precision::Double ? load<double>(values, index) : load<float>(values, index);
}

// Builds a message for each rank, with the parents of the children that it is to hold. A parent's record is its number
// of children on that rank, followed by its columns.
class OutgoingParents {
 public:
  using ChildrenBefore = std::function<std::uint32_t(std::uint64_t position)>;

  OutgoingParents(const Slice& slice, const ParentReader& parents, const ChildGrid& child_grid,
                  ChildrenBefore children_before, std::vector<Extent> wanted)
      : messages(wanted.size()),
        slice_(slice),
        parents_(parents),
        child_grid_(child_grid),
        children_before_(std::move(children_before)),
        wanted_(std::move(wanted)) {}

  // send_until() sends the parents of the children before `child`, and the next method those of the children from
  // `child` on. They search from the slice's two ends in doubling strides, since usually only a few blocks have
  // children on other ranks.
  void send_until(std::size_t child) {
    std::size_t last = 0;
    for (std::size_t step = 8; last < blocks() && children_before_(start_of(last)) < child; step *= 2) {
      last = std::min(last + step, blocks());
    }
    send(0, last, 0, child);
  }
  void send_from(std::size_t child) {
    std::size_t first = blocks();
    for (std::size_t step = 8; first > 0 && children_before_(start_of(first)) > child; step *= 2) {
      first -= std::min(step, first);
    }
    send(first, blocks(), child, SIZE_MAX);
  }

  // Sends the parents, in a range of blocks, of the children from `low` to before `high`.
  void send(std::size_t first_block, std::size_t last_block, std::size_t low, std::size_t high) {
    for (std::size_t first = first_block; first < last_block; first += most_blocks_read) {
      plans_.resize(std::min(most_blocks_read, last_block - first) + 1);
      parents_.read_plans(child_grid_, first, plans_);
      const auto through = [&](const BlockPlan& plan) {
        return std::clamp<std::size_t>(children_before_(plan.start), low, high);
      };
      const auto begin = std::ranges::upper_bound(plans_, through(plans_.front()), {}, through) - 1;
      const auto end = std::ranges::lower_bound(plans_, through(plans_.back()), {}, through);
      if (begin < end) send_blocks(first + (begin - plans_.begin()), {begin, end + 1}, low, high);
    }
  }

  std::vector<std::string> messages;

 private:
  std::size_t blocks() const { return blocks_in(slice_.count); }

  std::uint64_t start_of(std::size_t block) const {
    BlockPlan plan = {};
    parents_.read_plans(child_grid_, block, {&plan, 1});
    return plan.start;
  }

  void send_blocks(std::size_t first_block, std::span<const BlockPlan> plans, std::size_t low, std::size_t high) {
    const std::size_t size = bytes_of(slice_.precision), first = first_block * block_size;
    const std::size_t count = std::min((plans.size() - 1) * block_size, slice_.count - first);
    const auto whole = static_cast<std::uint32_t>(slice_.whole);
    rows_.resize((1 + slice_.columns) * count * size);
    parents_.read_particles(first, count, rows_.data());
    const auto aligned_sum = [&](std::size_t parent) {
      return size == 4 ? Weights<float>::aligned(load<std::uint32_t>(rows_.data(), parent), whole)
                       : W::aligned(load<std::uint64_t>(rows_.data(), parent), whole);
    };
    std::size_t child = std::max<std::size_t>(children_before_(plans[0].start), low), rank = 0;
    for (std::size_t parent = 0; parent < count && child < high; ++parent) {
      const BlockPlan* plan = &plans[parent / block_size];
      const std::uint64_t position = W::position_through(aligned_sum(parent), plan->start, plan->slope, plan[1].start);
      for (const std::size_t end = std::min<std::size_t>(children_before_(position), high); child < end;) {
        while (wanted_.at(rank).first + wanted_[rank].count <= child) ++rank;
        const auto offspring =
            static_cast<std::uint32_t>(std::min(end, wanted_[rank].first + wanted_[rank].count) - child);
        messages[rank].append(reinterpret_cast<const char*>(&offspring), sizeof offspring);
        for (std::size_t row = 1; row <= slice_.columns; ++row) {
          messages[rank].append(reinterpret_cast<const char*>(&rows_[(row * count + parent) * size]), size);
        }
        child += offspring;
      }
    }
  }

  const Slice& slice_;
  const ParentReader& parents_;
  const ChildGrid& child_grid_;
  ChildrenBefore children_before_;
  std::vector<Extent> wanted_;  // The children that each rank is to hold, in order.
  std::vector<BlockPlan> plans_;
  std::vector<std::byte> rows_;
};

// Reads the messages of all ranks into `remote`, in which own_first and own_last are already set. The children of the
// remote parents and of the slice's own must fill the slice exactly.
void receive_parents(RemoteParents& remote, const std::vector<std::string>& messages, const Slice& slice) {
  const std::size_t size = bytes_of(slice.precision), record = sizeof(std::uint32_t) + slice.columns * size;
  std::size_t count = 0, child = 0;
  for (const std::string& message : messages) count += message.size() / record;
  remote.ends.clear();
  remote.values.resize(slice.columns * count * size);
  for (const std::string& message : messages) {
    for (std::size_t at = 0; at + record <= message.size(); at += record) {
      for (std::size_t column = 0; column < slice.columns; ++column) {
        std::memcpy(&remote.values[(column * count + remote.ends.size()) * size],
                    &message[at + sizeof(std::uint32_t) + column * size], size);
      }
      if (child == remote.own_first) child = remote.own_last;
      remote.ends.push_back(static_cast<std::uint32_t>(child += load<std::uint32_t>(&message[at])));
    }
  }
  if ((child == remote.own_first ? remote.own_last : child) != slice.count) throw Error(ranks_differ);
}

std::vector<Extent> shares_of(const Slice& slice) {
  std::vector<Extent> shares(slice.ranks.size());
  for (std::size_t rank = 0; rank < shares.size(); ++rank) shares[rank] = slice.share(rank);
  return shares;
}

W::Moments merged(const W::Moments& a, const W::Moments& b, Precision precision) {
  if (precision == Precision::Double) return W::merged(a, b);
  const auto narrow = [](const W::Moments& x) {
    const auto f = [](double value) { return static_cast<float>(value); };
    return Weights<float>::Moments{f(x.exponent), f(x.weight), f(x.centre), f(x.offset), f(x.variance)};
  };
  const Weights<float>::Moments both = Weights<float>::merged(narrow(a), narrow(b));
  return {both.exponent, both.weight, both.centre, both.offset, both.variance};
}

// Appends the moments of a subtree of blocks (see moments.inl), and merges it with its left sibling for as long as it
// has one.
void append_subtree(std::vector<MomentSubtree>& subtrees, MomentSubtree next, Precision precision) {
  for (; !subtrees.empty() && subtrees.back().level == next.level && (next.first >> next.level) % 2 == 1;
       subtrees.pop_back()) {
    next = {subtrees.back().first, next.level + 1, merged(subtrees.back().moments, next.moments, precision)};
  }
  subtrees.push_back(next);
}

}  // namespace

ChildGrid::ChildGrid(std::uint64_t mass, std::size_t children, bool stratified, std::uint64_t grid_bits)
    : grid(W::make_grid(mass, static_cast<std::uint32_t>(children))),
      offset(stratified ? std::uint64_t{W::STRATIFIED_OFFSET} : W::systematic_offset(grid, grid_bits)),
      grid_bits(grid_bits),
      stratified(stratified) {}

std::uint32_t ChildGrid::children_before(std::uint64_t position) const {
  const auto cell = static_cast<std::uint32_t>(position >> grid.fraction_bits);
  return stratified ? W::strata_below(position, stratum_word(grid_bits, cell), grid.fraction_bits) : cell;
}

std::size_t RemoteParents::of(std::size_t child) const { return std::ranges::upper_bound(ends, child) - ends.begin(); }

Slice::Slice(const Communicator& ranks, std::size_t whole, std::size_t columns, Precision precision)
    : ranks(blocks_in(whole) >= ranks.size() ? ranks : Communicator()),
      whole(whole),
      columns(columns),
      precision(precision),
      unit(std::bit_floor(std::max<std::size_t>(1, blocks_in(whole) / (least_units * ranks.size())))),
      first(share(this->ranks.rank()).first),
      count(share(this->ranks.rank()).count) {}

Extent Slice::share(std::size_t rank) const {
  const std::size_t units = (blocks_in(whole) + unit - 1) / unit;
  const auto start = [&](std::size_t k) { return std::min(k * units / ranks.size() * unit * block_size, whole); };
  return {start(rank), start(rank + 1) - start(rank)};
}

std::optional<Slice::Sums> Slice::sum_over_ranks(const std::function<Sums(double)>& sum,
                                                 const std::function<bool()>& faulted) {
  using Report = std::tuple<double, std::uint64_t, std::uint64_t, bool>;
  const auto meet = [&](const Sums& own) {
    return ranks.gather(Report(own.largest, own.mass, own.squares, faulted()));
  };
  Sums own = sum(-INFINITY);
  std::vector<Report> reports = meet(own);
  double largest = -INFINITY, least = INFINITY;
  for (const auto& [exponent, mass, squares, failed] : reports) {
    if (failed) return std::nullopt;
    largest = std::max(largest, exponent), least = std::min(least, exponent);
  }
  if (own.largest < largest) own = sum(largest);
  if (least < largest) reports = meet(own);

  totals_ = {largest, 0, 0};
  own_mass_ = own.mass;
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    if (rank == ranks.rank()) mass_before_ = totals_.mass;
    totals_.mass += std::get<1>(reports[rank]), totals_.squares += std::get<2>(reports[rank]);
  }
  return totals_;
}

void Slice::exchange_parents(const ParentReader& parents, Resampler resampler, const Tick& tick, const PhiloxKey& key) {
  const ChildGrid child_grid(totals_.mass, whole, resampler == Resampler::Stratified, grid_bits(tick, key));
  const std::size_t begin = child_grid.children_before(child_grid.position(mass_before_));
  const std::size_t end = child_grid.children_before(child_grid.position(mass_before_ + own_mass_)),
                    last = first + count;
  OutgoingParents leaving(
      *this, parents, child_grid, [&](std::uint64_t position) { return child_grid.children_before(position); },
      shares_of(*this));
  if (begin < std::min(end, first)) leaving.send_until(first);
  if (std::max(begin, last) < end) leaving.send_from(last);
  remote_.own_first = static_cast<std::uint32_t>(std::clamp(begin, first, last) - first);
  remote_.own_last = static_cast<std::uint32_t>(std::clamp(end, first, last) - first);
  receive_parents(remote_, ranks.exchange({leaving.messages.begin(), leaving.messages.end()}), *this);
}

std::optional<std::vector<double>> Slice::remote_parent_columns(std::size_t child) const {
  if (child >= remote_.own_first && child < remote_.own_last) return std::nullopt;
  std::vector<double> values(columns);
  for (std::size_t column = 0; column < columns; ++column) {
    values[column] = load_value(remote_.values.data(), column * remote_.ends.size() + remote_.of(child), precision);
  }
  return values;
}

// To give the same result as one process, the masses are mapped to positions in two steps, and only the second adds the
// resampler's random offset.
void Slice::resample_into(Population& to, const Slice& its_slice, const ParentReader& parents, Resampler resampler,
                          const Tick& tick, const PhiloxKey& key) const {
  ChildGrid bare(totals_.mass, its_slice.whole, false, 0);
  bare.offset = 0;
  const ChildGrid child_grid(bare.position(totals_.mass), its_slice.whole, resampler == Resampler::Stratified,
                             grid_bits(tick, key));
  const auto children_before = [&](std::uint64_t position) {
    return child_grid.children_before(child_grid.position(position));
  };
  const bool alone = ranks.size() == 1;
  OutgoingParents leaving(*this, parents, bare, children_before,
                          alone ? std::vector<Extent>{{its_slice.first, its_slice.count}} : shares_of(its_slice));
  leaving.send(0, blocks_in(count), alone ? its_slice.first : 0, alone ? its_slice.first + its_slice.count : SIZE_MAX);
  std::vector<std::string_view> messages(leaving.messages.begin(), leaving.messages.end());
  messages.resize(ranks.size(), messages[0]);  // A small filter is whole on every rank, and needs no others.
  RemoteParents remote;
  receive_parents(remote, ranks.exchange(messages), its_slice);

  std::vector<double> values(its_slice.count);
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t parent = 0, child = 0; parent < remote.ends.size(); child = remote.ends[parent++]) {
      std::fill_n(&values[child], remote.ends[parent] - child,
                  load_value(remote.values.data(), column * remote.ends.size() + parent, precision));
    }
    to.write(column, values);
  }
}

void Slice::add_moments(std::size_t entry, std::size_t level, const W::Moments& moments) {
  if (subtrees.size() <= entry) subtrees.resize(entry + 1);
  std::vector<MomentSubtree>& own = subtrees[entry];
  const std::size_t next = own.empty() ? first / block_size : own.back().first + (std::size_t{1} << own.back().level);
  append_subtree(own, {static_cast<std::uint32_t>(next), static_cast<std::uint32_t>(level), moments}, precision);
}

// In the tree of moments.inl a node with no sibling moves up unchanged, so the subtrees that remain are merged from the
// smallest to the largest.
Records::Moments merge_subtrees(std::span<const MomentSubtree> subtrees, Precision precision) {
  std::vector<MomentSubtree> largest;
  for (const MomentSubtree& subtree : subtrees) append_subtree(largest, subtree, precision);
  W::Moments root = largest.back().moments;
  for (std::size_t k = largest.size() - 1; k-- > 0;) root = merged(largest[k].moments, root, precision);
  return {root.centre + root.offset, std::sqrt(root.variance)};
}

std::optional<std::string> obstacle_to_splitting(const Plan& plan) {
  bool reaches_others = false;
  for (const Stage& stage : plan.stages) {
    const Graph graph = compile(*stage.tape);
    reaches_others |= stage.means.has_value();
    for_nodes(graph, 0, [&](Id id) {
      const Node& node = graph[id];
      reaches_others |= node.op == Op::Parent || (node.op == Op::Recall && graph[node.in[1]].op != Op::Particle);
    });
  }
  if (reaches_others) return "its particles look up their ancestors, or each other";
  using enum Resampler;
  if (plan.resampler != Systematic && plan.resampler != ResidualSystematic && plan.resampler != Stratified) {
    return "only the systematic, residual-systematic and stratified resamplers work across ranks";
  }
  return std::nullopt;
}

}  // namespace shoal
