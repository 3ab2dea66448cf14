# shellcheck shell=bash
# Builds the binary and unpacks the pinned crates into one directory per set. Sourced by the other scripts.
set -euo pipefail
corpus_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/cargo-lineage/corpus

if [ -z "${CARGO_LINEAGE:-}" ]; then
    (cd "$corpus_directory/.." && cargo build --locked --release)
    CARGO_LINEAGE=$(cd "$corpus_directory/.." && realpath "${CARGO_TARGET_DIR:-target}/release/cargo-lineage")
fi

while read -r set crate; do
    crate_directory=${crate/@/-}
    [ -d "$cache/$set/$crate_directory" ] && continue
    mkdir -p "$cache/$set"
    (cd "$cache" && cargo info --quiet "$crate" >/dev/null)
    archives=("${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$crate_directory.crate")
    # Unpack, then rename, so that an interrupted run leaves no partial crate.
    tar -xzf "${archives[0]}" -C "$cache"
    mv "$cache/$crate_directory" "$cache/$set/"
done <"$corpus_directory/crates.txt"
