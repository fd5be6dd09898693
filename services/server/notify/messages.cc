#include "services/server/notify/messages.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "services/common/http/client.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/rollouts/causes.h"
#include "services/engine/rollouts/tracking.h"
#include "services/fleet/records.h"
#include "services/providers/common/codes.h"
#include "services/server/notify/routes_file.h"

namespace rollcall {
namespace {

using Reasons = google::protobuf::RepeatedPtrField<v1::Reason>;

constexpr size_t kMaxCauseBytes = 1000;
constexpr size_t kMaxHintBytes = 500;

std::string NameOf(const v1::ObjectRef& object) {
  if (object.kind().empty()) return "source " + object.source();
  return Printable(absl::StrCat(ShortName(object.kind(), object.name()),
                                object.namespace_().empty() ? "" : " in ", object.namespace_()));
}

// "rollcall VERB TARGET", with the flags that make the target unambiguous.
std::string CommandFor(absl::string_view verb, const v1::ObjectRef& object) {
  const bool in_cloud = !object.location().empty();
  const bool needs_cluster =
      in_cloud && !object.cluster().empty() && object.cluster() != object.name();
  const std::string kind = absl::StrCat(absl::AsciiStrToLower(object.kind()),
                                        object.group().empty() ? "" : ".", object.group());
  std::string command =
      absl::StrCat("rollcall ", verb, " ",
                   ShellQuote(absl::StrCat(kind, "/", needs_cluster ? object.cluster() + "/" : "",
                                           object.name())));
  for (const auto& [flag, value] : {std::pair{" -n ", object.namespace_()},
                                    {" --location ", object.location()},
                                    {" --source ", object.source()}}) {
    if (!value.empty()) absl::StrAppend(&command, flag, ShellQuote(value));
  }
  return command;
}

std::string Words(const std::string& enum_name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(enum_name), {{"_", " "}});
}

// Such as " for 5 min". Empty for less than a second.
std::string Lasting(absl::string_view preposition, absl::Duration duration) {
  if (duration < absl::Seconds(1)) return "";
  return absl::StrCat(" ", preposition, " ", FormatRoundedDuration(duration));
}

v1::Notification NewMessage(const char* event, const v1::ObjectRef& object, absl::Time since,
                            absl::Time time) {
  v1::Notification message;
  message.set_event(event);
  *message.mutable_object() = object;
  *message.mutable_since() = ToProto(std::min(since, time));
  *message.mutable_time() = ToProto(time);
  message.set_hint(CommandFor("status", object));
  return message;
}

void SetCause(const v1::Reason& reason, v1::Notification& message) {
  message.set_code(reason.code());
  message.set_cause(Excerpt(reason.message(), kMaxCauseBytes));
  if (!reason.hint().empty()) message.set_hint(Excerpt(reason.hint(), kMaxHintBytes));
}

// A stall is reported only after a while, and began when its reason did.
absl::Time StuckSince(const v1::Verdict& verdict, absl::Time time) {
  absl::Time since = verdict.has_state_since() ? FromProto(verdict.state_since()) : time;
  for (const v1::Reason& reason : verdict.reasons()) {
    if (reason.state() == verdict.state() && reason.has_since())
      since = std::min(since, FromProto(reason.since()));
  }
  return since;
}

std::string DescribeChange(const v1::Rollout& rollout) {
  const bool changes_version = !rollout.from_version().empty() && !rollout.to_version().empty() &&
                               rollout.from_version() != rollout.to_version();
  return Printable(absl::StrCat(
      rollout.kind() == v1::Rollout::CREATE ? "creation"
                                            : Words(v1::Rollout::Kind_Name(rollout.kind())),
      changes_version ? absl::StrCat(" from ", rollout.from_version(), " to ", rollout.to_version())
                      : ""));
}

v1::Notification AsRecovery(v1::Notification message, absl::Time time) {
  message.set_resolves(message.event());
  message.set_event(events::kRecovered);
  *message.mutable_time() = ToProto(time);
  message.clear_state();
  message.clear_hint();
  return message;
}

}  // namespace

