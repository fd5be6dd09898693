#include "services/server/dashboard/metrics.h"

#include <limits>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "services/common/times.h"
#include "services/engine/rollouts/tracking.h"
#include "services/server/notify/messages.h"

namespace rollcall {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using prometheus::MetricType;

constexpr v1::State kStates[] = {v1::READY, v1::PROGRESSING, v1::HELD, v1::STALLED, v1::UNKNOWN};

Labels WithLabel(Labels labels, std::string name, std::string value) {
  labels.push_back({std::move(name), std::move(value)});
  return labels;
}

std::string EnumLabel(const std::string& name) {
  return absl::AsciiStrToLower(absl::StripPrefix(name, "OUTCOME_"));
}

// Builds the response to one scrape. Series are rebuilt each time, so a deleted pool leaves none
// behind.
class Exposition {
 public:
  void Gauge(const char* name, const char* help, Labels labels, double value) {
    Add(name, help, MetricType::Gauge, std::move(labels)).gauge.value = value;
  }
  void Counter(const char* name, const char* help, Labels labels, double value) {
    Add(name, help, MetricType::Counter, std::move(labels)).counter.value = value;
  }
  void Histogram(const char* name, const char* help, Labels labels,
                 const Statistics::DurationHistogram& durations) {
    auto& histogram = Add(name, help, MetricType::Histogram, std::move(labels)).histogram;
    histogram.sample_count = durations.count;
    histogram.sample_sum = durations.seconds;
    for (size_t i = 0; i < durations.cumulative_counts.size(); ++i)
      histogram.bucket.push_back({static_cast<uint64_t>(durations.cumulative_counts[i]),
                                  Statistics::DurationHistogram::kBounds[i]});
    histogram.bucket.push_back({histogram.sample_count, std::numeric_limits<double>::infinity()});
  }

  std::string Text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  prometheus::ClientMetric& Add(const char* name, const char* help, MetricType type,
                                Labels labels) {
    const auto [entry, is_new] = family_index_.try_emplace(name, families_.size());
    if (is_new) families_.push_back({.name = name, .help = help, .type = type});
    prometheus::ClientMetric& metric = families_[entry->second].metric.emplace_back();
    metric.label = std::move(labels);
    return metric;
  }

