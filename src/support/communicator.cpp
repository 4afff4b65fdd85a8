// Collective calls among ranks, in which an error on one rank cannot leave the others waiting.
//
// Every collective call is the same kind of round, in which each rank sends a status to all the others. A rank that
// leaves run(), by a return or an exception, keeps joining rounds to say so until all the others have left too. A rank
// that is still working when it receives such a status throws PeerLeft, and so leaves as well.

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <shoal/support/checkpoint.hpp>
#include <shoal/support/communicator.hpp>
#include <utility>

#include "support/mpi/transport.hpp"
#include "support/ranks.hpp"

namespace shoal {
namespace {

// How a rank left run(). Followed means that it left only because another rank had. A message's status is `at_work`, or
// else depth * endings + its sender's Ending, where depth is the nesting of the run() that the sender is leaving.
enum Ending : std::uint8_t { Returned, Failed, BadInput, Stopped, Followed, endings };
constexpr std::uint64_t at_work = UINT64_MAX;

thread_local const Communicator* current_ranks = nullptr;
std::atomic<int> runs_under_way = 0;

// Thrown on a rank that is still working when another rank leaves the job.
class PeerLeft : public Error {
 public:
  PeerLeft() : Error("another rank has left the job") {}
};

Ending ending_of(const mpi::Message& message) { return static_cast<Ending>(message.status % endings); }

std::pair<Ending, std::string> describe(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const PeerLeft&) {
    return {Followed, ""};
  } catch (const InputError& error) {
    return {BadInput, error.what()};
  } catch (const Interrupted& error) {
    return {Stopped, error.what()};
  } catch (const std::bad_alloc&) {
    return {Failed, "the host ran out of memory"};
  } catch (const std::exception& error) {
    return {Failed, error.what()};
  } catch (...) {
    return {Failed, "an unknown exception was thrown"};
  }
}

[[noreturn]] void throw_like(const mpi::Message& message, std::size_t rank) {
  const std::string text = rank == 0 ? message.body : fmt::format("on rank {}: {}", rank, message.body);
  if (ending_of(message) == BadInput) throw InputError(text);
  if (ending_of(message) == Stopped) throw Interrupted(text);
  throw Error(text);
}

}  // namespace

struct Communicator::State {
  std::unique_ptr<mpi::Transport> transport;
  Node node;
  std::uint64_t depth = 0;
};

Communicator::Communicator() = default;

Communicator::Communicator(ompi_communicator_t* communicator) : state_(new State{mpi::duplicate(communicator)}) {
  state_->node = mpi::find_node(*this);
}

const Communicator& Communicator::launched() {
  // The communicator is never destroyed, so that a rank that calls exit() does not wait for the others.
  static const Communicator* const ranks = [] {
    auto made = std::make_unique<Communicator>();
    if (mpi::was_launched()) {
      made->state_.reset(new State{mpi::world([] { return runs_under_way > 0; })});
      mpi::check_all_joined(*made);
      mpi::undo_default_binding(*made);
      made->state_->node = mpi::find_node(*made);
    }
    return made.release();
  }();
  return *ranks;
}

const Communicator& Communicator::current() {
  static const Communicator alone;
  return current_ranks != nullptr ? *current_ranks : alone;
}

std::size_t Communicator::rank() const { return state_ ? state_->transport->rank : 0; }
std::size_t Communicator::size() const { return state_ ? state_->transport->size : 1; }
Communicator::Node Communicator::node() const { return state_ ? state_->node : Node(); }
Communicator::Traffic Communicator::traffic() const { return state_ ? state_->transport->traffic : Traffic(); }

std::vector<std::string> Communicator::exchange(const std::vector<std::string_view>& messages) const {
  if (messages.size() != size()) throw InputError("an exchange needs one message for each rank");
  if (size() == 1) return {std::string(messages[0])};
  std::vector<std::string> received;
  received.reserve(size());
  for (mpi::Message& message : state_->transport->round(at_work, messages)) {
    if (message.status != at_work) throw PeerLeft();
    received.push_back(std::move(message.body));
  }
  return received;
}

void Communicator::run(const std::function<void()>& work) const {
  collect([&] {
    work();
    return std::string();
  });
}

std::vector<std::string> Communicator::collect(const std::function<std::string()>& work) const {
  const Communicator* const outer = std::exchange(current_ranks, this);
  const std::uint64_t depth = state_ ? state_->depth++ : 0;
  ++runs_under_way;
  std::pair<Ending, std::string> own = {Returned, ""};
  std::exception_ptr failure;
  try {
    own.second = work();
  } catch (...) {
    own = describe(failure = std::current_exception());
  }
  std::vector<mpi::Message> replies;
  const auto inside = [&](const mpi::Message& message) { return message.status / endings > depth; };
  while (size() > 1 && (replies.empty() || std::ranges::any_of(replies, inside))) {
    replies = state_->transport->round(depth * endings + own.first, std::vector<std::string_view>(size(), own.second));
  }
  --runs_under_way;
  if (state_) state_->depth = depth;
  current_ranks = outer;

  if (size() == 1) {
    if (failure) std::rethrow_exception(failure);
    return {std::move(own.second)};
  }
  if (std::ranges::any_of(replies, [&](const mpi::Message& message) { return message.status / endings < depth; })) {
    throw PeerLeft();
  }
  for (std::size_t rank = 0; rank < size(); ++rank) {
    const Ending ending = ending_of(replies[rank]);
    if (ending == Returned || ending == Followed) continue;
    if (own == std::pair(ending, replies[rank].body) && rank == 0) std::rethrow_exception(failure);
    throw_like(replies[rank], rank);
  }
  std::vector<std::string> results;
  results.reserve(size());
  for (mpi::Message& message : replies) {
    if (ending_of(message) == Followed) throw Error(ranks_differ);
    results.push_back(std::move(message.body));
  }
  return results;
}

}  // namespace shoal
