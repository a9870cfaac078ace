# When each detector fires. A rule fires when any one of its conditions is met,
# and resolves once the symptom has been absent for `quiet`.
# docs/detectors.md gives the reason for each figure.
overrides:
  - rule: reconcile-loop
    severity: warning
    when:
      - {count: 300, within: 1m, for: 45s, pause: 15s}
      - {count: 180, within: 2m, for: 90s, pause: 20s}
      - {count: 90, within: 3m, for: 150s, pause: 30s}
      - {count: 75, within: 5m, for: 270s, pause: 30s}
    quiet: 2m

  - rule: conflict-storm
    severity: warning
    when:
      - {count: 30, within: 1m, for: 45s}
      - {count: 15, within: 5m, for: 2m}
      - {count: 20, within: 30m, for: 10m}
    quiet: 3m

  - rule: create-delete
    severity: warning
    when:
      - {count: 6, within: 10m}
      - {count: 8, within: 3h}
    quiet: 30m

  - rule: stuck-error
    severity: warning
    when:
      - {count: 100, within: 10m, for: 2m}
      - {count: 5, within: 3h, for: 5m}
    quiet: 35m

  - rule: operator-restarts
    severity: critical
    when:
      - {count: 3, within: 48h}
    quiet: 24h

  - rule: value-flap
    severity: warning
    when:
      - {count: 30, within: 1m, for: 45s}
      - {count: 24, within: 5m, for: 2m}
    quiet: 2m
