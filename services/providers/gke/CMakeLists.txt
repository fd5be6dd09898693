rollcall_proto_library(gke_payload ROOT ${CMAKE_CURRENT_SOURCE_DIR}/.. FILES gke/payload.proto)
rollcall_library(gke
  SOURCES lag_cause.cc provider.cc read.cc rules.cc schedule.cc
  PUBLIC rollcall::provider rollcall::gke_payload
  PRIVATE rollcall::nodes)
