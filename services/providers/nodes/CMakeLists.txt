rollcall_library(nodes SOURCES provider.cc rules.cc PUBLIC rollcall::provider)
