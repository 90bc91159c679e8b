#!/usr/bin/env bash
# Runs a seeded sample of the mutation test, which docs/checks.md describes.
set -euo pipefail
go run ./stress/workload/mutation -sample 16
