//! Tells the binary where libtorch is, so that it starts with no environment variables, and links it to no CUDA part.
//! It also tells the binary which commit it was built from.

use std::path::Path;
use std::process::Command;

/// What the binary is made of.
const SOURCES: [&str; 6] = ["Cargo.lock", "Cargo.toml", "build.rs", "configs", "crates", "src"];

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    println!("cargo:rerun-if-env-changed=LIBTORCH");
    let torch = std::env::var("LIBTORCH").expect("LIBTORCH is not set: build with scripts/srex");
    // `scripts/package` replaces this path in the wheel's copy.
    for argument in ["-Xlinker", "-rpath", "-Xlinker", &format!("{torch}/lib")] {
        println!("cargo:rustc-link-arg-bins={argument}");
    }
    // With functions bound on first use, another version of libtorch gets as far as the check that names the right one.
    println!("cargo:rustc-link-arg-bins=-Wl,-z,lazy");

    // tch asks for these two libraries, which need all of CUDA, and GNU ld keeps them although nothing calls them. The
    // binary loads libtorch's CUDA part only for a GPU, so the linker is made to find empty linker scripts first.
    let out = std::env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    for library in ["libtorch.so", "libtorch_cuda.so"] {
        std::fs::write(format!("{out}/{library}"), "/* Empty on purpose. */\n").expect("OUT_DIR can be written");
    }
    println!("cargo:rustc-link-search=native={out}");

    println!("cargo:rustc-env=SREX_COMMIT={}", commit().unwrap_or_default());
}

/// The checkout's commit, followed by `-dirty` if the sources differ from it. `None` outside a checkout, or without git.
fn commit() -> Option<String> {
    // Without this, sources that were unpacked inside another repository would get that one's commit.
    Path::new(".git").metadata().ok()?;
    let commit = git(&["rev-parse", "HEAD"])?;
    let moved_by_a_commit = git(&["rev-parse", "--git-path", "HEAD", "--git-path", "refs/heads"])?;
    for path in moved_by_a_commit.lines().chain(SOURCES) {
        println!("cargo:rerun-if-changed={path}");
    }
    let changes = git(&[&["--no-optional-locks", "status", "--porcelain", "--"][..], &SOURCES].concat())?;
    Some(if changes.is_empty() { commit } else { commit + "-dirty" })
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}
