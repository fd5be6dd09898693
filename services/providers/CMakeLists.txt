# To add a provider, add its folder's name here.
set(providers aks cluster_api eks gke karpenter openshift workloads nodes declared)

add_subdirectory(common)
foreach(provider IN LISTS providers)
  add_subdirectory(${provider})
endforeach()

list(TRANSFORM providers PREPEND services/providers/ OUTPUT_VARIABLE folders)
set(ROLLCALL_PROVIDER_FOLDERS ${folders} CACHE INTERNAL "")
rollcall_provider_table(${ROLLCALL_GENERATED}/builtin_providers.cc libraries ${folders})
rollcall_library(builtin_providers
  SOURCES builtin.h ${ROLLCALL_GENERATED}/builtin_providers.cc
  PUBLIC rollcall::provider
  PRIVATE ${libraries})
