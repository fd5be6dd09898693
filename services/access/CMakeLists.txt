rollcall_library(certificates INSTALLED
  SOURCES certificates.cc
  PUBLIC rollcall::base
  PRIVATE absl::cleanup OpenSSL::Crypto)

rollcall_library(access
  SOURCES declared_grants.cc gatekeeper.cc renewed_tls.cc tokens.cc
  PUBLIC rollcall::certificates rollcall::fleet
  PRIVATE OpenSSL::Crypto spdlog::spdlog)
