#pragma once
// What a launcher has done to this process.

#include <shoal/support/communicator.hpp>

namespace shoal::mpi {

// Whether it is one of several ranks. It is an InputError if it is one of several tasks that Open MPI cannot join.
bool was_launched();

// Under a launcher that it does not understand, Open MPI gives each task a world of its own. That is an InputError.
void check_all_joined(const Communicator& ranks);

// Unless it is told otherwise, mpirun may tie each rank to one core, and leave all the others idle.
void undo_default_binding(const Communicator& ranks);

Communicator::Node survey_node(const Communicator& ranks);

}  // namespace shoal::mpi
