# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Completes rdma-ro from its own --help.

_rdma_ro() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 help value words=
    COMPREPLY=()
    # Bash splits --option=value into three words.
    [ "$word" != = ] || word=
    [ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    if ((COMP_CWORD == 1)); then
        words=$("$program" --help | sed -En 's/^  (-h,)?([a-z-]+) .*/\2/p')
    elif [[ " ${COMP_WORDS[*]:2:COMP_CWORD-2} " == *" -- "* ]]; then
        compopt -o default
    else
        help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)
        value=$(awk -v option="$previous" '/^  -/ && index($0, "  " option " " $2) == 1 { print $2 }' <<<"$help")
        case $value in
        *'|'*) value=${value%%=*} words=${value//|/ } ;;
        DIR) compopt -o dirnames ;;
        FILE) compopt -o default ;;
        '' | Needs: | Excludes:)
            if [[ $word != -* && $help == *Positionals:* ]]; then
                compopt -o dirnames
            else
                words=$(sed -En 's/^  (-h,)?(--[a-z0-9-]+).*/\2/p' <<<"$help")
            fi
            ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -F _rdma_ro rdma-ro
