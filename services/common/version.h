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

// Whether Compare finds no difference. Text that does not parse as a version equals only itself.
bool SameVersion(absl::string_view a, absl::string_view b);

// The same for two spec versions, where any two different suffixes mean an upgrade. Not for a
// kubelet's version, whose suffix may have a different format from the spec's.
bool SameSpecVersion(absl::string_view a, absl::string_view b);

// Whether `a` is a version below `b`.
bool OlderVersion(absl::string_view a, absl::string_view b);

// Whether `version` is the release that a caller asked for. A `wanted` of "1.32" accepts any
// 1.32.x, but "1.32.1" does not accept a bare "1.32", and "+rke2r1" does not accept another suffix.
bool SatisfiesVersion(absl::string_view version, absl::string_view wanted);

// The same for the version in a spec. A hosted control plane may specify only a minor version,
// which then accepts any of its patches.
bool AsksForVersion(absl::string_view desired, absl::string_view wanted);

// False if either is not a version.
bool HaveSameMajor(absl::string_view a, absl::string_view b);

}  // namespace rollcall
