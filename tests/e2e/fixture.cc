#include "tests/e2e/fixture.h"

#include "services/common/files.h"
#include "services/common/text.h"

namespace rollcall::testing {

EndToEnd::EndToEnd() : o(ClusterApiObjects::kV1beta2, "test-" + RandomId().substr(0, 8)) {
  o.AddWholeCluster();
}

void EndToEnd::SetUp() {
  const std::string missing = IsOnPath("grpcurl") ? ApiServer::MissingProgram() : "grpcurl";
  ASSERT_TRUE(missing.empty() || Environment("CI").empty()) << missing << " is not on PATH";
  if (!missing.empty()) GTEST_SKIP() << missing << " is not on PATH; ./dev test says how to get it";
  api().Apply(o);
  service = std::make_unique<Process>(
      RollcallCommand("serve --listen 127.0.0.1:0 --db " + scratch.Path("rollcall.db")));
  address = AwaitAddress(*service);
}

ApiServer& EndToEnd::api() {
  static const std::unique_ptr<ApiServer> server = [] {
    auto started = std::make_unique<ApiServer>();
    started->InstallClusterApi();
    return started;
  }();
  return *server;
}

std::unique_ptr<Process> EndToEnd::Collect(const std::string& kubeconfig) {
  auto collector = std::make_unique<Process>(
      RollcallCommand("collect --source test --server " + address + Direct(kubeconfig)));
  const bool listed = Eventually([this] {
    const std::string sources = Rollcall("sources --server " + address).out;
    return sources.find("watching") != std::string::npos &&
           sources.find("listing") == std::string::npos;
  });
  if (!listed) throw std::runtime_error("the collector did not start: " + collector->Err());
  return collector;
}

std::vector<std::string> EndToEnd::Grpcurl(const std::string& name,
                                           const std::string& timeout) const {
  const json request = {
      {"timeout", timeout},
      {"targets",
       json::array({{{"kind", "machinedeployment"}, {"namespace", o.ns()}, {"name", name}}})}};
  return {"grpcurl",      "-plaintext", "-d",
          request.dump(), address,      "rollcall.v1.FleetService/WaitForReady"};
}

}  // namespace rollcall::testing
