#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "services/common/documents.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// The version of the file format that `rollcall export` writes.
inline constexpr int kExportFormat = 1;

// One line of a recording or watch stream, or one object of a snapshot. An event that no provider
// reads is kept, empty, so that event numbers match the file.
struct FileEvent {
  std::optional<absl::Time> time;
  std::vector<std::string> removed;  // Uids. Applied before `put`.
  std::vector<v1::Record> put;
  // Objects that are filtered out, such as running pods. They show that the file covers the kind.
  std::vector<v1::Record> unwanted;
  std::vector<std::string> missing_locations;
};

// The events read from one or more files.
struct Recording {
  std::vector<FileEvent> events;
  // How many objects there were of each kind that no provider reads, by "apiVersion kind".
  std::map<std::string, int> skipped_kinds;

  // The times of the first and last events; nullopt for files without times.
  std::optional<absl::Time> Start() const;
  std::optional<absl::Time> End() const;
};

// Reads any combination of objects, lists of objects, watch events, cloud API replies, and the
// output of `rollcall record` and `rollcall export`. If an object appears twice outside a watch,
// the copy with the higher resourceVersion wins, regardless of order.
absl::StatusOr<Recording> ReadRecording(const std::vector<Document>& documents,
                                        const Providers& providers);

}  // namespace rollcall
