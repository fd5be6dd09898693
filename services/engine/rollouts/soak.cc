#include "services/engine/rollouts/soak.h"

#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/engine/rollouts/scaling.h"
#include "services/providers/common/node.h"

namespace rollcall {
namespace {

using Condition = v1::SoakHistory::Condition;

constexpr absl::string_view kFirstSeen = "first";
// The history is stored with each verdict, so it must stay small.
constexpr size_t kMaxDescriptionBytes = 160;
constexpr int kMaxEndedVersions = 12;
constexpr int kMaxEndedGenerations = 4;
// The allowance for the difference between a cluster's clock and the service's.
constexpr absl::Duration kClockSkew = absl::Seconds(30);
// Beyond this, a status that lags may be all that shows of a rollout.
constexpr absl::Duration kMaxControllerLag = absl::Minutes(1);

bool IsVersion(const Condition& condition) {
  return condition.type() == Condition::VERSION || condition.type() == Condition::DESIRED_VERSION ||
         condition.type() == Condition::RELEASE;
}

bool IsOutdatedMachines(const Condition& condition) {
  return condition.type() == Condition::REASON && condition.blocks_ready() &&
         condition.blocks_rolled_out() && condition.value() == codes::kMachinesOutdated.name;
}

// Whether no question can accept the condition.
bool RestartsEverySoak(const Condition& condition) {
  return IsOutdatedMachines(condition) ||
         (condition.type() == Condition::UNOBSERVED && condition.blocks_rolled_out());
}

bool IsSame(const Condition& a, const Condition& b) {
  return a.type() == b.type() && a.value() == b.value() && a.blocks_ready() == b.blocks_ready() &&
         a.blocks_rolled_out() == b.blocks_rolled_out() &&
         (a.provisional_since() != 0) == (b.provisional_since() != 0);
}

// An ongoing condition sorts after every one that has ended.
int64_t EndOf(const Condition& condition) {
  return condition.until() == 0 ? INT64_MAX : condition.until();
}

Condition NewCondition(Condition::Type type, absl::string_view value) {
  Condition condition;
  condition.set_type(type);
  condition.set_value(std::string(value));
  return condition;
}

void AddUnobserved(absl::string_view key, std::string description, int64_t until,
                   bool blocks_rolled_out, v1::SoakHistory& history) {
  Condition added = NewCondition(Condition::UNOBSERVED, key);
  added.set_blocks_ready(true);
  added.set_blocks_rolled_out(blocks_rolled_out);
  added.set_until(std::max<int64_t>(until, 1));
  added.set_description(std::move(description));
  auto& conditions = *history.mutable_conditions();
  const auto same =
      absl::c_find_if(conditions, [&](const Condition& c) { return IsSame(c, added); });
  if (same == conditions.end()) {
    *conditions.Add() = std::move(added);
  } else if (same->until() < added.until()) {
    *same = std::move(added);
  }
}

bool IsBlockedBy(const Findings& findings, const Code& code) {
  return absl::c_any_of(findings.all, [&](const Finding& finding) {
    // An effect is waived together with its cause.
    return &finding.code() == &code && finding.blocks() && !findings.IsExplained(finding);
  });
}

std::string FirstLineOf(const Finding& finding) {
  const std::string message = finding.ToReason("").message();
  return Excerpt(message.substr(0, message.find('\n')), kMaxDescriptionBytes);
}

// A condition that is true now, and the finding that describes it.
struct Present {
  Condition condition;
  const Finding* finding = nullptr;
};

void AddOnce(Present added, std::vector<Present>& present) {
  if (absl::c_none_of(present,
                      [&](const Present& p) { return IsSame(p.condition, added.condition); }))
    present.push_back(std::move(added));
}

bool IsRunningForRolledOut(const v1::SoakHistory& history) {
  return history.sources() > 0 &&
         absl::c_none_of(history.conditions(), [](const Condition& condition) {
           return condition.until() == 0 && condition.blocks_rolled_out() &&
                  condition.provisional_since() == 0;
         });
}

bool IsUnreachable(const Code& code) {
  return &code == &codes::kSourceUnreachable || &code == &codes::kLocationUnreachable;
}

std::vector<Present> PresentReasons(const SoakSample& sample, const v1::SoakHistory& history,
                                    absl::Time now) {
  const bool tolerates_scaling =
      IsRunningForRolledOut(history) && sample.rolled_out.State() == v1::PROGRESSING;
  std::vector<Present> present;
  for (const Finding& finding : sample.ready.all) {
    const Code& code = finding.code();
    // Changes that arrive late are still checked. Those that never arrive leave a gap.
    if (&code == &codes::kSourceSilent || &code == &codes::kEvidenceStale || IsUnreachable(code))
      continue;
    Condition condition = NewCondition(Condition::REASON, code.name);
    // These block only while something else does.
    if (!code.Is(Code::kHold) && &code != &codes::kNoProgress) {
      const bool is_unknown = finding.blocks() && finding.state() == v1::UNKNOWN;
      condition.set_blocks_ready(IsBlockedBy(sample.ready, code));
      condition.set_blocks_rolled_out(is_unknown || IsBlockedBy(sample.rolled_out, code));
    }
    if (tolerates_scaling && condition.blocks_rolled_out()) {
      if (IsScaling(code, sample.ready, history.was_empty(), now)) {
        condition.set_blocks_rolled_out(false);
      } else if (IsControllerLag(code)) {
        condition.set_provisional_since(absl::ToUnixMillis(now));
      }
    }
    if (IsOutdatedMachines(condition)) return {{condition}};
    AddOnce({std::move(condition), &finding}, present);
  }
  return present;
}

void AddPresentVersions(const Findings& findings, std::vector<Present>& present) {
  const VersionFacts& versions = findings.versions;
  std::vector<absl::string_view> running(versions.reported.begin(), versions.reported.end());
  for (const MachineFinding& machine : findings.machines) {
    if (!machine.version.empty() && !absl::c_linear_search(running, machine.version))
      running.push_back(machine.version);
  }
  if (findings.counts.unverified() > 0 || versions.unverified ||
      (running.empty() && versions.desired.empty()))
    running.emplace_back("");
  for (const absl::string_view version : running)
    AddOnce({NewCondition(Condition::VERSION, version)}, present);
  for (const std::string& version : versions.desired)
    AddOnce({NewCondition(Condition::DESIRED_VERSION, version)}, present);
  if (versions.desired_release.empty()) return;
  for (const std::string* release : {&versions.release, &versions.desired_release})
    AddOnce({NewCondition(Condition::RELEASE, *release)}, present);
}

void AddPresentMetadata(const v1::Record& record, std::vector<Present>& present) {
  present.push_back({NewCondition(Condition::GENERATION, absl::StrCat(record.generation()))});
  uint64_t hash = 0;
  for (const v1::Record::Pair& pair : record.annotations())
    hash += StableHash(absl::StrCat(pair.key(), "=", pair.value()));
  present.push_back({NewCondition(Condition::ANNOTATIONS, absl::StrCat(absl::Hex(hash)))});
}

// Where nothing shows what the machines run, their upgrade looks like scaling but for this.
bool IsRetargetedUnseen(const VersionFacts& versions, const v1::SoakHistory& history) {
  bool is_unknown = false;
  std::set<std::string> desired_before;
  for (const Condition& condition : history.conditions()) {
    if (condition.until() != 0) continue;
    is_unknown |= condition.type() == Condition::VERSION && condition.value().empty();
    if (condition.type() == Condition::DESIRED_VERSION) desired_before.insert(condition.value());
  }
  return is_unknown && desired_before != std::set(versions.desired.begin(), versions.desired.end());
}

void End(Condition& condition, absl::Time now) {
  condition.set_until(absl::ToUnixMillis(now));
  if (condition.provisional_since() == 0) return;
  condition.set_blocks_rolled_out(now - absl::FromUnixMillis(condition.provisional_since()) >
                                  kMaxControllerLag);
  condition.clear_provisional_since();
}

// Unless `is_complete`, a condition that is not in `present` may still be true.
void MergePresent(std::vector<Present> present, bool is_complete, absl::Time now,
                  v1::SoakHistory& history) {
  for (Condition& known : *history.mutable_conditions()) {
    const auto same =
        absl::c_find_if(present, [&known](const Present& p) { return IsSame(p.condition, known); });
    if (same == present.end()) {
      if (known.until() == 0 && is_complete) End(known, now);
    } else if (known.until() == 0) {
      present.erase(same);
    } else {
      known.Clear();  // It is added again below.
    }
  }
  for (auto& [condition, finding] : present) {
    if (finding != nullptr && (condition.blocks_ready() || condition.blocks_rolled_out()))
      condition.set_description(FirstLineOf(*finding));
    *history.add_conditions() = std::move(condition);
  }
}

// When the machine, or its Node, last became ready or stopped being so.
absl::Time LastTransitionOf(const MachineFinding& machine) {
  const int64_t of_node =
      machine.node_object != nullptr ? machine.node_object->As<nodes::Node>().since() : 0;
  return std::max(absl::FromUnixSeconds(of_node), machine.since.value_or(absl::UnixEpoch()));
}

uint64_t HashOfMachines(const Findings& findings) {
  auto hash = static_cast<uint64_t>(findings.counts.desired());
  for (const MachineFinding& machine : findings.machines) {
    const auto state =
        static_cast<uint64_t>(absl::ToUnixSeconds(LastTransitionOf(machine))) * 16 + machine.stage;
    hash += StableHash(machine.record->uid()) * (2 * state + 1);
  }
  return hash;
}

int64_t GapsOf(const std::vector<const Source*>& sources) {
  int64_t gaps = 0;
  for (const Source* source : sources) gaps += source->state().gaps();
  return gaps;
}

// A short gap hid nothing unless the pool has changed, and nothing but scaling unless its spec or a
// machine from before the gap has.
void NoteShortGap(const Findings& findings, absl::Time began, absl::Time now,
                  v1::SoakHistory& history) {
  const bool is_edited = history.edits() != findings.timing.spec_revision;
  if (!is_edited && history.machines_hash() == HashOfMachines(findings)) return;
  const bool any_relapsed = absl::c_any_of(findings.machines, [&](const MachineFinding& machine) {
    return absl::FromUnixSeconds(machine.record->created()) < began &&
           LastTransitionOf(machine) > began - kClockSkew && !machine.IsLeaving();
  });
  AddUnobserved("short gap", "it changed while it was not observed", absl::ToUnixMillis(now),
                is_edited || any_relapsed, history);
}

// A long gap may have hidden anything.
void NoteGaps(const SoakSample& sample, absl::Time now, v1::SoakHistory& history) {
  std::vector<int64_t> gaps_began;
  for (const Source* source : sample.sources) {
    const v1::SourceState& state = source->state();
    if (state.long_gap_ended() != 0) {
      const absl::Time began = absl::FromUnixMillis(state.long_gap_began());
      AddUnobserved(
          "long gap",
          absl::StrCat("source ", source->name(), " was not observed for ",
                       FormatRoundedDuration(absl::FromUnixMillis(state.long_gap_ended()) - began)),
          state.long_gap_ended(), /*blocks_rolled_out=*/true, history);
    }
    if (state.gap_began() == 0) continue;
    if (history.sources() > 0 && !absl::c_linear_search(history.gaps_began(), state.gap_began()))
      NoteShortGap(sample.ready, absl::FromUnixMillis(state.gap_began()), now, history);
    if (!state.in_gap()) gaps_began.push_back(state.gap_began());
  }
  if (history.sources() > 0 && std::ssize(sample.sources) > history.sources())
    InterruptSoak("part of it was first seen, through another source", now, history);
  history.set_sources(static_cast<int32_t>(sample.sources.size()));
  history.set_gaps(GapsOf(sample.sources));
  history.mutable_gaps_began()->Assign(gaps_began.begin(), gaps_began.end());
  history.set_machines_hash(HashOfMachines(sample.ready));
  history.set_edits(sample.ready.timing.spec_revision);
}

// Drops what can no longer be the latest interruption of any question.
void Prune(v1::SoakHistory& history) {
  auto& conditions = *history.mutable_conditions();
  int64_t restarted = 0;
  for (const Condition& condition : conditions) {
    if (RestartsEverySoak(condition)) restarted = std::max(restarted, EndOf(condition));
  }
  // Newest first.
  std::stable_sort(conditions.pointer_begin(), conditions.pointer_end(),
                   [](const Condition* a, const Condition* b) { return EndOf(*a) > EndOf(*b); });
  int versions = 0;
  int annotations = 0;
  std::vector<Condition*> generations;
  for (Condition& condition : conditions) {
    if (condition.until() == 0) continue;
    const auto is_later_and_same = [&condition](const Condition& other) {
      return &other != &condition && other.until() >= condition.until() && IsSame(other, condition);
    };
    // Versions and the first sighting also say when a version was reached.
    if (IsVersion(condition)) {
      if (++versions == kMaxEndedVersions) condition.set_value("");  // It stands for all before it.
      if (versions > kMaxEndedVersions) condition.Clear();
    } else if ((condition.until() < restarted && condition.value() != kFirstSeen) ||
               (condition.type() == Condition::ANNOTATIONS && ++annotations > 1) ||
               absl::c_any_of(conditions, is_later_and_same)) {
      condition.Clear();
    } else if (condition.type() == Condition::GENERATION) {
      generations.push_back(&condition);
    }
  }
  // The edit that began a rollout matters more than the scaling after it, so the newest are merged.
  if (std::ssize(generations) > kMaxEndedGenerations) {
    generations[1]->set_until(generations[0]->until());
    generations[0]->Clear();
  }
  conditions.erase(std::remove_if(conditions.begin(), conditions.end(),
                                  [](const Condition& condition) {
                                    return condition.type() == Condition::TYPE_UNSPECIFIED;
                                  }),
                   conditions.end());
}

// Whether `version` names one of the pool's releases, and not a Kubernetes version.
bool IsRelease(const v1::SoakHistory& history, const std::string& version) {
  return absl::c_any_of(history.conditions(), [&version](const Condition& condition) {
    return condition.type() == Condition::RELEASE && HaveSameMajor(condition.value(), version);
  });
}

bool IsAbout(const Condition& condition, bool is_release) {
  return IsVersion(condition) && (condition.type() == Condition::RELEASE) == is_release;
}

bool Satisfies(const Condition& condition, const std::string& version) {
  return condition.type() == Condition::DESIRED_VERSION
             ? AsksForVersion(condition.value(), version)
             : SatisfiesVersion(condition.value(), version);
}

bool HasCode(const std::vector<const Code*>& codes, const std::string& name) {
  return absl::c_any_of(codes, [&name](const Code* code) { return code->name == name; });
}

bool Interrupts(const Condition& condition, const SoakQuestion& question, bool is_release) {
  if (IsVersion(condition)) {
    return !question.version.empty() && IsAbout(condition, is_release) &&
           !Satisfies(condition, question.version);
  }
  if (int64_t generation = 0; condition.type() == Condition::GENERATION)
    return absl::SimpleAtoi(condition.value(), &generation) && generation < question.generation;
  if (condition.type() == Condition::ANNOTATIONS)
    return question.has_annotations && condition.until() != 0;
  if (RestartsEverySoak(condition) || HasCode(question.block_on, condition.value())) return true;
  return !HasCode(question.ignore, condition.value()) &&
         (question.rolled_out ? condition.blocks_rolled_out() : condition.blocks_ready());
}

std::string Describe(const Condition& condition) {
  const std::string& value = condition.value();
  if (!condition.description().empty()) return condition.description();
  if (IsOutdatedMachines(condition)) return "machines were outdated";
  if (IsVersion(condition) && value.empty()) return "its version was not known";
  switch (condition.type()) {
    case Condition::VERSION:
      return "some of it ran " + value;
    case Condition::DESIRED_VERSION:
      return "some of it asked for " + value;
    case Condition::RELEASE:
      return "it was on release " + value;
    case Condition::GENERATION:
      return "it was at an earlier generation";
    case Condition::ANNOTATIONS:
      return "its annotations changed";
    default:
      return "it reported " + value;
  }
}

}  // namespace

void UpdateSoak(const SoakSample& sample, absl::Time now, v1::SoakHistory& history) {
  const Findings& findings = sample.ready;
  if (findings.Has(codes::kNotListed)) return;
  if (history.conditions().empty())
    AddUnobserved(kFirstSeen, "it was first seen", absl::ToUnixMillis(now), true, history);

  std::vector<Present> present = PresentReasons(sample, history, now);
  // A cloud is polled, so a poll that fails is only a longer interval, until the evidence is stale.
  if (absl::c_any_of(findings.all, [](const Finding& f) { return IsUnreachable(f.code()); })) {
    if (history.unreachable_since() == 0) history.set_unreachable_since(absl::ToUnixMillis(now));
    MergePresent(std::move(present), /*is_complete=*/false, now, history);
    return Prune(history);
  }
  if (history.unreachable_since() != 0) {
    const absl::Time began = absl::FromUnixMillis(history.unreachable_since());
    if (now - began > kStaleAfter)
      InterruptSoak("it could not be read for " + FormatRoundedDuration(now - began), now, history);
    NoteShortGap(findings, began, now, history);
    history.clear_unreachable_since();
  }

  NoteGaps(sample, now, history);
  if (IsRetargetedUnseen(findings.versions, history))
    InterruptSoak("the version that it asks for changed", now, history);
  AddPresentVersions(findings, present);
  AddPresentMetadata(sample.subject, present);
  MergePresent(std::move(present), /*is_complete=*/true, now, history);
  Prune(history);
  const v1::Counts& counts = findings.counts;
  history.set_was_empty(counts.ready() == 0 && (history.was_empty() || counts.desired() == 0));
}

void InterruptSoak(std::string description, absl::Time now, v1::SoakHistory& history) {
  AddUnobserved("", std::move(description), absl::ToUnixMillis(now), true, history);
}

bool HasOutdatedMachines(const v1::SoakHistory& history) {
  return absl::c_any_of(history.conditions(), [](const Condition& condition) {
    return condition.until() == 0 && IsOutdatedMachines(condition);
  });
}

v1::Soak SoakAnswer::ToProto() const {
  v1::Soak soak;
  if (since) *soak.mutable_since() = rollcall::ToProto(*since);
  soak.set_interruption(interruption);
  return soak;
}

SoakAnswer AskSoak(const v1::SoakHistory& history, const SoakQuestion& question) {
  if (history.unreachable_since() != 0) return {.interruption = "it could not be read"};
  const bool is_release = IsRelease(history, question.version);
  const Condition* last = nullptr;
  for (const Condition& condition : history.conditions()) {
    if (Interrupts(condition, question, is_release) &&
        (last == nullptr || EndOf(condition) > EndOf(*last)))
      last = &condition;
  }
  if (last == nullptr) return {.interruption = "it has no history yet"};
  if (last->until() == 0) return {.interruption = Describe(*last)};
  return {absl::FromUnixMillis(last->until()), Describe(*last)};
}

bool IsSoakCurrent(const v1::SoakHistory& history, const std::vector<const Source*>& sources) {
  int64_t restarted = 0;
  for (const Condition& condition : history.conditions()) {
    if (RestartsEverySoak(condition)) restarted = std::max(restarted, EndOf(condition));
  }
  return history.sources() >= std::ssize(sources) && history.gaps() >= GapsOf(sources) &&
         absl::c_all_of(sources, [restarted](const Source* source) {
           return source->state().long_gap_ended() <= restarted;
         });
}

VersionProgress ProgressTowards(const v1::SoakHistory& history, const std::string& version) {
  const bool is_release = IsRelease(history, version);
  VersionProgress progress;
  int64_t reached = 0;
  for (const Condition& condition : history.conditions()) {
    if (condition.type() == Condition::UNOBSERVED && condition.value() == kFirstSeen)
      reached = std::max(reached, condition.until());
    if (!IsAbout(condition, is_release)) continue;
    if (Satisfies(condition, version)) {
      progress.any |= condition.until() == 0;
    } else if (condition.until() != 0) {
      reached = std::max(reached, condition.until());
    } else if (condition.value().empty()) {
      progress.any_unknown = true;
    } else if (progress.other.empty() || OlderVersion(condition.value(), progress.other)) {
      progress.other = condition.value();
    }
  }
  if (progress.any && !progress.any_unknown && progress.other.empty())
    progress.reached = absl::FromUnixMillis(reached);
  return progress;
}

}  // namespace rollcall
