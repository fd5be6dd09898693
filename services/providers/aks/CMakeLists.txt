rollcall_proto_library(aks_payload ROOT ${CMAKE_CURRENT_SOURCE_DIR}/.. FILES aks/payload.proto)
rollcall_library(aks
  SOURCES codes.h kinds.h provider.cc read.cc rules.cc schedule.cc
  PUBLIC rollcall::provider rollcall::aks_payload)

rollcall_library(aks_client
  SOURCES client/api.cc client/cloud.cc client/credentials.cc client/poller.cc
  PUBLIC rollcall::http_credentials rollcall::provider
  PRIVATE rollcall::aks)
