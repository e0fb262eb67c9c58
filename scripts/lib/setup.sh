# shellcheck shell=bash
# Sourced by the scripts: the checkout's `root`, cargo's `target` folder, and the set-up.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.." && pwd)
target=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-$root/target}")
export CARGO_TARGET_DIR=$target

# Prints the path of a Python for which torch has wheels.
find_python() {
    local name supported='import sys; (3, 10) <= sys.version_info[:2] <= (3, 14) or sys.exit(1); print(sys.executable)'
    for name in python3 python3.{14..10}; do
        if "$name" -c "$supported" 2>/dev/null; then return; fi
    done
    printf 'error: no Python from 3.10 to 3.14 is on the PATH\nInstall one, with its venv module.\n' >&2
    return 1
}
python=$(find_python)

# set_up build|cluster|test|package|lite|lint: fetches what is missing and exports the variables that point to it.
# `build` is for a binary that runs here, and `cluster` for one that other machines will run. `lite` is `package`
# without libtorch.
set_up() {
    local exports
    exports=$("$python" "$root/scripts/lib/srex_setup.py" "$1")
    eval "$exports"
}