std::string PagePath(const v1::ObjectRef& object) {
  if (object.name().empty()) return object.kind().empty() ? "/sources" : "/";
  const bool is_fleet_cluster = Kind{object.group(), object.kind()} == kFleetCluster;
  std::vector<std::string> parameters;
  const auto add = [&parameters](const char* key, const std::string& value) {
    if (!value.empty()) parameters.push_back(absl::StrCat(key, "=", UrlEscape(value)));
  };
  add("source", object.source());
  if (!is_fleet_cluster) {
    add("group", object.group());
    add("kind", object.kind());
    add("cluster", object.cluster());
  }
  add("location", object.location());
  add("namespace", object.namespace_());
  add("name", object.name());
  return absl::StrCat(is_fleet_cluster ? "/cluster?" : "/pool?", absl::StrJoin(parameters, "&"));
}

v1::Notification StuckMessage(const v1::Verdict& verdict, absl::Time time) {
  const absl::Time since = StuckSince(verdict, time);
  v1::Notification message =
      NewMessage(verdict.state() == v1::HELD ? events::kHeld : events::kStalled, verdict.object(),
                 since, time);
  message.set_state(verdict.state());
  message.set_summary(absl::StrCat(NameOf(verdict.object()), " is ",
                                   v1::State_Name(verdict.state()), Lasting("for", time - since)));
  if (!verdict.reasons().empty()) SetCause(verdict.reasons(0), message);
  return message;
}

v1::Notification MachineFailedMessage(const v1::Verdict& verdict, absl::Time time) {
  const Reasons& reasons = verdict.reasons();
  auto reason = absl::c_find_if(
      reasons, [](const v1::Reason& each) { return each.code() == codes::kMachineFailed.name; });
  if (reason == reasons.end()) reason = reasons.begin();
  const bool has_since = reason != reasons.end() && reason->has_since();
  const absl::Time since = has_since ? FromProto(reason->since()) : time;
  v1::Notification message = NewMessage(events::kMachineFailed, verdict.object(), since, time);
  message.set_state(verdict.state());
  message.set_summary(absl::StrCat(
      NameOf(verdict.object()), " is ", v1::State_Name(verdict.state()), ", with ",
      Pluralize(verdict.counts().failed(), "failed machine"), Lasting("for", time - since)));
  if (reason != reasons.end()) SetCause(*reason, message);
  return message;
}

v1::Notification RolloutMessage(const v1::Rollout& rollout) {
  const absl::Time start = FromProto(rollout.start_time());
  if (!rollout.has_end_time()) {
    v1::Notification message = NewMessage(events::kRolloutStarted, rollout.object(), start, start);
    message.set_summary(
        absl::StrCat(NameOf(rollout.object()), " began its ", DescribeChange(rollout)));
    return message;
  }
  const absl::Time end = FromProto(rollout.end_time());
  v1::Notification message = NewMessage(events::kRolloutFinished, rollout.object(), start, end);
  const char* outcome = " finished its ";
  if (rollout.outcome() == v1::Rollout::SUPERSEDED) outcome = " was changed again during its ";
  if (rollout.outcome() == v1::Rollout::POOL_DELETED) outcome = " was deleted during its ";
  message.set_summary(
      absl::StrCat(NameOf(rollout.object()), outcome, DescribeChange(rollout),
                   Lasting(rollout.start_unobserved() ? "after about" : "after", end - start)));
  message.set_hint(
      absl::StrCat(CommandFor("report", rollout.object()), " --rollout ", RolloutId(rollout)));
  if (!rollout.losses().empty()) {
    const v1::Loss& loss = rollout.losses(0);
    message.set_code(loss.cause().code());
    message.set_cause(DescribeLoss(loss));
  }
  return message;
}

