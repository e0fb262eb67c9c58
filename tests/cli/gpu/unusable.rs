//! A GPU that is there and cannot be used.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{on_mock, srex_on_mock, succeed_on_gpu, train};
use crate::harness::{json, refuse, run, srex, succeed};
use crate::training::place;

const OLD_DRIVER: (&str, &str) = ("MOCK_CUDA_DRIVER", "12040");
const CU126: &str = "SREX_TORCH=cu126 srex setup";
const TO_THE_CPU: &str = "give --device cpu";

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
fn an_unusable_card_is_an_error_until_the_cpu_is_asked_for() {
    let ((_guard, folder), words) = (place(), ["runs CUDA 12", CU126, TO_THE_CPU]);
    for device in ["auto", "cuda"] {
        refuse(train("fast", &folder, 100).args(["--device", device]).envs([OLD_DRIVER]), &words);
    }
    assert!(!folder.exists());
    succeed(train("fast", &folder, 100).args(["--device", "cpu"]).envs([OLD_DRIVER]));
    let eval = || {
        let mut eval = srex_on_mock();
        eval.arg("eval").arg(&folder).args(["--episodes", "1"]).envs([OLD_DRIVER]);
        eval
    };
    refuse(&mut eval(), &words);
    succeed(eval().env("CUDA_VISIBLE_DEVICES", ""));
}

#[test]
#[ignore = "tests/on-mock-gpu runs it"]
fn auto_takes_a_free_card_and_a_busy_one_is_named() {
    let among = |others, exclusive, folder: &Path| {
        let mut command = train("fast", folder, 20);
        command.envs([("MOCK_CUDA_GPUS", "3"), ("MOCK_CUDA_OTHERS", others), ("MOCK_CUDA_EXCLUSIVE", exclusive)]);
        command.env("MOCK_CUDA_COMPUTE", "0");
        command
    };
    // With no warning, the check of the tuned path has had the card too, although that allows one process at a time.
    for (others, exclusive, taken) in [("9000 0 0", "0", 1), ("9000 8000 3000", "0", 2), ("1 0 0", "1", 1)] {
        let (_guard, folder) = place();
        let outcome = run(&mut among(others, exclusive, &folder));
        let is_there = outcome.stderr.contains(&format!("contexts on GPU {taken}"));
        assert!(outcome.status == Some(0) && is_there && !outcome.stderr.contains("warning"), "{others}: {outcome:?}");
    }
    let ((_guard, folder), words) = (place(), ["cuda:0", "error 46", "exclusive-process mode", TO_THE_CPU]);
    refuse(&mut among("1 1 1", "1", &folder), &words);
    refuse(among("1 0 0", "1", &folder).args(["--device", "cuda:0"]), &words);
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
    assert!(said.contains("is for the CPU only") && said.contains("SREX_TORCH=cu130"), "{said}");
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
fn a_sweep_refuses_an_unusable_card_and_shows_a_faulty_one_until_it_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    let short = sweep(folder.path(), 100, "");
    refuse(srex_on_mock().args(&short).args(["--device", "cuda"]).envs([OLD_DRIVER]), &["runs CUDA 12", CU126]);
    refuse(srex_on_mock().args(&short).envs([OLD_DRIVER]), &["runs CUDA 12", CU126, TO_THE_CPU]);
    succeed(srex_on_mock().args(&short).env("MOCK_CUDA_BREAK", "capture"));
    let (slower, warning) = (status(&short), "failed its check");
    assert!(slower["state"] == "finished" && slower["warnings"][0].as_str().unwrap().contains(warning), "{slower}");
    assert!(succeed(srex().args(&short).arg("--status")).contains(warning));

    let longer = sweep(folder.path(), 200, "");
    let first_is_busy = [("MOCK_CUDA_GPUS", "2"), ("MOCK_CUDA_OTHERS", "1 0"), ("MOCK_CUDA_EXCLUSIVE", "1")];
    let said = run(srex_on_mock().args(&longer).envs(first_is_busy)).stderr;
    // The sweep's own process must hold none of the GPU's memory.
    assert!(said.contains("started on cuda:1") && !said.contains("contexts on GPU"), "{said}");
    let mended = status(&longer);
    assert!(mended["state"] == "finished" && mended["warnings"] == serde_json::json!([]), "{mended}");
}

#[test]
#[ignore = "needs tests/with-slurm"]
fn a_slurm_job_that_asked_for_a_card_fails_without_one() {
    assert!(std::env::var_os("SREX_TEST_SLURM").is_some(), "run this under tests/with-slurm, not on a real cluster");
    let ended = |slurm: &str, machine| {
        let folder = tempfile::tempdir().unwrap();
        let sweep = sweep(folder.path(), 100, &format!("[slurm]\n{slurm}"));
        succeed(srex_on_mock().args(&sweep).arg("--slurm").envs([machine]));
        let deadline = Instant::now() + Duration::from_secs(300);
        while !matches!(status(&sweep)["state"].as_str(), Some("finished" | "failed")) {
            assert!(Instant::now() < deadline, "{}", status(&sweep));
            std::thread::sleep(Duration::from_millis(300));
        }
        status(&sweep)
    };
    let asked = ended("gres = 'gpu:1'", OLD_DRIVER);
    assert!(asked["state"] == "failed" && asked["error"].as_str().unwrap().contains("CUDA 12"), "{asked}");
    let not_asked = ended("", ("MOCK_CUDA_GPUS", "0"));
    assert!(not_asked["state"] == "finished" && not_asked["warnings"] == serde_json::json!([]), "{not_asked}");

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
