rollcall_library(http
  SOURCES http_client.cc
  PUBLIC rollcall::base absl::synchronization
  PRIVATE absl::cleanup CURL::libcurl)
