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

TEST_P(Property, ASnapshotIsReadyOnlyIfTheStreamIsOrElseWarns) {
  const std::vector<v1::Verdict> stream = Replay(GetParam(), target);
  const auto is_ready = [](const v1::Verdict& verdict) { return verdict.state() == v1::READY; };
  // The start and the end of a rollout are where a snapshot can look finished.
  constexpr size_t kNear = 5;
  std::vector<size_t> lines = SampleLines();
  for (size_t line = std::max(truth["starts_at"].get<size_t>(), kNear); line < stream.size();
       ++line) {
    if (std::any_of(stream.begin() + line - kNear,
                    stream.begin() + std::min(line + kNear + 1, stream.size()), is_ready))
      lines.push_back(line);
  }
  for (const size_t line : lines) {
    if (is_ready(stream.at(line))) continue;
    const v1::Verdict snapshot = Evaluate(ObjectsAt(line), line);
    if (!is_ready(snapshot)) continue;
    EXPECT_THAT(Warnings(snapshot), ::testing::Contains("CHANGE_MAY_BE_HIDDEN"))
        << "line " << line << ": " << ::testing::PrintToString(stream[line]);
  }
}

TEST_P(Property, OtherBatchesGiveTheSameVerdictAtTheirEnd) {
  // The events of a batch share a time, so that only the number of evaluations differs.
  std::mt19937_64 random(StableHash(GetParam()));
  Recording recording = ReadText(text);
  for (size_t first = truth["starts_at"], end = 0; first < events.size(); first = end) {
    end = std::min(events.size(), first + 1 + random() % 8);
    for (size_t i = first; i < end; ++i) recording.events[i].time = recording.events[end - 1].time;
  }
  const v1::GetVerdictRequest request = ParseRequest(target);
  Query query = Must(Query::Parse(request.targets(), request.requirements(), BuiltinProviders()));
  const auto singly = Must(Playback::Start(recording, BuiltinProviders(), Now(), std::nullopt));
  const auto batched = Must(Playback::Start(recording, BuiltinProviders(), Now(), std::nullopt));
  while (!batched->done()) {
    batched->PlayNextTimestamp();
    while (singly->position() < batched->position()) singly->PlayOne();
    const v1::Verdict expected =
        Must(singly->EvaluateQuery(query, Detail::kSummary)).verdicts.at(0);
    const v1::Verdict actual = Must(batched->EvaluateQuery(query, Detail::kSummary)).verdicts.at(0);
    ASSERT_EQ(actual.state(), expected.state()) << "after " << batched->position() << " lines";
    ASSERT_EQ(Blockers(actual), Blockers(expected)) << "after " << batched->position() << " lines";
    ASSERT_EQ(actual.counts().DebugString(), expected.counts().DebugString());
  }
}

