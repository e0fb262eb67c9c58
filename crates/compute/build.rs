//! Compiles the shim over libtorch, and the kernels for the CPU. Neither needs any part of CUDA.

use std::path::PathBuf;

use srex_spaces::{SIDE, STACK};

#[path = "src/patches/sizes.rs"]
mod sizes;

fn main() {
    // Clippy links nothing.
    if cfg!(clippy) {
        return;
    }
    println!("cargo:rerun-if-changed=native");
    println!("cargo:rerun-if-env-changed=LIBTORCH");
    let torch = PathBuf::from(std::env::var_os("LIBTORCH").expect("LIBTORCH is not set: build with scripts/srex"));
    let mut build = cc::Build::new();
    build.cpp(true).std("c++17");
    let mut shim = build.clone();
    shim.opt_level(1).flag("-isystem").flag(torch.join("include")).file("native/shim.cpp").compile("srex_shim");
    // Without contraction, the kernels give the same bits whichever vector instructions the CPU has.
    build.flag("-fno-math-errno").flag("-fno-trapping-math").flag("-ffp-contract=off").flag("-Wno-unknown-pragmas");
    build.define("FRAME_SIDE", &*SIDE.to_string()).define("FRAME_STACK", &*STACK.to_string());
    build.opt_level(3).clone().file("native/host.cpp").compile("srex_kernels");
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|name| name == "x86_64") {
        for vectors in ["avx2", "avx512bw"] {
            let (table, mut build) = (format!("srex_patches_{vectors}"), build.clone());
            build.flag("-mfma").flag("-mbmi").flag(format!("-m{vectors}")).define("KERNELS", &*table);
            build.define("GROUP", &*sizes::GROUP.to_string());
            build.define("MOST_COLUMNS", &*sizes::MOST_COLUMNS.to_string());
            build.define("MOST_SPARSE_INPUTS", &*sizes::MOST_SPARSE_INPUTS.to_string());
            build.define("TAPS_AT_ONCE", &*sizes::TAPS_AT_ONCE.to_string());
            build.file("native/patches/patches.cpp").compile(&table);
        }
    }
    println!("cargo:rustc-link-lib=torch_cpu");
    println!("cargo:rustc-link-lib=c10");
}
