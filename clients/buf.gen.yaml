# Stubs for another language. From the checkout's root, with the plugins on PATH:
#   buf generate --template clients/buf.gen.yaml --output DIRECTORY
# This makes Go. For another language, replace the plugins; for Go, put in your own module's path.
version: v2
inputs:
  - directory: proto
    paths: [proto/rollcall]
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: example.com/yours/gen
plugins:
  - local: protoc-gen-go
    out: gen
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: gen
    opt: paths=source_relative
