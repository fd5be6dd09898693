rollcall_library(files SOURCES recording.cc PUBLIC rollcall::provider)
