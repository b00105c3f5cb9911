# SPDX-License-Identifier: GPL-2.0-or-later
# Reads layers.txt, and then source files named ./FOLDER/..., and reports each include against it.

function refuse(why) {
    printf "%s:%d: %s\n", FILENAME, FNR, why >"/dev/stderr"
    failed = 1
}

FILENAME == "layers.txt" {
    if (/^#/ || !sub(/:$/, "", $1))
        next
    for (i = 2; i <= NF; i++) {
        if (!($i in layers))
            refuse($i "/ is not below " $1 "/")
        for (lower in layers)
            if (($i, lower) in allowed)
                allowed[$1, lower]
    }
    layers[$1]
    allowed[$1, $1]
    next
}

FNR == 1 {
    split(FILENAME, path, "/")
    own = path[2]
    if (!(own in layers))
        refuse(own " is not in layers.txt")
}

/^[ \t]*#[ \t]*include/ {
    split($0, quoted, /["<>]/)
    sub(/^(\.\.?\/)*((hw\/)?rdma_ro\/)?/, "", quoted[2])
    if (split(quoted[2], path, "/") > 1 && path[1] in layers && !((own, path[1]) in allowed))
        refuse(own "/ may not include from " path[1] "/")
}

END { exit failed }
