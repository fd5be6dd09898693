rollcall_library(local
  SOURCES direct_client.cc file_client.cc local_clients.h playback.cc stepped_stream.cc
  PUBLIC rollcall::engine rollcall::file_feed rollcall::history
  PRIVATE rollcall::reports rollcall::sqlite_store)
