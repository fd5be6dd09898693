cmake_minimum_required(VERSION 3.25)
project(Rollcall VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Wait until a Kubernetes node rollout is really finished")

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Libraries.cmake)
include(cmake/Providers.cmake)

add_subdirectory(proto)
add_subdirectory(include)
add_subdirectory(services)
add_subdirectory(storage)
add_subdirectory(clients)

include(cmake/Install.cmake)
include(cmake/Packages.cmake)

option(ROLLCALL_BUILD_TESTS "Build the tests and benchmarks" ON)
if(ROLLCALL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
