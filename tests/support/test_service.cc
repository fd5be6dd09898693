#include "tests/support/test_service.h"

#include <absl/strings/str_cat.h>

#include "tests/support/cluster_api_objects.h"

namespace rollcall::testing {

void TestService::Start(const std::string& flags, const std::vector<std::string>& launcher) {
  Kill();
  std::vector<std::string> command =
      RollcallCommand(absl::StrCat("serve --listen ", address_, " --db ", database(), " ", flags));
  command.insert(command.begin(), launcher.begin(), launcher.end());
  process_ = std::make_unique<Process>(command);
  address_ = AwaitAddress(*process_);
}

std::string TestService::NewToken(const std::string& name, const std::string& flags) {
  const Outcome outcome = RunOnDatabase(absl::StrCat("token create ", name, " ", flags));
  if (outcome.code != 0) throw std::runtime_error(outcome.err);
  return scratch_.Write(name + ".token", outcome.out);
}

std::unique_ptr<Process> TestService::Collect(const std::string& source, const Snapshot& objects,
                                              const std::string& flags) {
  const std::string file = scratch_.Write(absl::StrCat(++collectors_, ".json"), objects.AsList());
  return std::make_unique<Process>(RollcallCommand(
      absl::StrCat("collect --source ", source, " -f ", file, " --server ", address_, " ", flags)));
}

Snapshot FinishedPool(const std::string& name, const std::string& ns) {
  ClusterApiObjects objects(ClusterApiObjects::kV1beta2, ns);
  objects.AddCluster();
  objects.AddDeployment(name, 2);
  Snapshot snapshot(ns);
  snapshot.all() = objects.all();
  return snapshot;
}

}  // namespace rollcall::testing
