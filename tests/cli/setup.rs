//! `scripts/srex`, as far as it can be tried without fetching or building.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Outcome, refuse, run, succeed};
use crate::training::repository;

/// The calls of NVIDIA's driver that the set-up makes, for one card.
const DRIVER: &str = r#"extern "C" {
int cuInit() { return 0; }
int cuDriverGetVersion(int* version) { *version = VERSION; return 0; }
int cuDeviceGetCount(int* count) { *count = 1; return 0; }
int cuDeviceGet(int* device) { *device = 0; return 0; }
int cuDeviceGetAttribute(int* value, int which) { *value = which == 75 ? CARD / 10 : CARD % 10; return 0; }
}"#;

/// Stands in for `python -m pip`. It prints the packages of the list that is its last argument, and installs only
/// their records. `tests/scripts/test_fetch.py` has the tests with a real pip.
const PIP: &str = r#"#!/bin/sh
for list; do :; done
[ -f "$list" ] || exit 0
[ -z "$OFFLINE" ] || exit 1
for name in $(sed -n 's/^\([a-z0-9-]*\)==.*/\1/p' "$list"); do
    echo "pip fetches $name."
    info=${0%/bin/python}/lib/python/site-packages/$(echo "$name" | tr - _)-1.dist-info
    mkdir -p "$info" && : >"$info/RECORD"
done
"#;

/// A cache whose environments hold older pins, and a driver that can be changed.
struct Machine {
    folder: tempfile::TempDir,
    /// Such as `py311`.
    python_tag: String,
}

