#include "services/server/dashboard/handler.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "services/common/proto_json.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/server/dashboard/assets.h"
#include "services/server/dashboard/metrics.h"
#include "services/server/dashboard/overview.h"
#include "services/server/history/history.h"

namespace rollcall {
namespace {

constexpr absl::string_view kData = "/data/";

WebReply Refusal(const absl::Status& status) {
  using Code = absl::StatusCode;
  static const std::map<Code, int> statuses = {
      {Code::kInvalidArgument, 400}, {Code::kUnauthenticated, 401}, {Code::kPermissionDenied, 403},
      {Code::kNotFound, 404},        {Code::kOutOfRange, 410},      {Code::kUnavailable, 503}};
  const auto known = statuses.find(status.code());
  return {known != statuses.end() ? known->second : 500, Printable(status.message()) + "\n"};
}

// A web page can point a name of its own at 127.0.0.1, and then read whatever answers there.
bool NamesLoopback(const std::string& header) {
  const bool has_port = header.rfind(':') != std::string::npos && !absl::EndsWith(header, "]");
  return IsLoopback(absl::AsciiStrToLower(has_port ? header.substr(0, header.rfind(':')) : header));
}

template <typename Request, typename Question>
absl::StatusOr<std::string> Ask(const std::string& json, const Question& question) {
  Request request;
  RETURN_IF_ERROR(FromJson(json, request));
  ASSIGN_OR_RETURN(const auto response, question(request));
  return ToJson(response);
}

}  // namespace

WebReply DashboardHandler::Answer(const WebRequest& request) const {
  // Whoever probes may have no credentials, and learns nothing of the fleet.
  const auto readiness = [this] {
    const bool healthy = service_.Ask([](Engine& engine) { return engine.health().ok(); });
    return healthy ? absl::OkStatus() : absl::UnavailableError("the store does not take writes");
  };
  if (std::optional<WebReply> reply = AnswerProbe(request, readiness)) return *std::move(reply);
  if (options_.on_loopback && !NamesLoopback(request.host) && !authorizer_.ControlsAccess())
    return {403, "without tokens, this answers only to localhost or a loopback address\n"};
  if (options_.require_client_certificate && !request.has_certificate)
    return {403, "this needs a client certificate\n"};
  if (std::optional<WebReply> asset = FindAsset(request.path)) return *std::move(asset);
  absl::StatusOr<WebReply> reply = AnswerReader(request);
  return reply.ok() ? *std::move(reply) : Refusal(reply.status());
}

absl::StatusOr<WebReply> DashboardHandler::AnswerReader(const WebRequest& request) const {
  const bool is_metrics = request.path == "/metrics";
  if (!is_metrics && !absl::StartsWith(request.path, kData))
    return absl::NotFoundError("there is no such page");
  const CallCredentials credentials{
      request.authorization ? BearerToken(*request.authorization) : "", request.certificate_names};
  ASSIGN_OR_RETURN(const Caller caller, authorizer_.Authorize(credentials, Grant::Role::kReader));
  const auto snapshot = [&] {
    return service_.Ask([&](Engine& engine) {
      return TakeFleetSnapshot(engine, caller.access, service_.clock().Now());
    });
  };
  if (is_metrics)
    return WebReply{200, Metrics(snapshot()), "text/plain; version=0.0.4; charset=utf-8"};
  const std::string method = request.path.substr(kData.size());
  ASSIGN_OR_RETURN(std::string json,
                   method == "Overview"
                       ? Overview(snapshot(), request)
                       : Call(method, request.Parameter("request"), caller.access));
  return WebReply{200, std::move(json), "application/json"};
}

absl::StatusOr<std::string> DashboardHandler::Call(const std::string& method,
                                                   const std::string& json,
                                                   const AccessScope& access) const {
  const HistoryReader history_reader{service_.store(), service_.providers(), service_.clock()};
  const auto from_history = [&](auto question) {
    return [&, question](const auto& request) { return question(history_reader, request, access); };
  };
  const auto of_engine = [&](auto question) {
    return [&, question](const auto& request) {
      return service_.Ask([&](Engine& engine) { return (engine.*question)(request, access); });
    };
  };
  if (method == "ListRollouts") {
    // The page has the verdict to say that there is no such pool.
    const auto rollouts = Ask<v1::ListRolloutsRequest>(json, from_history(&ListRollouts));
    return absl::IsNotFound(rollouts.status()) ? ToJson(v1::ListRolloutsResponse()) : rollouts;
  }
  if (method == "GetTimeline") return Ask<v1::GetTimelineRequest>(json, from_history(&GetTimeline));
  if (method == "ListWaits") return Ask<v1::ListWaitsRequest>(json, from_history(&ListWaits));
  if (method == "ListLag") return Ask<v1::ListLagRequest>(json, of_engine(&Engine::ListLag));
  if (method == "ListSources")
    return Ask<v1::ListSourcesRequest>(json, of_engine(&Engine::ListSources));
  if (method != "GetVerdict") return absl::NotFoundError("there is no such page");
  // What is stored, so that an open page costs no cluster a read.
  return Ask<v1::GetVerdictRequest>(json, [&](v1::GetVerdictRequest request) {
    if (!request.has_at()) *request.mutable_at() = ToProto(history_reader.clock.Now());
    return GetVerdictAt(history_reader, request, access);
  });
}

}  // namespace rollcall
