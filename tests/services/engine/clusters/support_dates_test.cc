#include "services/engine/clusters/support_dates.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "services/common/times.h"
#include "tests/support/environment.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class SupportDatesTest : public ::testing::Test {
 protected:
  SupportDatesTest() { SetVersion("v1.30.4+rke2r1"); }

  void SetVersion(const std::string& version) {
    cluster.mutable_verdict()->mutable_versions()->set_control_plane(version);
  }
  absl::StatusOr<SupportDates> Load(const std::string& text) {
    return SupportDates::Load(text.empty() ? "" : scratch.Write("dates.yaml", text));
  }
  // The support of `cluster`, given a file with this text.
  std::string Applied(const std::string& text = "") {
    v1::FleetCluster copy = cluster;
    Must(Load(text)).Apply(copy);
    if (!copy.has_support()) return "unknown";
    const v1::Support& support = copy.support();
    return absl::StrCat(
        support.origin(), " ", support.version(), " ", FormatUtc(FromProto(support.end_time())),
        support.has_extended_end_time() ? " " + FormatUtc(FromProto(support.extended_end_time()))
                                        : "");
  }

  Scratch scratch;
  v1::FleetCluster cluster;
};

TEST_F(SupportDatesTest, UpstreamsDateIsForTheControlPlaneOrElseTheOldestVersion) {
  cluster.set_oldest_version("1.29");
  EXPECT_EQ(Applied(), "upstream 1.30 2025-07-15T00:00:00Z");
  EXPECT_EQ(Applied("# Nothing yet.\n"), Applied());
  SetVersion("");
  EXPECT_EQ(Applied(), "upstream 1.29 2025-02-28T00:00:00Z");
}

TEST_F(SupportDatesTest, AVersionThatIsNotListedHasNoDate) {
  for (const char* version : {"", "1", "1.3", "1.99.0", "latest"}) {
    SetVersion(version);
    EXPECT_EQ(Applied(), "unknown") << version;
  }
}

TEST_F(SupportDatesTest, AProvidersDatesAreKeptUnlessAnEntryMatches) {
  v1::Support& support = *cluster.mutable_support();
  support.set_origin("cloud");
  support.set_version("1.30");
  support.mutable_extended_end_time()->set_seconds(1);
  EXPECT_THAT(Applied("- {version: 1.3, end: 2030-01-02}"), StartsWith("cloud 1.30"));
  EXPECT_EQ(Applied("- {version: 1.30, end: 2030-01-02}"), "file 1.30 2030-01-02T00:00:00Z");
}

TEST_F(SupportDatesTest, TheFirstMatchWinsAndAReleaseComesBeforeAKubernetesVersion) {
  const std::string file = R"(
- {version: 1.30, end: 2030-01-01, name: both, provider: eks, selector: tier=lts}
- {version: 1.30, end: 2030-01-01, name: provider, provider: eks}
- {version: 1.30, end: 2030-01-01, name: any}
- {version: 4.17, end: 2030-01-01, name: release}
)";
  (*cluster.mutable_labels())["tier"] = "lts";
  EXPECT_THAT(Applied(file), StartsWith("any 1.30"));
  cluster.set_provider("eks");
  EXPECT_THAT(Applied(file), StartsWith("both 1.30"));
  cluster.clear_labels();
  EXPECT_THAT(Applied(file), StartsWith("provider 1.30"));
  cluster.mutable_verdict()->mutable_versions()->set_release("4.17.9");
  EXPECT_THAT(Applied(file), StartsWith("release 4.17"));
}

TEST_F(SupportDatesTest, ReadsJsonAndWindowsFiles) {
  for (const char* text :
       {R"([{"version": 1.30, "end": "2030-01-02", "extended-end": "2031-01-02T03:00:00+02:00"}])",
        "\xEF\xBB\xBF- version: v1.30\r\n  end: 2030-01-02\r\n"
        "  extended-end: 2031-01-02 01:00:00Z\r\n"}) {
    EXPECT_EQ(Applied(text), "file 1.30 2030-01-02T00:00:00Z 2031-01-02T01:00:00Z") << text;
  }
}

TEST_F(SupportDatesTest, AnErrorNamesTheFileTheEntryAndTheCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"1.33", "needs a version and an end"},
      {"{end: 2030-01-02}", "no version"},
      {"{version: 1.33}", "no end"},
      {"{version: 1.33.2, end: 2030-01-02}", "'1.33.2' is not a minor version"},
      {"{version: 1.33, end: 2030-02-30}", "end '2030-02-30' is not a date"},
      {"{version: 1.33, end: 28-06-26}", "end '28-06-26' is not a date"},
      {"{version: 1.33, end: 2030-01-02, extended-end: 2029-01-02}", "before end"},
      {"{version: 1.33, end: 2030-01-02, extended_end: 2031-01-02}", "did you mean extended-end?"},
      {"{version: 1.33, end: 2030-01-02, provider: ''}", "provider is empty"},
      {"{version: 1.33, end: 2030-01-02, selector: {wave: a}}", "such as wave=canary"},
      {"{version: 1.33, end: 2030-01-02, selector: 'wave in (a'}", "selector: "},
      {"version: 1.33\n  end: 2030-01-02\n  version: 1.34", "version is given twice"},
  };
  for (const auto& [entry, cause] : cases) {
    EXPECT_THAT(Load("- {version: 1.32, end: 2030-01-02}\n- " + entry).status().ToString(),
                AllOf(HasSubstr("dates.yaml: entry 2: "), HasSubstr(cause)));
  }
}

TEST_F(SupportDatesTest, RefusesAFileThatIsMissingTooLargeOrNoList) {
  EXPECT_THAT(SupportDates::Load(scratch.Path("absent")).status().ToString(),
              HasSubstr("absent: "));
  EXPECT_THAT(Load("version: 1.33").status().ToString(), HasSubstr("must be a list"));
  EXPECT_THAT(Load(std::string(2'000'000, '#')).status().ToString(), HasSubstr("over 1 MiB"));
  std::string many;
  for (int i = 0; i <= 1000; ++i) many += "- {version: 1.33, end: 2030-01-02}\n";
  EXPECT_THAT(Load(many).status().ToString(), HasSubstr("over 1000 entries"));
}

}  // namespace
}  // namespace rollcall::testing
