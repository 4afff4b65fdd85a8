#include "backend/distributed/population.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <shoal/support/digest.hpp>

#include "backend/common/fault.hpp"
#include "backend/distributed/history.hpp"
#include "support/ranks.hpp"

namespace shoal::distributed {
namespace {

template <class T>
std::string_view bytes_in(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// A digest of a script. Ranks compare theirs, because ranks that were given different data or options would silently
// give a wrong result.
std::uint64_t digest_of(const Script& script) {
  std::uint64_t digest = script.seed;
  for (const Tick& tick : script.ticks) {
    digest = digest * 31 + tick.stage + (std::uint64_t{tick.step} << 16) + std::bit_cast<std::uint64_t>(tick.threshold);
  }
  for (const std::string_view bytes : {bytes_in(script.rows), bytes_in(script.filters), bytes_in(script.streams)}) {
    digest = shoal::digest_of(bytes, digest);
  }
  return digest;
}

// Saves or restores a vector of plain structs as raw bytes.
template <class T>
void transfer_plain(Archive& archive, std::vector<T>& values) {
  std::uint64_t count = values.size();
  archive(count);
  values.resize(count);
  archive.block(values.data(), count * sizeof(T));
}

// Copies a part's records, [tick][filter][each], into those of the whole batch.
template <class T>
void place(std::vector<T>& all, const std::vector<T>& part, const Extent& filters, std::size_t batch,
           std::size_t each) {
  const std::size_t run = filters.count * each;
  for (std::size_t tick = 0; tick * run < part.size(); ++tick) {
    std::copy_n(&part[tick * run], run, &all.at((tick * batch + filters.first) * each));
  }
}

}  // namespace

// What a rank reports to the others about one of its parts, after running a script.
struct DistributedPopulation::Outcome {
  Extent filters;
  Records records;
  std::vector<Tally> tallies;
  std::vector<std::vector<MomentSubtree>> subtrees;
  std::optional<std::tuple<std::size_t, std::size_t, std::size_t, std::string>> fault;  // step, filter, particle, cause

  void serialize(Archive& archive) {
    archive(filters, subtrees, fault);
    transfer_plain(archive, records.entries);
    transfer_plain(archive, records.moments);
    transfer_plain(archive, tallies);
  }
};

DistributedPopulation::DistributedPopulation(std::shared_ptr<const Backend> local, Layout layout)
    : Population(layout.shape), local_(std::move(local)), layout_(std::move(layout)), tallies_(shape.filters) {
  layout_.ranks.run([&] {
    for (const Layout::Part& part : layout_.parts) {
      if (split())
        slices_.push_back(std::make_shared<Slice>(layout_.ranks, shape.particles, shape.columns, layout_.precision));
      parts_.push_back(split() ? local_->slice(slices_.back()) : local_->population(layout_.shape_of(part)));
    }
  });
}

void DistributedPopulation::check_script(const CompiledPlan& compiled, const Script& script) const {
  require_input(script.streams.size() == shape.filters &&
                    script.filters.size() == shape.filters * script.filter_inputs &&
                    (script.data_sets.empty() || script.data_sets.size() == shape.filters),
                "a script needs a stream, inputs and any data set for each filter");
  const auto* history = dynamic_cast<const DistributedHistory*>(script.history);
  if (history != script.history ||
      (history != nullptr && (history->layout.sharing != layout_.sharing || history->shape.filters != shape.filters))) {
    throw InputError("a population runs only with a history of its own backend and filters");
  }
  if (script.families != nullptr) check_whole(*script.families);
  if (!split()) return;
  const bool inexact = layout_.precision == Precision::Single && shape.particles > 1 << 24;
  if (script.keep_parents) throw InputError("a filter that is split among ranks keeps no parents");
  if (compiled.history_columns > 0 && history != nullptr && (history->shape.particles != shape.particles || inexact)) {
    throw InputError(
        "a filter that is split among ranks needs a history of its own size, and of at most 2^24 particles in single "
        "precision");
  }
}

// A batch of one whole filter lies on rank 0, so only that rank's copy of the families is kept up to date.
void DistributedPopulation::check_whole(const Families& families) const {
  check_families(shape, families);
  if (split()) throw InputError("a filter that is split among ranks cannot follow its particles' families");
}

// The script with only the inputs, streams and history of one part's filters.
Script DistributedPopulation::part_of(const Script& script, std::size_t part) const {
  const Extent filters = layout_.parts[part].filters;
  const auto own = [&](const auto& all, std::size_t each) {
    return all.empty()
               ? all
               : std::vector(all.data() + filters.first * each, all.data() + (filters.first + filters.count) * each);
  };
  Script result = script;
  result.data_sets = own(script.data_sets, 1);
  result.filters = own(script.filters, script.filter_inputs);
  result.streams = own(script.streams, 1);
  if (const auto* history = dynamic_cast<DistributedHistory*>(script.history))
    result.history = history->parts.at(part).get();
  return result;
}

// Runs `work` on each of this rank's parts, and gives the outcomes of all ranks' parts in order of rank. If particles
// failed, it throws the error that a single process would have met first.
std::vector<DistributedPopulation::Outcome> DistributedPopulation::on_parts(
    const Script& script, const std::function<Records(std::size_t, const Script&)>& work) {
  const std::uint64_t digest = digest_of(script) + shape.particles;
  auto reports = collect_values(layout_.ranks, [&] {
    std::vector<Outcome> outcomes(parts_.size());
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      Outcome& outcome = outcomes[k];
      outcome.filters = layout_.parts[k].filters;
      if (split()) slices_[k]->subtrees.clear();
      try {
        outcome.records = work(k, part_of(script, k));
      } catch (const ParticleError& error) {
        outcome.fault = {error.step, outcome.filters.first + error.filter, error.particle, cause_of(error)};
      }
      outcome.tallies = parts_[k]->tallies();
      if (!split()) continue;
      // All slices of a filter have the same records apart from the moments, so only rank 0 sends them.
      if (layout_.ranks.rank() != 0) outcome.records = {}, outcome.tallies = {};
      outcome.records.moments.clear();
      if (layout_.ranks.rank() == slices_[k]->ranks.rank()) outcome.subtrees = std::move(slices_[k]->subtrees);
    }
    return std::pair(digest, std::move(outcomes));
  });

