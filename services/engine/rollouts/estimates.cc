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

using Memory = RolloutState;
using Flight = Memory::Flight;
using Samples = google::protobuf::RepeatedField<int64_t>;

constexpr int kSamplesKept = 15;
constexpr int kPacesKept = 5;
constexpr int kSlowFactor = 3;
constexpr absl::Duration kSlowMargin = absl::Seconds(20);
// No estimate runs out sooner, so one that is overdue is not made again and again.
constexpr double kMinEstimate = 2;

template <typename Value>
void Keep(Value value, int most, google::protobuf::RepeatedField<Value>& values) {
  values.Add(value);
  if (values.size() > most) values.erase(values.begin());
}

template <typename Value>
Value Median(std::vector<Value> values) {
  absl::c_sort(values);
  return values[(values.size() - 1) / 2];
}

std::optional<absl::Duration> UsualOf(const Samples& samples) {
  std::vector<absl::Duration> lengths;
  for (const int64_t sample : samples) lengths.push_back(absl::Milliseconds(sample));
  return MedianDuration(std::move(lengths));
}

// Zero if there are none.
double MedianSeconds(const Samples& samples) {
  return samples.empty() ? 0 : 1e-3 * Median<int64_t>({samples.begin(), samples.end()});
}

bool IsTroubled(const MachineFinding& machine) {
  return machine.stage == v1::Machine::FAILED || machine.stage == v1::Machine::UNHEALTHY;
}

Flight SetOut(const MachineFinding& machine, bool watched, absl::Time now) {
  Flight flight;
  flight.set_machine(StableHash(machine.record->uid()));
  flight.set_began(absl::ToUnixMillis(watched ? now : std::min(now, machine.since.value_or(now))));
  flight.set_leaving(machine.IsLeaving());
  flight.set_untimed(!watched);
  flight.set_outdated(!machine.up_to_date);
  return flight;
}

// What one machine costs, in seconds.
struct Costs {
  double arrival = 0;
  double departure = 0;

  explicit Costs(const Memory& memory)
      : arrival(MedianSeconds(memory.arrivals())), departure(MedianSeconds(memory.departures())) {
    if (memory.in_place()) departure = 0;
  }
  double Of(int arrivals, int departures) const {
    return arrivals * arrival + departures * departure;
  }
};

double WorkingSeconds(const Memory::Progress& progress, absl::Time now) {
  return absl::ToDoubleSeconds(now - FromProto(progress.rollout().start_time()) -
                               absl::Milliseconds(progress.paused()));
}

// Machines that have yet to come into service or to leave, those under way included.
struct Work {
  int arrivals = 0;
  int departures = 0;
  absl::flat_hash_set<uint64_t> failed;  // What these have behind them counts for nothing.
};

Work WorkLeft(const Findings& findings, const Memory& memory) {
  const v1::Counts& counts = findings.counts;
  const bool renews = memory.progress().rollout().kind() > v1::Rollout::SCALE;
  int staying_outdated = 0;
  int arriving = 0;
  absl::flat_hash_set<uint64_t> failed;
  for (const MachineFinding& machine : findings.machines) {
    if (machine.IsLeaving()) continue;
    if (machine.stage == v1::Machine::FAILED) failed.insert(StableHash(machine.record->uid()));
    staying_outdated += renews && !machine.up_to_date ? 1 : 0;
    arriving += machine.up_to_date && machine.stage != v1::Machine::READY ? 1 : 0;
  }
  Work work{
      .arrivals = counts.desired() - (renews ? counts.up_to_date_and_ready() : counts.ready()),
      .departures = staying_outdated + counts.deleting() + counts.failed() +
                    std::max(0, counts.up_to_date() - counts.desired()),
      .failed = std::move(failed)};
  // A pool with no set size counts its surge as wanted.
  if (findings.progressed_at) work.arrivals = std::max(staying_outdated, arriving);
  work.arrivals = std::max(0, work.arrivals);
  if (memory.in_place() || findings.machines.empty()) work.departures = 0;
  return work;
}

