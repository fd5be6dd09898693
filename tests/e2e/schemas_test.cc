// The objects that the rules' tests judge must be ones that a cluster could hold.

#include <filesystem>
#include <set>

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include "services/common/yaml.h"
#include "tests/support/api_server.h"

namespace rollcall::testing {
namespace {

std::set<json> ObjectsThatTestsJudge() {
  const Scratch scratch;
  const std::string tests =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "rollcall_tests";
  const Outcome outcome =
      Process({tests, "--gtest_filter=KarpenterTrap*:KarpenterDeployment*:OpenShift*"},
              {"ROLLCALL_OBJECT_LOG=" + scratch.Path("log")})
          .Finish();
  EXPECT_EQ(outcome.code, 0) << outcome;
  const std::string log = ReadFile(scratch.Path("log"));
  std::set<json> objects;
  for (const absl::string_view line : absl::StrSplit(log, '\n', absl::SkipEmpty())) {
    for (const json& object : json::parse(line)) {
      // The CRDs at hand no longer have this version.
      if (object["apiVersion"] != "karpenter.sh/v1beta1") objects.insert(object);
    }
  }
  return objects;
}

TEST(UpstreamSchemas, AcceptEveryObjectThatTheKarpenterAndOpenShiftTestsJudge) {
  if (UpstreamPath("crds").empty())
    GTEST_SKIP() << "the providers' CRDs are not beside the checkout";
  if (!ApiServer::MissingProgram().empty())
    GTEST_SKIP() << ApiServer::MissingProgram() << " is not on PATH";
  ApiServer api;
  for (const char* provider : {"crds/karpenter", "crds/openshift"}) {
    for (const auto& file : std::filesystem::directory_iterator(UpstreamPath(provider))) {
      if (file.path().extension() != ".yaml") continue;
      for (const YamlDocument& crd : Must(YamlToJson(ReadFile(file.path()))))
        api.Install(json::parse(crd.json));
    }
  }
  const std::set<json> objects = ObjectsThatTestsJudge();
  ASSERT_GT(objects.size(), 100U);
  for (const json& object : objects) EXPECT_EQ(api.Offer(object), "");

  json misspelt = *std::find_if(objects.begin(), objects.end(),
                                [](const json& o) { return o["kind"] == "NodePool"; });
  misspelt["status"]["nodse"] = 1;
  EXPECT_THAT(api.Offer(misspelt), ::testing::HasSubstr("unknown field"));
}

}  // namespace
}  // namespace rollcall::testing
