rollcall_library(kube
  SOURCES api.cc cluster_watch.cc credentials.cc discovery.cc kubeconfig.cc reflector.cc
          watch_stream.cc
  PUBLIC rollcall::common rollcall::http
  PRIVATE spdlog::spdlog)
