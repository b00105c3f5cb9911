#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Copies a built checkout to $DESTDIR$PREFIX, in place of an earlier copy. With --remove, only removes that.
. "$(dirname "$0")/../tools/build/common.sh"
umask 022

[[ ${PREFIX?} == /* ]] || { say "PREFIX must be an absolute path, and '$PREFIX' is not" && exit 2; }
prefix=$(realpath --canonicalize-missing -- "$DESTDIR$PREFIX")
home=$prefix/lib/rdma-ro
command=$prefix/bin/rdma-ro
documents=$prefix/share/doc/rdma-ro
manual=$prefix/share/man/man1/rdma-ro.1
completion=$prefix/share/bash-completion/completions/rdma-ro

# It might be the checkout itself.
if [ -e "$home" ] && [ ! -d "$home/runtime" ]; then
    say "$home is not an installed rdma-ro, so it is left alone" && exit 1
fi
remove() { rm -rf "$command" "$manual" "$completion" "$documents" "$home"; }
if [ "$*" = --remove ]; then
    remove
    exit
fi

# This fails, before anything is removed, if a part of the build is missing.
quietly "$build/rdma-ro" qemu-args || { say "Run 'make' first" && exit 1; }
say "Installing in $prefix"
remove
mkdir -p "$home/runtime" "$documents" "${command%/*}" "${manual%/*}" "${completion%/*}"

# Everyone may read the copy, whatever the builder's umask.
copy() { rsync --recursive --copy-links --perms --chmod=u=rwX,go=rX "$@"; }
copy --relative "$top"/./{tools/runtime,guest-driver,hw/rdma_ro/abi} "$home"
for part in "$runtime"/*; do
    # A script stays a link, because it finds the files that it needs relative to its real path.
    source=$(realpath --relative-base="$top" "$part")
    if [[ $source == tools/runtime/* ]]; then
        ln -s "../$source" "$home/runtime/${part##*/}"
    else
        copy "$part" "$home/runtime"
    fi
done
copy "$build/rdma-ro" "$home"
copy "$top"/{README.md,CHANGELOG.md,COPYING,docs} "$documents"
copy "$top/packaging/completion.bash" "$completion"
"$top/packaging/manual.sh" "$build/rdma-ro" >"$manual"
ln --symbolic --relative "$home/rdma-ro" "$command"
