//! The libtorch that the program was started with, and its CUDA part, which is loaded only for a GPU.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, anyhow, ensure};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

use crate::shim;

/// The only version that this build works with.
pub const VERSION: &str = "2.11.0";

/// The folder of libtorch's libraries: `torch/lib` of a Python installation.
pub fn folder() -> PathBuf {
    // SAFETY: `Dl_info` is plain data, and `dladdr` fills in a name that lasts as long as the library is loaded.
    let file = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        assert!(libc::dladdr(shim::srex_libtorch_address(), &mut info) != 0, "libtorch is loaded");
        Path::new(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()))
    };
    let folder = file.parent().unwrap_or(file);
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}

/// The folder that holds the `torch` package, and any other packages installed with it.
pub fn packages() -> PathBuf {
    folder().ancestors().nth(2).map(Path::to_owned).unwrap_or_default()
}

/// The version that the `torch` package states, such as `2.11.0+cu130`. A bare libtorch states none.
pub fn version() -> Option<String> {
    let text = std::fs::read_to_string(folder().join("../version.py")).ok()?;
    let line = text.lines().find(|line| line.starts_with("__version__"))?;
    line.split(['\'', '"']).nth(1).map(str::to_owned)
}

/// Refuses another version of libtorch, whose first call would otherwise fail obscurely.
pub fn check_version() -> Result<()> {
    let found = version().unwrap_or_else(|| VERSION.to_owned());
    ensure!(
        found.split('+').next() == Some(VERSION),
        "srex needs libtorch {VERSION}, but {} has {found}\nTake other versions out of LD_LIBRARY_PATH.",
        folder().display()
    );
    Ok(())
}

static CUDA_PART: OnceLock<Result<Library, String>> = OnceLock::new();

/// Whether this process has tried to load libtorch's CUDA part.
pub fn has_tried_cuda() -> bool {
    CUDA_PART.get().is_some()
}

/// Loads `libtorch_cuda`. This must come before any tensor is made, since libtorch asks only once whether it is there.
pub(crate) fn cuda_part() -> Result<&'static Library> {
    let load = || {
        let path = folder().join("libtorch_cuda.so");
        if !path.exists() {
            return Err(format!("the libtorch in {} is for the CPU only", folder().display()));
        }
        preload_nvrtc();
        // SAFETY: the library belongs to the libtorch already loaded, and is never unloaded.
        unsafe { Library::open(Some(&path), RTLD_LAZY | RTLD_GLOBAL) }
            .map_err(|error| format!("libtorch's CUDA part cannot be loaded: {error}"))
    };
    CUDA_PART.get_or_init(load).as_ref().map_err(|cause| anyhow!("{cause}"))
}

/// The version of the cuBLAS that libtorch's CUDA part has loaded, as 10,000 × major + 100 × minor + patch.
pub(crate) fn cublas_version() -> Option<usize> {
    // SAFETY: this is the function's signature in `cublasLt.h`, and it needs no GPU.
    unsafe { Library::this().get::<unsafe extern "C" fn() -> usize>(b"cublasLtGetVersion\0").ok().map(|get| get()) }
}

/// What libtorch's CUDA part was built for.
pub(crate) struct CudaBuild {
    /// The major version of CUDA.
    pub cuda: i64,
    /// The compute capabilities that it has machine code for, each as 10 × major + minor.
    pub machine_code: Vec<u32>,
    /// Those that it has PTX for, which the driver can compile for any later card.
    ptx: Vec<u32>,
}

impl CudaBuild {
    pub fn load() -> Result<CudaBuild> {
        cuda_part()?;
        let mut description = std::ptr::null();
        // libtorch gives no description under a driver that is too old for it, which the version of CUDA shows.
        let description = shim::result(shim::srex_cuda_build(&mut description))
            // SAFETY: the shim has just stored a string that lasts until this thread's next call.
            .map(|()| unsafe { CStr::from_ptr(description) }.to_string_lossy())
            .unwrap_or_default();
        Ok(CudaBuild::parse(tch::utils::version_cudart() / 1000, &description))
    }

    /// `description` holds the compiler's flags, such as `-gencode;arch=compute_90,code=sm_90`.
    fn parse(cuda: i64, description: &str) -> CudaBuild {
        let numbers_after = |prefix| {
            let number = |rest: &str| rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok();
            description.split(prefix).skip(1).filter_map(number).collect()
        };
        CudaBuild { cuda, machine_code: numbers_after("code=sm_"), ptx: numbers_after("code=compute_") }
    }

    /// Whether its kernels run on a card. Machine code also runs on later cards of the same major capability. A build
    /// that names no card is given the benefit of the doubt.
    pub fn supports(&self, capability: u32) -> bool {
        self.machine_code.is_empty()
            || self.machine_code.iter().any(|&code| code / 10 == capability / 10 && code <= capability)
            || self.ptx.iter().any(|&code| code <= capability)
    }
}

/// How to get a torch for a card of this compute capability, under a driver that runs this major version of CUDA.
/// `python/_srex_launcher/machine.py` makes the same choice.
pub(crate) fn installation_advice(driver_cuda: i64, capability: u32) -> String {
    let build = match (driver_cuda, capability) {
        (_, ..50) => return format!("No build of torch {VERSION} supports this card. Use another, or --device cpu."),
        (..=11, _) => return "Update NVIDIA's driver to version 580 or later.".to_owned(),
        (13.., 75..) => "cu130",
        (_, ..100) => "cu126",
        _ => "cu128",
    };
    format!(
        "It needs torch's {build} build. Run `SREX_TORCH={build} srex setup`, or in a checkout the same with scripts/srex."
    )
}

/// NVRTC opens its built-ins by name alone, and cuDNN opens NVRTC so, which finds those of a wheel only once loaded.
fn preload_nvrtc() {
    let folders = ["nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"].map(|folder| packages().join(folder).read_dir());
    for file in folders.into_iter().flatten().flatten().flatten() {
        let name = file.file_name();
        if ["libnvrtc.so.", "libnvrtc-builtins.so."].iter().any(|start| name.as_bytes().starts_with(start.as_bytes())) {
            // SAFETY: NVRTC's initialisers have no conditions, and it is never unloaded.
            std::mem::forget(unsafe { Library::new(file.path()) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn machine_code_serves_its_own_generation_and_ptx_every_later_one() {
        let flags = "NVCC architecture flags: -gencode;arch=compute_75,code=sm_75;-gencode;arch=compute_86,code=sm_86;\
                     -gencode;arch=compute_90a,code=sm_90a";
        let supported = |flags: &str| [70, 75, 80, 89, 90, 120].map(|card| CudaBuild::parse(13, flags).supports(card));
        assert_eq!(supported(flags), [false, true, false, true, true, false]);
        assert_eq!(
            supported(&format!("{flags};arch=compute_90,code=compute_90\n")),
            [false, true, false, true, true, true]
        );
    }

    #[test]
    fn the_advice_fits_the_driver_and_the_card() {
        for (driver, card, words) in [
            (13, 75, "=cu130 "),
            (12, 90, "=cu126 "),
            (13, 70, "=cu126 "),
            (12, 120, "=cu128 "),
            (11, 80, "Update NVIDIA's driver"),
            (11, 37, "No build"),
        ] {
            assert!(installation_advice(driver, card).contains(words), "CUDA {driver}, capability {card}");
        }
    }
}
