// Detects config changes that have not been rendered into a new target yet. Until they are, the
// pool still reports Updated.

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/common/metadata.h"
#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {
namespace {

// How long to wait for a new target after an edit. Rendering is delayed by 5 seconds, and an edit
// with no effect never produces a new target.
constexpr absl::Duration kSettleTime = absl::Seconds(30);

// After a failed config is fixed or removed, nothing wakes the renderer. It retries with a backoff
// of up to 82 seconds, and then a minute later.
constexpr absl::Duration kRenderBackoff = absl::Minutes(3);
// How long to warn that an edit is assumed to have had no effect.
constexpr absl::Duration kWarnOfEditFor = absl::Hours(1);

Finding& ReportUnrendered(const Object& pool, const std::string& change, Findings& findings) {
  findings.timing.awaiting_controller = true;
  return findings
      .Add(codes::kConfigNotRendered,
           absl::StrCat(change, ", and ", ShortName(pool.record()), " has not rendered that yet"))
      .Hint("if this lasts, read the log of machine-config-controller");
}

// Returns whether the controller has generated a MachineConfig from the config.
bool CheckIsAccepted(const Object& object, Findings& findings) {
  const auto& config = object.As<Config>();
  const v1::Record& record = object.record();
  ReportDeletion(record, findings);
  // Older releases write no observedGeneration, so its absence does not mean the status is stale.
  if (!config.reported() ||
      (config.has_observed_generation() && config.observed_generation() < record.generation())) {
    ReportGenerationNotObserved(record, config.observed_generation(), findings);
    return false;
  }
  if (!config.has_failure()) return true;
  findings
      .Add(codes::kConfigFailed,
           ShortName(record) + " has failed, which can stop all rendering for its pools")
      .About(record)
      .Since(TimeIfKnown(config.failure().since()))
      .Quote(config.failure().message())
      .Hint(KubectlCommand("edit", record));
  return false;
}

// Returns the roles of the MachineConfigs that `config` generates and `pool` selects. A config
// generates one for each pool that it selects, and a custom pool inherits the worker pool's.
std::vector<std::string> GeneratedRolesFor(const Object& config, const Object& pool,
                                           const View::Objects& pools) {
  std::vector<std::string> roles;
  for (const Object* selected : pools) {
    if (!SelectorMatches(config.As<Config>().pool_selector(), selected->record())) continue;
    v1::Record generated;
    auto& label = *generated.add_labels();
    label.set_key("machineconfiguration.openshift.io/role");
    label.set_value((*selected)->name());
    if (selected == &pool || SelectorMatches(pool.As<ConfigPool>().config_selector(), generated))
      roles.push_back((*selected)->name());
  }
  return roles;
}

bool IsRendered(const Object& object, const std::string& role, const Object& pool) {
  const auto& sources = pool.As<ConfigPool>().sources();
  const std::string prefix =
      absl::StrCat("99-", role, "-generated-",
                   KindOf(object.record()) == kKubeletConfig ? "kubelet" : "containerruntime");
  const auto is_for_pool = [&prefix](const std::string& name) {
    return absl::StartsWith(name, prefix);
  };
  const auto& config = object.As<Config>();
  const auto& generated = config.generated();
  const auto generated_name = absl::c_find_if(generated, is_for_pool);
  if (generated_name != generated.end()) return absl::c_linear_search(sources, *generated_name);
  if (sources.empty()) return true;
  if (!config.has_suffix()) return absl::c_any_of(sources, is_for_pool);
  return absl::c_linear_search(
      sources, absl::StrCat(prefix, config.suffix().empty() ? "" : "-", config.suffix()));
}

// Returns the MachineConfigs that the pool selects.
View::Objects CheckMachineConfigs(View& view, const Object& object, Memory& pool_state,
                                  Findings& findings) {
  const auto& pool = object.As<ConfigPool>();
  View::Objects selected = view.Where(kMachineConfig, "", [&pool](const Object& config) {
    return SelectorMatches(pool.config_selector(), config.record());
  });
  for (const Object* config : selected) {
    if (absl::c_linear_search(pool.sources(), (*config)->name())) continue;
    ReportUnrendered(object, ShortName(config->record()) + " is new", findings)
        .About(config->record())
        .Since(TimeIfKnown((*config)->created()));
  }

  std::vector<std::string> removed;
  for (const std::string& name : pool.sources()) {
    if (absl::c_none_of(selected, [&name](const Object* c) { return (*c)->name() == name; }))
      removed.push_back(name);
  }
  if (removed.empty() && !selected.empty()) pool_state.set_saw_sources(true);
  // If a file has always lacked most of the MachineConfigs, they were omitted and not deleted.
  if (!view.IsComplete() && !pool_state.saw_sources() &&
      2 * std::ssize(removed) > pool.sources_size()) {
    findings
        .Add(codes::kEvidenceLimited,
             "the file lacks MachineConfigs, so a change to them may be missed")
        .Hint("kubectl get mcp,mc,kubeletconfigs,containerruntimeconfigs,nodes -o yaml");
  } else if (!removed.empty()) {
    ReportUnrendered(object,
                     absl::StrCat(ShortName(kMachineConfig.name, JoinNames(removed)),
                                  removed.size() == 1 ? " has" : " have", " been removed"),
                     findings);
  }
  return selected;
}

// The time after which the last edit is assumed to have had no effect.
absl::Time SettledAt(const Memory& pool_state) {
  if (pool_state.edit_is_blocked()) return absl::InfiniteFuture();
  return std::max(absl::FromUnixSeconds(pool_state.edited_at() + 1) + kSettleTime,
                  absl::FromUnixSeconds(pool_state.unblocked_at()) + kRenderBackoff);
}

// A pool lists its MachineConfigs only by name, so an edit shows only by comparison with the
// previous evaluation.
void CheckEdits(View& view, const Object& pool, const View::Objects& configs, const Memory& before,
                Findings& findings) {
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
    if (earlier == before.configs().end() ||
        earlier->SerializeAsString() == seen.SerializeAsString())
      continue;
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
          absl::FromUnixSeconds(pool_state.first_seen() + 1) + kSettleTime;
      view.now() < enough_history_at) {
    findings.timing.settle_time = kSettleTime;
    findings.RecheckAt(enough_history_at);
  }
  const absl::Time settled = SettledAt(pool_state);
  if (view.now() >= settled) {
    if (pool_state.edited().empty() || view.now() >= settled + kWarnOfEditFor) return;
    findings.RecheckAt(settled + kWarnOfEditFor);
    findings
        .Add(codes::kEvidenceLimited, pool_state.edited() +
                                          " was edited and nothing new was rendered, so the edit "
                                          "is assumed to have no effect")
        .Hint("if it should have one, check that machine-config-controller is running");
    return;
  }
  findings.RecheckAt(settled);
  ReportUnrendered(pool, pool_state.edited() + " was edited", findings)
      .Since(TimeIfKnown(pool_state.edited_at()));
}

}  // namespace

