# The functions that shell.py calls between a user's commands. None of them changes `$?`.
unset proofmatrix_watch

# `-e` passes over `false && b` and `! true`, but they leave their status behind. So a command is followed by
# `proofmatrix_is_no_answer && proofmatrix_again`, and `-e` treats that status as it would any other.
proofmatrix_again() { return "$proofmatrix_last"; }

# The exception is the answer of a test, as in `[ -f x ] && b`, if no program has run since. It holds through
# `fi` and `done`, and the argument `forget` says that the next command comes now.
proofmatrix_is_no_answer() {
    proofmatrix_last=$?
    set -- "${proofmatrix_answer-}" "${1-}"
    case $2 in forget) proofmatrix_answer= ;; esac
    case $1 in "$proofmatrix_last "*)
        proofmatrix_count_faults
        case $1 in *" $proofmatrix_faults") return "$proofmatrix_last" ;; esac
    esac
} 2>/dev/null

proofmatrix_ask() {
    proofmatrix_answer=
    command "$@" && return
    set -- $?
    proofmatrix_count_faults
    proofmatrix_answer="$1 $proofmatrix_faults"
    return "$1"
}
test() { proofmatrix_ask test "$@"; }
alias '[=proofmatrix_ask ['

# The eleventh field counts the page faults of the shell's children, so it grows with each program that ends.
proofmatrix_count_faults() {
    IFS=' ' read -r proofmatrix_stat </proc/self/stat || proofmatrix_stat=
    proofmatrix_stat=${proofmatrix_stat#* * * * * * * * * * }
    proofmatrix_faults=${proofmatrix_stat%% *}
} 2>/dev/null

# With `xfail`, the file $proofmatrix_note gets the status of each part of the last command, or else a `?`.
proofmatrix_before_last() {
    proofmatrix_last=$?
    echo "$1" >|"$proofmatrix_note"
    case ${BASH_VERSINFO-} in ?*) trap 'echo "${PIPESTATUS[*]}" >|"$proofmatrix_note"' ERR ;; esac
    return "$proofmatrix_last"
}

# If `-e` lets a failure come this far, it was one that skipped the rest of a list.
proofmatrix_after_last() {
    proofmatrix_last=$?
    case $- in *e*) : >|"$proofmatrix_note" ;; esac
    return "$proofmatrix_last"
}
