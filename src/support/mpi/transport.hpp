#pragma once
// The one collective operation that shoal needs from MPI.

#include <memory>
#include <shoal/support/communicator.hpp>

namespace shoal::mpi {

// What one rank tells another in a round. Every round is the same call of MPI, so a rank that has failed can answer
// whichever one the others are waiting in.
struct Message {
  std::uint64_t status;
  std::string body;
};

class Transport {
 public:
  virtual ~Transport() = default;

  // Sends each rank the status and its own body. A rank that left halfway would strand the others, so a failure aborts.
  virtual std::vector<Message> round(std::uint64_t status, const std::vector<std::string_view>& bodies) noexcept = 0;

  std::size_t rank = 0, size = 1;
  Communicator::Traffic traffic;
};

std::unique_ptr<Transport> duplicate(ompi_communicator_t* communicator);

// Connects to all the job's ranks, and initialises MPI if the program has not. In that case MPI is finalised at exit,
// unless `busy` then says that other ranks may be waiting for this one.
std::unique_ptr<Transport> world(bool (*busy)());

// Whether this process is one of several ranks. It is an InputError if it is one of several tasks that Open MPI cannot
// join.
bool was_launched();

// Throws an InputError if the launched tasks did not join one job. Under a launcher that it does not understand, Open
// MPI runs each task alone.
void check_all_joined(const Communicator& ranks);

// Unless it is told otherwise, mpirun may tie each rank to one core, and leave all the others idle. This
// lets the rank use every core that the launcher may.
void undo_default_binding(const Communicator& ranks);

// Finds the ranks that run on this computer, and this rank's share of its cores.
Communicator::Node find_node(const Communicator& ranks);

}  // namespace shoal::mpi
