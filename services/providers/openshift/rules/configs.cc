// The window between a change of config and the new target, in which the pool still says Updated.

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/common/metadata.h"
#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {
namespace {

// Rendering is delayed by 5 seconds, and an edit that changes nothing never brings a new target.
constexpr absl::Duration kSettle = absl::Seconds(30);

Finding& ReportUnrendered(const Object& pool, const std::string& what, Findings& findings) {
  findings.awaiting_controller = true;
  return findings
      .Add(codes::kConfigNotRendered,
           absl::StrCat(what, ", and ", ShortName(pool.record()), " has not rendered that yet"))
      .Hint("if this lasts, read the log of machine-config-controller");
}

// Returns whether its controller has written the config's MachineConfig.
bool CheckIsAccepted(const Object& object, Findings& findings) {
  const auto& config = object.As<Config>();
  const v1::Record& record = object.record();
  ReportDeletion(record, findings);
  // Older releases write no observedGeneration, which is no sign of staleness.
  if (!config.reported() ||
      (config.has_observed_generation() && config.observed_generation() < record.generation())) {
    ReportUnobserved(record, config.observed_generation(), findings);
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

// The roles under which `pool` takes in MachineConfigs that `config` generates. A config generates
// one for each pool that it selects, and a custom pool inherits the workers'.
std::vector<std::string> RolesReaching(const Object& config, const Object& pool,
                                       const View::Objects& pools) {
  std::vector<std::string> roles;
  for (const Object* selected : pools) {
    if (!Selects(config.As<Config>().pool_selector(), selected->record())) continue;
    v1::Record generated;
    auto& label = *generated.add_labels();
    label.set_key("machineconfiguration.openshift.io/role");
    label.set_value((*selected)->name());
    if (selected == &pool || Selects(pool.As<ConfigPool>().config_selector(), generated))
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
  const auto own = absl::c_find_if(generated, is_for_pool);
  if (own != generated.end()) return absl::c_linear_search(sources, *own);
  if (sources.empty()) return true;
  if (!config.has_suffix()) return absl::c_any_of(sources, is_for_pool);
  return absl::c_linear_search(
      sources, absl::StrCat(prefix, config.suffix().empty() ? "" : "-", config.suffix()));
}

// Returns the MachineConfigs that the pool selects.
View::Objects CheckMachineConfigs(View& view, const Object& object, Memory& memory,
                                  Findings& findings) {
  const auto& pool = object.As<ConfigPool>();
  View::Objects selected = view.Where(kMachineConfig, "", [&pool](const Object& config) {
    return Selects(pool.config_selector(), config.record());
  });
  for (const Object* config : selected) {
    if (absl::c_linear_search(pool.sources(), (*config)->name())) continue;
    ReportUnrendered(object, ShortName(config->record()) + " is new", findings)
        .About(config->record())
        .Since(TimeIfKnown((*config)->created()));
  }

  std::vector<std::string> gone;
  for (const std::string& name : pool.sources()) {
    if (absl::c_none_of(selected, [&name](const Object* c) { return (*c)->name() == name; }))
      gone.push_back(name);
  }
  if (gone.empty() && !selected.empty()) memory.set_saw_sources(true);
  // A file that has always lacked most of them was saved without them.
  if (!view.IsComplete() && !memory.saw_sources() && 2 * std::ssize(gone) > pool.sources_size()) {
    findings
        .Add(codes::kEvidenceLimited,
             "the file lacks MachineConfigs, so a change to them may not show")
        .Hint("kubectl get mcp,mc,kubeletconfigs,containerruntimeconfigs,nodes -o yaml");
  } else if (!gone.empty()) {
    ReportUnrendered(object,
                     absl::StrCat(ShortName(kMachineConfig.name, JoinNames(gone)),
                                  gone.size() == 1 ? " has" : " have", " been removed"),
                     findings);
  }
  return selected;
}

// A pool lists its MachineConfigs by name alone, so only history shows that one was edited.
void CheckEdits(View& view, const Object& pool, const View::Objects& configs, const Memory& before,
                Findings& findings) {
  const int64_t now = absl::ToUnixSeconds(view.now());
  Memory memory = before;
  if (memory.first_seen() == 0) memory.set_first_seen(now);
  memory.set_target(pool.As<ConfigPool>().target());
  memory.clear_configs();
  for (const Object* config : configs) {
    Memory::Seen& seen = *memory.add_configs();
    seen.set_name(ShortName(config->record()));
    seen.set_created((*config)->created());
    seen.set_generation((*config)->generation());
    const auto earlier = absl::c_find_if(
        before.configs(), [&seen](const auto& s) { return s.name() == seen.name(); });
    if (earlier == before.configs().end() ||
        earlier->SerializeAsString() == seen.SerializeAsString())
      continue;
    memory.set_edited(seen.name());
    memory.set_edited_at(now);
  }
  if (memory.target() != before.target()) {
    memory.clear_edited();
    memory.clear_edited_at();
  }
  findings.provider_state = memory.SerializeAsString();

  if (const absl::Time known = absl::FromUnixSeconds(memory.first_seen() + 1) + kSettle;
      view.now() < known) {
    findings.settle_time = kSettle;
    findings.RecheckAt(known);
  }
  const absl::Time settled = absl::FromUnixSeconds(memory.edited_at() + 1) + kSettle;
  if (view.now() >= settled) return;
  findings.RecheckAt(settled);
  ReportUnrendered(pool, memory.edited() + " was edited", findings)
      .Since(TimeIfKnown(memory.edited_at()));
}

}  // namespace

void CheckConfigs(View& view, const Object& pool, Findings& findings) {
  Memory memory;
  if (!memory.ParseFromString(view.PoolStateOf(pool).provider())) memory.Clear();
  const View::Objects pools = view.Where(kConfigPool, "", [&pool](const Object& other) {
    return &other == &pool || other->problem().empty();
  });
  View::Objects configs;
  for (const Kind kind : {kKubeletConfig, kRuntimeConfig}) {
    // One whose selector cannot be read may be for any pool.
    const auto concerns_pool = [&](const Object& config) {
      const std::string& selector = config.As<Config>().pool_selector();
      return !RolesReaching(config, pool, pools).empty() || !Selector::Parse(selector).ok() ||
             (selector.empty() && !config->problem().empty());
    };
    for (const Object* config : view.Where(kind, "", concerns_pool)) {
      configs.push_back(config);
      const auto rendered = [&](const std::string& role) {
        return IsRendered(*config, role, pool);
      };
      if (CheckIsAccepted(*config, findings) &&
          !absl::c_all_of(RolesReaching(*config, pool, pools), rendered))
        ReportUnrendered(pool, ShortName(config->record()) + " is new", findings)
            .About(config->record());
    }
  }
  for (const Object* config : CheckMachineConfigs(view, pool, memory, findings))
    configs.push_back(config);
  CheckEdits(view, pool, configs, memory, findings);
}

Findings JudgeConfig(View& view, const Object& config) {
  Findings findings;
  CheckIsAccepted(config, findings);
  bool selects_any = false;
  const View::Objects pools = view.All(kConfigPool, "");
  for (const Object* pool : pools) {
    if (RolesReaching(config, *pool, pools).empty()) continue;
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
