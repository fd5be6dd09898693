rollcall_proto_library(cluster_api_payload
  ROOT ${CMAKE_CURRENT_SOURCE_DIR}/.. FILES cluster_api/payload.proto)
rollcall_library(cluster_api
  SOURCES codes.h describe.cc kinds.h provider.cc read.cc
          rules/cluster.cc rules/control_plane.cc rules/deployment.cc rules/in_place.cc
          rules/machine.cc rules/machine_pool.cc rules/pool.cc rules/rules.h rules/topology.cc
  PUBLIC rollcall::provider
  PRIVATE rollcall::cluster_api_payload)
