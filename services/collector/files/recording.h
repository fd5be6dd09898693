#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "services/common/documents.h"
#include "services/providers/common/providers.h"

namespace rollcall {

// The version of what `rollcall export` writes.
inline constexpr int kExportFormat = 1;

// One line of a recording or watch stream, or one object of a snapshot. An event that concerns no
// provider changes nothing, and is kept so that the others keep their numbers.
struct FileEvent {
  std::optional<absl::Time> time;
  std::vector<std::string> removed;  // Uids. They go before the puts.
  std::vector<v1::Record> put;
  std::vector<v1::Record> unwanted;  // Such as a running pod: it shows that the file has the kind.
  std::vector<std::string> missing_locations;
};

// What some files say happened.
struct Recording {
  std::vector<FileEvent> events;
  // How many objects there were of each kind that no provider reads, by "apiVersion kind".
  std::map<std::string, int> passed_over;

  // The time of the first and the last event; nothing for files without times.
  std::optional<absl::Time> Start() const;
  std::optional<absl::Time> End() const;
};

// Reads objects, lists of them, watch events, the lines of `rollcall record` and `rollcall export`,
// and the replies of a cloud's API, in any mixture. Of two copies of an object outside a watch, the
// later version wins, wherever it stands.
absl::StatusOr<Recording> ReadRecording(const std::vector<Document>& documents,
                                        const Providers& providers);

}  // namespace rollcall
