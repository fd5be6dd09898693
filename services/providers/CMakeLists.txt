rollcall_library(provider
  SOURCES codes.cc envelope.cc findings.cc lag.cc providers.cc reports.cc
  PUBLIC rollcall::fleet)

add_subdirectory(cluster_api)
add_subdirectory(gke)
add_subdirectory(karpenter)
add_subdirectory(nodes)
add_subdirectory(openshift)

rollcall_library(builtin_providers
  SOURCES builtin.cc
  PUBLIC rollcall::provider
  PRIVATE rollcall::cluster_api rollcall::gke rollcall::karpenter rollcall::nodes
          rollcall::openshift)
