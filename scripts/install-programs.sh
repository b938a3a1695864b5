#!/bin/sh
# Installs whichever of PostgreSQL, PgBouncer and nginx is missing, from the system's packages.
# The labs start their own copies, so the packages' services are left stopped.
set -eu

missing=$(.venv/bin/python -m underload.stack.programs postgres pgbouncer nginx)
# One lab, and the on-call page's checks, use these. A slim Debian lacks them.
if command -v apt-get >/dev/null; then
    for tool in ss:iproute2 ps:procps curl:curl; do
        command -v "${tool%:*}" >/dev/null || missing="$missing
${tool#*:}"
    done
fi
[ -n "$missing" ] || exit 0

# The names of the missing packages, given this system's name for PostgreSQL's.
packages() { echo "$missing" | sed "s/^postgres$/$1/" | xargs; }

with_apt() {
    sudo=
    [ "$(id -u)" -eq 0 ] || sudo=sudo
    names=$(packages postgresql)
    echo "The local labs need $names. Installing with: ${sudo:+$sudo }apt-get install $names"
    $sudo apt-get update --quiet

    # Debian starts a service as it installs it, unless this file says no.
    policy=/usr/sbin/policy-rc.d
    if [ ! -e $policy ]; then
        trap '$sudo rm -f $policy' EXIT
        trap 'exit 130' INT TERM HUP
        printf '#!/bin/sh\nexit 101\n' | $sudo tee $policy >/dev/null
        $sudo chmod +x $policy
    fi
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends $names

    # Nor should they start at the next boot.
    if [ -d /run/systemd/system ]; then
        for name in $names; do
            case $name in postgresql | pgbouncer | nginx) $sudo systemctl disable "$name" ;; esac
        done
    fi
}

with_brew() {
    names=$(packages postgresql@17)
    echo "The local labs need $names. Installing with: brew install $names"
    brew install $names
}

if command -v apt-get >/dev/null; then
    with_apt
elif command -v brew >/dev/null; then
    with_brew
else
    echo "The local labs need $(packages postgresql). Install with your system's package manager." >&2
    exit 2
fi
