#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# For rdma-ro --install: prints the name of a cached image that adds the packages to the guest.
# shellcheck source=common.sh
. "$(dirname "$(readlink -f "$0")")/common.sh"
entry=$(cache_entry added "$0" <(image_identity "$runtime/root.erofs") <(printf '%s\n' "$@" | sort -u))
echo "$entry/image.erofs"
begin_entry "$entry"

# Status 2 tells rdma-ro that a package's name is wrong. Any other failure, such as tar's 2, becomes 1.
trap 'exit 1' ERR

# Runs a command in a guest. rdma-ro must be a direct child of this shell, so that it dies with it.
in_guest() {
    setpriv --pdeathsig KILL "$build/rdma-ro" run --rxe all --timeout 3600 -- "$@" </dev/null &>log ||
        { cat log >&2 && exit 1; }
}

say "Adding $* to the guest; the result is kept for next time"
mkdir -p apt/archives/partial
in_guest cp /var/lib/dpkg/status apt/guest-status
install=(-o Dir::State::Status="$PWD/apt/guest-status" install --yes --no-install-recommends --no-remove)
suite_apt update --error-on=any
suite_apt "${install[@]}" --simulate -- "$@" || exit 2
suite_apt "${install[@]}" --download-only -- "$@"

# The packages' own scripts need a real root, so a guest installs them and hands back what changed.
in_guest bash -ec '
    printf "#!/bin/sh\nexit 101\n" >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
    touch /tmp/before
    find apt/archives -name "*.deb" -exec cp -t /var/cache/apt/archives {} +
    shopt -s nullglob
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends /var/cache/apt/archives/*.deb
    rm -f /var/cache/apt/archives/*.deb
    find / -xdev -cnewer /tmp/before ! -type d -print0 -o -cnewer /tmp/before -empty -print0 |
        tar --create --null --no-recursion --files-from=- --file=added.tar'
mkdir added
tar -x -f added.tar -C added --no-same-owner
quietly mkfs.erofs --all-root image.erofs added
rm -rf apt added added.tar log
touch complete
