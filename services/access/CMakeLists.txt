rollcall_library(access
  SOURCES certificates.cc gatekeeper.cc tokens.cc
  PUBLIC rollcall::fleet
  PRIVATE OpenSSL::Crypto spdlog::spdlog)
