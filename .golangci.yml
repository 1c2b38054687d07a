version: "2"
run:
  build-tags: [lab, realmac, realwindows, domain]
  timeout: 10m
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [misspelt]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        everywhere:
          deny:
            - pkg: charm.land/lipgloss/v2/compat
              desc: it queries the terminal at start-up, which stalls every command
            - pkg: github.com/charmbracelet/bubbletea
              desc: use charm.land/bubbletea/v2
            - pkg: github.com/charmbracelet/lipgloss
              desc: use charm.land/lipgloss/v2
        tui:
          files: ["**/tui/**"]
          deny:
            - &probes {pkg: github.com/hostmend/hostmend/probes, desc: "imports run one way: cmd, then tui, probes and fixers, then internal"}
            - &fixers {pkg: github.com/hostmend/hostmend/fixers, desc: only cmd wires the fixers in}
            - {pkg: github.com/hostmend/hostmend/internal/host, desc: the screens know no operating system}
        probes:
          files: ["**/probes/**", "!$test"]
          deny:
            - &tui {pkg: github.com/hostmend/hostmend/tui, desc: only cmd opens the screens}
            - *fixers
        one-probe:
          files: ["**/probes/*/**", "!$test"]
          deny:
            - {pkg: github.com/hostmend/hostmend/probes, desc: what two probes share lives in internal}
        fixers:
          files: ["**/fixers/**", "!$test"]
          deny: [*tui, *probes]
        internal:
          files: ["**/internal/**"]
          deny: [*tui, *probes, *fixers]
        vocabulary:
          files: ["**/internal/finding/**", "!$test"]
          deny:
            - {pkg: github.com/hostmend/hostmend, desc: the vocabulary imports nothing of ours}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/hostmend/hostmend]
