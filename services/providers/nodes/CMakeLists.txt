rollcall_proto_library(nodes_payload ROOT ${CMAKE_CURRENT_SOURCE_DIR}/.. FILES nodes/payload.proto)
rollcall_library(nodes
  SOURCES evidence.cc groups.cc provider.cc rules.cc server_version.cc
  PUBLIC rollcall::provider rollcall::nodes_payload)