  std::vector<prometheus::MetricFamily> families_;
  absl::flat_hash_map<absl::string_view, size_t> family_index_;
};

// `namespace` and `cluster` are prefixed, because Prometheus setups use those as target labels.
Labels LabelsOf(const v1::ObjectRef& object) {
  Labels labels = {{"source", object.source()},
                   {"pool_namespace", object.namespace_()},
                   {"pool_cluster", object.cluster()},
                   {"location", object.location()},
                   {"group", object.group()},
                   {"kind", object.kind()},
                   {"name", object.name()}};
  std::erase_if(labels, [](const auto& label) { return label.value.empty(); });
  return labels;
}

void AddPool(const FleetSnapshot::Pool& pool, const Labels& labels, absl::Time now,
             Exposition& out) {
  const v1::Verdict& verdict = pool.verdict();
  for (const v1::State state : kStates) {
    out.Gauge(pool.is_cluster ? "rollcall_cluster_state" : "rollcall_pool_state",
              "1 for the state of the cached verdict.",
              WithLabel(labels, "state", v1::State_Name(state)), verdict.state() == state ? 1 : 0);
  }
  if (pool.is_cluster) return;
  const v1::Counts& counts = verdict.counts();
  for (const auto& [name, count] : {std::pair{"desired", counts.desired()},
                                    {"ready", counts.ready()},
                                    {"up_to_date_and_ready", counts.up_to_date_and_ready()},
                                    {"outdated", counts.outdated()},
                                    {"deleting", counts.deleting()},
                                    {"failed", counts.failed()}}) {
    out.Gauge("rollcall_pool_machines", "The pool's machines, counted in several ways.",
              WithLabel(labels, "machines", name), count);
  }
  if (const RolloutState& state = pool.pool_entry->memory().rollout(); IsRolling(state)) {
    out.Gauge("rollcall_pool_rollout_seconds",
              "How long the pool's current rollout has been running.", labels,
              absl::ToDoubleSeconds(now - FromProto(state.progress().rollout().start_time())));
  }
  if (!verdict.has_lag()) return;
  const v1::Lag& lag = verdict.lag();
  out.Gauge("rollcall_pool_lag_seconds", "How long the pool has been behind its control plane.",
            labels, absl::ToDoubleSeconds(now - FromProto(lag.since())));
  out.Gauge("rollcall_pool_skew_minor_versions",
            "How many minor versions the pool is behind its control plane.", labels, lag.minors());
  out.Gauge("rollcall_pool_skew_at_limit",
            "1 if the pool's skew prevents the control plane's next minor upgrade.", labels,
            lag.blocks_control_plane() ? 1 : 0);
}

void AddReason(const v1::Verdict& verdict, Labels labels, const std::string& external_url,
               Exposition& out) {
  if (verdict.state() == v1::READY || verdict.reasons().empty()) return;
  labels.insert(labels.end(), {{"code", verdict.reasons(0).code()},
                               {"page", external_url + PagePath(verdict.object())}});
  out.Gauge("rollcall_pool_reason",
            "Always 1, labelled with an unready pool's leading reason code.", std::move(labels), 1);
}

void AddNotifier(const NotifierStatistics& statistics, Exposition& out) {
  out.Gauge("rollcall_notify_file_valid", "1 if the routes file was valid when it was last read.",
            {}, statistics.file_is_valid ? 1 : 0);
  for (const auto& [name, route] : statistics.routes) {
    const Labels labels = {{"route", name}};
    out.Gauge("rollcall_notify_sender", "1 if this replica sends for the route.", labels,
              route.is_sender ? 1 : 0);
    out.Gauge("rollcall_notify_pending", "Notifications in the route's queue.", labels,
              route.pending);
    out.Counter("rollcall_notify_delivered_total", "Notifications that the receiver accepted.",
                labels, route.delivered);
    out.Counter("rollcall_notify_failures_total", "Requests to the receiver that failed.", labels,
                route.failures);
    out.Counter("rollcall_notify_dropped_total", "Notifications that the receiver kept refusing.",
                labels, route.dropped);
  }
}

void AddFleetCluster(const v1::FleetCluster& cluster, const Labels& labels, absl::Time now,
                     Exposition& out) {
  const v1::Verdict& verdict = cluster.verdict();
  Labels info = labels;
  info.insert(info.end(), {{"provider", cluster.provider()},
                           {"version", verdict.versions().control_plane()},
                           {"oldest_version", cluster.oldest_version()},
                           {"release", verdict.versions().release()}});
  out.Gauge("rollcall_fleetcluster_info", "Always 1, labelled with the cluster's versions.",
            std::move(info), 1);
  for (const v1::State state : kStates) {
    out.Gauge("rollcall_fleetcluster_state", "1 for the state of the cached verdict.",
              WithLabel(labels, "state", v1::State_Name(state)), verdict.state() == state ? 1 : 0);
  }
  const v1::Support& support = cluster.support();
  const auto add_support = [&](const char* kind, const google::protobuf::Timestamp& end) {
    Labels all = labels;
    all.insert(all.end(),
               {{"support", kind}, {"version", support.version()}, {"origin", support.origin()}});
    out.Gauge("rollcall_fleetcluster_support_seconds",
              "Time until support for the cluster's version ends; negative once it has.",
              std::move(all), absl::ToDoubleSeconds(FromProto(end) - now));
  };
  if (support.has_end_time()) add_support("standard", support.end_time());
  if (support.has_extended_end_time()) add_support("extended", support.extended_end_time());
}

void AddSource(const FleetSnapshot::Source& source, absl::Time now, Exposition& out) {
  const Labels labels = {{"source", source.name}};
  out.Gauge("rollcall_source_connected", "1 if a collector's stream is open.", labels,
            source.connected ? 1 : 0);
  out.Gauge("rollcall_source_fresh",
            "1 if the source's last heartbeat is recent enough for verdicts.", labels,
            source.fresh ? 1 : 0);
  out.Gauge("rollcall_source_silence_seconds", "Time since the source's last heartbeat.", labels,
            absl::ToDoubleSeconds(now - source.last_heard));
  out.Counter("rollcall_source_gaps_total", "Gaps in the observation of the source.", labels,
              source.gaps);
}

void AddService(const FleetSnapshot::Service& service, Exposition& out) {
  const Statistics& statistics = service.statistics;
  out.Gauge("rollcall_build_info", "Always 1, labelled with Rollcall's version.",
            {{"version", ROLLCALL_VERSION}}, 1);
  out.Gauge("rollcall_store_healthy", "1 if the database accepts writes.", {},
            service.healthy ? 1 : 0);
  out.Gauge("rollcall_store_revision", "The revision of the latest log entry.", {},
            service.revision);
  out.Counter("rollcall_store_commits_total", "Commits to the log.", {{"outcome", "ok"}},
              statistics.commits);
  out.Counter("rollcall_store_commits_total", "", {{"outcome", "failed"}},
              statistics.failed_commits);
  out.Counter("rollcall_store_commit_seconds_total", "Time spent committing to the log.", {},
              absl::ToDoubleSeconds(statistics.commit_time));
  out.Counter("rollcall_ingested_deltas_total", "Changes to objects that were stored.", {},
              statistics.deltas);
  out.Gauge("rollcall_open_waits", "Waits and single checks in progress.", {}, service.open_waits);
  for (const auto& [outcome, durations] : statistics.waits) {
    const std::string name = outcome == v1::WaitForReadyResponse::OUTCOME_UNSPECIFIED
                                 ? "interrupted"
                                 : EnumLabel(v1::WaitForReadyResponse::Outcome_Name(outcome));
    out.Histogram("rollcall_wait_duration_seconds", "Waits that have ended.", {{"outcome", name}},
                  durations);
  }
  for (const auto& [key, durations] : statistics.rollouts) {
    out.Histogram("rollcall_rollout_duration_seconds",
                  "Rollouts of pools that have ended, if their start was seen.",
                  {{"kind", EnumLabel(v1::Rollout::Kind_Name(key.first))},
                   {"outcome", EnumLabel(v1::Rollout::Outcome_Name(key.second))}},
                  durations);
  }
}

}  // namespace

