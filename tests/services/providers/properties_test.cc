// Properties that hold for every recording, at lines chosen with a fixed seed.

#include <algorithm>
#include <functional>
#include <map>
#include <random>

#include <absl/algorithm/container.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include "clients/local/playback.h"
#include "services/common/files.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"
#include "tests/support/environment.h"
#include "tests/support/recordings.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {
namespace {

class Property : public ::testing::TestWithParam<std::string> {
 protected:
  Property() {
    for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty()))
      events.push_back(json::parse(line));
  }

  std::vector<size_t> SampleLines() const {
    std::mt19937_64 random(StableHash(GetParam()));
    const size_t first = truth["starts_at"];
    std::vector<size_t> lines(6);
    for (size_t& line : lines) line = first + random() % (events.size() - first);
    return lines;
  }

  // The objects that exist after `line`, by uid.
  std::map<std::string, json> ObjectsAt(size_t line) const {
    std::map<std::string, json> objects;
    for (size_t i = 0; i <= line; ++i) {
      const json& object = events[i]["object"];
      const std::string uid = object["metadata"].value("uid", object["metadata"].value("name", ""));
      objects[uid] = object;
      if (events[i]["type"] == "DELETED") objects.erase(uid);
    }
    return objects;
  }

  v1::Verdict Evaluate(const std::map<std::string, json>& objects, size_t line,
                       const std::string& flags = "") const {
    json list = json::array();
    for (const auto& [uid, object] : objects) list.push_back(object);
    const absl::Time now = ParseRfc3339(events[line]["time"].get<std::string>()).value_or(Now());
    return EvaluateText(list.dump(), target + flags, now).verdicts(0);
  }

  const std::string text = Must(ReadTextFile(RecordingPath(GetParam())));
  const json truth = TruthOf(GetParam());
  const std::string target = truth["target"];
  std::vector<json> events;
};

// A change to a MachineConfig, a NodeClass or a NodePool's template shows only in a stream.
class ClusterApiProperty : public Property {};

std::string NameOf(const ::testing::TestParamInfo<std::string>& test) {
  return absl::StrReplaceAll(test.param, {{"/", "_"}, {"-", "_"}});
}

std::vector<std::string> RolloutsIn(const std::vector<std::string>& folders) {
  std::vector<std::string> names = Recordings(folders);
  std::erase_if(names, [](const std::string& name) { return TruthOf(name).contains("flags"); });
  return names;
}

INSTANTIATE_TEST_SUITE_P(All, Property,
                         ::testing::ValuesIn(RolloutsIn({"cluster-api", "control-planes",
                                                         "karpenter", "openshift"})),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(All, ClusterApiProperty,
                         ::testing::ValuesIn(RolloutsIn({"cluster-api", "control-planes"})),
                         NameOf);

const Code& CodeNamed(const std::string& name) {
  return **absl::c_find_if(BuiltinProviders().codes(),
                           [&](const Code* code) { return code->name == name; });
}

TEST_P(Property, IgnoringACodeKeepsTheOtherBlockers) {
  for (const size_t line : SampleLines()) {
    const auto objects = ObjectsAt(line);
    const std::vector<std::string> before = Blockers(Evaluate(objects, line));
    for (const std::string& ignored : before) {
      if (CodeNamed(ignored).state == v1::UNKNOWN) continue;
      const std::vector<std::string> after =
          Blockers(Evaluate(objects, line, " --ignore " + ignored));
      for (const std::string& code : before) {
        // A hold, and the lack of progress, only describe the other blockers.
        if (CodeNamed(code).Is(Code::kHold) || code == "NO_PROGRESS") continue;
        EXPECT_EQ(absl::c_linear_search(after, code), code != ignored)
            << code << " at line " << line << ", with --ignore " << ignored;
      }
    }
  }
}

TEST_P(ClusterApiProperty, ASnapshotIsReadyOnlyIfTheStreamIs) {
  const std::vector<v1::Verdict> stream = Replay(GetParam(), target);
  for (const size_t line : SampleLines()) {
    if (stream.at(line).state() == v1::READY) continue;
    EXPECT_NE(Evaluate(ObjectsAt(line), line).state(), v1::READY) << "line " << line;
  }
}

TEST_P(Property, TheCachedVerdictEqualsAFreshOne) {
  const v1::GetVerdictRequest request = ParseRequest(target);
  const Query query =
      Must(Query::Parse(request.targets(), request.requirements(), BuiltinProviders()));
  const auto playback =
      Must(Playback::Start(ReadText(text), BuiltinProviders(), Now(), std::nullopt));
  while (!playback->done()) {
    playback->PlayOne();
    const v1::Verdict fresh = Must(playback->EvaluateQuery(query, Detail::kSummary)).verdicts.at(0);
    const v1::ListPoolsResponse listed = Must(playback->engine().ListPools({}));
    for (const v1::Verdict& cached : listed.pools()) {
      if (cached.object().uid() != fresh.object().uid()) continue;
      ASSERT_EQ(cached.state(), fresh.state()) << "after " << playback->position() << " lines";
      ASSERT_EQ(Blockers(cached), Blockers(fresh)) << "after " << playback->position() << " lines";
      ASSERT_EQ(cached.counts().DebugString(), fresh.counts().DebugString());
    }
  }
}

TEST_P(Property, SpoilingOneNodeEndsReady) {
  const auto condition = [](const char* type, const char* status) {
    return [=](json& node) { PutCondition(node["status"], {{"type", type}, {"status", status}}); };
  };
  const auto taint = [](const char* key) {
    return [=](json& node) {
      node["spec"]["taints"].push_back({{"key", key}, {"effect", "NoSchedule"}});
    };
  };
  const std::map<std::string, std::function<void(json&)>> mutations = {
      {"not ready", condition("Ready", "False")},
      {"unreachable", condition("Ready", "Unknown")},
      {"no network", condition("NetworkUnavailable", "True")},
      {"start-up taint", taint("node.cilium.io/agent-not-ready")},
      {"out of service", taint("node.kubernetes.io/out-of-service")},
      {"marked for replacement", taint("deployment.machine.sapcloud.io/prefer-no-schedule")},
      {"being deleted", [](json& node) { node["metadata"]["deletionTimestamp"] = kNow; }}};

  const size_t last = events.size() - 1;
  const auto objects = ObjectsAt(last);
  const v1::Verdict ready = Evaluate(objects, last);
  ASSERT_THAT(ready, Is(v1::READY));
  const auto node = absl::c_find_if(objects, [&ready](const auto& entry) {
    return entry.second["kind"] == "Node" && absl::c_any_of(ready.machines(), [&](const auto& m) {
             return entry.second["metadata"]["name"] == m.node();
           });
  });
  // Some recordings have no Nodes, as a management cluster sees none.
  if (node == objects.end()) return;
  for (const auto& [name, mutate] : mutations) {
    auto spoiled = objects;
    mutate(spoiled[node->first]);
    EXPECT_NE(Evaluate(spoiled, last).state(), v1::READY) << name;
  }
}

}  // namespace
}  // namespace rollcall::testing
