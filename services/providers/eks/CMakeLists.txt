rollcall_proto_library(eks_payload ROOT ${CMAKE_CURRENT_SOURCE_DIR}/.. FILES eks/payload.proto)
rollcall_library(eks
  SOURCES codes.h kinds.h provider.cc read.cc rules.cc updates.cc
  PUBLIC rollcall::provider rollcall::eks_payload)

rollcall_library(eks_client
  SOURCES client/api.cc client/cloud.cc client/credentials.cc client/poller.cc client/sigv4.cc
  PUBLIC rollcall::http_credentials rollcall::provider
  PRIVATE rollcall::eks OpenSSL::Crypto)
