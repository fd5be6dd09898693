rollcall_proto_library(gke_payload ROOT ${CMAKE_CURRENT_SOURCE_DIR}/.. FILES gke/payload.proto)
rollcall_library(gke
  SOURCES codes.h kinds.h lag_cause.cc provider.cc read.cc rules.cc schedule.cc
  PUBLIC rollcall::provider rollcall::gke_payload)

rollcall_library(gke_client
  SOURCES client/api.cc client/cloud.cc client/credentials.cc client/credentials_file.cc
          client/jwt.cc client/poller.cc
  PUBLIC rollcall::http_credentials rollcall::provider
  PRIVATE rollcall::gke OpenSSL::Crypto)
