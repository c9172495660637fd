name: Test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    # The tests use Debian's packages, and make namespaces for their switches and guests.
    container:
      image: rust:1-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: Swatinem/rust-cache@v2
      - run: make test test-all
      - if: github.event_name == 'schedule'
        run: |
          "$(scripts/conda-env.sh cargo-deny)/bin/cargo-deny" --workspace --locked check advisories
          make fuzz

  install:
    runs-on: ubuntu-24.04
    # The oldest Rust that Cargo.toml promises.
    container: rust:1.94-bookworm
    steps:
      - run: cargo install --locked --git "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --rev "$GITHUB_SHA" glebe
      - run: glebe lab up --vms 1 && eval "$(glebe lab env)" && glebe vm show vm0001 && glebe lab down
