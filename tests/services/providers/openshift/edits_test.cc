// Edits to MachineConfigs whose contents can be compared with the rendered config.

#include "tests/support/openshift_objects.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class ConfigEdit : public ::testing::Test {
 protected:
  ConfigEdit() {
    o.Patch("00-worker", R"({"spec": {"kernelArguments": ["quiet"], "config": {
      "storage": {"files": [{"path": "/etc/motd", "mode": 420, "contents": {"source": "data:,a"}}]},
      "systemd": {"units": [{"name": "a.service", "enabled": true, "contents": "[Unit]",
                             "dropins": [{"name": "10.conf", "contents": "[Service]"}]}]},
      "passwd": {"users": [{"name": "core", "sshAuthorizedKeys": ["one", "two"]}]}}}})");
    json& rendered = o.AddMachineConfig("rendered-worker-1", "");
    rendered["spec"] = Spec();
    // What the renderer adds.
    rendered["spec"].update(
        {{"kernelType", "default"}, {"osImageURL", "release"}, {"fips", false}});
    File("rendered-worker-1")["overwrite"] = true;
  }

  json& Spec(const std::string& name = "00-worker") { return o[name]["spec"]; }
  json& File(const std::string& name) { return Spec(name)["config"]["storage"]["files"][0]; }
  void AddSource(const std::string& name, const std::string& role, const std::string& contents) {
    o.AddMachineConfig(name, role);
    File(name) = {{"path", "/etc/motd"}, {"contents", {{"source", contents}}}};
    o["worker"]["spec"]["configuration"]["source"].push_back({{"name", name}});
  }
  v1::Verdict Worker() { return VerdictFor(o, "mcp/worker"); }

  OpenShiftObjects o;
};

TEST_F(ConfigEdit, OfAnySettingShowsInASnapshot) {
  ASSERT_THAT(Worker().reasons(), IsEmpty());
  const json before = Spec();
  const std::map<std::string, json> edits = {{"/config/storage/files/0/contents/source", "data:,b"},
                                             {"/config/storage/files/0/mode", 384},
                                             {"/config/storage/files/0/path", "/etc/issue"},
                                             {"/config/storage/files/0/user/name", "core"},
                                             {"/config/storage/files", json::array()},
                                             {"/config/systemd/units/0/enabled", false},
                                             {"/config/systemd/units/0/mask", true},
                                             {"/config/systemd/units/0/dropins/0/contents", ""},
                                             {"/config/systemd/units/0/dropins", json::array()},
                                             {"/config/passwd/users/0/sshAuthorizedKeys", {"one"}},
                                             {"/config/passwd/users/0/passwordHash", "x"},
                                             {"/kernelArguments", {"quiet", "nosmt"}},
                                             {"/kernelArguments/0", "loud"},
                                             {"/extensions", {"usbguard"}},
                                             {"/kernelType", "realtime"},
                                             {"/osImageURL", "custom"},
                                             {"/fips", true}};
  for (const auto& [pointer, value] : edits) {
    Spec() = before;
    Spec()[json::json_pointer(pointer)] = value;
    EXPECT_THAT(Worker(), Is(v1::PROGRESSING, "CONFIG_NOT_RENDERED")) << pointer;
  }
}

TEST_F(ConfigEdit, BlocksForAsLongAsTheRendererIsAway) {
  Simulation simulation;
  auto& agent = simulation.Collect("ocp", o);
  File("00-worker")["contents"]["source"] = "data:,hunter2";
  o["00-worker"]["metadata"]["generation"] = 2;
  simulation.Apply(agent, o);
  const auto wait = simulation.Wait("mcp/worker");
  simulation.Advance(absl::Minutes(10), absl::Seconds(5));
  ASSERT_FALSE(wait->ended());
  EXPECT_THAT(ReasonText(wait->verdict(), "CONFIG_NOT_RENDERED"),
              HasSubstr("machineconfig/00-worker was edited"));
  for (const FileEvent& event : ReadText(o.AsList()).events)
    EXPECT_THAT(event.put.at(0).SerializeAsString(), Not(HasSubstr("hunter2")));
}

TEST_F(ConfigEdit, ThatALaterConfigOverridesHasNoEffect) {
  AddSource("99-motd", "worker", "data:,a");
  Simulation simulation;
  auto& agent = simulation.Collect("ocp", o);
  File("00-worker")["contents"]["source"] = "data:,b";
  o["00-worker"]["metadata"]["generation"] = 2;
  simulation.Apply(agent, o);
  simulation.Advance(absl::Seconds(35));
  EXPECT_THAT(simulation.Verdict("mcp/worker").reasons(), IsEmpty());
}

TEST_F(ConfigEdit, IsNotSuspectedUnderEitherMergeOrder) {
  o["worker"]["spec"]["machineConfigSelector"]["matchExpressions"][0]["values"].push_back("gpu");
  AddSource("50-custom", "gpu", "data:,custom");
  AddSource("99-motd", "worker", "data:,worker");
  for (const char* winner : {"data:,custom", "data:,worker"}) {
    File("rendered-worker-1")["contents"]["source"] = winner;
    EXPECT_THAT(Worker(), Is(v1::READY)) << winner;
  }
  File("rendered-worker-1")["contents"]["source"] = "data:,a";
  EXPECT_THAT(Worker(), Is(v1::PROGRESSING, "CONFIG_NOT_RENDERED"));
}

TEST_F(ConfigEdit, IsNotSuspectedInIgnition2OrInAScrubbedDump) {
  o.Patch("00-worker", R"({"spec": {"config": {"ignition": {"version": "2.2.0"},
    "systemd": {"units": [{"name": "a.service", "enable": true, "mask": false, "contents": "[Unit]",
                           "dropins": [{"name": "10.conf", "contents": "[Service]"}]}]}}}})");
  File("00-worker").update({{"filesystem", "root"}, {"user", {{"name", ""}}}});
  EXPECT_THAT(Worker(), Is(v1::READY));
  Spec("rendered-worker-1") = json::object();
  EXPECT_THAT(Worker(), Is(v1::READY));
}

}  // namespace
}  // namespace rollcall::testing
