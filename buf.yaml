version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD, COMMENTS]
      ignore: [proto/grpc]  # Its names are gRPC's.
      ignore_only:
        # States read better as READY than as STATE_READY, in JSON and in logs.
        ENUM_VALUE_PREFIX:
          - proto/rollcall/v1/clusters.proto
          - proto/rollcall/v1/coverage.proto
          - proto/rollcall/v1/fleet.proto
          - proto/rollcall/v1/rollout.proto
          - proto/rollcall/v1/stored.proto
          - proto/rollcall/v1/verdict.proto
  - path: services/providers
    lint:
      use: [STANDARD]
      # A payload lives in its provider's folder, and is versioned by Record.format.
      except: [PACKAGE_DIRECTORY_MATCH, PACKAGE_VERSION_SUFFIX]
      ignore_only:
        # The payloads that providers share are in several packages.
        DIRECTORY_SAME_PACKAGE: [services/providers/common]
