rollcall_proto_library(openshift_payload
  ROOT ${CMAKE_CURRENT_SOURCE_DIR}/.. FILES openshift/payload.proto)
rollcall_library(openshift
  SOURCES describe.cc provider.cc provider_spec.cc read_configs.cc read_csr.cc read_machines.cc
          rules/cluster_version.cc rules/config_pool.cc rules/configs.cc rules/control_plane.cc
          rules/joining.cc rules/machine.cc rules/machine_set.cc rules/membership.cc
  PUBLIC rollcall::provider
  PRIVATE rollcall::openshift_payload OpenSSL::Crypto)