// In seconds. `timeout` says how much longer an overdue machine takes, as a share of its delay.
double TimeLeft(const Memory& memory, const Costs& costs, const Work& work, double timeout,
                absl::Time now) {
  const Memory::Progress& progress = memory.progress();
  double credit = 0;   // The work that the machines under way have behind them.
  double longest = 0;  // What the slowest of them still needs.
  Work queued{work.arrivals, work.departures};
  for (const Flight& flight : progress.flights()) {
    const bool leaves = flight.leaving() && !memory.in_place();
    const double usual = leaves ? costs.departure : costs.arrival;
    const double spent = absl::ToDoubleSeconds(now - absl::FromUnixMillis(flight.began()));
    if (work.failed.contains(flight.machine())) {
      longest = std::max(longest, usual + timeout * std::max(0.0, spent - usual));
      continue;
    }
    --(leaves ? queued.departures : queued.arrivals);
    credit += std::min(spent, usual);
    longest = std::max(longest, spent < usual ? usual - spent : timeout * (spent - usual));
  }
  if (queued.arrivals <= 0 && queued.departures <= 0) return longest;

  // The pace is how many machines are at work at once, idle time included. This rollout's own soon
  // outweighs the first guess, which counts for one machine.
  const bool renews = progress.rollout().kind() == v1::Rollout::UPGRADE ||
                      progress.rollout().kind() == v1::Rollout::TEMPLATE_CHANGE;
  const double guess = renews && !memory.paces().empty()
                           ? Median<float>({memory.paces().begin(), memory.paces().end()})
                           : std::max(1, progress.flights_size());
  const double weight = costs.Of(1, 1);
  const double done = costs.Of(progress.arrived(), progress.departed()) + credit;
  const double pace = (done + guess * weight) / (WorkingSeconds(progress, now) + weight);
  const double left = std::max(0.0, costs.Of(work.arrivals, work.departures) - credit);
  // However many work at once, the last machine takes its whole time.
  const double last = queued.arrivals > 0 ? costs.arrival : costs.departure;
  return std::max({left / pace, last, longest + (queued.arrivals > 0 ? 0 : last)});
}

