version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - exhaustive
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    # A new operation, call or format must not fall into a default unseen. A switch or map that is meant to pick
    # out a few members says so with //exhaustive:ignore and its reason.
    exhaustive:
      check: [switch, map]
      default-signifies-exhaustive: false
      # A health reading holds only those quantities that a driver gave.
      ignore-enum-types: '^(syscall|reflect|time|go/token|debug/elf|github.com/NVIDIA/.*|go.yaml.in/.*)\.|health\.quantity$'
    lll: {line-length: 120, tab-width: 4}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, golines]
  settings:
    golines: {max-len: 120, tab-len: 4, reformat-tags: false, chain-split-dots: false}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
