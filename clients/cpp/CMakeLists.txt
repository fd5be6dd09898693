rollcall_library(client
  SOURCES channel.cc remote_client.cc
  PUBLIC rollcall::interfaces
  PRIVATE rollcall::access rollcall::rpc)

rollcall_library(sync_link
  SOURCES sync_link.cc
  PUBLIC rollcall::collector
  PRIVATE rollcall::client rollcall::rpc)
