// A real API server with objects of every provider, and a real PostgreSQL, for the tests in this
// folder. Prints the path of an administrator's kubeconfig and the database's URL, and runs until
// its standard input ends.
//
// Cluster "edge" is finished in the namespace prod. In the namespace stuck, the last old machine of
// its workers cannot be drained.

#include <iostream>

#include "tests/support/api_server.h"
#include "tests/support/karpenter_objects.h"
#include "tests/support/openshift_objects.h"
#include "tests/support/postgres_server.h"

namespace rollcall::testing {
namespace {

void Serve() {
  ApiServer api;
  api.InstallClusterApi();
  api.InstallKarpenter();
  api.InstallOpenShift();
  api.InstallKind("autoscaling.openshift.io", "v1beta1", "MachineAutoscaler");
  for (const char* kind : {"ServiceMonitor", "PrometheusRule"})
    api.InstallKind("monitoring.coreos.com", "v1", kind);

  ClusterApiObjects finished(ClusterApiObjects::kV1beta2, "prod");
  ClusterApiObjects stuck(ClusterApiObjects::kV1beta2, "stuck");
  for (ClusterApiObjects* objects : {&finished, &stuck}) objects->AddWholeCluster();
  stuck.EditVersion("workers", ClusterApiObjects::kNew);
  stuck.AddSet("workers", "workers-b", 3);
  stuck.Edit("workers-a", {{"replicas", 0}});
  stuck.Remove("workers-a-1");
  stuck.Remove("workers-a-2");
  stuck.MakeDraining(
      "workers-a-0",
      "* Pod shop/cart-0: cannot evict pod as it would violate the pod's disruption budget.");
  KarpenterObjects karpenter;
  OpenShiftObjects openshift;
  for (Snapshot* objects : std::vector<Snapshot*>{&finished, &stuck, &karpenter, &openshift})
    api.Apply(*objects);

  const PostgresServer postgres;
  std::cout << api.Kubeconfig() << "\n" << postgres.url() << std::endl;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
}

}  // namespace
}  // namespace rollcall::testing

int main() {
  try {
    rollcall::testing::Serve();
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
