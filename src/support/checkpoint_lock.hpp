#pragma once
// The lock that keeps two processes from saving to one checkpoint.

#include <memory>
#include <string>

namespace shoal {

// Locks a checkpoint's path for as long as the result, or a copy of it, lives. It is an InputError if another process
// has the lock. The system frees the lock of a process that is killed. Nothing is locked if the folder cannot hold a
// lock.
std::shared_ptr<const void> lock_checkpoint(const std::string& path);

}  // namespace shoal
