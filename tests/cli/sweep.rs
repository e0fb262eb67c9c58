//! `srex sweep` with real, tiny runs: on this machine, and on the cluster that `tests/with-slurm` starts.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::harness::{json, refuse, run, srex, succeed};

const TINY: &str = "network.channels = 8\nnetwork.features = 32\nactor.envs = 2\nactor.warmup_steps = 100";
/// Its characters mean something to a shell and to Slurm.
const OUT: &str = "it's 100%j $(é)";

/// A sweep of Freeway whose config lies beside its file, which is not in the working folder.
struct Sweep(TempDir);

impl Sweep {
    fn new(rest: &str) -> Sweep {
        let sweep = Sweep(tempdir().unwrap());
        fs::create_dir(sweep.0.path().join("files")).unwrap();
        fs::write(sweep.0.path().join("files/tiny.toml"), TINY).unwrap();
        sweep.write(rest);
        sweep
    }

    fn write(&self, rest: &str) {
        let text = format!("games = ['Freeway']\nconfigs = [['smoke', 'tiny.toml']]\n{rest}");
        fs::write(self.0.path().join("files/sweep.toml"), text).unwrap();
    }

    fn command(&self) -> Command {
        let mut command = srex();
        command.current_dir(&self.0).args(["sweep", "files/sweep.toml", "--device", "cpu", "--out", OUT]);
        command
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(OUT).join("freeway/smoke+tiny").join(name)
    }

    fn status(&self, key: &str) -> Vec<Value> {
        json(self.command().arg("--status"))["runs"].as_array().unwrap().iter().map(|run| run[key].clone()).collect()
    }

    /// Puts a file of the user's in a run's folder, for which `train` refuses it.
    fn obstruct(&self, run: &str) {
        fs::create_dir_all(self.path(run)).unwrap();
        fs::write(self.path(run).join("notes.txt"), "mine").unwrap();
    }

    /// The frames that the first run has logged.
    fn frames(&self) -> u64 {
        self.status("frames")[0].as_u64().unwrap()
    }

    #[track_caller]
    fn wait_until(&self, condition: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !condition() {
            assert!(Instant::now() < deadline, "{}", succeed(self.command().arg("--status")));
            std::thread::sleep(Duration::from_millis(300));
        }
    }
}

#[test]
fn a_failed_run_stops_no_other_and_is_tried_again() {
    let sweep = Sweep::new("seeds = 2\nframes = 1000");
    assert_eq!(sweep.status("state"), ["new", "new"]);
    assert!(!sweep.0.path().join(OUT).exists());
    sweep.obstruct("seed-0");
    refuse(sweep.command().args(["--jobs", "1"]), &["1 of 2 runs failed"]);
    assert_eq!(sweep.status("state"), ["failed", "finished"]);
    assert!(sweep.status("error")[0].as_str().unwrap().contains("seed-0"));

    fs::remove_file(sweep.path("seed-0/notes.txt")).unwrap();
    let log = fs::read(sweep.path("seed-1.log")).unwrap();
    assert!(succeed(&mut sweep.command()).ends_with("2 finished\n"));
    assert_eq!(fs::read(sweep.path("seed-1.log")).unwrap(), log);
    let row = &json(srex().arg("report").arg(sweep.0.path().join(OUT)))["rows"][0];
    assert!(
        row["config"] == "smoke+tiny" && row["seeds"] == 2 && row["frames"] == 1000 && row["finished"] == true,
        "{row}"
    );

    sweep.write("seeds = 2\nframes = 1000\n[grid]\nbonus.beta = [0.025, 0.5]");
    assert_eq!(sweep.status("state"), ["finished", "finished", "new", "new"]);
    sweep.write("seeds = 2\nframes = 2000");
    assert_eq!(sweep.status("state"), ["stopped", "stopped"]);
    sweep.write("seeds = 2\nframes = 1000\nset.bonus.beta = 0.5");
    refuse(&mut sweep.command(), &["seed-0 has another bonus.beta"]);
}

#[test]
fn a_signal_saves_the_runs_and_starts_no_more() {
    let sweep = Sweep::new("seeds = 2\nframes = 100M");
    let mut command = sweep.command();
    // The time limit only ends the sweep if this test fails.
    command.args(["--jobs", "1", "--time-limit", "2m"]).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    sweep.wait_until(|| sweep.frames() > 0);
    assert_eq!(sweep.status("state"), ["running", "new"]);
    refuse(&mut sweep.command(), &["another sweep is at work"]);
    succeed(Command::new("sh").arg("-c").arg(format!("kill -TERM {}", child.id())));
    assert_eq!(child.wait().unwrap().code(), Some(75));
    assert_eq!(sweep.status("state"), ["stopped", "new"]);
    assert_eq!(run(sweep.command().args(["--jobs", "1", "--time-limit", "0.2"])).status, Some(75));

    sweep.write(&format!("seeds = 1\nframes = {}", sweep.frames() + 100));
    assert!(succeed(&mut sweep.command()).ends_with("1 finished\n"));
}

