#pragma once

#include <string>
#include <vector>

#include "tests/support/process.h"

namespace rollcall::testing {

struct Fetched {
  int status = 0;  // 0 if there was no reply.
  std::string body;
};

// Fetches `url` with curl, passing it `flags`.
Fetched Fetch(const std::string& url, std::vector<std::string> flags = {});

// Waits for a service or collector started with --http to print its URL, which ends in a slash.
std::string AwaitUrl(Process& process);

}  // namespace rollcall::testing