std::string Metrics(const FleetSnapshot& snapshot, const MetricsExtras& extras) {
  Exposition out;
  // An object and its replacement can briefly share a name, and a series must not appear twice.
  std::set<Labels> seen;
  for (const FleetSnapshot::Pool& pool : snapshot.pools) {
    const auto [labels, is_new] = seen.insert(LabelsOf(pool.verdict().object()));
    if (!is_new) continue;
    AddPool(pool, *labels, snapshot.time, out);
    if (!pool.is_cluster) AddReason(pool.verdict(), *labels, extras.external_url, out);
  }
  for (const auto& [source, record, pool_entry] : snapshot.fleet_clusters) {
    v1::ObjectRef object = RefTo(source, *record);
    object.clear_group();
    object.clear_kind();
    object.clear_cluster();
    const auto [labels, is_new] = seen.insert(LabelsOf(object));
    if (!is_new) continue;
    AddFleetCluster(
        DescribeFleetCluster(source, *record, *pool_entry, "", *snapshot.support_dates, {}),
        *labels, snapshot.time, out);
  }
  for (const FleetSnapshot::Source& source : snapshot.sources)
    AddSource(source, snapshot.time, out);
  if (snapshot.service) AddService(*snapshot.service, out);
  if (extras.notifier) AddNotifier(*extras.notifier, out);
  for (const Grant& grant : extras.expiring) {
    const auto [labels, is_new] = seen.insert({{"token", grant.name}});
    if (is_new) {
      out.Gauge("rollcall_token_expiry_seconds",
                "Time until the token expires; negative once it has.", *labels,
                absl::ToDoubleSeconds(grant.expires - snapshot.time));
    }
  }
  return out.Text();
}

}  // namespace rollcall
