#!/usr/bin/env bash
# Judges the agent's work with fairlap. Where that gives no verdict, there is no reward either.
set -euo pipefail
tests=$(cd "$(dirname "$0")" && pwd)
app=${APP_DIR:-/app}
logs=${LOGS_DIR:-/logs/verifier}
task=@TASK@
candidate=$app/@SOLUTION@
mkdir -p "$logs"

if [ "${candidate##*.}" = diff ]; then
  # The agent's own .git has no say in what has changed.
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  "$tests/fairlap" show "$task" --checkout "$work/base" >/dev/null
  candidate=$work/solution.diff
  git=(git --git-dir "$work/base/.git" --work-tree "$app" -C "$app")
  "${git[@]}" add --all -- . ':!*.pyc' ':!*.pytest_cache/*' || true
  "${git[@]}" diff --cached --binary >"$candidate"
fi

# A link could lead to the task's own answers.
if [ -L "$candidate" ] || [ ! -f "$candidate" ] || [ "$(wc -c <"$candidate")" -gt 16777216 ] ||
  ! tr -d '\0' <"$candidate" | cmp -s - "$candidate"; then
  echo "There is no solution: $candidate is not a text file of at most 16 MiB."
  echo '{"reward": 0, "correct": 0}' >"$logs/reward.json"
  exit
fi

"$tests/fairlap" judge "$task" "$candidate" --json >"$logs/verdict.json" || [ -s "$logs/verdict.json" ]
cd "$tests"
python3 -B -m scoring "$logs/verdict.json" "$logs/reward.json"
