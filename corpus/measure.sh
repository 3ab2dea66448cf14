# shellcheck shell=bash
# Benchmarks the binary. Requires GNU time. Sourced after common.sh.
temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT

# Prints the medians of $rounds runs: wall and CPU time in ms, and peak memory in MB.
measure_run() {
    local column
    rm -f "$temp_directory/runs"
    for _ in $(seq "${rounds:?}"); do
        # The shell's timer has a higher resolution than GNU time.
        TIMEFORMAT='%3R %3U %3S' env time --quiet --format %M \
            bash -c 'time "$@" >/dev/null 2>&1; (($? <= 1))' - "$CARGO_LINEAGE" "$@" 2>"$temp_directory/run" ||
            { echo "failed in $PWD: $CARGO_LINEAGE $*" >&2 && return 1; }
        paste -s "$temp_directory/run" >>"$temp_directory/runs"
    done
    # shellcheck disable=SC2016 # These are awk expressions.
    for column in '$1 * 1000' '($2 + $3) * 1000' '$4 / 1024'; do
        awk "{ print $column }" "$temp_directory/runs" | sort -g | sed -n "$(((rounds + 1) / 2))p"
    done | paste -s
}
