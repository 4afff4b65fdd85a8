#pragma once
/// \file
/// \ingroup backends
/// A backend whose populations are shared among ranks.

#include <shoal/backend/common/backend.hpp>
#include <shoal/support/communicator.hpp>

namespace shoal {

/// What each rank holds of a batch.
enum class Sharing {
  Filters,   ///< Some of its filters, whole. Any plan can run so.
  Particles  ///< A slice of every filter. Resampling must be systematic or stratified, and no parents are kept.
};

/// A backend that runs each rank's share on `local`, and gives the bits that one process would. Inside
/// Communicator::run(), choose_backend() calls this for you.
///
/// Every rank must make the same calls on it and its populations, and gets the same results and errors. So
/// Population::read() gives every rank all that it asks for.
std::shared_ptr<const Backend> distributed_backend(std::shared_ptr<const Backend> local, const Communicator& ranks,
                                                   Sharing sharing);

}  // namespace shoal
