# shellcheck shell=bash
# Puts the programs that tests need on PATH. Source it from the project's root.

target=$(mkdir -p "${CARGO_TARGET_DIR:-target}" && cd "${CARGO_TARGET_DIR:-target}" && pwd)
export PYTHONDONTWRITEBYTECODE=1

python_tools() {
    local home=$target/tools/python
    if ! cat tests/{,fleet/}requirements.txt | cmp -s - "$home/requirements.txt"; then
        python3 -m venv --clear "$home"
        "$home/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements.txt -r tests/fleet/requirements.txt
        cat tests/{,fleet/}requirements.txt >"$home/requirements.txt"
    fi
    PATH=$home/bin:$PATH
}

# server PROGRAM PACKAGE SUITE: from PATH, or else from conda-forge. Tests skip themselves if it is missing.
server() {
    local program=$1 package=$2 suite=$3 installer
    local home=$target/tools/$package
    PATH=$PATH:$home/bin
    command -v "$program" >/dev/null && return
    for installer in micromamba mamba conda; do
        if command -v "$installer" >/dev/null; then
            "$installer" create --yes --quiet --prefix "$home" --override-channels --channel conda-forge "$package"
            return
        fi
    done
    skip "$suite" "there is no $program, nor micromamba, mamba or conda to install it"
}

# debian PROGRAM PACKAGE SUITE: from PATH, or else with apt-get if this is root.
debian() {
    local program=$1 package=$2 suite=$3
    command -v "$program" >/dev/null && return
    if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$package"
        return
    fi
    skip "$suite" "there is no $program; install the package $package"
}

# unpacked PROGRAM PACKAGE SUITE: from PATH, or else out of a Debian package that would start a service if installed.
unpacked() {
    local program=$1 package=$2 suite=$3
    local home=$target/tools/$package
    PATH=$PATH:$home/usr/bin
    command -v "$program" >/dev/null && return
    if command -v apt-get >/dev/null; then
        [ "$(id -u)" != 0 ] || apt-get update -qq
        mkdir -p "$home"
        (cd "$home" && apt-get download -qq "$package" && dpkg --extract ./*.deb . && rm ./*.deb) && return
    fi
    skip "$suite" "there is no $program; install the package $package"
}

skip() {
    echo "Skipping the $1 tests: $2." >&2
    [ "${CI:-}" != true ]
}
