# Shared by the scripts here: install what is missing, and only that.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=${PYTHON:-python3}
missing=()
# Packages are installed uncompiled, which is quick, so Python must keep what it compiles.
unset PYTHONDONTWRITEBYTECODE

say() { echo "spatial_context: $*" >&2; }

# need PACKAGE COMMAND...: the system package is missing if the command fails.
need() { "${@:2}" >/dev/null 2>&1 || missing+=("$1"); }

as_root() { if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi; }

# Install the missing packages, or else fail with the line that would.
install_missing() {
    ((${#missing[@]})) || return 0
    local packages=("${missing[@]}")
    missing=()
    if as_root apt-get --version >/dev/null 2>&1; then
        say "installing ${packages[*]}"
        as_root apt-get update -qq >&2 || true # One stale source must not stop the others.
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "${packages[@]}" >&2 && return
    fi
    say "system packages are missing. Run this, then try again:"
    echo "    sudo apt-get update && sudo apt-get install ${packages[*]}" >&2
    return 1
}

need_python() {
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
        say "Python 3.10 or later is needed. Name one with PYTHON=/path/to/python3"
        exit 1
    fi
    need python3-venv "$python" -c 'import ensurepip'
}

# environment FOLDER VENV_OPTIONS PIP_ARGUMENTS...: make a virtual environment, unless it is current.
environment() {
    local folder=$1 options=$2 wanted
    shift 2
    wanted=$({ echo "$folder $options $*"; "$python" -VV; cat "$root"/{setup.cfg,scripts/*.txt}; } | cksum)
    [[ -f $folder/installed && $(<"$folder/installed") == "$wanted" ]] && return
    if [[ -e $folder && ! -e $folder/installed ]]; then
        say "$folder was not made by these scripts; move it away first"
        exit 1
    fi
    say "installing Python packages into $folder"
    if [[ $("$folder/bin/python" -VV 2>/dev/null) != "$("$python" -VV)" ]] || ! "$folder/bin/pip" -V &>/dev/null; then
        rm -rf "$folder" && mkdir -p "$folder" && touch "$folder/installed"
        "$python" -m venv ${options:+"$options"} "$folder"
    fi
    (cd "$root" && "$folder/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check "$@" >&2)
    echo "$wanted" >"$folder/installed"
}
