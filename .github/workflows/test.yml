# This workflow has never run: the project is not hosted yet. .ci/run checks it with actionlint.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go test ./...

  # The jobs below change their machine, which is thrown away afterwards.
  launchd:
    name: launchd jobs that are disabled, fail, vanish or go stale
    runs-on: macos-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go test -v -tags realmac -exec sudo -run RealMac ./probes/launchd

  installer:
    name: build a per-user MSI
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install --yes wixl
      - run: wixl --arch x64 --output "$RUNNER_TEMP/per-user.msi" per-user.wxs
        working-directory: cmd/hostmend/testdata
      - uses: actions/upload-artifact@v4
        with:
          name: per-user
          path: ${{ runner.temp }}/per-user.msi

  windows:
    name: an MSI moved, a share tried as LocalSystem, the event log and an oplock
    needs: installer
    runs-on: windows-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v4
        with:
          name: per-user
          path: ${{ runner.temp }}
      - run: go test -v -tags realwindows -run RealWindows ./cmd/hostmend -args -msi "$env:RUNNER_TEMP\per-user.msi"
