version: 2
project_name: loopwatch

builds:
  - main: ./cmd/loopwatch
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [LICENSE, README.md, docs, configs]

checksum:
  name_template: checksums.txt

# The archives stay in dist/; nothing is uploaded.
release:
  disable: true