fn python() -> Command {
    let mut command = Command::new(std::env::var_os("SREX_PYTHON").expect("scripts/test sets SREX_PYTHON"));
    // Without its site-packages, this Python has no torch.
    command.arg("-S").env_remove("LIBTORCH").env_remove("SREX_TORCH").env_remove("PYTHONPATH");
    command
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// What the set-up reads of a torch package for this version of CUDA.
fn write_torch(packages: &Path, cuda: &str) {
    let version = "#define TORCH_VERSION_MAJOR 2\n#define TORCH_VERSION_MINOR 11\n#define TORCH_VERSION_PATCH 0\n";
    write(&packages.join("torch/include/torch/headeronly/version.h"), version);
    write(&packages.join("torch/version.py"), &format!("cuda: Optional[str] = {cuda}\n"));
    write(&packages.join("torch/__init__.py"), "");
    write(&packages.join("torch-2.11.0.dist-info/RECORD"), "");
    compile(&packages.join("torch/lib/libtorch_cpu.so"), "");
}

fn compile(library: &Path, source: &str) {
    write(&library.with_extension("cpp"), source);
    succeed(Command::new("c++").args(["-shared", "-fPIC", "-o"]).arg(library).arg(library.with_extension("cpp")));
}

impl Machine {
    fn new() -> Machine {
        let tag = succeed(python().args(["-c", "import sys; print('py3', sys.version_info[1], sys.abiflags, sep='')"]));
        let machine = Machine { folder: tempfile::tempdir().unwrap(), python_tag: tag.trim().to_owned() };
        for environment in ["torch-2.11.0", "build"].map(|name| machine.environment(name)) {
            write(&environment.join("complete-with-older-pins"), "");
            write(&environment.join("bin/python"), PIP);
            fs::set_permissions(environment.join("bin/python"), fs::Permissions::from_mode(0o755)).unwrap();
            write(&environment.join("lib/python/site-packages/pip-1.dist-info/RECORD"), "");
        }
        fs::create_dir(machine.path("my cache/ale_py-0.12.1")).unwrap();
        // A file that cannot be loaded hides any real driver.
        write(&machine.path("libcuda.so.1"), "");
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn environment(&self, name: &str) -> PathBuf {
        self.path(&format!("my cache/{name}-{}", self.python_tag))
    }

    fn install_driver(&self, version: u32, card: u32) {
        compile(&self.path("libcuda.so.1"), &format!("#define VERSION {version}\n#define CARD {card}\n{DRIVER}"));
    }

    fn set_up(&self, need: &str) -> Command {
        let mut command = python();
        command.arg(repository("scripts/lib/srex_setup.py")).arg(need);
        command.env("SREX_CACHE", self.path("my cache")).env("LD_LIBRARY_PATH", self.folder.path());
        command
    }
}

/// Which of torch, CUDA's runtime and cuDNN a set-up fetched.
fn fetched(outcome: &Outcome) -> [bool; 3] {
    assert_eq!(outcome.status, Some(0), "{outcome:?}");
    ["torch", "nvidia-cuda-runtime", "nvidia-cudnn-cu13"]
        .map(|name| outcome.stderr.contains(&format!("fetches {name}.")))
}

#[track_caller]
fn assert_uses(outcome: &Outcome, folder: &Path) {
    for start in ["export LIBTORCH=", "export LD_LIBRARY_PATH="] {
        let value = outcome.stdout.lines().find_map(|line| line.strip_prefix(start)).unwrap_or_default();
        assert!(value.trim_start_matches('\'').starts_with(&format!("{}/", folder.display())), "{outcome:?}");
    }
}

#[test]
fn the_cuda_part_is_fetched_only_once_there_is_a_driver() {
    let machine = Machine::new();
    let first = run(&mut machine.set_up("build"));
    assert_eq!(fetched(&first), [true, true, false]);
    assert_eq!(fetched(&run(&mut machine.set_up("build"))), [false; 3]);

    machine.install_driver(13000, 90);
    refuse(machine.set_up("build").env("OFFLINE", "1"), &["pip could not fetch"]);
    assert_eq!(fetched(&run(machine.set_up("build").env("SREX_TORCH", "cpu"))), [false; 3]);
    let with_driver = run(&mut machine.set_up("build"));
    assert_eq!((fetched(&with_driver), &with_driver.stdout), ([true; 3], &first.stdout));
    assert_eq!(fetched(&run(&mut machine.set_up("build"))), [false; 3]);
}

#[test]
fn the_cuda_part_is_fetched_for_the_nodes_of_a_cluster() {
    assert_eq!(fetched(&run(&mut Machine::new().set_up("cluster"))), [true; 3]);
    assert_eq!(fetched(&run(Machine::new().set_up("build").env("SREX_TORCH", "cu130"))), [true; 3]);
    let machine = Machine::new();
    write_torch(&machine.environment("torch-2.11.0+cu126").join("lib/python/site-packages"), "None");
    let beside_a_cpu_build = |need| fetched(&run(&mut machine.set_up(need)));
    assert_eq!(["build", "cluster"].map(beside_a_cpu_build), [[false; 3], [true; 3]]);
    refuse(Machine::new().set_up("build").env("SREX_TORCH", "cu126"), &["torch==2.11.0+cu126"]);
    refuse(Machine::new().set_up("build").env("SREX_TORCH", "12.6"), &["Set it to cpu, cu130"]);
}

#[test]
fn an_old_driver_or_card_is_told_which_torch_to_install_and_then_uses_it() {
    for (driver, card, build, cuda) in
        [(12040, 90, "cu126", "'12.6'"), (13000, 70, "cu126", "'12.6'"), (12080, 120, "cu128", "'12.8'")]
    {
        let machine = Machine::new();
        machine.install_driver(driver, card);
        let (before, environment) =
            (run(&mut machine.set_up("build")), machine.environment(&format!("torch-2.11.0+{build}")));
        let command =
            format!("'{}/bin/python' -m pip install torch==2.11.0+{build} --index-url", environment.display());
        assert!(before.stderr.contains(&command) && fetched(&before) == [true, true, false], "{before:?}");

        write_torch(&environment.join("lib/python/site-packages"), cuda);
        let after = run(&mut machine.set_up("build"));
        assert_uses(&after, &environment);
        assert_eq!(after.stderr, "");
    }
}

#[test]
fn pythons_own_torch_wins_over_the_cached_one_only_where_that_cannot_use_the_card() {
    let machine = Machine::new();
    let (own, cached) = (machine.path("own"), machine.environment("torch-2.11.0"));
    let set_up = || run(machine.set_up("build").env("PYTHONPATH", &own));
    write_torch(&own, "'12.6'");
    machine.install_driver(13000, 90);
    // The CPU's part alone cannot use it either.
    succeed(machine.set_up("build").env("SREX_TORCH", "cpu"));
    assert_uses(&set_up(), &own);
    succeed(&mut machine.set_up("build"));
    assert_uses(&set_up(), &cached);
    machine.install_driver(13000, 70);
    assert_uses(&set_up(), &own);
    write_torch(&own, "None");
    assert_uses(&set_up(), &cached);
}

#[test]
fn pythons_own_torch_is_taken_only_if_it_is_the_release_and_loads() {
    let returns_own = |version: &str, source: &str| {
        let machine = Machine::new();
        let own = machine.path("own");
        write_torch(&own, "None");
        write(&own.join("torch/version.py"), &format!("__version__ = '{version}'\n"));
        compile(&own.join("torch/lib/libtorch_cpu.so"), source);
        let outcome = run(machine.set_up("build").env("PYTHONPATH", &own));
        let is_own = fetched(&outcome) == [false; 3];
        assert_uses(&outcome, &if is_own { own } else { machine.environment("torch-2.11.0") });
        is_own
    };
    assert!(returns_own("2.11.0+cpu", ""));
    assert!(!returns_own("2.11.0a0+eb65b36914.nv26.02", ""));
    assert!(!returns_own("2.11.0", "void absent(); void call() { absent(); }"));
}

#[test]
fn the_cache_serves_with_no_network_after_its_python_has_gone_or_for_another_python() {
    let machine = Machine::new();
    succeed(&mut machine.set_up("build"));
    for tag in [machine.python_tag.as_str(), "py399"] {
        let entry = |name| machine.path(&format!("my cache/{name}-{tag}"));
        for name in ["torch-2.11.0", "build"] {
            fs::rename(machine.environment(name), entry(name)).unwrap();
            fs::remove_dir_all(entry(name).join("bin")).unwrap();
            fs::create_dir(entry(name).join("bin")).unwrap();
        }
        let outcome = run(machine.set_up("build").env("PIP_NO_INDEX", "1"));
        assert_uses(&outcome, &entry("torch-2.11.0"));
        assert_eq!(outcome.stderr, "");
    }
}

#[test]
fn another_libtorch_is_refused_before_anything_is_fetched() {
    let folder = tempfile::tempdir().unwrap();
    let (torch, cache) = (folder.path().join("my torch"), folder.path().join("cache"));
    let headers = torch.join("include/torch/csrc/api/include/torch");
    fs::create_dir_all(&headers).unwrap();
    let version = "#define TORCH_VERSION_MAJOR 2\n#define TORCH_VERSION_MINOR 5\n#define TORCH_VERSION_PATCH 1\n";
    fs::write(headers.join("version.h"), version).unwrap();
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/srex"));
    script.arg("games").env("LIBTORCH", &torch).env("SREX_CACHE", &cache);
    let outcome = refuse(&mut script, &["my torch", "torch 2.5.1", "needs torch 2.11.0"]);
    assert!(outcome.stdout.is_empty() && !cache.exists());
}

#[test]
fn a_compiler_that_is_too_old_is_refused_before_anything_is_fetched() {
    let machine = Machine::new();
    let with = |cargo: &str, macros: &str| {
        for (program, says) in [("bin/cargo", cargo), ("bin/c++", macros)] {
            write(&machine.path(program), &format!("#!/bin/sh\necho '{says}'\n"));
            fs::set_permissions(machine.path(program), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let mut command = machine.set_up("build");
        command.env("PATH", format!("{}:/usr/bin:/bin", machine.path("bin").display())).env_remove("CXX");
        command
    };
    for (cargo, macros, words) in [
        ("cargo 1.92.0", "#define __GNUC__ 11", ["needs Rust 1.93 or later, but this is 1.92", "rustup update"]),
        ("cargo 1.93.0", "#define __GNUC__ 10", ["needs GCC 11 or later, but c++ is GCC 10", "CXX=g++-11"]),
    ] {
        assert!(!refuse(&mut with(cargo, macros), &words).stderr.contains("fetch"));
    }
    succeed(&mut with("cargo 1.93.0", "#define __GNUC__ 11"));
    succeed(&mut with("cargo 1.100.0", "#define __GNUC__ 4\n#define __clang__ 1"));
}
