# The smallest provider that has a cloud API. The tests build a second `rollcall` with it, to show
# that a cloud needs no change outside its folder.
rollcall_library(example SOURCES kinds.h provider.cc PUBLIC rollcall::provider)
rollcall_library(example_client
  SOURCES client/cloud.cc
  PUBLIC rollcall::provider
  PRIVATE rollcall::example rollcall::http_client)
