rollcall_library(local
  SOURCES direct_client.cc file_client.cc playback.cc stepped_link.cc
  PUBLIC rollcall::history rollcall::feeds
  PRIVATE rollcall::sqlite_store)