v1::Notification WaitFailedMessage(const v1::FinishedWait& wait, const v1::Verdict& verdict) {
  const v1::WaitForReadyResponse& response = wait.response();
  const absl::Time start = FromProto(wait.start_time());
  const absl::Time end = FromProto(wait.end_time());
  const v1::ObjectRef& object = verdict.object();
  v1::Notification message = NewMessage(events::kWaitFailed, object, start, end);
  message.set_state(response.state());
  const std::string& caller =
      wait.request().label().empty() ? wait.caller() : wait.request().label();
  const int others = wait.verdict_count() - 1;
  message.set_summary(absl::StrCat(
      "a wait for ", NameOf(object), others > 0 ? " and " + Pluralize(others, "other") : "",
      response.outcome() == v1::WaitForReadyResponse::OUTCOME_FAILED_FAST ? " gave up"
                                                                          : " timed out",
      Lasting("after", end - start), ": ", v1::State_Name(response.state()),
      caller.empty() ? "" : " (" + Printable(Excerpt(caller, 200)) + ")"));
  message.set_hint("rollcall waits" +
                   (object.source().empty() ? "" : " --source " + ShellQuote(object.source())));
  const Reasons& reasons = verdict.state() != v1::READY ? verdict.reasons() : response.reasons();
  if (!reasons.empty()) SetCause(reasons[0], message);
  return message;
}

v1::Notification SourceSilentMessage(const std::string& source, absl::Time last_heard,
                                     absl::Time time) {
  v1::ObjectRef object;
  object.set_source(source);
  v1::Notification message = NewMessage(events::kSourceSilent, object, last_heard, time);
  message.set_state(v1::UNKNOWN);
  message.set_summary(
      absl::StrCat(NameOf(object), " is silent", Lasting("for", time - last_heard)));
  message.set_code(std::string(codes::kSourceSilent.name));
  message.set_cause(absl::StrCat("its collector has sent no heartbeat since ",
                                 FormatUtc(last_heard), ", so its pools are UNKNOWN"));
  message.set_hint("rollcall sources --source " + ShellQuote(source));
  return message;
}

v1::Notification SupportEndingMessage(const v1::FleetCluster& cluster, absl::Time time) {
  const v1::ObjectRef& object = cluster.verdict().object();
  const v1::Support& support = cluster.support();
  const absl::Time end = FromProto(support.end_time());
  v1::Notification message = NewMessage(events::kSupportEnding, object, time, time);
  message.set_summary(absl::StrCat(
      NameOf(object), " is on ", Printable(support.version()), ", whose standard support ",
      end > time ? "ends in " + FormatRoundedDuration(end - time)
                 : "ended " + FormatRoundedDuration(time - end) + " ago"));
  message.set_cause(
      absl::StrCat("the date is ", FormatUtc(end), ", and its origin is ", support.origin()));
  message.set_hint("rollcall fleet --source " + ShellQuote(object.source()));
  return message;
}

v1::Notification RecoveredMessage(v1::Notification began, v1::State state, absl::Time time) {
  v1::Notification message = AsRecovery(std::move(began), time);
  const std::string after = Lasting("after", time - FromProto(message.since()));
  std::string news = absl::StrCat(" is now ", v1::State_Name(state), after);
  if (message.resolves() == events::kMachineFailed)
    news = " has no failed machine any more" + after;
  if (message.resolves() == events::kSourceSilent) news = " is heard again" + after;
  if (message.resolves() == events::kSupportEnding)
    news = " is no longer near the end of its support";
  message.set_state(state);
  message.set_summary(NameOf(message.object()) + news);
  return message;
}

v1::Notification GoneMessage(v1::Notification began, absl::Time time) {
  v1::Notification message = AsRecovery(std::move(began), time);
  message.set_summary(NameOf(message.object()) + " has been removed or renamed");
  return message;
}

v1::Notification SampleMessage(const std::string& external_url, absl::Time time) {
  v1::ObjectRef object;
  object.set_source("example");
  object.set_group("cluster.x-k8s.io");
  object.set_kind("MachineDeployment");
  object.set_namespace_("example");
  object.set_name("workers");
  v1::Notification message = NewMessage(events::kTest, object, time - absl::Minutes(15), time);
  message.set_id(RandomId());
  message.set_cluster("example");
  message.set_state(v1::STALLED);
  message.set_summary("this is a test: " + NameOf(object) + " is STALLED for 15 min");
  message.set_code(std::string(codes::kBudgetAllowsNone.name));
  message.set_cause(
      "pod shop/cart-0 on node-a cannot be evicted: budget shop/cart allows 0 for now");
  message.set_hint("kubectl get pdb -n shop");
  if (!external_url.empty()) message.set_url(external_url + "/");
  return message;
}

}  // namespace rollcall
