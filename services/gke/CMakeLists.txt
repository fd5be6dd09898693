rollcall_library(gke_client
  SOURCES api.cc credentials.cc jwt.cc
  PUBLIC rollcall::common rollcall::http
  PRIVATE OpenSSL::Crypto)
