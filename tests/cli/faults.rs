//! Faults and bad input: each gives a clear error, and nothing is lost.

use std::fs;

use srex_compute::libtorch;
use srex_runs::WeightsFile;

use crate::continuation::assert_ends_as_if_unbroken;
use crate::harness::{refuse, run, srex, succeed};
use crate::training::*;

#[test]
fn a_full_disk_and_a_damaged_checkpoint_leave_the_one_before() {
    let (_guard, folder) = place();
    succeed(&mut tiny(&folder, &["frames=1200"]));
    // With files limited to 100 kB a checkpoint fails, and with 512 bytes the logs do.
    for blocks in [200, 1] {
        let limit = format!(r#"ulimit -f {blocks}; exec "$0" "$@""#);
        refuse(&mut through(&["sh", "-c", &limit], &tiny(&folder, &["frames=1M"])), &["cannot write", "is full"]);
        assert_eq!((reached(&folder), WeightsFile::read(&folder).unwrap().frames), (1200, 1200));
    }

    let newest = folder.join("checkpoints/000003/optimiser.safetensors");
    fs::File::options().write(true).open(newest).unwrap().set_len(1000).unwrap();
    let outcome = run(&mut tiny(&folder, &["frames=1300"]));
    assert_eq!(outcome.status, Some(0));
    assert!(
        outcome.stderr.contains("000003 is damaged") && outcome.stderr.contains("checkpoint at 800 frames"),
        "{outcome:?}"
    );
    assert_ends_as_if_unbroken(&folder, &[]);

    fs::remove_dir_all(folder.join("checkpoints")).unwrap();
    let before = files(&folder);
    refuse(&mut tiny(&folder, &["frames=1M"]), &["its checkpoints are gone"]);
    assert!(files(&folder) == before);
}

#[test]
fn a_nan_stops_the_run_and_keeps_the_last_good_checkpoint() {
    // With no warm-up, updates begin when the first episodes end, at 1000 frames.
    let ((_guard, folder), sets) = (place(), ["actor.warmup_steps=0", "learner.learning_rate=1e30"]);
    for _ in 0..2 {
        assert_eq!(refuse(&mut tiny(&folder, &sets), &["diverged", "NaN"]).status, Some(1));
        assert_eq!(reached(&folder), 800);
        assert!(fs::read_to_string(folder.join("status.json")).unwrap().contains("\"diverged\":true"));
    }
    succeed(srex().arg("eval").arg(&folder).args(["--episodes", "1"]));
}

#[test]
fn a_name_is_suggested_only_if_it_is_close() {
    for arguments in [["--set", "env.colour=1"], ["--game", "MiniGrid"], ["--config", "dreamer"]] {
        let outcome = refuse(srex().arg("train").args(arguments), &["is called"]);
        assert!(!outcome.stderr.contains("Did you mean"), "{outcome:?}");
    }
}

#[test]
fn a_second_process_is_turned_away() {
    let (_guard, folder) = place();
    let mut first = Running::start(&mut tiny(&folder, &["frames=1M"]));
    first.until(|_| reached(&folder) > 0);
    refuse(&mut tiny(&folder, &["frames=1M"]), &["another process is at work there"]);
    assert_eq!(first.end_with("TERM"), Some(75));
}

#[test]
fn a_folder_that_is_not_a_run_is_never_written_to() {
    let (_guard, folder) = place();
    fs::create_dir(&folder).unwrap();
    for name in ["config.toml", "episodes.csv", "status.json"] {
        fs::write(folder.join(name), "seed = 1\n").unwrap();
        let before = files(&folder);
        refuse(&mut tiny(&folder, &[]), &["is not a run's folder"]);
        refuse(&mut tiny(&folder.join(name), &[]), &["is a file"]);
        assert!(files(&folder) == before);
    }
}

#[test]
fn a_wrong_start_names_the_mistake_and_leaves_nothing() {
    let (guard, folder) = place();
    fs::write(guard.path().join("zeros.bin"), [0; 4096]).unwrap();
    fs::write(guard.path().join("typo.toml"), "[learner]\nlearning_rte = 1").unwrap();
    fs::File::create(guard.path().join("huge.toml")).unwrap().set_len(1 << 32).unwrap();
    let cases: [(&[&str], i32, &str); 11] = [
        (&["--game", "montezuma_revange"], 2, "Did you mean montezuma_revenge?"),
        (&["--config", "typo.toml"], 2, "Did you mean learner.learning_rate?"),
        (&["--config", "huge.toml"], 2, "larger than the limit of 64.0 kB"),
        (&["--config", "absent.toml"], 2, "cannot read the config absent.toml"),
        (&["--set", "bonus.kind=icm"], 2, "cts, first-visits, none, pixelcnn, rnd, sr, sr-cells, sr-counts"),
        (&["--set", "replay.capacity=100"], 2, "too small for 4 unfinished episodes"),
        (&["--frames", "lots"], 2, "is not a count"),
        (&["--device", "tpu"], 2, "auto, cpu, cuda or cuda:N"),
        (&["--device", "cuda"], 1, "CUDA cannot be used: CUDA_VISIBLE_DEVICES hides every GPU"),
        (&["--set", "replay.capacity=1e10"], 1, "needs 25.4 TB of memory"),
        (&["--rom", "zeros.bin"], 1, "zeros.bin (4.1 kB) is not the ROM of Montezuma's Revenge"),
    ];
    for (arguments, status, words) in cases {
        let mut command = srex();
        command
            .current_dir(&guard)
            .env("CUDA_VISIBLE_DEVICES", "")
            .args(["train", "--config", "smoke", "--run-dir"])
            .arg(&folder);
        assert_eq!(refuse(command.args(arguments), &[words]).status, Some(status), "{arguments:?}");
        assert!(!folder.exists());
    }
}

#[test]
fn another_version_of_libtorch_is_refused_by_name() {
    let torch = tempfile::tempdir().unwrap();
    let lib = torch.path().join("lib");
    fs::create_dir(&lib).unwrap();
    fs::write(torch.path().join("version.py"), "__version__ = '2.9.1+cu128'\n").unwrap();
    std::os::unix::fs::symlink(libtorch::folder().join("libtorch_cpu.so"), lib.join("libtorch_cpu.so")).unwrap();
    let search = std::env::join_paths([lib, libtorch::folder(), libtorch::packages().join("nvidia/cu13/lib")]).unwrap();
    refuse(tiny(&place().1, &[]).env("LD_LIBRARY_PATH", &search), &["needs libtorch 2.11.0", "has 2.9.1+cu128"]);
    assert!(refuse(srex().arg("doctor").env("LD_LIBRARY_PATH", search), &[]).stdout.contains("missing  libtorch"));
}

#[test]
fn runs_keep_to_the_threads_that_they_are_given() {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let one_cpu = allowed.trim().split([',', '-']).next().unwrap();
    // Wide enough for libtorch to want its own threads. The last run is told by its allotment alone.
    let places = [(); 5].map(|()| place());
    let command = |k: usize| {
        tiny(&places[k].1, &["frames=1M", "network.features=256", &format!("actor.threads={}", u8::from(k < 4))])
    };
    let commands = (0..4).map(command).chain([through(&["taskset", "-c", one_cpu], &command(4))]);
    let runs: Vec<Running> = commands.map(|mut command| Running::start(&mut command)).collect();
    for (mut running, (_, folder)) in runs.into_iter().zip(&places) {
        running.until(|_| reached(folder) > 0);
        let tasks = format!("/proc/{}/task", running.0.id());
        let threads = || {
            let tasks = fs::read_dir(&tasks).unwrap().flatten();
            Vec::from_iter(
                tasks.filter_map(|task| Some((task.file_name(), fs::read_to_string(task.path().join("comm")).ok()?))),
            )
        };
        // A thread has its parent's name until it first runs, so only those count that keep a name until the next checkpoint.
        let (earlier, saved) = (threads(), reached(folder));
        running.until(|_| reached(folder) > saved);
        let names = threads().into_iter().filter(|thread| earlier.contains(thread)).map(|(_, name)| name);
        let working: Vec<String> =
            names.filter(|name| !["replay_writer", "checkpoint"].contains(&name.trim())).collect();
        assert_eq!(working, ["srex\n"]);
    }
}
