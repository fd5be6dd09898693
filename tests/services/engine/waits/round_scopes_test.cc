// A round asks for no more than the verdict has read, and never for less.

#include "services/engine/waits/round_scopes.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;
using Objects = ClusterApiObjects;

class RoundScopes : public ::testing::Test {
 protected:
  RoundScopes() {
    o.AddWholeCluster();
    o.AddDeployment("gpu", 1);
  }

  // Each scope of the request, as "KIND NAMES LABEL_VALUES".
  std::vector<std::string> Requested(const std::string& words, Detail detail = Detail::kSummary) {
    Simulation simulation;
    simulation.Collect("eu", o);
    const v1::GetVerdictRequest request = ParseRequest(words);
    const Query query =
        Must(Query::Parse(request.targets(), request.requirements(), BuiltinProviders()));
    const QueryResult result =
        Must(EvaluateQuery(BuiltinProviders(), simulation.engine().fleet(), query, detail, Now()));
    const v1::ConfirmationRequest round = ToConfirmationRequest(result.scopes_to_confirm.at("eu"));
    // A replica forwards the request unchanged.
    EXPECT_EQ(ToConfirmationRequest(ScopesOf(round)).DebugString(), round.DebugString());
    std::vector<std::string> scopes;
    for (const v1::Scope& scope : round.scopes()) {
      scopes.push_back(absl::StrCat(scope.kind(), " [", absl::StrJoin(scope.names(), ","), "] [",
                                    absl::StrJoin(scope.label_values(), ","), "]"));
    }
    return scopes;
  }

  Objects o{Objects::kV1beta2};
};

TEST_F(RoundScopes, DeploymentsAreConfirmedByNameAndTheirMachinesByLabel) {
  EXPECT_THAT(Requested("md/workers md/gpu"),
              ::testing::UnorderedElementsAre(
                  "Node [] []", "Machine [] [gpu,workers]", "MachineSet [] [gpu,workers]",
                  "MachineDeployment [gpu,workers] []", "Cluster [] []"));
}

TEST_F(RoundScopes, AnythingThatReadsOtherPoolsListsThemAll) {
  const std::vector<std::string> whole = {"Machine [] []", "MachineSet [] []",
                                          "MachineDeployment [] []"};
  for (const char* words : {"cluster/edge", "md/workers cluster/edge", "fleetclusters --all"})
    EXPECT_THAT(Requested(words), IsSupersetOf(whole)) << words;
  EXPECT_THAT(Requested("md/workers", Detail::kPreflight), IsSupersetOf(whole));
  EXPECT_THAT(Requested("md --all"), Contains("MachineDeployment [] []"));
}

TEST_F(RoundScopes, AnAdoptedMachineWithAnotherPoolsLabelIsNotLeftOut) {
  o["workers-a-1"]["metadata"]["labels"]["cluster.x-k8s.io/deployment-name"] = "gpu";
  EXPECT_THAT(Requested("md/workers"), Contains("Machine [] []"));
}

}  // namespace
}  // namespace rollcall::testing
