#pragma once
/// \file
/// \ingroup support
/// The processes that share a job: this one alone, or the ranks of an MPI communicator.

#include <cstdint>
#include <functional>
#include <memory>
#include <shoal/support/archive.hpp>
#include <string>
#include <string_view>
#include <vector>

/// What Open MPI's `MPI_Comm` points to.
struct ompi_communicator_t;

namespace shoal {

/// A group of processes, called ranks, that all run the same code on the same input.
///
///     Communicator(MPI_COMM_WORLD).run([&] { result = filter(model, data, options); });
///
/// Every rank must make the same calls in the same order. Copies are the same group; use it from one thread at a time.
class Communicator {
 public:
  /// The ranks on this computer.
  struct Node {
    std::size_t rank = 0;   ///< This rank's index among them.
    std::size_t size = 1;   ///< How many they are.
    std::size_t cores = 0;  ///< This rank's share of the cores that it may run on; 0 for all of them.
  };
  /// What one rank has sent to the others.
  struct Traffic {
    std::uint64_t rounds = 0;    ///< The number of collective exchanges.
    std::uint64_t messages = 0;  ///< One to each other rank in a round, and one more if it carries over 32 bytes.
    std::uint64_t bytes = 0;     ///< The bytes in those messages.
  };

  /// This process alone.
  Communicator();
  /// The ranks of an `MPI_Comm` of Open MPI, which the program initialises and finalises. shoal uses a duplicate.
  explicit Communicator(ompi_communicator_t* communicator);

  /// The ranks that `mpirun` or `srun` started. With no launcher, or with SHOAL_MPI=off, it is this process alone, and
  /// MPI is never loaded. \throws InputError if there are several ranks and MPI cannot be used.
  static const Communicator& launched();
  /// The communicator whose run() this thread is inside, or else this process alone.
  static const Communicator& current();

  std::size_t rank() const;  ///< This process's rank, counted from 0.
  std::size_t size() const;  ///< The number of ranks.
  Node node() const;         ///< The ranks on this computer.
  Traffic traffic() const;   ///< What this rank has sent so far.

  /// Calls `work` on every rank, and shares among them the jobs that it starts. If it throws on any rank, this throws
  /// on all of them, with the message of the first.
  void run(const std::function<void()>& work) const;
  /// As run(), and gives what `work` returned on each rank.
  std::vector<std::string> collect(const std::function<std::string()>& work) const;

  /// Sends one message to each rank, and gives the one from each. Call it inside run(), so that an error on one rank
  /// cannot leave the others waiting.
  std::vector<std::string> exchange(const std::vector<std::string_view>& messages) const;

  /// Each rank's value, of a type that an Archive takes.
  template <class T>
  std::vector<T> gather(T own) const {
    if (size() == 1) return {std::move(own)};
    Archive sent;
    sent(own);
    std::vector<T> all;
    for (std::string& bytes : exchange(std::vector<std::string_view>(size(), sent.bytes()))) {
      T value = {};
      Archive(std::move(bytes))(value);
      all.push_back(std::move(value));
    }
    return all;
  }

  /// Rank 0's value, for whatever depends on the clock or on chance.
  template <class T>
  T agreed(T own) const {
    return size() == 1 ? own : T(gather(std::move(own))[0]);
  }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace shoal
