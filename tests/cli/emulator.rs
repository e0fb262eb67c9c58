//! `srex games`, `srex bench env`, and the script that runs the benchmarks beside the peers.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::harness::{json, refuse, run, srex, succeed};

#[test]
fn games_lists_every_game() {
    let listing = succeed(srex().arg("games"));
    assert_eq!(listing.lines().count(), 104);
    assert!(listing.lines().any(|line| line.starts_with("montezuma_revenge ") && line.contains("Montezuma's")));
    assert_eq!(json(srex().arg("games"))["games"][103]["game"], "zaxxon");
}

#[test]
fn bench_env_counts_the_frames_played() {
    for core in ["fast", "stock"] {
        let args = ["bench", "env", "--game", "ALE/Freeway-v5", "--threads", "2", "--seconds", "0", "--core", core];
        let report = json(srex().args(args));
        assert_eq!((&report["game"], &report["core"]), (&"freeway".into(), &core.into()));
        assert_eq!(report["frames"], 16 * 5);
        assert_eq!(report["frames_per_second"], 80.0 / report["seconds"].as_f64().unwrap());
    }
}

#[test]
fn a_wrong_game_or_rom_is_refused() {
    let outcome = refuse(srex().args(["bench", "env", "--game", "freway"]), &["Did you mean freeway?"]);
    assert_eq!(outcome.status, Some(2));
    refuse(srex().args(["bench", "env", "--threads", "0"]), &["--threads"]);

    let folder = tempfile::tempdir().unwrap();
    let rom = folder.path().join("pong.bin");
    fs::write(&rom, [0; 4096]).unwrap();
    let words = ["pong.bin", "620f0b67a91f7f74151bc5be745b7110", "60e0ea3cbe0913d39803477945e9e5ec"];
    refuse(srex().args(["bench", "env", "--game", "pong", "--rom"]).arg(&rom), &words);
    refuse(srex().args(["bench", "env", "--game", "pong"]).env("SREX_ROMS", folder.path()), &words);
}

#[test]
fn the_bench_script_tabulates_what_both_programs_print() {
    let folder = tempfile::Builder::new().prefix("the baseline é").tempdir().unwrap();
    let ours = folder.path().join("srex");
    fs::write(&ours, "#!/bin/sh\necho '{\"seconds_per_update\": 0.2}'\n").unwrap();
    fs::set_permissions(&ours, fs::Permissions::from_mode(0o755)).unwrap();
    let row = |row: &str| {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/bench"));
        command.args(["--rows", row, "--python", "python3", "--srex"]).arg(&ours);
        command
    };
    assert!(succeed(&mut row("update-32")).contains("| skipped: no "));
    let bench = || row("update-cpu");
    refuse(bench().arg("--baseline").arg(folder.path()), &["bench_update.py"]);

    fs::write(folder.path().join("train.py"), "").unwrap();
    fs::write(folder.path().join("bench_update.py"), "print('eager batch 32: 300.000 ms/update')").unwrap();
    let table = succeed(bench().arg("--baseline").arg(folder.path()));
    assert!(table.contains("| 200.000 ms | PyTorch, eager | 300.000 ms | 1.50× |"), "{table}");

    fs::write(folder.path().join("bench_update.py"), "raise SystemExit(3)").unwrap();
    let failed = run(bench().arg("--baseline").arg(folder.path()));
    assert!(failed.status == Some(1) && failed.stdout.contains("| failed |"), "{failed:?}");
}
