rollcall_proto_library(gke_payload ROOT ${CMAKE_CURRENT_SOURCE_DIR}/.. FILES gke/payload.proto)
rollcall_library(gke
  SOURCES lag_cause.cc provider.cc read.cc rules.cc schedule.cc
  PUBLIC rollcall::provider rollcall::gke_payload)

rollcall_library(gke_client
  SOURCES client/api.cc client/credentials.cc client/jwt.cc
  PUBLIC rollcall::common rollcall::http_client
  PRIVATE OpenSSL::Crypto)
