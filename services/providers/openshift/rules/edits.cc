// Detects edits to configs. A pool lists its MachineConfigs only by name, so nothing in it shows
// that an edit is waiting to be rendered.

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>

#include "services/common/times.h"
#include "services/providers/openshift/rules/rules.h"
#include "services/providers/openshift/settings.h"

namespace rollcall::openshift {
namespace {

// After a failed config is fixed or removed, nothing wakes the renderer. It retries with a backoff
// of up to 82 seconds, and then a minute later.
constexpr absl::Duration kRenderBackoff = absl::Minutes(3);
// How long to warn that an edit is assumed to have had no effect.
constexpr absl::Duration kWarnOfEditFor = absl::Hours(1);

// The time after which the last edit is assumed to have had no effect.
absl::Time SettledAt(const Memory& pool_state) {
  if (pool_state.edit_is_blocked()) return absl::InfiniteFuture();
  return std::max(absl::FromUnixSeconds(pool_state.edited_at() + 1) + kRenderTime,
                  absl::FromUnixSeconds(pool_state.unblocked_at()) + kRenderBackoff);
}

SettingsDifference Compare(const View::Objects& sources, const Object& target) {
  std::vector<const Settings*> settings;
  settings.reserve(sources.size());
  for (const Object* source : sources) settings.push_back(&source->As<MachineConfig>().settings());
  return CompareSettings(settings, target.As<MachineConfig>().settings());
}

}  // namespace

bool CompareWithTarget(View& view, const Object& pool, View::Objects sources, Findings& findings) {
  const auto has_settings = [](const Object* c) { return c->As<MachineConfig>().has_settings(); };
  const Object* target = view.Find(kMachineConfig, "", pool.As<ConfigPool>().target());
  // A real rendered config is never empty, so an empty one was scrubbed. A config that was added or
  // removed is reported by name.
  if (target == nullptr || target->As<MachineConfig>().settings().hashes().empty() ||
      !absl::c_all_of(sources, has_settings) ||
      std::ssize(sources) != pool.As<ConfigPool>().sources_size() ||
      findings.Has(codes::kConfigNotRendered))
    return false;
  // Older releases merge in order of name. Newer ones let a custom pool's configs override the
  // worker pool's, whatever their names.
  if (Compare(sources, *target).empty()) return true;
  absl::c_stable_partition(sources, [](const Object* config) {
    return LabelOf(config->record(), "machineconfiguration.openshift.io/role") == "worker";
  });
  const SettingsDifference difference = Compare(sources, *target);
  for (const size_t index : difference.unrendered) {
    const v1::Record& config = sources[index]->record();
    ReportUnrendered(pool, ShortName(config) + " was edited", findings)
        .About(config)
        .Hint(kRendererHint);
  }
  if (difference.has_leftovers && difference.unrendered.empty())
    ReportUnrendered(pool, "a setting was removed from a config", findings).Hint(kRendererHint);
  return true;
}

void CheckEdits(View& view, const Object& pool, const View::Objects& configs, bool compared,
                const Memory& before, Findings& findings) {
  const int64_t now = absl::ToUnixSeconds(view.now());
  Memory pool_state = before;
  if (pool_state.first_seen() == 0) pool_state.set_first_seen(now);
  pool_state.set_target(pool.As<ConfigPool>().target());
  pool_state.clear_configs();
  for (const Object* config : configs) {
    Memory::Seen& seen = *pool_state.add_configs();
    seen.set_name(ShortName(config->record()));
    seen.set_created((*config)->created());
    seen.set_generation((*config)->generation());
    const auto earlier = absl::c_find_if(
        before.configs(), [&seen](const auto& s) { return s.name() == seen.name(); });
    // A config can be created and edited between two evaluations.
    const bool is_edited = earlier != before.configs().end()
                               ? earlier->SerializeAsString() != seen.SerializeAsString()
                               : before.first_seen() != 0 &&
                                     seen.created() >= before.first_seen() && seen.generation() > 1;
    if (!is_edited) continue;
    pool_state.set_edited(seen.name());
    pool_state.set_edited_at(now);
  }
  // A MachineConfig that is deleted and created again never leaves the pool's sources, so it is
  // remembered while it is absent, and counts as edited when it returns.
  for (const std::string& source : pool.As<ConfigPool>().sources()) {
    const auto is_source = [name = ShortName(kMachineConfig.name, source)](const Memory::Seen& s) {
      return s.name() == name;
    };
    const auto earlier = absl::c_find_if(before.configs(), is_source);
    if (earlier != before.configs().end() && absl::c_none_of(pool_state.configs(), is_source))
      *pool_state.add_configs() = *earlier;
  }
  if (pool_state.target() != before.target()) {
    pool_state.clear_edited();
    pool_state.clear_edited_at();
    pool_state.clear_edit_is_blocked();
    pool_state.clear_unblocked_at();
  }
  if (findings.Has(codes::kConfigFailed)) {
    if (absl::StartsWith(pool_state.edited(), "machineconfig/") &&
        view.now() < SettledAt(pool_state))
      pool_state.set_edit_is_blocked(true);
  } else if (pool_state.edit_is_blocked()) {
    pool_state.clear_edit_is_blocked();
    pool_state.set_unblocked_at(now);
  }
  findings.provider_state = pool_state.SerializeAsString();

  if (const absl::Time enough_history_at =
          absl::FromUnixSeconds(pool_state.first_seen() + 1) + kRenderTime;
      view.now() < enough_history_at) {
    findings.timing.settle_time = kRenderTime;
    findings.timing.lacks_history = !compared;
    findings.RecheckAt(enough_history_at);
  }
  const absl::Time settled = SettledAt(pool_state);
  if (view.now() >= settled) {
    if (compared || pool_state.edited().empty() || view.now() >= settled + kWarnOfEditFor) return;
    findings.RecheckAt(settled + kWarnOfEditFor);
    findings
        .Add(codes::kEvidenceLimited,
             pool_state.edited() +
                 " was edited and nothing new was rendered. Its contents are not "
                 "available, so the edit is assumed to have no effect")
        .Hint("if it should have one, check that machine-config-controller is running");
    return;
  }
  findings.RecheckAt(settled);
  ReportUnrendered(pool, pool_state.edited() + " was edited", findings)
      .Since(TimeIfKnown(pool_state.edited_at()))
      .Hint(kRendererHint);
}

}  // namespace rollcall::openshift
