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

// Returns whether the controller has generated a MachineConfig from the config.
bool CheckIsAccepted(const Object& object, bool selects_a_pool, Findings& findings) {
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
  // Its controller retries with a backoff, so this failure outlasts the labelling of a pool.
  if (selects_a_pool && !config.selector_is_empty() &&
      absl::StrContains(config.failure().message(), "could not find any MachineConfigPool")) {
    findings.timing.awaiting_controller = true;
    findings
        .Add(codes::kConfigNotRendered,
             ShortName(record) + " now selects a pool, and its controller has not retried it yet")
        .About(record)
        .Hint(kRendererHint);
    return false;
  }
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
    // It may be old, and have been relabelled. A change of labels does not wake the renderer.
    const bool is_recent = view.now() < absl::FromUnixSeconds((*config)->created()) + kRenderTime;
    if (is_recent) findings.RecheckAt(absl::FromUnixSeconds((*config)->created()) + kRenderTime);
    ReportUnrendered(object, ShortName(config->record()) + " is newly selected", findings)
        .About(config->record())
        .Hint(is_recent ? kRendererHint
                        : KubectlCommand("annotate", object.record()) +
                              " --overwrite render=$(date +%s)  # if only its labels were changed");
  }

  std::vector<std::string> removed;
  for (const std::string& name : pool.sources()) {
    if (absl::c_none_of(selected, [&name](const Object* c) { return (*c)->name() == name; }))
      removed.push_back(name);
  }
  if (removed.empty() && !selected.empty()) pool_state.set_saw_sources(true);
  // If a file has always lacked most of the MachineConfigs, they were omitted and not deleted.
  if (!view.IsComplete(kMachineConfig) && !pool_state.saw_sources() &&
      2 * std::ssize(removed) > pool.sources_size()) {
    findings
        .Add(codes::kEvidenceLimited,
             "the file lacks MachineConfigs, so a change to them may be missed")
        .Hint("kubectl get mcp,mc,kubeletconfigs,containerruntimeconfigs,nodes -o yaml");
  } else if (!removed.empty()) {
    ReportUnrendered(object,
                     absl::StrCat(ShortName(kMachineConfig.name, JoinNames(removed)),
                                  removed.size() == 1 ? " has" : " have", " been removed"),
                     findings)
        .Hint(kRendererHint);
  }
  return selected;
}

}  // namespace

Finding& ReportUnrendered(const Object& pool, const std::string& change, Findings& findings) {
  findings.timing.awaiting_controller = true;
  return findings.Add(
      codes::kConfigNotRendered,
      absl::StrCat(change, ", and ", ShortName(pool.record()), " has not rendered that yet"));
}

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
      const std::vector<std::string> roles = GeneratedRolesFor(*config, pool, pools);
      if (CheckIsAccepted(*config, !roles.empty(), findings) && !absl::c_all_of(roles, rendered))
        ReportUnrendered(pool, ShortName(config->record()) + " is new", findings)
            .About(config->record())
            .Hint(kRendererHint);
    }
  }
  const View::Objects selected = CheckMachineConfigs(view, pool, pool_state, findings);
  configs.insert(configs.end(), selected.begin(), selected.end());
  const bool compared = CompareWithTarget(view, pool, selected, findings);
  CheckEdits(view, pool, configs, compared, pool_state, findings);
}

Findings JudgeConfig(View& view, const Object& config) {
  Findings findings;
  const View::Objects pools = view.All(kConfigPool, "");
  View::Objects selected = pools;
  std::erase_if(selected, [&](const Object* pool) {
    return GeneratedRolesFor(config, *pool, pools).empty();
  });
  CheckIsAccepted(config, !selected.empty(), findings);
  for (const Object* pool : selected) findings.Merge(JudgeConfigPool(view, *pool));
  if (!selected.empty() || findings.Blocked()) return findings;
  findings.Add(codes::kNotFound, ShortName(config.record()) + " selects no MachineConfigPool")
      .About(config.record())
      .Hint("kubectl get machineconfigpools --show-labels");
  return findings;
}

}  // namespace rollcall::openshift
