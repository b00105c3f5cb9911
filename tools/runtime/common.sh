# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034
# Paths and helpers for the scripts that rdma-ro runs, in a checkout or in an installed copy.
# The build steps use them too.
set -euo pipefail

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
runtime_scripts=$top/tools/runtime
cache=$(realpath --canonicalize-missing --no-symlinks -- \
    "${RDMA_RO_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rdma-ro}")
suite=trixie
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
users_path=$PATH
PATH=/usr/bin:/usr/sbin:$PATH
# The modes of the files that these scripts unpack become the guest's.
umask 022

say() { printf '==> %s\n' "$*" >&2; }

# The lines of a list file, without comments.
listed() { sed -e 's/ *#.*//' -e '/^$/d' "$@"; }

# Names a cache entry after the contents of the files that it is made from.
cache_entry() {
    local name=$1
    shift
    echo "$cache/$name-$(cat "$@" | sha256sum | cut -c1-12)"
}

if [ -e "$top/Makefile" ]; then
    build=$top/build
else
    # An installed copy has the command and runtime/ at its top.
    build=$top
fi
runtime=$build/runtime

# Locks a cache entry until this script and its children end: other checkouts and runs share the cache.
lock_entry() {
    mkdir -p "$cache"
    exec 9>"$1.lock"
    flock --nonblock 9 || { say "Waiting for another user of $1" && flock 9; }
}

# Ends this script if the entry is whole. Otherwise starts it afresh, and enters it.
# The script marks it whole, as its last act, with a file named "complete".
begin_entry() {
    lock_entry "$1"
    [ ! -e "$1/complete" ] || exit 0
    rm -rf "$1"
    mkdir "$1"
    cd "$1"
    begun=$1
    trap '[ -e "$begun/complete" ] || rm -rf "$begun"' EXIT
}

# Runs a command whose output matters only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { printf '%s\n' "$output" >&2; return 1; }
}

# An apt source line for the guest's suite, on the mirror that the host uses.
apt_source() {
    local release mirror
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # Third-party repositories use Debian's codenames too, so prefer one whose origin is Debian.
    # apt knows the origin only after 'apt-get update'; the second query works without that.
    # shellcheck disable=SC2016
    mirror=$({
        apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $release"
        apt-get indextargets --format '$(REPO_URI)' --no-release-info "Release: $release" 'Component: main'
    } | sed -n 1p)
    echo "$1 [signed-by=$keyring] ${mirror:?apt has no source for Debian $release} $suite main"
}

# apt-get for the guest's suite, with its state in ./apt, and without the host's state or pins.
suite_apt() {
    mkdir -p apt/lists/partial apt/empty
    { apt_source deb; apt_source deb-src; } >apt/sources.list
    quietly apt-get -o Dir::Etc::SourceList="$PWD/apt/sources.list" \
        -o Dir::Etc::SourceParts="$PWD/apt/empty" -o Dir::State="$PWD/apt" \
        -o Dir::Etc::Preferences=/dev/null -o Dir::Etc::PreferencesParts="$PWD/apt/empty" \
        -o APT::Default-Release= -o Dir::State::Status=/dev/null -o Dir::Cache="$PWD/apt" \
        -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3 "$@"
}

# Tells apart two images from the same package list, which differ once Debian has updated a package.
# An image's first block has its UUID.
image_identity() { head --bytes=4096 "$1" | sha256sum; }
