#pragma once

#include <memory>
#include <string>

namespace shoal {

// Keeps other processes from a checkpoint's path while the result, or a copy, lives. It is an InputError if another
// has it. The system frees the lock of a process that is killed. Null where the folder cannot hold a lock.
std::shared_ptr<const void> lock_checkpoint(const std::string& path);

}  // namespace shoal
