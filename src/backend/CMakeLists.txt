# The choice among the backends. Each folder below this one is a layer of its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(shoal_backend PRIVATE ${sources})
