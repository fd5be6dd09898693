rollcall_proto_library(openshift_payload
  ROOT ${CMAKE_CURRENT_SOURCE_DIR}/.. FILES openshift/payload.proto)
rollcall_library(openshift
  SOURCES codes.h describe.cc kinds.h provider.cc provider_spec.cc read.h read_configs.cc
          read_csr.cc read_machines.cc
          rules/cluster_version.cc rules/config_pool.cc rules/configs.cc rules/control_plane.cc
          rules/edits.cc rules/joining.cc rules/machine.cc rules/machine_set.cc rules/membership.cc rules/rules.h
          settings.cc
  PUBLIC rollcall::provider
  PRIVATE rollcall::openshift_payload OpenSSL::Crypto)
