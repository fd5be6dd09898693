#pragma once

#include "services/providers/common/codes.h"

namespace rollcall::codes {

inline constexpr Code kCsrPending{"CSR_PENDING", v1::PROGRESSING, Code::kChurn};
inline constexpr Code kServingCsrPending{"SERVING_CSR_PENDING", v1::HELD, Code::kWarning};
inline constexpr Code kTemplateNotApplied{"TEMPLATE_NOT_APPLIED", v1::HELD,
                                          Code::kWarning | Code::kOutdated};
inline constexpr Code kNodeConfigPending{"NODE_CONFIG_PENDING", v1::HELD, Code::kWarning};
inline constexpr Code kConfigNotRendered{"CONFIG_NOT_RENDERED"};
inline constexpr Code kConfigFailed{"CONFIG_FAILED", v1::STALLED};
inline constexpr Code kNodeDegraded{"NODE_DEGRADED"};
inline constexpr Code kNotUpgradeable{"NOT_UPGRADEABLE", v1::HELD};
inline constexpr Code kNodeInTwoPools{"NODE_IN_TWO_POOLS", v1::HELD};
inline constexpr Code kClusterUpgrading{"CLUSTER_UPGRADING", v1::PROGRESSING, Code::kEffect};

}  // namespace rollcall::codes
