name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  without-gpu:
    runs-on: ubuntu-24.04
    container: nvidia/cuda:13.0.1-devel-ubuntu24.04
    timeout-minutes: 60
    steps:
      - name: Install git, so that the checkout is a repository
        run: |
          apt-get update -qq
          apt-get install -y -qq git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Add LLVM's packages, since Ubuntu 24.04 has no clang-tidy 22
        run: |
          apt-get install -y -qq curl
          curl -fsS -o /etc/apt/trusted.gpg.d/llvm.asc https://apt.llvm.org/llvm-snapshot.gpg.key
          echo "deb https://apt.llvm.org/noble/ llvm-toolchain-noble-22 main" \
            >/etc/apt/sources.list.d/llvm.list
      - uses: actions/checkout@v4
      - run: .ci/run
