#include "trace/draw_hook.hpp"

namespace shoal {

DrawHook*& DrawHook::current() {
  thread_local DrawHook* hook = nullptr;
  return hook;
}

}  // namespace shoal
