//! A GPU that is there and cannot be used.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{on_mock, srex_on_mock, succeed_on_gpu, train};
use crate::harness::{json, refuse, run, srex, succeed};
use crate::training::place;

const OLD_DRIVER: (&str, &str) = ("MOCK_CUDA_DRIVER", "12040");
const CU126: &str = "pip install torch==2.11.0+cu126 --index-url";
const LOUD: &str = "warning: running on the CPU, since the GPU cannot be used";

#[test]
#[ignore = "tests/on-mock-gpu runs it"]
fn doctor_fails_only_for_a_card_that_cannot_be_used() {
    let healthy = succeed_on_gpu(srex_on_mock().arg("doctor"));
    assert!(healthy.stdout.contains("ok       GPU       cuda:0 (Mock GPU sm_90), in bf16"), "{healthy:?}");
    for (setting, cause, fix) in [
        (OLD_DRIVER, "driver runs CUDA 12, but this libtorch is for CUDA 13", CU126),
        (("MOCK_CUDA_DRIVER", "11080"), "driver runs CUDA 11", "Update NVIDIA's driver"),
        (("MOCK_CUDA_CAPABILITY", "70"), "has compute capability 7.0, but this libtorch is for 7.5, 8.0", CU126),
        (("MOCK_CUDA_BREAK", "driver"), "code 803", "Restart the machine"),
    ] {
        let said = refuse(srex_on_mock().arg("doctor").envs([setting]), &[]).stdout;
        assert!(["failed   GPU", cause, fix].iter().all(|words| said.contains(words)), "{said}");
    }
    let hidden = succeed(srex_on_mock().arg("doctor").envs([OLD_DRIVER, ("CUDA_VISIBLE_DEVICES", "")]));
    assert!(hidden.contains("note     GPU"), "{hidden}");
}

#[test]
#[ignore = "tests/on-mock-gpu runs it"]
fn with_an_unusable_card_auto_warns_and_cuda_fails() {
    let (_guard, folder) = place();
    refuse(train("fast", &folder, 100).args(["--device", "cuda"]).envs([OLD_DRIVER]), &["runs CUDA 12", CU126]);
    assert!(!folder.exists());
    let mut eval = srex_on_mock();
    eval.arg("eval").arg(&folder).args(["--episodes", "1"]);
    for mut command in [train("fast", &folder, 100), eval] {
        let outcome = run(command.envs([OLD_DRIVER]));
        let warned = outcome.stderr.contains(LOUD) && outcome.stderr.matches(CU126).count() == 1;
        assert!(outcome.status == Some(0) && warned, "{outcome:?}");
    }
}

#[test]
#[ignore = "tests/on-mock-gpu runs it"]
fn a_torch_without_its_cuda_part_is_named_with_the_fix() {
    let (packages, torch) = (tempfile::tempdir().unwrap(), std::env::var("LIBTORCH").unwrap());
    let libraries = packages.path().join("torch/lib");
    fs::create_dir_all(&libraries).unwrap();
    let link = |from: &str, to: &Path| std::os::unix::fs::symlink(Path::new(&torch).join(from), to).unwrap();
    link("../nvidia", &packages.path().join("nvidia"));
    for name in ["libc10.so", "libtorch_cpu.so", "libgomp.so.1"] {
        link(&format!("lib/{name}"), &libraries.join(name));
    }
    let said = refuse(srex_on_mock().arg("doctor").env("LD_LIBRARY_PATH", libraries), &[]).stdout;
    assert!(said.contains("is for the CPU only") && said.contains("torch==2.11.0+cu130"), "{said}");
}

/// Writes a sweep of one tiny run in `folder`, and gives the arguments that run it.
fn sweep(folder: &Path, frames: u64, more: &str) -> Vec<String> {
    let (file, out) = (folder.join("sweep.toml"), folder.join("out"));
    let narrow = "set.network.channels = 8\nset.network.features = 16";
    fs::write(&file, format!("games = ['freeway']\nconfigs = ['smoke']\nframes = {frames}\n{narrow}\n{more}")).unwrap();
    ["sweep", file.to_str().unwrap(), "--out", out.to_str().unwrap()].map(str::to_owned).into()
}

fn status(sweep: &[String]) -> Value {
    json(srex().args(sweep).arg("--status"))["runs"][0].take()
}

#[test]
#[ignore = "tests/on-mock-gpu runs it"]
fn a_sweeps_status_shows_an_unusable_card_until_it_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    let short = sweep(folder.path(), 100, "");
    refuse(srex_on_mock().args(&short).args(["--device", "cuda"]).envs([OLD_DRIVER]), &["runs CUDA 12", CU126]);
    assert!(run(srex_on_mock().args(&short).envs([OLD_DRIVER])).stderr.contains(LOUD));
    let on_cpu = status(&short);
    assert!(on_cpu["state"] == "finished" && on_cpu["warnings"][0].as_str().unwrap().contains("CUDA 12"), "{on_cpu}");
    assert!(succeed(srex().args(&short).arg("--status")).contains(LOUD));

    let longer = sweep(folder.path(), 200, "");
    let said = run(srex_on_mock().args(&longer)).stderr;
    // The sweep's own process must hold none of the GPU's memory.
    assert!(said.contains("started on cuda:0") && !said.contains("contexts on GPU"), "{said}");
    let mended = status(&longer);
    assert!(mended["state"] == "finished" && mended["warnings"] == serde_json::json!([]), "{mended}");
}

#[test]
#[ignore = "needs tests/with-slurm"]
fn a_slurm_job_that_asked_for_a_card_fails_without_one() {
    assert!(std::env::var_os("SREX_TEST_SLURM").is_some(), "run this under tests/with-slurm, not on a real cluster");
    let ended = |slurm: &str| {
        let folder = tempfile::tempdir().unwrap();
        let sweep = sweep(folder.path(), 100, &format!("[slurm]\n{slurm}"));
        succeed(srex_on_mock().args(&sweep).arg("--slurm").envs([OLD_DRIVER]));
        let deadline = Instant::now() + Duration::from_secs(300);
        while !matches!(status(&sweep)["state"].as_str(), Some("finished" | "failed")) {
            assert!(Instant::now() < deadline, "{}", status(&sweep));
            std::thread::sleep(Duration::from_millis(300));
        }
        status(&sweep)
    };
    let asked = ended("gres = 'gpu:1'");
    assert!(asked["state"] == "failed" && asked["error"].as_str().unwrap().contains("CUDA 12"), "{asked}");
    let not_asked = ended("");
    assert!(not_asked["state"] == "finished" && not_asked["warnings"][0].is_string(), "{not_asked}");

    // A script of the user's own, with `--device auto`.
    let (guard, folder) = place();
    let script = r#""$SREX" train --config smoke --frames 100 --run-dir "$RUN""#;
    let mut sbatch = on_mock("sbatch");
    sbatch
        .args(["--wait", "--gres=gpu:1", "--output=log", "--wrap", script])
        .current_dir(&guard)
        .env("SREX", env!("CARGO_BIN_EXE_srex"));
    assert_eq!(run(sbatch.env("RUN", &folder).envs([OLD_DRIVER])).status, Some(1));
    let log = fs::read_to_string(guard.path().join("log")).unwrap();
    assert!(log.contains("this Slurm job asked for a GPU") && log.contains(CU126) && !folder.exists(), "{log}");
}
