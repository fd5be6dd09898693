# The part that the installed client needs.
rollcall_library(base INSTALLED
  SOURCES address.cc backoff.h files.cc status_macros.h text.cc times.cc
  PUBLIC rollcall::interfaces
  PRIVATE absl::cleanup absl::random_random ZLIB::ZLIB)
target_compile_definitions(rollcall_base PUBLIC $<BUILD_INTERFACE:ROLLCALL_VERSION="${PROJECT_VERSION}">)

rollcall_library(common
  SOURCES compression.cc documents.cc json.cc json_text.cc proto_json.cc selector.cc
          settings_file.cc
          shutdown.cc simulated_clock.h subprocess.cc version.cc yaml.cc
  PUBLIC rollcall::base absl::flat_hash_map absl::flat_hash_set absl::synchronization
         absl::cleanup absl::random_random Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json simdjson::simdjson yaml-cpp PkgConfig::lz4)

rollcall_library(certificates INSTALLED
  SOURCES tls_files.cc
  PUBLIC rollcall::base
  PRIVATE absl::cleanup OpenSSL::Crypto)

rollcall_library(http_client
  SOURCES http/client.cc http/proxy.cc http/retry.h
  PUBLIC rollcall::base absl::synchronization
  PRIVATE absl::cleanup CURL::libcurl)

rollcall_library(http_credentials
  SOURCES http/credentials.cc
  PUBLIC rollcall::common rollcall::http_client)

rollcall_library(listener
  SOURCES listener.cc
  PUBLIC rollcall::base
  PRIVATE spdlog::spdlog Threads::Threads)

rollcall_library(http_server
  SOURCES http/connection.cc http/reloading_tls.cc http/server.cc
  PUBLIC rollcall::certificates absl::synchronization
  PRIVATE rollcall::listener PkgConfig::httplib OpenSSL::SSL spdlog::spdlog)
