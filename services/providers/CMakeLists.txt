add_subdirectory(common)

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
