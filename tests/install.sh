#!/usr/bin/env bash
# Installs each argument (a wheel, an sdist or a git URL) in a new environment outside the checkout,
# and runs the demo and the README's Python there. A wheel gets no compiler, and is tried on the
# oldest supported dependencies too.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# shellcheck disable=SC2016  # The backticks are the README's.
sed -n '/^```python/,/^```$/{/^```/!p}' "$root/README.md" >"$work/readme.py"
"$python" - "$root/pyproject.toml" >"$work/oldest.txt" <<'PYTHON'
import pathlib, sys, tomllib
for need in tomllib.loads(pathlib.Path(sys.argv[1]).read_text())["project"]["dependencies"]:
    print(need.replace(">=", "==") + ".*")
PYTHON

try() {
  local path=$1
  shift
  echo "== $*"
  "$python" -m venv --clear "$work/env"
  PATH=$path "$work/env/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check "$@"
  (cd "$work" && PATH=$path env/bin/fastsc demo && PATH=$path env/bin/python readme.py)
}

for source in "$@"; do
  if [[ $source == *.whl ]]; then
    try "$work/env/bin" --only-binary :all: "$source"
    try "$work/env/bin" --only-binary :all: --constraint "$work/oldest.txt" "$source"
  else
    try "$PATH" "$source"
  fi
done