TEST_P(Property, TheCachedVerdictEqualsAFreshOne) {
  const v1::GetVerdictRequest request = ParseRequest(target);
  Query query = Must(Query::Parse(request.targets(), request.requirements(), BuiltinProviders()));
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

using Mutation = std::function<void(json&)>;

Mutation SetCondition(const char* type, const char* status) {
  return [=](json& object) {
    const json condition = {{"type", type}, {"status", status}};
    PutCondition(object["status"], condition);
    if (object["status"].contains("v1beta2")) PutCondition(object["status"]["v1beta2"], condition);
  };
}
Mutation SetField(const char* pointer, const char* value) {
  return [=](json& object) { object[json::json_pointer(pointer)] = value; };
}
Mutation AddTaint(const char* key) {
  return [=](json& node) {
    node["spec"]["taints"].push_back({{"key", key}, {"effect", "NoSchedule"}});
  };
}

// By the API group of the object. A null mutation removes it.
std::map<std::string, Mutation> MutationsOf(const std::string& group) {
  std::map<std::string, Mutation> mutations = {
      {"being deleted", SetField("/metadata/deletionTimestamp", kNow)}, {"removed", nullptr}};
  const Mutation old_kubelet = SetField("/status/nodeInfo/kubeletVersion", "v1.20.0");
  if (group.empty()) {
    mutations.insert({{"not ready", SetCondition("Ready", "False")},
                      {"unreachable", SetCondition("Ready", "Unknown")},
                      {"no network", SetCondition("NetworkUnavailable", "True")},
                      {"start-up taint", AddTaint("node.cilium.io/agent-not-ready")},
                      {"out of service", AddTaint("node.kubernetes.io/out-of-service")},
                      {"marked", AddTaint("deployment.machine.sapcloud.io/prefer-no-schedule")},
                      {"old kubelet", old_kubelet}});
  } else if (group == "cluster.x-k8s.io") {
    mutations.insert({{"not ready", SetCondition("Ready", "False")},
                      {"unhealthy", SetCondition("NodeHealthy", "False")},
                      {"failed its health check", SetCondition("HealthCheckSucceeded", "False")},
                      {"old kubelet", old_kubelet}});
  } else if (group == "karpenter.sh") {
    mutations.insert({{"not initialized", SetCondition("Initialized", "False")},
                      {"drifted", SetCondition("Drifted", "True")}});
  } else {
    mutations.insert({{"failed", SetField("/status/phase", "Failed")},
                      {"not joined", SetField("/status/phase", "Provisioned")}});
  }
  return mutations;
}

// Why a mutation may leave the target READY, or null if it must not.
const char* WhyHarmless(const std::string& provider, const std::string& kind,
                        const std::string& mutation, bool has_node) {
  if (kind == "Machine" && mutation == "old kubelet" && has_node)
    return "the Machine only copies the version from its Node";
  if (kind == "NodeClaim" && mutation == "removed") return "a dynamic pool has no desired size";
  if (kind != "Node") return nullptr;
  if (mutation == "old kubelet" && !provider.ends_with("cluster.x-k8s.io"))
    return "the pool specifies no version, so this is only lag";
  if (mutation == "removed" && provider.ends_with("cluster.x-k8s.io"))
    return "a management cluster need not have the Nodes, and the Machine reports on its Node";
  return nullptr;
}

TEST_P(Property, SpoilingOneMachineOrNodeEndsReady) {
  const size_t last = events.size() - 1;
  const auto objects = ObjectsAt(last);
  const v1::Verdict ready = Evaluate(objects, last);
  ASSERT_THAT(ready, Is(v1::READY));
  if (ready.machines().empty()) return;  // As in a MachinePool without Machines.
  const v1::Machine& machine = ready.machines(StableHash(GetParam()) % ready.machines().size());
  const auto is_its_node = [&machine](const auto& entry) {
    return entry.second["kind"] == "Node" && entry.second["metadata"]["name"] == machine.node();
  };
  const bool has_node = std::any_of(objects.begin(), objects.end(), is_its_node);
  int spoiled_objects = 0;
  for (const auto& [uid, object] : objects) {
    const std::string kind = object["kind"];
    if (uid != machine.uid() && (kind != "Node" || object["metadata"]["name"] != machine.node()))
      continue;
    ++spoiled_objects;
    const std::string api_version = object["apiVersion"];
    const std::string group = kind == "Node" ? "" : api_version.substr(0, api_version.find('/'));
    for (const auto& [name, mutate] : MutationsOf(group)) {
      if (WhyHarmless(ready.object().group(), kind, name, has_node) != nullptr) continue;
      auto spoiled = objects;
      if (mutate) mutate(spoiled[uid]);
      if (!mutate) spoiled.erase(uid);
      EXPECT_NE(Evaluate(spoiled, last).state(), v1::READY) << kind << " " << name;
    }
  }
  EXPECT_GT(spoiled_objects, 0);
}

}  // namespace
}  // namespace rollcall::testing
