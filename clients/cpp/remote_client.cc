#include <absl/algorithm/container.h>
#include <absl/random/random.h>
#include <absl/time/clock.h>

#include "clients/cpp/channel.h"
#include "rollcall/client.h"
#include "rollcall/clock.h"
#include "rollcall/v1/fleet_service.grpc.pb.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"

namespace rollcall {
namespace {

using Response = v1::WaitForReadyResponse;
using Stub = v1::FleetService::Stub;

constexpr absl::Duration kCallDeadline = absl::Minutes(1);
constexpr absl::Duration kPreflightDeadline = absl::Minutes(6);
// The service enforces a wait's timeout. This margin only matters if the service hangs.
constexpr absl::Duration kWaitGrace = absl::Seconds(3);

void SetDeadline(grpc::ClientContext& context, absl::Duration from_now) {
  context.set_deadline(absl::ToChronoTime(absl::Now() + from_now));
}

Response UnreachableResponse(const absl::Status& status) {
  Response response;
  *response.mutable_time() = ToProto(absl::Now());
  response.set_state(v1::UNKNOWN);
  v1::Reason& reason = *response.add_reasons();
  reason.set_code("SERVER_UNREACHABLE");
  reason.set_severity(v1::Reason::BLOCKER);
  reason.set_state(v1::UNKNOWN);
  reason.set_message(std::string(status.message()));
  reason.set_hint("check the address, and that 'rollcall serve' is running");
  return response;
}

bool HasConditions(const v1::Requirements& requirements) {
  return !requirements.no_taints().empty() || !requirements.node_labels().empty() ||
         !requirements.node_conditions().empty() || !requirements.daemon_sets().empty() ||
         requirements.workloads() || requirements.has_change_within() ||
         FromProto(requirements.ready_for()) > absl::ZeroDuration();
}

// A service of release 0.1.0 drops the conditions, and could say READY without them.
template <typename Request, typename Reply>
absl::Status CheckConditionsWereChecked(const Request& request, const Reply& reply) {
  const bool has_conditions = HasConditions(request.requirements()) ||
                              absl::c_any_of(request.targets(), [](const v1::Target& each) {
                                return HasConditions(each.requirements());
                              });
  if (!has_conditions || reply.conditions_checked()) return absl::OkStatus();
  return absl::UnimplementedError(
      "the service is too old for conditions, change-within or ready-for; upgrade it");
}

class RemoteClient final : public Client {
 public:
  explicit RemoteClient(Endpoint server) : server_(std::move(server)) {}

  absl::StatusOr<Response> WaitForReady(const v1::WaitForReadyRequest& request,
                                        const Progress& progress) override {
    const SystemClock clock;
    v1::WaitForReadyRequest attempt = request;
    const absl::Duration deadline =
        clock.Elapsed() + (request.has_timeout() ? FromProto(request.timeout()) : absl::Hours(1));
    const bool zero_timeout =
        request.has_timeout() && FromProto(request.timeout()) == absl::ZeroDuration();
    absl::InsecureBitGen random;
    bool reported = false;
    size_t failures = 0;  // Since the last response from the service.
    while (true) {
      absl::StatusOr<Response> result = WaitOnce(attempt, [&](const Response& response) {
        reported = false;
        if (!response.resume_token().empty()) attempt.set_resume_token(response.resume_token());
        failures = 0;
        if (progress && !response.unchanged()) progress(response);
      });
      // A service that is shutting down may also cancel a call, or drop it mid-message.
      if (!absl::IsUnavailable(result.status()) && !absl::IsCancelled(result.status()))
        return result;

      // Retry quickly at first: another replica may be available, even behind the same address.
      const bool has_untried = ++failures <= server_.size();
      const absl::Duration pause = absl::Seconds(has_untried ? absl::Uniform(random, 0.02, 0.1)
                                                             : absl::Uniform(random, 1.5, 2.0));
      if (!has_untried) failures = 1;
      Response unreachable = UnreachableResponse(result.status());
      if (!has_untried && deadline > clock.Elapsed() && progress && !std::exchange(reported, true))
        progress(unreachable);
      absl::SleepFor(std::min(pause, deadline - clock.Elapsed()));
      if (zero_timeout && failures < server_.size() && has_untried) continue;
      const absl::Duration remaining = deadline - clock.Elapsed();
      if (remaining < absl::Milliseconds(10)) {
        *unreachable.mutable_time() = ToProto(clock.Now());
        unreachable.set_outcome(Response::OUTCOME_TIMED_OUT);
        return unreachable;
      }
      *attempt.mutable_timeout() = ToProto(remaining);
    }
  }

