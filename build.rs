//! Tells the binary where libtorch is, so that it starts with no environment variables, and links it to no CUDA part.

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
}
