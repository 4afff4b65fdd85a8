file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(shoal_cli PRIVATE ${sources})
shoal_link(shoal_cli Boost::program_options)