#[test]
fn a_mistake_is_refused_before_anything_starts() {
    let sweep = Sweep::new("[grid]\nenv.sticky = [0.25, 7]");
    assert_eq!(refuse(&mut sweep.command(), &["sweep.toml", "env.sticky=7"]).status, Some(2));
    fs::write(sweep.0.path().join("files/sweep.toml"), "games = ['pong', 'freway']").unwrap();
    refuse(&mut sweep.command(), &["Did you mean freeway?"]);
    sweep.write("[grid]\nbonus.kind = ['sr', 'typo']");
    assert_eq!(refuse(sweep.command().arg("--slurm").env("PATH", ""), &["typo"]).status, Some(2));
    // Only building the bonus finds this mistake.
    sweep.write("[grid]\nbonus.kind = ['sr', 'rnd']\nbonus.rnd.span_updates = [10, 0]");
    assert_eq!(refuse(&mut sweep.command(), &["bonus.rnd.span_updates is 0"]).status, Some(2));
    assert!(!sweep.0.path().join(OUT).exists());
    sweep.write("");
    refuse(sweep.command().arg("--slurm").env("PATH", ""), &["cannot run sbatch"]);
}

/// Stand-ins for a site that allows 4 tasks in an array and 10 jobs in the queue, which is the file `queue`.
const SMALL_SITE: [(&str, &str); 3] = [
    ("scontrol", "echo 'MaxArraySize            = 4'"),
    ("squeue", "cat queue"),
    (
        "sbatch",
        r#"cat >/dev/null
for option; do case $option in --array=*) last=${option#--array=0-} ;; esac; done
if [ "$last" -ge 4 ]; then echo 'sbatch: error: Invalid job array specification' >&2; exit 1; fi
if [ $(($(wc -l <queue) + last)) -ge 10 ]; then echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1; fi
seq -f "$$_%g" 0 "$last" >>queue
echo $$"#,
    ),
];

#[test]
fn arrays_fit_the_site_and_the_next_call_submits_the_rest() {
    let sweep = Sweep::new("seeds = 13");
    let (programs, queue) = (sweep.0.path().join("files"), sweep.0.path().join("queue"));
    for (name, script) in SMALL_SITE {
        fs::write(programs.join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(programs.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let submit = || {
        let outcome = run(sweep.command().arg("--slurm").env("PATH", format!("{}:/usr/bin:/bin", programs.display())));
        (outcome.status, outcome.stdout.lines().last().unwrap_or(&outcome.stderr).to_owned())
    };
    fs::write(&queue, "").unwrap();
    assert_eq!(submit(), (Some(75), "10 queued, 3 new".to_owned()));
    assert_eq!(submit(), (Some(75), "10 queued, 3 new".to_owned()));

    // The first eight finish, and this time the site does not tell its array size.
    let finished = r#"{"format":1,"frames":2400,"budget":2400,"finished":true}"#;
    for seed in 0..8 {
        fs::create_dir(sweep.path(&format!("seed-{seed}"))).unwrap();
        fs::write(sweep.path(&format!("seed-{seed}/status.json")), finished).unwrap();
    }
    fs::write(&queue, fs::read_to_string(&queue).unwrap().split_inclusive('\n').skip(8).collect::<String>()).unwrap();
    fs::write(programs.join("scontrol"), "#!/bin/sh\nexit 1\n").unwrap();
    sweep.write("seeds = 16");
    assert_eq!(submit(), (Some(0), "8 finished, 8 queued".to_owned()));
    assert_eq!(fs::read_to_string(&queue).unwrap().lines().count(), 8);
}

#[test]
#[ignore = "needs tests/with-slurm"]
fn slurm_jobs_save_and_requeue_when_warned_but_not_when_cancelled() {
    assert!(std::env::var_os("SREX_TEST_SLURM").is_some(), "run this under tests/with-slurm, not on a real cluster");
    let slurm = |program: &str, arguments: &[&str]| succeed(Command::new(program).args(arguments));
    let sweep = Sweep::new("seeds = 2\nframes = 100M\nset.actor.threads = 1\n[slurm]\ntime = 10\npartition = 'absent'");
    refuse(sweep.command().arg("--slurm"), &["sbatch failed", "artition"]);
    sweep.write("seeds = 2\nframes = 100M\nset.actor.threads = 1\n[slurm]\ntime = 10");
    sweep.obstruct("seed-1");
    succeed(sweep.command().arg("--slurm"));
    let job = fs::read_to_string(sweep.path("seed-0.job")).unwrap();
    sweep.wait_until(|| sweep.frames() > 0 && sweep.status("state") == ["running", "failed"]);

    // The warning that Slurm sends before the time limit.
    slurm("scancel", &["--batch", "--signal=USR1", &job]);
    sweep.wait_until(|| slurm("scontrol", &["show", "job", &job]).contains("Restarts=1"));
    let saved: Value = serde_json::from_slice(&fs::read(sweep.path("seed-0/status.json")).unwrap()).unwrap();
    let saved = saved["frames"].as_u64().unwrap();
    assert!(saved > 0);

    // The failed run is submitted again, and the requeued one is not.
    assert!(run(sweep.command().arg("--slurm")).stderr.contains("Submitted 1 of 2 runs"));
    sweep.wait_until(|| sweep.frames() > saved && sweep.status("state") == ["running", "failed"]);
    slurm("scancel", &[&job]);
    sweep.wait_until(|| sweep.status("state") == ["stopped", "failed"]);

    sweep.write(&format!("seeds = 1\nframes = {}", sweep.frames() + 100));
    succeed(sweep.command().arg("--slurm"));
    sweep.wait_until(|| sweep.status("state") == ["finished"]);
}
