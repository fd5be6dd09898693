#include "services/engine/rollouts/estimates.h"

#include <algorithm>

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall {
namespace {

using Samples = google::protobuf::RepeatedField<int64_t>;

constexpr int kMaxDurationSamples = 15;
constexpr int kMaxConcurrencySamples = 5;
constexpr int kSlowFactor = 3;
constexpr absl::Duration kSlowMargin = absl::Seconds(20);
// An estimate is at least this far in the future, so an overdue one is not recomputed in a loop.
constexpr double kMinEstimateSeconds = 2;

template <typename Value>
void AddSample(Value value, int max_size, google::protobuf::RepeatedField<Value>& values) {
  values.Add(value);
  if (values.size() > max_size) values.erase(values.begin());
}

template <typename Value>
Value Median(std::vector<Value> values) {
  absl::c_sort(values);
  return values[(values.size() - 1) / 2];
}

std::optional<absl::Duration> MedianOfSamples(const Samples& samples) {
  std::vector<absl::Duration> durations;
  for (const int64_t sample : samples) durations.push_back(absl::Milliseconds(sample));
  return MedianDuration(std::move(durations));
}

// Zero if there are none.
double MedianSeconds(const Samples& samples) {
  return samples.empty() ? 0 : 1e-3 * Median<int64_t>({samples.begin(), samples.end()});
}

bool IsFailedOrUnhealthy(const MachineFinding& machine) {
  return machine.stage == v1::Machine::FAILED || machine.stage == v1::Machine::UNHEALTHY;
}

InFlightMachine StartInFlight(const MachineFinding& machine, bool observed, absl::Time now) {
  InFlightMachine in_flight;
  in_flight.set_machine(StableHash(machine.record->uid()));
  in_flight.set_began(
      absl::ToUnixMillis(observed ? now : std::min(now, machine.since.value_or(now))));
  in_flight.set_leaving(machine.IsLeaving());
  in_flight.set_untimed(!observed);
  in_flight.set_outdated(!machine.up_to_date);
  return in_flight;
}

// The median time for one machine to enter or leave service, in seconds.
struct Durations {
  double arrival = 0;
  double departure = 0;

  explicit Durations(const RolloutState& state)
      : arrival(MedianSeconds(state.arrivals())), departure(MedianSeconds(state.departures())) {
    if (state.in_place()) departure = 0;
  }
  double Total(int arrivals, int departures) const {
    return arrivals * arrival + departures * departure;
  }
};

double ActiveSeconds(const RolloutState::Progress& progress, absl::Time now) {
  return absl::ToDoubleSeconds(now - FromProto(progress.rollout().start_time()) -
                               absl::Milliseconds(progress.paused()));
}

// Machines that have yet to enter or leave service, including those in flight.
struct RemainingWork {
  int arrivals = 0;
  int departures = 0;
  absl::flat_hash_set<uint64_t> failed;  // Uid hashes. Time spent on these is not progress.
};

RemainingWork CountRemainingWork(const Findings& findings, const RolloutState& state) {
  const v1::Counts& counts = findings.counts;
  const bool updates_machines = state.progress().rollout().kind() > v1::Rollout::SCALE;
  int staying_outdated = 0;
  int arriving = 0;
  absl::flat_hash_set<uint64_t> failed;
  for (const MachineFinding& machine : findings.machines) {
    if (machine.IsLeaving()) continue;
    if (machine.stage == v1::Machine::FAILED) failed.insert(StableHash(machine.record->uid()));
    staying_outdated += updates_machines && !machine.up_to_date ? 1 : 0;
    arriving += machine.up_to_date && machine.stage != v1::Machine::READY ? 1 : 0;
  }
  RemainingWork work{
      .arrivals =
          counts.desired() - (updates_machines ? counts.up_to_date_and_ready() : counts.ready()),
      .departures = staying_outdated + counts.deleting() + counts.failed() +
                    std::max(0, counts.up_to_date() - counts.desired()),
      .failed = std::move(failed)};
  // In a pool with no fixed size, the desired count includes surge machines.
  if (findings.timing.progressed_at) work.arrivals = std::max(staying_outdated, arriving);
  work.arrivals = std::max(0, work.arrivals);
  if (state.in_place() || findings.machines.empty()) work.departures = 0;
  return work;
}

// Returns seconds. An overdue machine is assumed to need `overdue_factor` times its delay so far.
double TimeLeft(const RolloutState& state, const Durations& durations, const RemainingWork& work,
                double overdue_factor, absl::Time now) {
  const RolloutState::Progress& progress = state.progress();
  double credit = 0;   // Work already done by in-flight machines.
  double longest = 0;  // Time that the slowest of them still needs.
  RemainingWork queued{work.arrivals, work.departures};
  for (const InFlightMachine& in_flight : progress.flights()) {
    const bool leaves = in_flight.leaving() && !state.in_place();
    const double median = leaves ? durations.departure : durations.arrival;
    const double spent = absl::ToDoubleSeconds(now - absl::FromUnixMillis(in_flight.began()));
    if (work.failed.contains(in_flight.machine())) {
      longest = std::max(longest, median + overdue_factor * std::max(0.0, spent - median));
      continue;
    }
    --(leaves ? queued.departures : queued.arrivals);
    credit += std::min(spent, median);
    longest =
        std::max(longest, spent < median ? median - spent : overdue_factor * (spent - median));
  }
  if (queued.arrivals <= 0 && queued.departures <= 0) return longest;

  // Concurrency is the average number of machines in flight, including idle time. The prior has the
  // weight of one machine, so this rollout's own measurements soon outweigh it.
  const bool updates_machines = progress.rollout().kind() == v1::Rollout::UPGRADE ||
                                progress.rollout().kind() == v1::Rollout::TEMPLATE_CHANGE;
  const double prior = updates_machines && !state.paces().empty()
                           ? Median<float>({state.paces().begin(), state.paces().end()})
                           : std::max(1, progress.flights_size());
  const double weight = durations.Total(1, 1);
  const double done = durations.Total(progress.arrived(), progress.departed()) + credit;
  const double concurrency = (done + prior * weight) / (ActiveSeconds(progress, now) + weight);
  const double left = std::max(0.0, durations.Total(work.arrivals, work.departures) - credit);
  // At any concurrency, the last machine takes its full duration.
  const double last = queued.arrivals > 0 ? durations.arrival : durations.departure;
  return std::max({left / concurrency, last, longest + (queued.arrivals > 0 ? 0 : last)});
}

std::optional<v1::Estimate> Estimate(const RolloutState& state, const RemainingWork& work,
                                     absl::Time now) {
  Durations durations(state);
  const bool has_basis = work.arrivals > 0 ? !state.arrivals().empty()
                                           : work.departures > 0 && !state.departures().empty();
  if (!has_basis) return std::nullopt;
  // With no departure samples, assume that leaving takes between zero and the arrival time.
  const bool guessed = work.departures > 0 && state.departures().empty();
  const auto time_left = [&](double fraction) {
    if (guessed) durations.departure = durations.arrival * fraction;
    return TimeLeft(state, durations, work, 2 * fraction, now);
  };
  const int samples = state.arrivals_size() + state.departures_size();
  const double spread = 1.25 + 0.5 / samples;
  const double likely = std::max(time_left(0.5), kMinEstimateSeconds);
  v1::Estimate estimate;
  *estimate.mutable_earliest() =
      ToProto(now + absl::Seconds(std::min(time_left(0), likely) / spread));
  *estimate.mutable_likely() = ToProto(now + absl::Seconds(likely));
  *estimate.mutable_latest() =
      ToProto(now + absl::Seconds(std::max(time_left(1), likely) * spread));
  estimate.set_samples(samples);
  return estimate;
}

}  // namespace

std::optional<absl::Duration> MedianDuration(std::vector<absl::Duration> durations) {
  if (durations.size() < 2) return std::nullopt;
  return Median(std::move(durations));
}

absl::Duration SlowThreshold(absl::Duration median) {
  return std::max(median * kSlowFactor, median + kSlowMargin);
}

void TrackMachines(const Findings& findings, absl::Time now, RolloutState& state) {
  RolloutState::Progress& progress = *state.mutable_progress();
  const int64_t now_ms = absl::ToUnixMillis(now);
  const bool observed =
      state.blind_since() == 0 && (state.seen() || !progress.rollout().start_unobserved());
  absl::flat_hash_map<uint64_t, InFlightMachine> before;
  for (const InFlightMachine& in_flight : progress.flights())
    before[in_flight.machine()] = in_flight;
  progress.clear_flights();

  bool sampled_arrival = false;
  for (const MachineFinding& machine : findings.machines) {
    const bool in_service = machine.stage == v1::Machine::READY;
    if (in_service && before.empty()) continue;
    const auto known = before.extract(StableHash(machine.record->uid()));
    if (!in_service) {
      const bool continues = !known.empty() && (known.mapped().leaving() || !machine.IsLeaving());
      InFlightMachine& in_flight = *progress.add_flights() =
          continues ? known.mapped() : StartInFlight(machine, observed, now);
      in_flight.set_leaving(machine.IsLeaving());
      // A machine that never entered service has nothing to drain, so its departure is not sampled.
      if (IsFailedOrUnhealthy(machine) || (!known.empty() && !continues))
        in_flight.set_untimed(true);
    } else if (!known.empty() && machine.up_to_date) {
      const InFlightMachine& in_flight = known.mapped();
      if (in_flight.outdated()) state.set_in_place(true);
      if (in_flight.untimed()) continue;
      AddSample(now_ms - in_flight.began(), kMaxDurationSamples, *state.mutable_arrivals());
      sampled_arrival = true;
    }
  }
  // Sorted, because hash map order is not deterministic.
  std::vector<int64_t> departures;
  for (const auto& [machine, in_flight] : before) {
    if (in_flight.outdated()) state.set_in_place(false);
    if (in_flight.leaving() && !in_flight.untimed())
      departures.push_back(now_ms - in_flight.began());
  }
  absl::c_sort(departures);
  for (const int64_t duration : departures)
    AddSample(duration, kMaxDurationSamples, *state.mutable_departures());
  progress.set_departed(progress.departed() + static_cast<int>(before.size()));

  const bool resumes =
      progress.paused_since() != 0 && (findings.State() != v1::HELD || !progress.flights().empty());
  if (resumes) {
    progress.set_paused(progress.paused() + std::max<int64_t>(0, now_ms - progress.paused_since()));
    progress.clear_paused_since();
    progress.set_last_step(now_ms);
  }
  const int done = findings.counts.up_to_date_and_ready();
  if (const int added = done - progress.done(); added > 0) {
    // If machines appear only once they are ready, or only as a count, use the time between two
    // increases of the ready count as the duration.
    const bool count_only =
        !sampled_arrival && observed && progress.flights().empty() && now_ms > progress.last_step();
    if (count_only && progress.rollout().kind() > v1::Rollout::REPAIR &&
        findings.State() == v1::PROGRESSING)
      AddSample((now_ms - progress.last_step()) / added, kMaxDurationSamples,
                *state.mutable_arrivals());
    progress.set_arrived(progress.arrived() + added);
    progress.set_last_step(now_ms);
  }
  progress.set_done(done);
}

void PauseRollout(absl::Time since, RolloutState& state) {
  RolloutState::Progress& progress = *state.mutable_progress();
  if (progress.paused_since() == 0) progress.set_paused_since(absl::ToUnixMillis(since));
  for (InFlightMachine& in_flight : *progress.mutable_flights()) in_flight.set_untimed(true);
  progress.clear_estimate();
}

void UpdateEstimate(Findings& findings, absl::Time now, RolloutState& state) {
  RolloutState::Progress& progress = *state.mutable_progress();
  // Nothing shows how long a blocked drain or a failed machine will take to resolve.
  const bool stuck =
      findings.counts.failed() > 0 ||
      absl::c_any_of(findings.all, [](const Finding& f) { return f.eviction_refused(); });
  if (stuck || findings.State() != v1::PROGRESSING || progress.paused_since() != 0 ||
      progress.rollout().kind() == v1::Rollout::KIND_UNSPECIFIED)
    return progress.clear_estimate();
  const RemainingWork work = CountRemainingWork(findings, state);
  const uint64_t work_hash =
      StableHash(absl::StrCat(work.arrivals, " ", work.departures, " ", progress.flights_size()));
  if (work_hash != progress.estimated_work() || FromProto(progress.estimate().likely()) <= now) {
    progress.set_estimated_work(work_hash);
    progress.clear_estimate();
    if (const auto estimate = Estimate(state, work, now)) *progress.mutable_estimate() = *estimate;
  }
  if (progress.has_estimate()) findings.RecheckAt(FromProto(progress.estimate().likely()));
}

void RecordConcurrency(absl::Time now, RolloutState& state) {
  const RolloutState::Progress& progress = state.progress();
  const v1::Rollout::Kind kind = progress.rollout().kind();
  const double work = Durations(state).Total(progress.arrived(), progress.departed());
  const double seconds = ActiveSeconds(progress, now);
  if ((kind == v1::Rollout::UPGRADE || kind == v1::Rollout::TEMPLATE_CHANGE) && work > 0 &&
      seconds > 0 && !progress.rollout().start_unobserved())
    AddSample(static_cast<float>(work / seconds), kMaxConcurrencySamples, *state.mutable_paces());
}

v1::Rollout WithMedianDurations(const RolloutState& state) {
  v1::Rollout rollout = state.progress().rollout();
  if (const auto median = MedianOfSamples(state.arrivals()))
    *rollout.mutable_usual_arrival() = ToProto(*median);
  if (const auto median = MedianOfSamples(state.departures()))
    *rollout.mutable_usual_departure() = ToProto(*median);
  return rollout;
}

void ReportSlowMachines(const RolloutState& state, absl::Time now, Findings& findings) {
  if (state.progress().flights().empty() || findings.State() == v1::UNKNOWN) return;
  absl::flat_hash_map<uint64_t, const InFlightMachine*> by_uid;
  for (const InFlightMachine& in_flight : state.progress().flights())
    by_uid[in_flight.machine()] = &in_flight;
  const std::optional<absl::Duration> arrival = MedianOfSamples(state.arrivals());
  const std::optional<absl::Duration> departure = MedianOfSamples(state.departures());
  for (const MachineFinding& machine : findings.machines) {
    // A failed or unhealthy machine already has its own reason.
    if (machine.stage == v1::Machine::READY || IsFailedOrUnhealthy(machine)) continue;
    const auto in_flight = by_uid.find(StableHash(machine.record->uid()));
    const bool leaves = machine.IsLeaving() && !state.in_place();
    const std::optional<absl::Duration>& median = leaves ? departure : arrival;
    if (in_flight == by_uid.end() || !median) continue;
    const absl::Time began = absl::FromUnixMillis(in_flight->second->began());
    if (now < began + SlowThreshold(*median)) {
      findings.RecheckAt(began + SlowThreshold(*median));
      continue;
    }
    findings
        .AddAboutMachine(codes::kMachineSlow, *machine.record,
                         absl::StrCat("slow to ", leaves ? "shut down" : "become ready",
                                      ", which usually takes ", FormatRoundedDuration(*median)))
        .Since(began);
  }
}

}  // namespace rollcall
