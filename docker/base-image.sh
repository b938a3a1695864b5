#!/bin/sh
# Makes a Debian 13 base image from Debian's packages, for machines that reach no registry.
set -eu

image=underload-base:13
PATH=$PATH:/usr/sbin:/sbin

fail() {
    echo "$1" >&2
    exit 2
}

command -v debootstrap >/dev/null ||
    fail "Making a base image needs debootstrap: sudo apt-get install debootstrap"
[ "$(id -u)" -eq 0 ] || fail "Making a base image needs root: sudo sh '$0'"

# /tmp is often mounted nodev or noexec, which debootstrap refuses.
work=$(mktemp -d /var/tmp/underload-base.XXXXXX)
root=$work/root
clean_up() {
    # An interrupted debootstrap leaves these mounted.
    umount "$root/proc" "$root/sys" 2>/dev/null || true
    rm -rf --one-file-system "$work"
}
trap clean_up EXIT
trap 'exit 130' INT TERM HUP

debootstrap --variant=minbase --include=ca-certificates trixie "$root"

# On a network with its own certificate authority, pip must trust what this machine trusts.
if [ -d /usr/local/share/ca-certificates ]; then
    cp -RL /usr/local/share/ca-certificates/. "$root/usr/local/share/ca-certificates/"
    chroot "$root" update-ca-certificates
fi

# As in Debian's own images: installing a package starts no service.
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod +x "$root/usr/sbin/policy-rc.d"
rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/*

tar --create --file "$work/root.tar" --directory "$root" .
docker import --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
    "$work/root.tar" "$image"
