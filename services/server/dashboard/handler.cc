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
#include "services/server/history/finished_waits.h"
#include "services/server/history/history.h"
#include "services/server/history/lookup.h"
#include "services/server/notify/notifier.h"
#include "services/server/reports/report.h"

namespace rollcall {
namespace {

constexpr absl::string_view kDataPrefix = "/data/";

WebReply ErrorReply(const absl::Status& status) {
  using Code = absl::StatusCode;
  static const std::map<Code, int> statuses = {
      {Code::kInvalidArgument, 400},  {Code::kUnauthenticated, 401}, {Code::kPermissionDenied, 403},
      {Code::kNotFound, 404},         {Code::kOutOfRange, 410},      {Code::kUnavailable, 503},
      {Code::kResourceExhausted, 429}};
  const auto known = statuses.find(status.code());
  return {known != statuses.end() ? known->second : 500, Printable(status.message()) + "\n"};
}

// Guards against DNS rebinding, in which a web page points its own host name at 127.0.0.1 in order
// to read from a local server.
bool IsLoopbackHostHeader(const std::string& header) {
  const bool has_port = header.rfind(':') != std::string::npos && !absl::EndsWith(header, "]");
  return IsLoopback(absl::AsciiStrToLower(has_port ? header.substr(0, header.rfind(':')) : header));
}

template <typename Request, typename Handler>
absl::StatusOr<std::string> CallWithJson(const std::string& json, const Handler& handler) {
  Request request;
  RETURN_IF_ERROR(FromJson(json, request));
  ASSIGN_OR_RETURN(const auto response, handler(request));
  return ToJson(response);
}

// The open waits on one object, newest first.
absl::StatusOr<v1::ListWaitsResponse> ListOpenWaits(Service& service, const v1::Target& target,
                                                    const AccessScope& access) {
  constexpr size_t kMaxWaits = 50;
  RETURN_IF_ERROR(access.Check(target.source(), target.namespace_()));
  const auto concerns = [&target](const v1::ObjectRef& object) {
    return object.name() == target.name() && absl::EqualsIgnoreCase(object.kind(), target.kind()) &&
           IsWithinTarget(target, object);
  };
  std::vector<v1::FinishedWait> waits = service.PostAndWait(
      [&concerns](Engine& engine) { return engine.waits().ListOpen(concerns, kMaxWaits); });
  absl::c_sort(waits, [](const v1::FinishedWait& a, const v1::FinishedWait& b) {
    return FromProto(a.start_time()) > FromProto(b.start_time());
  });
  v1::ListWaitsResponse response;
  for (v1::FinishedWait& wait : waits) {
    if (RedactForReader(access, wait)) *response.add_waits() = std::move(wait);
  }
  return response;
}

}  // namespace

WebReply DashboardHandler::Handle(const WebRequest& request) const {
  // Probes need no credentials, and reveal nothing about the fleet.
  const auto readiness = [this] {
    const bool healthy = service_.PostAndWait([](Engine& engine) { return engine.health().ok(); },
                                              Service::When::kEvenIfLoading);
    return healthy ? absl::OkStatus()
                   : absl::UnavailableError("the database does not accept writes");
  };
  if (std::optional<WebReply> reply = AnswerProbe(request, readiness)) return *std::move(reply);
  if (options_.on_loopback && !IsLoopbackHostHeader(request.host) && !authorizer_.ControlsAccess())
    return {403,
            "without access control, the dashboard is served only at localhost or a loopback "
            "address\n"};
  if (options_.require_client_certificate && !request.has_certificate)
    return {403, "a client certificate is required\n"};
  if (std::optional<WebReply> asset = FindAsset(request.path)) return *std::move(asset);
  absl::StatusOr<WebReply> reply = HandleDataRequest(request);
  return reply.ok() ? *std::move(reply) : ErrorReply(reply.status());
}

absl::StatusOr<WebReply> DashboardHandler::HandleDataRequest(const WebRequest& request) const {
  const bool is_metrics = request.path == "/metrics";
  if (!is_metrics && !absl::StartsWith(request.path, kDataPrefix))
    return absl::NotFoundError("there is no such page");
  const CallCredentials credentials{
      request.authorization ? BearerToken(*request.authorization) : "", request.certificate_names};
  ASSIGN_OR_RETURN(const Caller caller, authorizer_.Authorize(credentials, kReadRoles));
  PoolSearch search(request.Parameter("q"), service_.providers());
  const auto snapshot = [&] {
    return service_.PostAndWait([&](Engine& engine) {
      search.FindMachines(engine, caller.access, service_.clock().Now());
      return TakeFleetSnapshot(engine, caller.access, service_.clock().Now());
    });
  };
  if (is_metrics) {
    MetricsExtras extras{.external_url = options_.external_url};
    if (caller.access.AllowsEverything()) {
      extras.expiring = authorizer_.ExpiringGrants();
      if (options_.notifier != nullptr) extras.notifier = options_.notifier->statistics();
    }
    return WebReply{200, Metrics(snapshot(), extras), "text/plain; version=0.0.4; charset=utf-8"};
  }
  const std::string method = request.path.substr(kDataPrefix.size());
  ASSIGN_OR_RETURN(std::string json,
                   method == "Overview"
                       ? Overview(snapshot(), search, request)
                       : CallMethod(method, request.Parameter("request"), caller.access));
  return WebReply{200, std::move(json), "application/json"};
}

absl::StatusOr<std::string> DashboardHandler::CallMethod(const std::string& method,
                                                         const std::string& json,
                                                         const AccessScope& access) const {
  const HistoryReader history_reader{service_.store(), service_.providers(), service_.clock(),
                                     &service_.support_dates()};
  const auto from_history = [&](auto handler) {
    return [&, handler](const auto& request) { return handler(history_reader, request, access); };
  };
  const auto from_engine = [&](auto handler) {
    return [&, handler](const auto& request) {
      return service_.PostAndWait(
          [&](Engine& engine) { return (engine.*handler)(request, access); });
    };
  };
  if (method == "ListRollouts") {
    // A missing pool is not an error here, because the page reports it from the verdict.
    const auto rollouts = CallWithJson<v1::ListRolloutsRequest>(json, from_history(&ListRollouts));
    return absl::IsNotFound(rollouts.status()) ? ToJson(v1::ListRolloutsResponse()) : rollouts;
  }
  if (method == "GetTimeline")
    return CallWithJson<v1::GetTimelineRequest>(json, from_history(&GetTimeline));
  if (method == "ListWaits")
    return CallWithJson<v1::ListWaitsRequest>(json, from_history(&ListWaits));
  if (method == "OpenWaits") {
    return CallWithJson<v1::ListWaitsRequest>(json, [&](const v1::ListWaitsRequest& request) {
      return ListOpenWaits(service_, request.target(), access);
    });
  }
  if (method == "GetReport")
    return CallWithJson<v1::GetReportRequest>(json, from_history(&GetReport));
  if (method == "ListLag")
    return CallWithJson<v1::ListLagRequest>(json, from_engine(&Engine::ListLag));
  if (method == "ListSources")
    return CallWithJson<v1::ListSourcesRequest>(json, from_engine(&Engine::ListSources));
  if (method == "ListFleetClusters") {
    return CallWithJson<v1::ListFleetClustersRequest>(
        json, [&](const v1::ListFleetClustersRequest& request) {
          return request.has_at() ? from_history(&ListFleetClustersAt)(request)
                                  : from_engine(&Engine::ListFleetClusters)(request);
        });
  }
  if (method != "GetVerdict") return absl::NotFoundError("there is no such page");
  // Returns the stored verdict, so that an open page does not trigger confirmations in a cluster.
  return CallWithJson<v1::GetVerdictRequest>(json, [&](v1::GetVerdictRequest request) {
    if (!request.has_at()) *request.mutable_at() = ToProto(history_reader.clock.Now());
    return GetVerdictAt(history_reader, request, access);
  });
}

}  // namespace rollcall
