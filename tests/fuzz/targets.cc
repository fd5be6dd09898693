#include "tests/fuzz/targets.h"

#include <cstdio>
#include <cstdlib>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "clients/local/playback.h"
#include "services/collector/kubernetes/client/kubeconfig.h"
#include "services/collector/kubernetes/client/watch_stream.h"
#include "services/common/files.h"
#include "services/common/version.h"
#include "services/providers/builtin.h"
#include "services/providers/declared/definition.h"
#include "services/providers/gke/schedule.h"
#include "services/providers/karpenter/cron.h"
#include "services/server/grpc/request.h"
#include "services/server/history/history.h"
#include "storage/sqlite/sqlite_store.h"
#include "tests/support/snapshot.h"

namespace rollcall::fuzz {
namespace {

void Require(bool condition, const char* invariant) {
  if (condition) return;
  std::fprintf(stderr, "invariant violated: %s\n", invariant);
  std::abort();
}

// Evaluates every object and calls every list method. Each verdict must be serializable.
void QueryEverything(const Engine& engine, const HistoryReader& history_reader) {
  const absl::Time now = history_reader.clock.Now();
  const Providers& providers = BuiltinProviders();
  for (const auto& [name, source] : engine.fleet().sources()) {
    source.ForEachObject([&, &current_source = source](const Object& object) {
      const auto kind = providers.Describe(KindOf(object.record()));
      if (!kind || !kind->is_target) return;
      const v1::Verdict verdict =
          Evaluate(providers, View(current_source, now), object, {}, Detail::kWithMachines).verdict;
      Require(verdict.state() != v1::READY || object->problem().empty(),
              "a malformed object is not ready");
      Require(v1::Verdict().ParseFromString(verdict.SerializeAsString()), "a verdict can be sent");
      if (!IsPool(object.record())) return;
      v1::ListHistoryRequest request;
      request.mutable_target()->set_kind(object->kind());
      request.mutable_target()->set_name(object->name());
      ListHistory(history_reader, request).IgnoreError();
      v1::GetTimelineRequest timeline;
      *timeline.mutable_target() = request.target();
      GetTimeline(history_reader, timeline).IgnoreError();
    });
  }
  Require(engine.ListLag({}).ok() && engine.ListCapacity({}).ok() && engine.ListSources({}).ok() &&
              ListRollouts(history_reader, {}).ok(),
          "lists work");
}

bool Files(absl::string_view input) {
  const auto text = DecodeText(std::string(input));
  if (!text.ok()) return false;
  const auto documents = SplitDocuments("input", *text);
  if (!documents.ok()) return false;
  auto recording = ReadRecording(*documents, BuiltinProviders());
  if (!recording.ok()) return false;
  const auto playback =
      *Playback::Start(*std::move(recording), BuiltinProviders(), testing::Now(), std::nullopt);
  playback->PlayAll();
  QueryEverything(playback->engine(), playback->history_reader());
  return true;
}

// The first byte is the size of the chunks.
bool WatchFraming(absl::string_view input) {
  if (input.empty()) return false;
  const auto read = [body = input.substr(1)](size_t chunk_size) {
    JsonParser parser;
    std::string events;
    kube::WatchStream stream(parser, [&](absl::string_view type, const Json& object) {
      absl::StrAppend(&events, type, object.Serialize());
      return absl::OkStatus();
    });
    absl::Status status;
    for (size_t at = 0; at < body.size() && status.ok(); at += chunk_size)
      status = stream.Add(body.substr(at, chunk_size));
    return std::pair(status.ok(), events);
  };
  const auto unchunked = read(input.size());
  Require(unchunked == read(1 + static_cast<uint8_t>(input[0])), "chunks make no difference");
  return unchunked.first;
}

bool Kubeconfig(absl::string_view input) {
  kube::ConfigSearch search{.explicit_path = "config"};
  search.read_file = [input](const std::string& path) {
    return DecodeText(std::string(path == "config" ? input : "-----BEGIN CERTIFICATE-----"));
  };
  const absl::StatusOr<kube::Config> config = kube::LoadConfig(search);
  Require(config.ok() || absl::IsInvalidArgument(config.status()), "any failure is bad input");
  return config.ok();
}

bool Versions(absl::string_view input) {
  const std::pair<std::string, std::string> versions =
      absl::StrSplit(input, absl::MaxSplits(' ', 1));
  const auto& [a, b] = versions;
  Require(!(OlderVersion(a, b) && OlderVersion(b, a)), "the order is antisymmetric");
  Require(SameVersion(a, b) == SameVersion(b, a) && !(SameVersion(a, b) && OlderVersion(a, b)),
          "equal is not older");
  Require(!SatisfiesVersion(a, b) || SameVersion(a, b), "what satisfies a version is that version");
  Require(!Version::Parse(a) || SatisfiesVersion(a, a), "a version satisfies itself");
  return Version::Parse(a) && Version::Parse(b);
}

bool Selectors(absl::string_view input) {
  const absl::StatusOr<Selector> selector = Selector::Parse(input);
  if (!selector.ok() || absl::StripAsciiWhitespace(input).empty()) return false;
  const std::string value = "a";
  const auto labels = [&value](absl::string_view key) {
    return key.size() % 2 == 0 ? &value : nullptr;
  };
  const auto doubled = Selector::Parse(absl::StrCat(input, ",", input));
  Require(doubled.ok() && doubled->Matches(labels) == selector->Matches(labels),
          "a term may be repeated");
  return true;
}

// The input is a GKE RRULE or a Karpenter cron schedule.
bool Schedules(absl::string_view input) {
  const absl::Time now = testing::Now();
  if (const auto cron = karpenter::Cron::Parse(input)) {
    Require(cron->Next(now) > now, "the next time is later");
    return true;
  }
  gke::Policy policy;
  policy.mutable_window()->set_recurrence(std::string(input));
  policy.mutable_window()->set_first(absl::ToUnixSeconds(now - absl::Hours(1000)));
  policy.mutable_window()->set_seconds(4 * 3600);
  const gke::Schedule schedule(policy, /*minor_upgrade=*/true);
  const absl::Time earliest = schedule.EarliestUpgradeTime(now);
  Require(earliest >= now && schedule.NextChange(now) > now, "time goes forward");
  Require(earliest == absl::InfiniteFuture() || schedule.IsWindowOpen(earliest),
          "the earliest upgrade time is inside a window");
  return !schedule.window_is_unknown();
}

// The input is the body of a gRPC message, which may be compressed.
bool Requests(absl::string_view input) {
  v1::WaitForReadyRequest request;
  const absl::Status status = ParseRequest(std::string(input), kQuestionLimits, request);
  Require(status.ok() || absl::IsInvalidArgument(status), "any failure is bad input");
  return status.ok() &&
         Query::Parse(request.targets(), request.requirements(), BuiltinProviders()).ok();
}

// jq itself runs in another process, so it is left out.
bool Kinds(absl::string_view input) {
  const absl::Status status = declared::ParseDefinitions(std::string(input)).status();
  Require(status.ok() || absl::ascii_isdigit(status.message()[0]), "an error begins with its line");
  return status.ok();
}

class Peer final : public CollectorPeer {
 public:
  void Send(v1::SyncResponse response) override { acknowledged |= response.has_acknowledgement(); }
  void Close(absl::Status /*status*/) override {}
  bool acknowledged = false;
};

// The input is a batch, which a collector that watches every kind sends twice.
bool Sync(absl::string_view input) {
  v1::SyncRequest batch;
  if (!batch.mutable_batch()->ParseFromString(std::string(input))) return false;
  batch.mutable_batch()->set_number(1);
  v1::SyncRequest hello;
  hello.mutable_hello()->set_source("eu");
  hello.mutable_hello()->set_run("run");
  v1::SyncRequest heartbeat;
  heartbeat.mutable_heartbeat()->set_discovered(true);
  for (const Providers::Entry& kind : BuiltinProviders().kinds()) {
    v1::ScopeCoverage& entry = *heartbeat.mutable_heartbeat()->add_scopes();
    *entry.mutable_scope() = ScopeOf(kind.info.kind());
    entry.set_status(v1::ScopeCoverage::WATCHING);
  }

  const SimulatedClock clock(testing::Now());
  const auto store = *OpenMemoryStore();
  auto engine = *Engine::Open(*store, BuiltinProviders(), clock);
  const auto peer = std::make_shared<Peer>();
  const auto send = [&](const v1::SyncRequest& request) {
    engine->collectors().Receive(peer, request);
    for (int steps = 0; engine->Step() <= absl::ZeroDuration(); ++steps)
      Require(steps < 20, "the engine becomes idle");
  };
  for (const v1::SyncRequest& request : {hello, heartbeat, batch}) send(request);
  const Revision stored = engine->revision();
  send(batch);
  Require(engine->revision() == stored, "a batch is stored once");
  QueryEverything(*engine, {*store, BuiltinProviders(), clock});
  Require(Engine::Open(*store, BuiltinProviders(), clock).ok(), "what was stored can be loaded");
  return peer->acknowledged;
}

}  // namespace

const std::map<std::string, Target>& Targets() {
  static const auto* const targets = new std::map<std::string, Target>{
      {"files", Files},       {"watch", WatchFraming},  {"kubeconfig", Kubeconfig},
      {"versions", Versions}, {"selectors", Selectors}, {"schedules", Schedules},
      {"sync", Sync},         {"requests", Requests},   {"kinds", Kinds}};
  return *targets;
}

}  // namespace rollcall::fuzz
