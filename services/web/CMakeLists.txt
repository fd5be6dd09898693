rollcall_library(web
  SOURCES web_server.cc
  PUBLIC rollcall::access
  PRIVATE PkgConfig::httplib OpenSSL::SSL)
