#pragma once

#include <memory>
#include <vector>

#include "clients/local/playback.h"
#include "rollcall/client.h"

namespace rollcall {

// A client that reads files. A wait reports each change, but its outcome is decided at the end of
// the input, because a recording starts with the READY state from before its rollout.
std::unique_ptr<Client> NewFileClient(std::unique_ptr<Playback> playback,
                                      const Providers& providers);

// One API that a direct command reads.
struct DirectSource {
  v1::Hello hello;  // Its `source` may have any characters.
  std::unique_ptr<Feed> feed;
};

// A client for direct mode: it runs collectors and a service inside this process. There is one
// source, or else a cloud and then the Kubernetes API of its cluster `cloud_cluster`. That name may
// be empty.
absl::StatusOr<std::unique_ptr<Client>> NewDirectClient(std::vector<DirectSource> sources,
                                                        const std::string& cloud_cluster,
                                                        const Providers& providers,
                                                        const Clock& clock);

}  // namespace rollcall
