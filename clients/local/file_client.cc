#include "clients/local/local_clients.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/engine/waits/change_deadline.h"
#include "services/server/history/history.h"
#include "services/server/reports/report.h"

namespace rollcall {
namespace {

using Response = v1::WaitForReadyResponse;

class FileClient final : public Client {
 public:
  FileClient(std::unique_ptr<Playback> playback, const Providers& providers)
      : playback_(std::move(playback)), providers_(providers) {}

  absl::StatusOr<Response> WaitForReady(const v1::WaitForReadyRequest& request,
                                        const Progress& progress) override {
    ASSIGN_OR_RETURN(Query query,
                     Query::Parse(request.targets(), request.requirements(), providers_));
    const absl::Duration stable_for = FromProto(request.stable_for());
    absl::Time ready_since = absl::InfiniteFuture();
    std::optional<size_t> last_sent;
    absl::Time recheck_at = absl::InfiniteFuture();
    ChangeDeadline change_deadline(query.requirements.change_within);
    const absl::Time start = playback_->now();
    const bool needs_every_state = request.fail_fast() || stable_for > absl::ZeroDuration() ||
                                   query.requirements.change_within;
    while (true) {
      // A stall starts when a timer expires, which can be between two events.
      if (!playback_->done() && !playback_->IdleUntil(recheck_at))
        needs_every_state ? playback_->PlayNextTimestamp() : playback_->PlayNextStep();
      ASSIGN_OR_RETURN(const QueryResult result, playback_->EvaluateQuery(query, Detail::kSummary));
      recheck_at = result.recheck_at;
      if (const absl::Time due = start + change_deadline.within(); due > playback_->now())
        recheck_at = std::min(recheck_at, due);
      Response response = ToResponse(result, playback_->now());
      const absl::Time played_at = playback_->played_at();
      ready_since =
          result.state == v1::READY ? std::min(ready_since, played_at) : absl::InfiniteFuture();
      if (result.state == v1::READY && stable_for > absl::ZeroDuration() &&
          playback_->now() < ready_since + stable_for) {
        MarkUnstable(stable_for, ready_since + stable_for, response);
      }

      if (change_deadline.IsOverdue(result, playback_->now() - start, response) ||
          (request.fail_fast() &&
           (response.state() == v1::STALLED || response.state() == v1::HELD))) {
        response.set_outcome(Response::OUTCOME_FAILED_FAST);
        return response;
      }
      if (playback_->done()) {
        response.set_outcome(response.state() == v1::READY ? Response::OUTCOME_READY
                                                           : Response::OUTCOME_TIMED_OUT);
        return response;
      }
      // READY would end the wait, so it is only reported at the end of the input.
      if (response.state() == v1::READY) continue;
      if (const size_t fingerprint = Fingerprint(response);
          std::exchange(last_sent, fingerprint) != fingerprint && progress) {
        progress(response);
      }
    }
  }

  absl::StatusOr<v1::GetVerdictResponse> GetVerdict(const v1::GetVerdictRequest& request) override {
    ASSIGN_OR_RETURN(Query query,
                     Query::Parse(request.targets(), request.requirements(), providers_));
    if (request.has_at()) return GetVerdictAt(History(), request);
    playback_->PlayAllInSteps();
    ASSIGN_OR_RETURN(const QueryResult result,
                     playback_->EvaluateQuery(query, Detail::kWithMachines));
    return AsVerdict(ToResponse(result, playback_->now()));
  }

  absl::StatusOr<v1::PreflightResponse> Preflight(const v1::PreflightRequest& request) override {
    ASSIGN_OR_RETURN(const v1::WaitForReadyRequest wait, AsZeroTimeoutWait(request, providers_));
    ASSIGN_OR_RETURN(Query query, Query::Parse(wait.targets(), wait.requirements(), providers_));
    playback_->PlayAllInSteps();
    ASSIGN_OR_RETURN(const QueryResult result, playback_->EvaluateQuery(query, Detail::kPreflight));
    return AsPreflight(ToResponse(result, playback_->now()));
  }

  absl::StatusOr<v1::ListPoolsResponse> ListPools(const v1::ListPoolsRequest& request) override {
    if (request.has_at()) return ListPoolsAt(History(), request);
    playback_->PlayAllInSteps();
    return playback_->engine().ListPools(request);
  }

  absl::StatusOr<v1::ListFleetClustersResponse> ListFleetClusters(
      const v1::ListFleetClustersRequest& request) override {
    if (request.has_at()) return ListFleetClustersAt(History(), request);
    playback_->PlayAllInSteps();
    return playback_->engine().ListFleetClusters(request);
  }

  absl::StatusOr<v1::ListLagResponse> ListLag(const v1::ListLagRequest& request) override {
    playback_->PlayAllInSteps();
    return playback_->engine().ListLag(request);
  }

  absl::StatusOr<v1::ListCapacityResponse> ListCapacity(
      const v1::ListCapacityRequest& request) override {
    playback_->PlayAllInSteps();
    return playback_->engine().ListCapacity(request);
  }

  absl::StatusOr<v1::ListHistoryResponse> ListHistory(
      const v1::ListHistoryRequest& request) override {
    return rollcall::ListHistory(History(), request);
  }

  absl::StatusOr<v1::ListRolloutsResponse> ListRollouts(
      const v1::ListRolloutsRequest& request) override {
    return rollcall::ListRollouts(History(), request);
  }

  absl::StatusOr<v1::GetTimelineResponse> GetTimeline(
      const v1::GetTimelineRequest& request) override {
    return rollcall::GetTimeline(History(), request);
  }

  absl::StatusOr<v1::GetReportResponse> GetReport(const v1::GetReportRequest& request) override {
    return rollcall::GetReport(History(), request);
  }

  absl::StatusOr<v1::ListSourcesResponse> ListSources(
      const v1::ListSourcesRequest& request) override {
    playback_->PlayAllInSteps();
    return playback_->engine().ListSources(request);
  }

 private:
  HistoryReader History() {
    playback_->PlayAll();
    return playback_->history_reader();
  }

  std::unique_ptr<Playback> playback_;
  const Providers& providers_;
};

}  // namespace

std::unique_ptr<Client> NewFileClient(std::unique_ptr<Playback> playback,
                                      const Providers& providers) {
  return std::make_unique<FileClient>(std::move(playback), providers);
}

}  // namespace rollcall
