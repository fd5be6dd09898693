#pragma once

#include <string>
#include <vector>

#include "tests/support/process.h"

namespace rollcall::testing {

struct Fetched {
  int status = 0;  // 0 if there was no reply.
  std::string body;
};

// With curl, which gets `flags` too.
Fetched Fetch(const std::string& url, std::vector<std::string> flags = {});

// What a service or collector that was given --http has printed, with its last slash.
std::string AwaitUrl(Process& process);

}  // namespace rollcall::testing