  absl::StatusOr<v1::GetVerdictResponse> GetVerdict(const v1::GetVerdictRequest& request) override {
    ASSIGN_OR_RETURN(v1::GetVerdictResponse response, Call(&Stub::GetVerdict, request));
    RETURN_IF_ERROR(CheckConditionsWereChecked(request, response));
    return response;
  }
  absl::StatusOr<v1::PreflightResponse> Preflight(const v1::PreflightRequest& request) override {
    absl::StatusOr<v1::PreflightResponse> response =
        Call(&Stub::Preflight, request, kPreflightDeadline);
    if (!absl::IsUnimplemented(response.status())) return response;
    return absl::UnimplementedError("the service is too old for a preflight check; upgrade it");
  }
  absl::StatusOr<v1::ListPoolsResponse> ListPools(const v1::ListPoolsRequest& request) override {
    return Call(&Stub::ListPools, request);
  }
  absl::StatusOr<v1::ListFleetClustersResponse> ListFleetClusters(
      const v1::ListFleetClustersRequest& request) override {
    absl::StatusOr<v1::ListFleetClustersResponse> response =
        Call(&Stub::ListFleetClusters, request);
    if (!absl::IsUnimplemented(response.status())) return response;
    return absl::UnimplementedError("the service is too old to list fleet clusters; upgrade it");
  }
  absl::StatusOr<v1::ListLagResponse> ListLag(const v1::ListLagRequest& request) override {
    return Call(&Stub::ListLag, request);
  }
  absl::StatusOr<v1::ListCapacityResponse> ListCapacity(
      const v1::ListCapacityRequest& request) override {
    return Call(&Stub::ListCapacity, request);
  }
  absl::StatusOr<v1::ListHistoryResponse> ListHistory(
      const v1::ListHistoryRequest& request) override {
    return Call(&Stub::ListHistory, request);
  }
  absl::StatusOr<v1::ListSourcesResponse> ListSources(
      const v1::ListSourcesRequest& request) override {
    return Call(&Stub::ListSources, request);
  }
  absl::StatusOr<v1::ListRolloutsResponse> ListRollouts(
      const v1::ListRolloutsRequest& request) override {
    return Call(&Stub::ListRollouts, request);
  }
  absl::StatusOr<v1::GetTimelineResponse> GetTimeline(
      const v1::GetTimelineRequest& request) override {
    return Call(&Stub::GetTimeline, request);
  }
  absl::StatusOr<v1::ListWaitsResponse> ListWaits(const v1::ListWaitsRequest& request) override {
    return Call(&Stub::ListWaits, request);
  }
  absl::StatusOr<v1::GetReportResponse> GetReport(const v1::GetReportRequest& request) override {
    absl::StatusOr<v1::GetReportResponse> response = Call(&Stub::GetReport, request);
    if (!absl::IsUnimplemented(response.status())) return response;
    return absl::UnimplementedError("the service is too old for reports; upgrade it");
  }

  absl::Status ForgetSource(const std::string& name) override {
    v1::ForgetSourceRequest request;
    request.set_source(name);
    return Call(&Stub::ForgetSource, request).status();
  }
  absl::Status RenameSource(const std::string& name, const std::string& new_name) override {
    v1::RenameSourceRequest request;
    request.set_source(name);
    request.set_new_name(new_name);
    return Call(&Stub::RenameSource, request).status();
  }

 private:
  Stub& GetStub() {
    if (stub_ == nullptr) stub_ = v1::FleetService::NewStub(server_.OpenChannel());
    return *stub_;
  }

  // Converts the status. After a failure the next call opens a new channel, to skip gRPC's backoff.
  absl::Status FinishCall(const grpc::Status& status) {
    if (!status.ok()) stub_.reset();
    return server_.FromGrpc(status);
  }

  template <typename Request, typename Reply>
  absl::StatusOr<Reply> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                          Reply*),
                             const Request& request, absl::Duration deadline = kCallDeadline) {
    for (size_t attempts = 1;; ++attempts) {
      grpc::ClientContext context;
      server_.AddToken(context);
      SetDeadline(context, deadline);
      Reply reply;
      const absl::Status status = FinishCall((GetStub().*method)(&context, request, &reply));
      if (status.ok()) return reply;
      if (!absl::IsUnavailable(status) || attempts >= server_.size()) return status;
    }
  }

  absl::StatusOr<Response> WaitOnce(const v1::WaitForReadyRequest& request,
                                    const Progress& progress) {
    grpc::ClientContext context;
    server_.AddToken(context);
    const absl::Duration timeout =
        request.has_timeout() ? FromProto(request.timeout()) : absl::Hours(1);
    SetDeadline(context, timeout <= absl::ZeroDuration() ? kCallDeadline : timeout + kWaitGrace);
    const auto stream = GetStub().WaitForReady(&context, request);
    std::optional<Response> last;
    for (Response response; stream->Read(&response);) {
      if (const absl::Status status = CheckConditionsWereChecked(request, response); !status.ok()) {
        context.TryCancel();
        stream->Finish();
        return status;
      }
      if (response.outcome() != Response::OUTCOME_UNSPECIFIED) {
        last = response;
      } else {
        progress(response);
      }
    }
    const grpc::Status status = stream->Finish();
    if (last) return *std::move(last);
    return status.ok() ? absl::UnavailableError("the service ended the wait without an outcome")
                       : FinishCall(status);
  }

  Endpoint server_;
  std::unique_ptr<Stub> stub_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> Connect(const ClientOptions& options) {
  ASSIGN_OR_RETURN(Endpoint server, Endpoint::From(options));
  return std::make_unique<RemoteClient>(std::move(server));
}

}  // namespace rollcall
