rollcall_library(client INSTALLED
  SOURCES channel.cc remote_client.cc
  PUBLIC rollcall::interfaces
  PRIVATE rollcall::certificates rollcall::rpc absl::hash absl::random_random)

rollcall_library(sync_stream
  SOURCES sync_stream.cc
  PUBLIC rollcall::client rollcall::collector
  PRIVATE rollcall::rpc)

# Never built here: this only tells the linter how. The tests build it against an installation.
add_executable(rollcall_client_example EXCLUDE_FROM_ALL example/gate.cc)
target_link_libraries(rollcall_client_example PRIVATE rollcall::client)
