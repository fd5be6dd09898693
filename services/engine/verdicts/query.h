#pragma once

#include <string>
#include <vector>

#include "services/common/selector.h"
#include "services/engine/verdicts/requirements.h"

namespace rollcall {

// A validated and parsed target, which tests whether objects match it.
struct Matcher {
  v1::Target target;
  std::vector<KindInfo> kinds;
  // The declared kinds that a name refers to where `kinds` have no such object.
  std::vector<KindInfo> fallback_kinds;
  // Set if no provider here has the kind. It is the error to give unless a source has declared it.
  absl::Status unknown_kind;
  Selector selector;

  static absl::StatusOr<Matcher> Parse(const v1::Target& target, const Providers& providers);

  bool Matches(const std::string& source, const v1::Record& record) const;
  // Includes `fallback_kinds`.
  bool MatchesKind(Kind kind) const;
  bool IsFallback(Kind kind) const;

  // The target as an ObjectRef, for a verdict on an object that was not found.
  v1::ObjectRef AsRef() const;
  // The name of the one cloud cluster that can have a match. Empty if there is no such name.
  std::string CloudClusterName() const;
};

// Fails if a named target matches several objects in `found`. With a source glob, one match per
// source is allowed.
absl::Status CheckUnambiguous(const v1::Target& target, const std::vector<v1::ObjectRef>& found);

// The validated and parsed targets of a request, with their requirements.
struct Query {
  // Requirements on a sum over several objects.
  struct Totals {
    int min_ready = 0;
    int min_sources = 0;
  };
  // One target, with its own requirements merged into the request's.
  struct Part {
    Matcher matcher;
    Requirements requirements;
    std::vector<Matcher> exclude;
    std::string role;
    Totals totals;
    // Parts with the same hash give an object the same verdict.
    size_t requirements_hash = 0;

    bool Excludes(const std::string& source, const v1::Record& record) const;
  };

  std::vector<Part> parts;
  Requirements requirements;
  Totals totals;
  AccessScope access;

  // Returns INVALID_ARGUMENT for a bad request, or PERMISSION_DENIED for a target that names a
  // source or namespace outside `access`.
  static absl::StatusOr<Query> Parse(const google::protobuf::RepeatedPtrField<v1::Target>& targets,
                                     const v1::Requirements& requirements,
                                     const Providers& providers, const AccessScope& access = {});

  // Fails if a target's kind is not known here, and `is_declared` does not find it elsewhere.
  absl::Status CheckKinds(const std::function<bool(const Matcher&)>& is_declared) const;

  bool HasConditions() const;
  // Keeps the first state of the workloads that a wait sees, as their state at its start.
  void RememberWorkloads(const WorkloadBaselineMap& seen);
  // What was remembered, for another call to resume from. Empty if that is nothing.
  std::string ResumeToken() const;
  absl::Status Resume(const std::string& token);
};

}  // namespace rollcall
