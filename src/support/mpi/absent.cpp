// Stands in for open_mpi.cpp in a build without MPI.

#include <shoal/support/error.hpp>

#include "support/mpi/transport.hpp"

namespace shoal::mpi {

std::unique_ptr<Transport> duplicate(ompi_communicator_t*) {
  throw InputError("several ranks need MPI, and shoal was built with SHOAL_WITH_MPI off");
}

std::unique_ptr<Transport> world(bool (*)()) { return duplicate(nullptr); }

}  // namespace shoal::mpi
