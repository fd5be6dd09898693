rollcall_library(files SOURCES documents.cc recording.cc PUBLIC rollcall::provider)
