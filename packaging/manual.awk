# SPDX-License-Identifier: GPL-2.0-or-later
# Reads all of the command's help, and then fills in the template of the manual page.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

# An option is listed once, with the commands that take it.
function add_option(usage, description) {
    sub(/ (Needs|Excludes): .*/, "", usage)
    sub(/ +(\.\.\.)? *$/, "", usage)
    is_new = !(usage in commands_of)
    if (is_new) {
        usages[++count] = usage
        descriptions[count] = description
    }
    commands_of[usage] = commands_of[usage] (is_new ? "" : ", ") command
}

# CLI11 gives a default as "N=1" or as "N [1]". "PROPERTY=VALUE" is none.
function print_option(usage, description,    name, value, standard) {
    name = value = usage
    sub(/ .*/, "", name)
    sub(/^[^ ]+ ?/, "", value)
    if (match(value, /(=| \[)[a-z0-9][^ ]*$/)) {
        standard = substr(value, RSTART)
        gsub(/[]= []/, "", standard)
        value = substr(value, 1, RSTART - 1)
        description = description " (default: " standard ")"
    }
    print ".TP\n\\fB" roff(name) "\\fR \\fI" roff(value) "\\fR"
    print roff(description) ".\nFor " roff(commands_of[usage]) "."
}

# The help. A description starts in column 31, on the next line if the usage is in its way.
NR == FNR {
    if (/^Usage:/) {
        command = $3
    } else if (/^[^ ]/ || /^$/) {
        section = $0
    } else if (section == "Subcommands:") {
        commands = commands ".TP\n.B " roff($1) "\n" roff(substr($0, 31)) ".\n"
    } else if (section != "Options:" || command ~ /^\[/ || /^  -h,/) {
        is_new = 0
    } else if (/^  -/) {
        fits = substr($0, 30) ~ /^ [A-Z]/ && substr($0, 31) !~ /^(Needs|Excludes):/
        add_option(fits ? substr($0, 3, 27) : substr($0, 3), fits ? substr($0, 31) : "")
    } else if (is_new) {
        descriptions[count] = descriptions[count] (descriptions[count] ? " " : "") substr($0, 31)
    }
    next
}

$0 == "@COMMANDS@" {
    printf "%s", commands
    next
}

$0 == "@OPTIONS@" {
    for (i = 1; i <= count; i++) {
        print_option(usages[i], descriptions[i])
    }
    next
}

{
    sub(/@VERSION@/, version)
    print
}