std::optional<v1::Estimate> Estimate(const Memory& memory, const Work& work, absl::Time now) {
  Costs costs(memory);
  const bool has_basis = work.arrivals > 0 ? !memory.arrivals().empty()
                                           : work.departures > 0 && !memory.departures().empty();
  if (!has_basis) return std::nullopt;
  // Until a machine has left, leaving may take anything from no time to as long as arriving.
  const bool guessed = work.departures > 0 && memory.departures().empty();
  const auto time_left = [&](double share) {
    if (guessed) costs.departure = costs.arrival * share;
    return TimeLeft(memory, costs, work, 2 * share, now);
  };
  const int samples = memory.arrivals_size() + memory.departures_size();
  const double spread = 1.25 + 0.5 / samples;
  const double likely = std::max(time_left(0.5), kMinEstimate);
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

std::optional<absl::Duration> MedianDuration(std::vector<absl::Duration> lengths) {
  if (lengths.size() < 2) return std::nullopt;
  return Median(std::move(lengths));
}

absl::Duration SlowAfter(absl::Duration usual) {
  return std::max(usual * kSlowFactor, usual + kSlowMargin);
}

void FollowMachines(const Findings& findings, absl::Time now, Memory& memory) {
  Memory::Progress& progress = *memory.mutable_progress();
  const int64_t now_ms = absl::ToUnixMillis(now);
  const bool watched =
      memory.blind_since() == 0 && (memory.seen() || !progress.rollout().start_unobserved());
  absl::flat_hash_map<uint64_t, Flight> before;
  for (const Flight& flight : progress.flights()) before[flight.machine()] = flight;
  progress.clear_flights();

  bool landed = false;
  for (const MachineFinding& machine : findings.machines) {
    const bool in_service = machine.stage == v1::Machine::READY;
    if (in_service && before.empty()) continue;
    const auto known = before.extract(StableHash(machine.record->uid()));
    if (!in_service) {
      const bool goes_on = !known.empty() && (known.mapped().leaving() || !machine.IsLeaving());
      Flight& flight = *progress.add_flights() =
          goes_on ? known.mapped() : SetOut(machine, watched, now);
      flight.set_leaving(machine.IsLeaving());
      // A machine that never served has nothing to drain, so its leaving is no measure either.
      if (IsTroubled(machine) || (!known.empty() && !goes_on)) flight.set_untimed(true);
    } else if (!known.empty() && machine.up_to_date) {
      const Flight& flight = known.mapped();
      if (flight.outdated()) memory.set_in_place(true);
      if (flight.untimed()) continue;
      Keep(now_ms - flight.began(), kSamplesKept, *memory.mutable_arrivals());
      landed = true;
    }
  }
  // In order, since a hash map has none.
  std::vector<int64_t> departures;
  for (const auto& [machine, flight] : before) {
    if (flight.outdated()) memory.set_in_place(false);
    if (flight.leaving() && !flight.untimed()) departures.push_back(now_ms - flight.began());
  }
  absl::c_sort(departures);
  for (const int64_t length : departures) Keep(length, kSamplesKept, *memory.mutable_departures());
  progress.set_departed(progress.departed() + static_cast<int>(before.size()));

  const bool resumes =
      progress.paused_since() != 0 && (findings.State() != v1::HELD || !progress.flights().empty());
  if (resumes) {
    progress.set_paused(progress.paused() + std::max<int64_t>(0, now_ms - progress.paused_since()));
    progress.clear_paused_since();
    progress.set_last_step(now_ms);
  }
  const int done = findings.counts.up_to_date_and_ready();
  if (const int more = done - progress.done(); more > 0) {
    // Where a machine shows only once it is there, or only as a number, its time is that between
    // two steps.
    const bool unseen =
        !landed && watched && progress.flights().empty() && now_ms > progress.last_step();
    if (unseen && progress.rollout().kind() > v1::Rollout::REPAIR &&
        findings.State() == v1::PROGRESSING)
      Keep((now_ms - progress.last_step()) / more, kSamplesKept, *memory.mutable_arrivals());
    progress.set_arrived(progress.arrived() + more);
    progress.set_last_step(now_ms);
  }
  progress.set_done(done);
}

void Pause(absl::Time since, Memory& memory) {
  Memory::Progress& progress = *memory.mutable_progress();
  if (progress.paused_since() == 0) progress.set_paused_since(absl::ToUnixMillis(since));
  for (Flight& flight : *progress.mutable_flights()) flight.set_untimed(true);
  progress.clear_estimate();
}

void UpdateEstimate(Findings& findings, absl::Time now, Memory& memory) {
  Memory::Progress& progress = *memory.mutable_progress();
  if (findings.State() != v1::PROGRESSING || progress.paused_since() != 0 ||
      progress.rollout().kind() == v1::Rollout::KIND_UNSPECIFIED)
    return progress.clear_estimate();
  const Work work = WorkLeft(findings, memory);
  const uint64_t left =
      StableHash(absl::StrCat(work.arrivals, " ", work.departures, " ", progress.flights_size()));
  if (left != progress.estimated_work() || FromProto(progress.estimate().likely()) <= now) {
    progress.set_estimated_work(left);
    progress.clear_estimate();
    if (const auto estimate = Estimate(memory, work, now)) *progress.mutable_estimate() = *estimate;
  }
  if (progress.has_estimate()) findings.RecheckAt(FromProto(progress.estimate().likely()));
}

void RecordConcurrency(absl::Time now, Memory& memory) {
  const Memory::Progress& progress = memory.progress();
  const v1::Rollout::Kind kind = progress.rollout().kind();
  const double work = Costs(memory).Of(progress.arrived(), progress.departed());
  const double seconds = WorkingSeconds(progress, now);
  if ((kind == v1::Rollout::UPGRADE || kind == v1::Rollout::TEMPLATE_CHANGE) && work > 0 &&
      seconds > 0 && !progress.rollout().start_unobserved())
    Keep(static_cast<float>(work / seconds), kPacesKept, *memory.mutable_paces());
}

v1::Rollout WithMedianDurations(const Memory& memory) {
  v1::Rollout rollout = memory.progress().rollout();
  if (const auto usual = UsualOf(memory.arrivals()))
    *rollout.mutable_usual_arrival() = ToProto(*usual);
  if (const auto usual = UsualOf(memory.departures()))
    *rollout.mutable_usual_departure() = ToProto(*usual);
  return rollout;
}

void ReportSlowMachines(const Memory& memory, absl::Time now, Findings& findings) {
  if (memory.progress().flights().empty() || findings.State() == v1::UNKNOWN) return;
  absl::flat_hash_map<uint64_t, const Flight*> flights;
  for (const Flight& flight : memory.progress().flights()) flights[flight.machine()] = &flight;
  const std::optional<absl::Duration> arrival = UsualOf(memory.arrivals());
  const std::optional<absl::Duration> departure = UsualOf(memory.departures());
  for (const MachineFinding& machine : findings.machines) {
    // A machine in trouble has a reason of its own.
    if (machine.stage == v1::Machine::READY || IsTroubled(machine)) continue;
    const auto flight = flights.find(StableHash(machine.record->uid()));
    const bool leaves = machine.IsLeaving() && !memory.in_place();
    const std::optional<absl::Duration>& usual = leaves ? departure : arrival;
    if (flight == flights.end() || !usual) continue;
    const absl::Time began = absl::FromUnixMillis(flight->second->began());
    if (now < began + SlowAfter(*usual)) {
      findings.RecheckAt(began + SlowAfter(*usual));
      continue;
    }
    findings
        .AddAboutMachine(codes::kMachineSlow, *machine.record,
                         absl::StrCat("far slower to ", leaves ? "leave" : "come into service",
                                      " than the usual ", FormatRoundedDuration(*usual)))
        .Since(began);
  }
}

}  // namespace rollcall
