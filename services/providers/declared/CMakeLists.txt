rollcall_proto_library(declared_payload
  ROOT ${CMAKE_CURRENT_SOURCE_DIR}/.. FILES declared/payload.proto)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS builtin.yaml)
file(READ builtin.yaml builtin_yaml)
configure_file(builtin_yaml.cc.in ${ROLLCALL_GENERATED}/declared/builtin_yaml.cc @ONLY)

rollcall_library(declared
  SOURCES definition.cc expressions.cc provider.cc read.cc rules.cc worker_process.cc
          ${ROLLCALL_GENERATED}/declared/builtin_yaml.cc
  PUBLIC rollcall::provider rollcall::declared_payload
  PRIVATE absl::synchronization yaml-cpp ${JQ_LIBRARY})
