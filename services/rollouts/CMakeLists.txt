rollcall_library(rollouts SOURCES pace.cc roster.cc tracking.cc PUBLIC rollcall::provider)