void CheckConfigs(View& view, const Object& pool, Findings& findings) {
  Memory pool_state;
  if (!pool_state.ParseFromString(view.PoolStateOf(pool).provider())) pool_state.Clear();
  const View::Objects pools = view.Where(kConfigPool, "", [&pool](const Object& other) {
    return &other == &pool || other->problem().empty();
  });
  View::Objects configs;
  for (const Kind kind : {kKubeletConfig, kRuntimeConfig}) {
    // A config whose selector is unreadable may apply to any pool.
    const auto concerns_pool = [&](const Object& config) {
      const std::string& selector = config.As<Config>().pool_selector();
      return !GeneratedRolesFor(config, pool, pools).empty() || !Selector::Parse(selector).ok() ||
             config.As<Config>().selector_is_empty() ||
             (selector.empty() && !config->problem().empty());
    };
    for (const Object* config : view.Where(kind, "", concerns_pool)) {
      configs.push_back(config);
      const auto rendered = [&](const std::string& role) {
        return IsRendered(*config, role, pool);
      };
      if (CheckIsAccepted(*config, findings) &&
          !absl::c_all_of(GeneratedRolesFor(*config, pool, pools), rendered))
        ReportUnrendered(pool, ShortName(config->record()) + " is new", findings)
            .About(config->record());
    }
  }
  for (const Object* config : CheckMachineConfigs(view, pool, pool_state, findings))
    configs.push_back(config);
  CheckEdits(view, pool, configs, pool_state, findings);
}

Findings JudgeConfig(View& view, const Object& config) {
  Findings findings;
  CheckIsAccepted(config, findings);
  bool selects_any = false;
  const View::Objects pools = view.All(kConfigPool, "");
  for (const Object* pool : pools) {
    if (GeneratedRolesFor(config, *pool, pools).empty()) continue;
    selects_any = true;
    findings.Merge(JudgeConfigPool(view, *pool));
  }
  if (selects_any || findings.Blocked()) return findings;
  findings.Add(codes::kNotFound, ShortName(config.record()) + " selects no MachineConfigPool")
      .About(config.record())
      .Hint("kubectl get machineconfigpools --show-labels");
  return findings;
}

}  // namespace rollcall::openshift
