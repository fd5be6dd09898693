rollcall_library(workloads SOURCES provider.cc read.cc rules.cc PUBLIC rollcall::provider)
