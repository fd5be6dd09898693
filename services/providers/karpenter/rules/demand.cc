// Finds the pods that are waiting for a pool, and explains why it has no Node for them.

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/common/node.h"
#include "services/providers/karpenter/rules/rules.h"

namespace rollcall::karpenter {
namespace {

// Returns the name after `prefix` in a message like "Pod should schedule on: nodeclaim/a, node/b".
absl::string_view NameAfter(absl::string_view message, absl::string_view prefix) {
  const size_t start = message.find(prefix);
  if (start == absl::string_view::npos) return "";
  message.remove_prefix(start + prefix.size());
  return message.substr(0, message.find_first_of(", "));
}

// Since v1.5, a FailedScheduling message has one clause for each pool, and most do not name it. The
// pod can never fit if every pool that it could select gives a reason that no new machine changes.
bool NeverFits(absl::string_view message) {
  bool any_rejected = false;
  for (const absl::string_view clause : absl::StrSplit(message, "; ")) {
    if (absl::StrContains(clause, "key karpenter.sh/nodepool,")) continue;  // Another pool's.
    if (!absl::StrContains(clause, "incompatible requirements") &&
        !absl::StrContains(clause, "incompatible volume requirements") &&
        !absl::StrContains(clause, "did not tolerate"))
      return false;
    any_rejected = true;
  }
  return any_rejected;
}

constexpr const char* kLimitPhrases[] = {"exceed limits for nodepool", "exhausted for nodepool"};

// The pool of the NodeClaim or Node that a pod is nominated to. If the NodeClaim is gone, only the
// prefix of its name is known.
struct Nomination {
  std::string pool;
  bool is_prefix = false;
};

Nomination NominationOf(View& view, const Event& nominated) {
  if (const absl::string_view name = NameAfter(nominated.message(), " nodeclaim/"); !name.empty()) {
    const Object* claim = view.Find(kNodeClaim, "", name);
    if (claim != nullptr) return {(*claim)->owner().name()};
    return {std::string(PrefixOfClaim(name)), /*is_prefix=*/true};
  }
  const Object* node = view.Peek(nodes::kNode, "", NameAfter(nominated.message(), " node/"));
  return {node != nullptr ? std::string(LabelOf(node->record(), kPoolLabel)) : ""};
}

}  // namespace

const Event* NewestEvent(View& view, absl::string_view ns, const std::string& secondary_key,
                         absl::string_view reason) {
  if (!view.IsReadable(kEvent, ns)) return nullptr;
  const Event* newest = nullptr;
  for (const Object* object : view.AllBySecondaryKey(kEvent, ns, secondary_key)) {
    const auto& event = object->As<Event>();
    if (!reason.empty() && event.reason() != reason) continue;
    if (newest == nullptr || event.time() >= newest->time()) newest = &event;
  }
  return newest;
}

std::optional<WaitingPod> WaitingPod::Of(View& view, const Object& pod) {
  if (!pod.As<Pod>().has_unschedulable() || pod->deleting_since() != 0) return std::nullopt;
  const auto newest = [&](absl::string_view reason) -> const Event* {
    const Event* event = NewestEvent(view, pod->namespace_(),
                                     EventKey("Pod", pod->namespace_(), pod->name()), reason);
    // A StatefulSet reuses pod names, so the Event may be about an earlier pod.
    const bool about_earlier_pod = event != nullptr && !event->about().empty() &&
                                   event->about() != pod->uid() && event->time() <= pod->created();
    return about_earlier_pod ? nullptr : event;
  };
  WaitingPod waiting{&pod, newest("Nominated"), newest("FailedScheduling")};
  if (waiting.nominated != nullptr && waiting.failed_scheduling != nullptr &&
      waiting.nominated->time() >= waiting.failed_scheduling->time()) {
    waiting.failed_scheduling = nullptr;
  }
  return waiting;
}

bool WaitingPod::IsOverLimitOf(const Object& pool) const {
  if (failed_scheduling == nullptr) return false;
  const std::string& name = pool->name();
  for (const char* phrase : kLimitPhrases) {
    for (const std::string& pool_reference :
         {" (NodePool=" + name + ")", " \"" + name + "\"", ": \"" + name + "\""}) {
      if (absl::StrContains(failed_scheduling->message(), phrase + pool_reference)) return true;
    }
  }
  return false;
}

bool WaitingPod::IsAssignedTo(View& view, const Object& pool) const {
  if (IsOverLimitOf(pool)) return true;
  const std::string incompatible =
      absl::StrCat("incompatible with nodepool \"", pool->name(), "\"");
  if (failed_scheduling != nullptr &&
      (absl::StrContains(failed_scheduling->message(), incompatible) ||
       NeverFits(failed_scheduling->message())))
    return false;
  if (nominated == nullptr) return absl::c_linear_search(pod->As<Pod>().pools(), pool->name());
  const Nomination nomination = NominationOf(view, *nominated);
  return nomination.pool ==
         (nomination.is_prefix ? std::string(ClaimPrefixOfPool(pool->name())) : pool->name());
}

std::vector<std::string> WaitingPod::CandidatePools(View& view) const {
  const auto& selected = pod->As<Pod>().pools();
  std::vector<std::string> pools(selected.begin(), selected.end());
  if (nominated != nullptr) pools.push_back(NominationOf(view, *nominated).pool);
  const absl::string_view message =
      failed_scheduling != nullptr ? failed_scheduling->message() : absl::string_view();
  const auto mentions = [message](const char* phrase) {
    return absl::StrContains(message, phrase);
  };
  if (absl::c_any_of(kLimitPhrases, mentions)) {
    for (const absl::string_view word : absl::StrSplit(message, absl::ByAnyChar("\"=)")))
      pools.emplace_back(word);
  }
  return pools;
}

const Object* WaitingPod::Claim(View& view) const {
  if (nominated == nullptr) return nullptr;
  const absl::string_view name = NameAfter(nominated->message(), " nodeclaim/");
  return name.empty() ? nullptr : view.Find(kNodeClaim, "", name);
}

std::optional<absl::Time> WaitingPod::Since() const {
  return TimeIfKnown(std::max(pod->As<Pod>().unschedulable().since(), (*pod)->created()));
}

Finding& ReportPods(const Code& code, const View::Objects& pods, absl::string_view condition,
                    Findings& findings) {
  std::vector<std::string> names;
  for (size_t i = 0; i < pods.size() && i < 4; ++i)
    names.push_back(absl::StrCat((*pods[i])->namespace_(), "/", (*pods[i])->name()));
  Finding& finding =
      findings.Add(code, pods.size() == 1 ? absl::StrCat("pod ", names[0], " is ", condition)
                                          : absl::StrCat(pods.size(), " pods are ", condition, ": ",
                                                         JoinNames(names, pods.size())));
  for (const Object* pod : pods) finding.About(pod->record());
  return finding;
}

void ExplainDemand(PoolContext& context, const std::vector<WaitingPod>& pods, bool needs_claims) {
  if (pods.empty() && !needs_claims) return;
  View& view = context.view;
  const bool has_starting_claim = absl::c_any_of(
      context.claims, [](const Object* claim) { return MachineStatusOf(*claim).cause != nullptr; });

  View::Objects objects;
  objects.reserve(pods.size());
  for (const WaitingPod& waiting : pods) objects.push_back(waiting.pod);
  bool at_limit = false;
  if (!pods.empty()) {
    Finding& finding =
        ReportPods(codes::kPodsPending, objects, "waiting for " + context.name(), context.findings);
    for (const WaitingPod& waiting : pods) {
      finding.Since(waiting.Since());
      if (!waiting.IsOverLimitOf(context.object)) {
        finding.Quote(waiting.failed_scheduling != nullptr ? waiting.failed_scheduling->message()
                                                           : "");
      } else if (waiting.failed_scheduling->time() >= context.LastEdit()) {
        at_limit = true;  // Older Events are ignored: an edit may have raised the limit.
        ReportLimit(context, "for another machine")
            .Quote(waiting.failed_scheduling->message())
            .set_blocks(!has_starting_claim);
      }
    }
    if (!at_limit) {
      const absl::Time last_activity =
          std::max(context.LastProgress(), absl::FromUnixSeconds(context.LastEdit()));
      if (finding.since()) finding.StallsFrom(std::max(*finding.since(), last_activity));
    }
  }

  const std::string& pool = context.object->name();
  for (const std::string& secondary_key :
       {LaunchFailureKey(ClaimPrefixOfPool(pool)), EventKey("NodePool", "", pool)}) {
    const Event* event = NewestEvent(view, "", secondary_key);
    if (event == nullptr || event->time() < context.pool_state.registered() || at_limit) continue;
    if (event->reason() == "DisruptionBlocked" || event->time() <= context.LastLaunch()) continue;
    context.findings
        .Add(codes::kNoCapacity, absl::StrCat(context.name(), " found no instance to launch"))
        .About(context.object.record())
        .Quote(event->message())
        .Hint("allow more instance types, zones or capacity types in its requirements");
  }
}

}  // namespace rollcall::karpenter
