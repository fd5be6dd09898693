#pragma once

// The definition of a pool kind, in the format that docs/providers/declared.md describes.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "services/fleet/records.h"
#include "services/providers/declared/expressions.h"

namespace rollcall::declared {

struct KindName {
  std::string group;
  std::string name;
  std::string plural;

  Kind kind() const { return {group, name}; }
  std::string Qualified() const { return name + "." + group; }
};

// How a pool finds its machines or Nodes.
struct Join {
  enum By { kOwner, kLabel, kAnnotation };

  KindName kind;
  By by = kOwner;
  std::string key;
  // For a kind of machine that no provider reads. Otherwise null.
  std::shared_ptr<const Expressions> expressions;
};

struct Definition {
  int line = 0;
  KindName kind;
  std::vector<std::string> short_names;
  // Includes "value" and "namespace", which are part of the join and are run on the pool.
  std::shared_ptr<const Expressions> expressions;
  std::optional<Join> join;

  // Whether the status alone can show that the pool is finished.
  bool HasCounters() const {
    return expressions->Has("size") &&
           (expressions->Has("ready") || expressions->Has("up-to-date"));
  }
};

// Checks the structure, but compiles no expression. An error begins with a line.
absl::StatusOr<std::vector<Definition>> ParseDefinitions(const std::string& yaml);

// The text of builtin.yaml.
const char* BuiltinYaml();

}  // namespace rollcall::declared
