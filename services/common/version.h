#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace rollcall {

// A Kubernetes version as providers write it: "1.32", "v1.28.9+rke2r1", "1.29.4-vendor.1043002".
struct Version {
  std::vector<int64_t> numbers;  // One to three.
  std::string suffix;            // With its "-" or "+".

  static std::optional<Version> Parse(absl::string_view text);
};

// Orders by the components that both have. Suffixes count only when both have one and they differ
// in their numbers alone: "+rke2r1" is below "+rke2r2", while "-eks-a737599" has no order.
std::weak_ordering Compare(const Version& a, const Version& b);

// Whether Compare finds no difference. Text that is no version equals only itself.
bool SameVersion(absl::string_view a, absl::string_view b);

// The same for two specs, where any two suffixes that differ call for an upgrade. A kubelet's own
// suffix need not be in its spec's style at all.
bool SameSpecVersion(absl::string_view a, absl::string_view b);

// Whether `a` is a version below `b`.
bool OlderVersion(absl::string_view a, absl::string_view b);

// Whether `version` is the release that a caller asked for: "1.32" takes any 1.32.x, while
// "1.32.1" does not take a bare "1.32", nor "+rke2r1" another vendor's suffix.
bool SatisfiesVersion(absl::string_view version, absl::string_view wanted);

}  // namespace rollcall
