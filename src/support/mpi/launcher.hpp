#pragma once
// Detects whether mpirun or srun started this process, and which cores they have given it.

#include <shoal/support/communicator.hpp>

namespace shoal::mpi {

// Whether this process is one of several ranks. It is an InputError if it is one of several tasks that Open MPI cannot
// join.
bool was_launched();

// Under a launcher that it does not understand, Open MPI gives each task a world of its own. That is an InputError.
void check_all_joined(const Communicator& ranks);

// Unless it is told otherwise, mpirun may tie each rank to one core, and leave all the others idle. This
// lets the rank use every core that the launcher may.
void undo_default_binding(const Communicator& ranks);

// Finds the ranks that run on this computer, and this rank's share of its cores.
Communicator::Node find_node(const Communicator& ranks);

}  // namespace shoal::mpi
