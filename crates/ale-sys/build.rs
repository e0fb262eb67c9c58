//! Compiles ALE from the unpacked `ale-py` source archive, which is only read, together with the shim.

use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};

const VERSION: &str = "0.12.1";
const FIX: &str = "Build with scripts/srex, which fetches the source and sets the variable.";

/// The checks that ALE's instructions cannot take. They read an address as `peek(low) | peek(high) << 8`, and a check of
/// that shift swaps the two reads. Decimal subtraction of digits above 9 indexes one row of a table from the next.
const NOT_FOR_INSTRUCTIONS: &str = "-fno-sanitize=shift,bounds";
/// ALE's video chip moves pixels as unaligned words. The other checks here take a minute to compile, and the address
/// sanitiser finds what they would.
const NOT_FOR_ALE: &str = "-fno-sanitize=alignment,null,vptr,pointer-overflow,object-size,nonnull-attribute";

/// The files of ALE that are left out: those that `shim/substitutes` stands in for, and those that need SDL.
const LEFT_OUT: [&str; 9] = [
    "Random",
    "phosphor_blend",
    "ScreenExporter",
    "SoundExporter",
    "SoundSDL",
    "ScreenSDL",
    "SDL2",
    "DynamicLoad",
    "Roms",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=shim");
    let source = source()?.join("src");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rustc-env=ALE_BUILD_ROMS={}", source.join("ale/python/roms").display());
    // Clippy links nothing.
    if !cfg!(clippy) {
        compile(&source, &out)?;
    }
    let bindings = bindgen::builder().header("shim/shim.h").layout_tests(false).prepend_enum_name(false);
    Ok(bindings.generate()?.write_to_file(out.join("bindings.rs"))?)
}

fn compile(source: &Path, out: &Path) -> Result<()> {
    write_unity_files(source, out)?;

    let mut common = cc::Build::new();
    common.cpp(true).std("c++17").define("NDEBUG", None).warnings(false).flag("-w").flag("-fno-strict-aliasing");
    // As on x86-64, so that every machine plays alike.
    common.flag("-fsigned-char").flag("-ffp-contract=off");
    // Lets the compiler inline within position-independent code.
    common.flag("-fvisibility=hidden");
    common.include("shim/substitutes").include(source).include(out);
    if cfg!(feature = "sanitisers") {
        common.flag("-fsanitize=address,undefined").flag("-fno-sanitize-recover=all");
        println!("cargo::rustc-link-lib=asan\ncargo::rustc-link-lib=ubsan");
    }
    // ALE's clocks and scores overflow in a long enough game.
    let mut ale = common.clone();
    ale.flag("-fwrapv").flag(NOT_FOR_INSTRUCTIONS).flag(NOT_FOR_ALE);
    let mut core = ale.clone();
    core.file(out.join("core.cpp")).file(source.join("ale/emucore/NullDev.cxx"));
    let mut games = ale;
    games.opt_level(1).flag("-fno-access-control").flag_if_supported("-fno-lifetime-dse").file("shim/games.cpp");
    let mut shim = common.clone();
    shim.opt_level(2).flag("-fno-access-control").file("shim/substitutes/substitutes.cpp");
    shim.files(["shim/shim.cpp", "shim/machine.cpp", "shim/cores.cpp", "shim/state.cpp"]);
    shim.files(["banks", "code_cache", "code_memory", "memory", "translator"].map(|it| format!("shim/jit/{it}.cpp")));

    let processor = env::var("CARGO_CFG_TARGET_ARCH")?;
    let fast = ["x86_64", "aarch64"].contains(&processor.as_str()).then(|| {
        let mut fast = common.clone();
        fast.opt_level(2).flag("-fno-access-control").flag(NOT_FOR_INSTRUCTIONS);
        fast.flag_if_supported("-fno-tree-slp-vectorize").flag_if_supported("-fcf-protection=none");
        fast.file("shim/fast/frame.cpp");
        if processor == "x86_64" {
            // Only these two files use AVX2, and the shim asks the processor before it calls them.
            fast.flag("-mavx2").file("shim/fast/observe.cpp");
        }
        fast
    });

    let mut builds = Vec::from_iter([core].into_iter().chain(fast));
    if cfg!(feature = "sanitisers") {
        // Instrumented code is slow to optimise, and only the two cores repay a little of that.
        builds.iter_mut().for_each(|build| _ = build.opt_level_str("g"));
        games.opt_level(0);
        shim.opt_level(0);
    }
    builds.extend([games, shim]);
    let objects: Vec<_> = thread::scope(|scope| {
        let jobs: Vec<_> = builds.iter().map(|build| scope.spawn(move || build.compile_intermediates())).collect();
        jobs.into_iter().flat_map(|job| job.join().expect("the compiler's errors are printed above")).collect()
    });
    common.objects(objects).compile("ale");
    Ok(())
}

/// The unpacked source archive.
fn source() -> Result<PathBuf> {
    println!("cargo::rerun-if-env-changed=SREX_ALE_SOURCE");
    let folder = env::var_os("SREX_ALE_SOURCE")
        .with_context(|| format!("SREX_ALE_SOURCE must name the unpacked source of ale-py {VERSION}.\n{FIX}"))?;
    let folder = PathBuf::from(folder);
    let version = fs::read_to_string(folder.join("version.txt")).unwrap_or_default();
    ensure!(
        version.trim() == VERSION,
        "SREX_ALE_SOURCE={} is not the source of ale-py {VERSION}.\n{FIX}",
        folder.display()
    );
    Ok(folder.canonicalize()?)
}

/// Gathers ALE's files into two translation units, which compile several times faster than its 170 files.
fn write_unity_files(source: &Path, out: &Path) -> Result<()> {
    let include = |folder: &str| -> Result<String> {
        let files = source_files(&source.join("ale").join(folder))?;
        // NullDev.cxx cannot share a translation unit with the rest.
        let wanted = files.iter().filter(|file| !LEFT_OUT.contains(&stem(file)) && stem(file) != "NullDev");
        Ok(wanted.map(|file| format!("#include \"ale/{folder}/{file}\"\n")).collect())
    };
    fs::write(out.join("core.cpp"), include("common")? + &include("emucore")? + &include("environment")?)?;
    fs::write(out.join("game_sources.inc"), include("games")? + &include("games/supported")?)?;
    let games = source_files(&source.join("ale/games/supported"))?;
    let classes: String = games.iter().map(|file| format!("GAME({}Settings)\n", stem(file))).collect();
    Ok(fs::write(out.join("game_classes.inc"), classes)?)
}

/// The names of a folder's C++ source files, sorted.
fn source_files(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}.\n{FIX}", folder.display()))? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| name.ends_with(".cpp") || name.ends_with(".cxx"));
    names.sort();
    Ok(names)
}

fn stem(file: &str) -> &str {
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}
