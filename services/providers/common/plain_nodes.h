#pragma once

// The rule for Nodes that have no machine object, as documented in docs/providers/nodes.md.

#include <functional>
#include <string>

#include "services/fleet/view.h"
#include "services/providers/common/findings.h"

namespace rollcall::nodes {

// Returns the major and minor version, such as "1.32". Empty if `version` cannot be parsed.
std::string MinorOf(absl::string_view version);
std::string KubeletMinorOf(const Object& node);

// AKS appends a date to the image label when it patches a running Node, and patches each at its own
// time.
absl::string_view WithoutPatchDate(absl::string_view image);

// A hash of each combination of image and launch template that the Nodes have, in order.
std::vector<uint64_t> ImageHashesOf(const View::Objects& members);

// What some Nodes should be like.
struct Expected {
  std::string version;
  absl::string_view pool;  // Their pool's name, if that is not their node group's.
  bool uniform = true;     // They must also have the same kubelet patch, image and launch template.
  // Optional. Returns how a Node differs from its pool's spec, such as "on image A, not B".
  std::function<std::string(const Object& node)> why_outdated;
  bool any_version = false;  // Nothing says which version they should run.
};

// Checks that each Node is usable and as `expected`. Does not set the findings' versions.
Findings JudgeNodes(const View::Objects& members, const Expected& expected);

// Judges Nodes that should be alike: each must be usable and on the `requested` version, or
// else on the control plane's minor version. All must have the same kubelet patch, image and launch
// template.
Findings JudgePlainNodes(View& view, const View::Objects& members, const std::string& requested);

}  // namespace rollcall::nodes
