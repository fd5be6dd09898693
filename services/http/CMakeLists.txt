rollcall_library(http SOURCES http_client.cc PUBLIC rollcall::common PRIVATE CURL::libcurl)
