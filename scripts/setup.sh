# shellcheck shell=bash
# What the other scripts share. It leaves the shell in the checkout's top folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

step() {
    printf '\n== %s (%(%T)T)\n' "$*" -1 >&2
}

# install_packages NAME...: installs the Debian packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt-get. If a step fails, install its equivalents of: $*" >&2
        return
    fi
    local package missing=() sudo=()
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} == 0)); then
        return
    fi
    if ((EUID != 0)); then
        sudo=(sudo)
    fi
    step "Installing ${missing[*]}"
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Building needs Rust, a linker, and Node.js for the viewer.
install_build_tools() {
    PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    if ! command -v cargo >/dev/null; then
        echo "Weftline needs Rust 1.89 or later. Install it with rustup, and run this again." >&2
        exit 1
    fi
    command -v cc >/dev/null || install_packages build-essential
    command -v npm >/dev/null || install_packages nodejs npm
}

# The MPI libraries and the browser that both the tests and the benchmarks use.
install_test_tools() {
    install_build_tools
    install_packages build-essential gfortran procps mpich libmpich-dev openmpi-bin libopenmpi-dev
    [[ -n ${CHROMIUM:-} ]] || command -v chromium >/dev/null || install_packages chromium
    (cd web && npm ci --no-audit --no-fund --loglevel=error)
}

# unoptimised COMMAND...: spares a build the minute that optimising the embedded libraries takes.
unoptimised() {
    CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off "$@"
}

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR=$target
# Where `scripts/install-tools` puts the programs of `scripts/requirements.txt`.
export python_tools=${WEFTLINE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/weftline/tools}/python/bin
