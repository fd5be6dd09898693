// How often Rollcall, and each commonly used check, reports "ready" in the middle of a rollout.

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "services/common/files.h"
#include "tests/bench/measure.h"
#include "tests/support/recordings.h"

namespace rollcall::bench {
namespace {

using testing::json;

// Returns whether a pool is ready, or nullopt if it lacks the fields that the rule reads.
using Rule = std::optional<bool> (*)(const json& pool);

std::optional<bool> ByCondition(const json& pool) {
  const json conditions = pool.value("/status/conditions"_json_pointer, json::array());
  // Where there are both, Ready is stricter than Available. A MachineConfigPool has only Updated.
  for (const char* type : {"Ready", "Available", "Updated"}) {
    for (const json& condition : conditions) {
      if (condition["type"] == type) return condition["status"] == "True";
    }
  }
  return std::nullopt;
}

std::optional<bool> ByPhase(const json& pool) {
  if (!pool.contains("/status/phase"_json_pointer)) return std::nullopt;
  return pool["status"]["phase"] == "Running";
}

std::optional<bool> ByCounters(const json& pool) {
  if (!pool.contains("/spec/replicas"_json_pointer) || !pool.contains("status"))
    return std::nullopt;
  const json& status = pool["status"];
  const int wanted = pool["spec"]["replicas"];
  const int ready = status.value("readyReplicas", 0);
  // A zero counter may be omitted, and a control plane does not report available replicas.
  return status.value("observedGeneration", 0) == pool["metadata"]["generation"] &&
         status.value("replicas", 0) == wanted && ready == wanted &&
         status.value("availableReplicas", pool["kind"] == "MachineDeployment" ? 0 : ready) ==
             wanted &&
         status.value("upToDateReplicas", status.value("updatedReplicas", 0)) == wanted;
}

std::vector<json> LinesOf(const std::string& name) {
  const std::string text = testing::Must(ReadTextFile(testing::RecordingPath(name)));
  std::vector<json> lines;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty()))
    lines.push_back(json::parse(line));
  return lines;
}

// Whether the answer is "ready" after each line. Empty if the rule never applies.
std::vector<bool> Answers(Rule rule, const std::string& name, const std::vector<json>& lines) {
  const std::string target = testing::TruthOf(name)["target"];
  std::vector<bool> answers;
  if (rule == nullptr) {
    std::string words = target;
    for (const json& flag : testing::TruthOf(name).value("flags", json::array()))
      words += " " + flag.get<std::string>();
    for (const v1::Verdict& verdict : testing::Replay(name, words))
      answers.push_back(verdict.state() == v1::READY);
    return answers;
  }
  // The other rules cannot be asked about a deletion or a version.
  if (testing::TruthOf(name).contains("flags")) return {};
  std::optional<bool> answer;
  bool applies = false;
  for (const json& line : lines) {
    const json& object = line["object"];
    if (target.starts_with(absl::AsciiStrToLower(object["kind"].get<std::string>()) + "/") &&
        target.ends_with("/" + object["metadata"]["name"].get<std::string>()))
      answer = rule(object);
    applies |= answer.has_value();
    answers.push_back(answer.value_or(false));
  }
  return applies ? answers : std::vector<bool>();
}

absl::Time TimeOf(const json& line) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, line["time"].get<std::string>(), &time, nullptr))
    throw std::runtime_error("a line has no time");
  return time;
}

// A null `rule` measures Rollcall itself.
void Accuracy(benchmark::State& state, Rule rule) {
  std::map<std::string, double> counts = {{"early_recordings", 0}, {"never_ready", 0}};
  std::vector<double> delays;
  for ([[maybe_unused]] auto once : state) {
    for (const std::string& name : testing::Recordings(
             {"cluster-api", "control-planes", "field", "karpenter", "openshift"})) {
      if (testing::TruthOf(name).contains("undecidable")) continue;
      const std::vector<json> lines = LinesOf(name);
      const std::vector<bool> answers = Answers(rule, name, lines);
      if (answers.empty()) continue;
      const int starts_at = testing::TruthOf(name)["starts_at"];
      const int done_at = testing::TruthOf(name)["done_at"];
      const auto early = std::count(answers.begin() + starts_at, answers.begin() + done_at, true);
      counts["recordings"] += 1;
      counts["unfinished_lines"] += done_at - starts_at;
      counts["early_lines"] += early;
      counts["early_recordings"] += early > 0 ? 1 : 0;
      const auto ready = std::find(answers.begin() + done_at, answers.end(), true);
      counts["never_ready"] += ready == answers.end() ? 1 : 0;
      if (ready == answers.end()) continue;
      delays.push_back(
          absl::ToDoubleSeconds(TimeOf(lines[ready - answers.begin()]) - TimeOf(lines[done_at])));
    }
  }
  state.counters.insert(counts.begin(), counts.end());
  state.counters["median_delay_s"] = Percentile(delays, 50);
  state.counters["worst_delay_s"] = Percentile(delays, 100);
}

BENCHMARK_CAPTURE(Accuracy, rollcall, nullptr)->Iterations(1);
BENCHMARK_CAPTURE(Accuracy, condition, ByCondition)->Iterations(1);
BENCHMARK_CAPTURE(Accuracy, phase, ByPhase)->Iterations(1);
BENCHMARK_CAPTURE(Accuracy, counters, ByCounters)->Iterations(1);

}  // namespace
}  // namespace rollcall::bench
