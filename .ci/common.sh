# Shared by the scripts in this folder: the tools, a scratch folder and a sample project.
set -euo pipefail

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${PHYSLINT_CI_CACHE:-$repository/target/ci}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "failed: $*" >&2
    exit 1
}

use_python_tools() {
    if ! cmp -s "$repository/.ci/requirements.txt" "$cache/venv/requirements.txt"; then
        python3 -m venv "$cache/venv"
        "$cache/venv/bin/pip" install --quiet --disable-pip-version-check -r "$repository/.ci/requirements.txt"
        cp "$repository/.ci/requirements.txt" "$cache/venv/"
    fi
    PATH=$cache/venv/bin:$PATH
}

# Installing is what is tested, not speed, so every install shares one unoptimised build.
use_cheap_builds() {
    export CARGO_TARGET_DIR=$cache/install
    export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_STRIP=symbols
}

commit() {
    git -c user.name=ci -c user.email=ci@example.invalid -c commit.gpgsign=false commit --quiet --message "$1"
}

# Makes $1 a git repository that holds the work tree as it is now.
snapshot() {
    mkdir -p "$1"
    (cd "$repository" && git ls-files -z --cached --others --exclude-standard | tar --null -T - -cf -) | tar -xf - -C "$1"
    (cd "$1" && git init --quiet && git add --all && commit snapshot)
}

# Writes to $1 a project with a spring in each language. It blows up at a stiffness $2 above 40000.
spring_project() {
    mkdir -p "$1/src"
    printf '[package]\nname = "spring"\nversion = "0.1.0"\nedition = "2021"\n' > "$1/Cargo.toml"
    cat > "$1/spring.py" <<EOF
STIFFNESS = $2
dt = 0.01
x, v = 0.01, 0.0
for _ in range(200):
    v += -STIFFNESS * x * dt
    x += v * dt
print(x, v)
EOF
    cat > "$1/src/main.rs" <<EOF
const STIFFNESS: f64 = $2;

fn main() {
    let (mut x, mut v, dt) = (0.01, 0.0, 0.01);
    for _ in 0..200 {
        v -= STIFFNESS * x * dt;
        x += v * dt;
    }
    println!("{x} {v}");
}
EOF
}

# Runs a command that must exit 1 and report the spring in the file $1.
expect_blow_up() {
    local file=$1 output status=0
    shift
    output=$("$@" 2>&1) || status=$?
    if [ "$status" != 1 ] || [[ $output != *no-substep-spring* ]] || [[ $output != *"$file"* ]]; then
        fail "\`$*\` exited $status without reporting the spring in $file:"$'\n'"$output"
    fi
}
