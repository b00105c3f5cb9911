#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# For rdma-ro --install: prints the name of a cached image that adds the packages to the guest.
# shellcheck source=common.sh
. "$(dirname "$(readlink -f "$0")")/common.sh"
entry=$guest_dir/added-$(cache_entry packages "$0" <(printf '%s\n' "$@" | sort -u) | sed 's/.*-//')
echo "$entry/image.erofs"
begin_entry "$entry"

say "Adding $* to the guest; the result is kept for next time"
mkdir -p apt/archives/partial
install=(-o Dir::State::Status="$guest_dir/root/var/lib/dpkg/status"
    install --yes --no-install-recommends --no-remove)
suite_apt update --error-on=any
# Status 2 means a wrong name, and not a failed download.
suite_apt "${install[@]}" --simulate -- "$@" || exit 2
suite_apt "${install[@]}" --download-only -- "$@"

# The packages' own scripts need a real root, so a guest installs them and hands back what changed.
quietly "$build/rdma-ro" run --rxe all --timeout 3600 -- bash -ec '
    printf "#!/bin/sh\nexit 101\n" >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
    touch /tmp/before
    find apt/archives -name "*.deb" -exec cp -t /var/cache/apt/archives {} +
    shopt -s nullglob
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends /var/cache/apt/archives/*.deb
    rm -f /var/cache/apt/archives/*.deb
    find / -xdev -cnewer /tmp/before ! -type d -print0 -o -cnewer /tmp/before -empty -print0 |
        tar --create --null --no-recursion --files-from=- --file=added.tar' </dev/null
mkdir added
tar -x -f added.tar -C added --no-same-owner
quietly mkfs.erofs --all-root image.erofs added
rm -rf apt added added.tar
touch complete