  std::vector<Outcome> all;
  decltype(Outcome::fault) first_fault;
  for (auto& [its_digest, outcomes] : reports) {
    if (its_digest != digest) throw Error(ranks_differ);
    for (Outcome& outcome : outcomes) {
      if (outcome.fault && (!first_fault || outcome.fault < first_fault)) first_fault = outcome.fault;
      place(tallies_, outcome.tallies, outcome.filters, shape.filters, 1);
      all.push_back(std::move(outcome));
    }
  }
  if (!first_fault) return all;
  const auto& [step, filter, particle, cause] = *first_fault;
  throw particle_error(cause, step, filter, particle, shape.filters);
}

Records DistributedPopulation::advance(const CompiledPlan& compiled, const Script& script) {
  check_script(compiled, script);
  const std::vector<Outcome> outcomes =
      on_parts(script, [&](std::size_t part, const Script& own) { return parts_[part]->advance(compiled, own); });
  Records records = blank_records(compiled, script, shape);
  for (const Outcome& outcome : outcomes) {
    place(records.entries, outcome.records.entries, outcome.filters, shape.filters, 1);
    place(records.moments, outcome.records.moments, outcome.filters, shape.filters, records.monitors);
  }
  std::vector<MomentSubtree> tree;
  for (std::size_t filter = 0; split() && filter < shape.filters; ++filter) {
    for (std::size_t entry = 0; entry < outcomes[filter].subtrees.size(); ++entry) {
      tree.clear();
      for (std::size_t k = filter; k < outcomes.size() && entry < outcomes[k].subtrees.size(); k += shape.filters) {
        tree.insert(tree.end(), outcomes[k].subtrees[entry].begin(), outcomes[k].subtrees[entry].end());
      }
      const std::size_t at = entry / records.monitors * shape.filters + filter;
      if (tree.empty() || !(records.entries[at].ess > 0)) continue;
      records.moments[at * records.monitors + entry % records.monitors] = merge_subtrees(tree, layout_.precision);
    }
  }
  return records;
}

void DistributedPopulation::reset() {
  for (const auto& part : parts_) part->reset();
  tallies_.assign(shape.filters, {});
}

void DistributedPopulation::read_at(std::size_t column, std::size_t first, std::span<double> values) const {
  check_places(shape, column, first, values.size());
  layout_.gather(first, values, [&](auto part, auto place, auto own) { parts_[part]->read_at(column, place, own); });
}

void DistributedPopulation::write_at(std::size_t column, std::size_t first, std::span<const double> values) {
  check_written(shape, column, first, values);
  layout_.for_held(layout_.ranks.rank(), first, values,
                   [&](auto part, auto place, auto own) { parts_[part]->write_at(column, place, own); });
}

void DistributedPopulation::transfer(Archive& archive, std::size_t column) {
  if (archive.annex() == nullptr) return Population::transfer(archive, column);
  layout_.transfer(
      archive, [&](auto part, auto place, auto own) { parts_[part]->read_at(column, place, own); },
      [&](auto part, auto place, auto own) { parts_[part]->write_at(column, place, own); });
}

void DistributedPopulation::fill(std::size_t column, std::span<const double> values, std::size_t filter) {
  check_fill(shape, column, filter, values);
  for (std::size_t k = 0; k < parts_.size(); ++k) {
    const auto [first, count] = layout_.parts[k].filters;
    if (filter == all_filters) parts_[k]->fill(column, values.subspan(first, count), all_filters);
    if (filter >= first && filter < first + count) parts_[k]->fill(column, values, filter - first);
  }
}

void DistributedPopulation::set_tallies(std::span<const Tally> tallies) {
  if (tallies.size() != shape.filters) throw InputError("a population needs one tally for each filter");
  tallies_ = std::vector(tallies.begin(), tallies.end());
  for (std::size_t k = 0; k < parts_.size(); ++k) {
    parts_[k]->set_tallies(std::span(tallies_).subspan(layout_.parts[k].filters.first, layout_.parts[k].filters.count));
  }
}

std::vector<std::uint32_t> DistributedPopulation::parents() const {
  if (split()) throw InputError("a filter that is split among ranks keeps no parents");
  std::vector<double> places(shape.filters * shape.particles);
  layout_.gather(0, places,
                 [&](auto part, auto, auto own) { std::ranges::copy(parts_[part]->parents(), own.begin()); });
  return {places.begin(), places.end()};
}

const DistributedPopulation& DistributedPopulation::like_this(const Population& other) const {
  const auto* shared = dynamic_cast<const DistributedPopulation*>(&other);
  if (shared != nullptr && shared != this && shared->layout_.sharing == layout_.sharing) return *shared;
  throw InputError("particles are copied between two populations of the same backend");
}

void DistributedPopulation::copy_filters(const Population& source, std::span<const Transfer> transfers) {
  const std::vector<Transfer> lasting = lasting_transfers(source, *this, transfers);
  const DistributedPopulation& from = like_this(source);
  std::vector<Tally> tallies = tallies_;
  for (const Transfer& transfer : lasting) tallies[transfer.to] = from.tallies_[transfer.from];
  layout_.ranks.run([&] {
    if (!split()) return send_filters(from, lasting);
    for (const Transfer& transfer : lasting) parts_[transfer.to]->copy_filters(*from.parts_[transfer.from], {{{0, 0}}});
  });
  set_tallies(tallies);
}

// A filter is sent once to each rank that needs it. The filters that are sent pass through a small population at each
// end, so that a device is read and written once for each column.
void DistributedPopulation::send_filters(const DistributedPopulation& source, std::span<const Transfer> transfers) {
  const Communicator& ranks = layout_.ranks;
  const auto within = [](const DistributedPopulation& batch, std::size_t f) {
    return f - batch.layout_.parts[0].filters.first;
  };
  std::vector<Transfer> staying, packing, unpacking;
  std::map<std::pair<std::size_t, std::size_t>, std::vector<std::size_t>> leaving,
      arriving;  // by other rank and filter
  for (const auto [from, to] : transfers) {
    const std::size_t sender = source.layout_.holder_of(from), receiver = layout_.holder_of(to);
    if (sender == ranks.rank() && receiver == sender) staying.push_back({within(source, from), within(*this, to)});
    if (sender == ranks.rank() && receiver != sender) leaving[{receiver, from}];
    if (receiver == ranks.rank() && receiver != sender) arriving[{sender, from}].push_back(within(*this, to));
  }
  if (!staying.empty()) parts_[0]->copy_filters(*source.parts_[0], staying);

  const std::size_t row = shape.particles * sizeof(double);
  const auto column_at = [&](std::size_t k) { return k < shape.columns ? k : log_weights; };
  std::vector<std::string> messages(ranks.size());
  if (!leaving.empty()) {
    for (const auto& [route, places] : leaving) packing.push_back({within(source, route.second), packing.size()});
    const auto packed = local_->population({packing.size(), shape.particles, shape.columns});
    packed->copy_filters(*source.parts_[0], packing);
    for (std::size_t k = 0; k <= shape.columns; ++k) {
      const std::vector<double> values = packed->read(column_at(k));
      std::size_t place = 0;
      for (const auto& [route, places] : leaving)
        messages[route.first].append(bytes_in(values).substr(row * place++, row));
    }
  }
  messages = ranks.exchange({messages.begin(), messages.end()});
  if (arriving.empty()) return;

  const auto packed = local_->population({arriving.size(), shape.particles, shape.columns});
  std::vector<double> values(arriving.size() * shape.particles);
  std::vector<std::size_t> done(ranks.size());
  for (std::size_t k = 0; k <= shape.columns; ++k) {
    std::size_t place = 0;
    for (const auto& [route, places] : arriving) {
      done[route.first] +=
          messages[route.first].copy(reinterpret_cast<char*>(values.data()) + row * place, row, done[route.first]);
      for (std::size_t j = 0; k == 0 && j < places.size(); ++j) unpacking.push_back({place, places[j]});
      ++place;
    }
    packed->write(column_at(k), values);
  }
  parts_[0]->copy_filters(*packed, unpacking);
}

void DistributedPopulation::resample_from(Population& source, Resampler resampler, const Script& script) {
  const BoundScript checked(source, *this, script);
  const DistributedPopulation& from = like_this(source);
  if (const auto obstacle = split() ? obstacle_to_splitting({.resampler = resampler}) : std::nullopt)
    throw InputError(*obstacle);
  on_parts({.ticks = script.ticks, .seed = script.seed, .streams = script.streams},
           [&](std::size_t part, const Script& own) {
             parts_[part]->resample_from(*from.parts_[part], resampler, own);
             return Records();
           });
}

}  // namespace shoal::distributed
