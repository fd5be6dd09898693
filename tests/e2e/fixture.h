#pragma once

#include <gmock/gmock.h>

#include "tests/support/api_server.h"

namespace rollcall::testing {

// The real binary against a real API server. The tests share the server, and each has a namespace
// and a service of its own.
class EndToEnd : public ::testing::Test {
 protected:
  EndToEnd();
  void SetUp() override;

  static ApiServer& api();

  // Starts a collector of this test's namespace, and waits until it has listed everything.
  std::unique_ptr<Process> Collect(const std::string& kubeconfig = api().Kubeconfig());

  // Flags for querying this test's namespace.
  std::string ViaService() const { return " -n " + o.ns() + " --server " + address; }
  std::string Direct(const std::string& kubeconfig = api().Kubeconfig()) const {
    return " -n " + o.ns() + " --kubeconfig " + kubeconfig;
  }
  std::vector<std::string> Grpcurl(const std::string& name, const std::string& timeout) const;

  ClusterApiObjects o;
  Scratch scratch;
  std::unique_ptr<Process> service;
  std::string address;
};

}  // namespace rollcall::testing
