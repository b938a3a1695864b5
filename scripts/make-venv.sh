#!/bin/sh
# Makes .venv if there is none, from the Python given or else the first one that is new enough.
set -eu

chosen=${1:-}

fail() {
    echo "$1" >&2
    exit 2
}

version() { "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null; }
is_new_enough() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

if [ -n "$chosen" ]; then
    wanted=$(version "$chosen") || fail "PYTHON=$chosen does not run. Name a Python, 3.11 or newer."
    is_new_enough "$chosen" || fail "$chosen is Python $wanted. The labs need 3.11 or newer."
fi

if [ -x .venv/bin/python ]; then
    [ -z "$chosen" ] || [ "$wanted" = "$(version .venv/bin/python)" ] ||
        fail ".venv holds Python $(version .venv/bin/python). To use $wanted, first: rm -r .venv"
    exit 0
fi

for python in "$chosen" python3 python3.13 python3.12 python3.11; do
    is_new_enough "$python" && break
    python=
done
[ -n "$python" ] ||
    fail "The labs need Python 3.11 or newer. Install one, or name it: make PYTHON=/path/to/python"

"$python" -c 'import ensurepip, venv' 2>/dev/null ||
    fail "$python cannot make a virtual environment. On Debian or Ubuntu:
    sudo apt-get install python$(version "$python")-venv"

echo "Making .venv with Python $(version "$python")."
# A half-made environment would pass for a whole one next time.
trap 'rm -rf .venv' EXIT
trap 'exit 130' INT TERM HUP
"$python" -m venv --clear .venv
trap - EXIT
