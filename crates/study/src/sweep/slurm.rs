//! Running a sweep as Slurm job arrays whose jobs save and requeue themselves before their time limit.

use std::collections::HashSet;
use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, absolute};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};

use super::job::Job;

/// The most tasks in one array, which is what Slurm allows by default. A site may allow fewer.
const ARRAY_SIZE: usize = 1000;
/// A sweep file's options come later, and so win. The warning can come up to a minute earlier than it says.
const DEFAULTS: [&str; 4] = ["--requeue", "--export=ALL", "--signal=B:USR1@120", "--open-mode=append"];
const SCRIPT: &str = include_str!("batch.sh");

/// Whether options of `sbatch` ask for a GPU, as `--gres=gpu:a100:1` and `--gpus-per-node=1` do.
pub fn asks_for_gpu(options: &[String]) -> bool {
    options.iter().filter_map(|option| option.split_once('=')).any(|(name, resources)| {
        resources.split(',').any(|resource| {
            let is_gpu = name.starts_with("--gpus") || name == "--gres" && resource.split(':').next() == Some("gpu");
            is_gpu && resource.rsplit(':').next() != Some("0")
        })
    })
}

/// The ids of this user's pending and running jobs. Slurm is asked only if it was ever given one of `jobs`.
pub fn active(jobs: &[Job]) -> Result<HashSet<String>> {
    if jobs.iter().all(|job| job.slurm_job().is_none()) {
        return Ok(HashSet::new());
    }
    let mut squeue = Command::new("squeue");
    // A user's default filters for squeue would hide jobs, which would then be submitted twice.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"SQUEUE_")) {
        squeue.env_remove(name);
    }
    match squeue.args(["--me", "--all", "--noheader", "--array", "--format=%i"]).output() {
        // The sweep's folder has been brought to a machine without Slurm.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(HashSet::new()),
        output => Ok(answer("squeue", output?)?.split_whitespace().map(str::to_owned).collect()),
    }
}

fn answer(program: &str, output: Output) -> Result<String> {
    ensure!(output.status.success(), "{program} failed\n{}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The name of a job's log in `folder`. Slurm expands `%` anywhere in it, unless there is a backslash too.
fn log_pattern(folder: &str) -> String {
    if folder.contains('\\') {
        format!("{}/jobs.log", folder.replace('\\', "\\\\"))
    } else {
        format!("{}/%A_%a.log", folder.replace('%', "%%"))
    }
}

/// The most tasks that this site allows in one array, as far as `scontrol` tells.
fn array_size() -> usize {
    let config = Command::new("scontrol").args(["show", "config"]).output().map(|output| output.stdout);
    array_size_in(&String::from_utf8_lossy(&config.unwrap_or_default()))
}

fn array_size_in(config: &str) -> usize {
    let value = |key: &str| {
        let after = config.split_once(key)?.1.trim_start_matches([' ', '\t', '=']);
        after.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
    };
    // With arrays turned off the size is 0, and sbatch's own message says so.
    ["MaxArraySize", "max_array_tasks"].into_iter().filter_map(value).fold(ARRAY_SIZE, usize::min).max(1)
}

/// Why `sbatch` refused an array.
#[derive(Debug, PartialEq)]
enum Refusal {
    /// The array has more tasks than the site allows in one.
    ArrayTooLarge,
    /// The user, the account or the cluster may not have that many more jobs in the queue.
    QueueFull,
    /// A smaller array would be refused too.
    Other,
}

impl Refusal {
    fn of(message: &str) -> Refusal {
        let has = |words: &str| message.to_lowercase().contains(words);
        // One message stands for every limit of an account. The line above it, if there is one, names the limit.
        let names_limit = ["qos", "assoc"]
            .iter()
            .any(|owner| ["max", "min", "grp"].iter().any(|bound| has(&format!("{owner}{bound}"))));
        if has("job array") {
            Refusal::ArrayTooLarge
        } else if has("submitjob") || has("temporarily unavailable") || (has("submit limit") && !names_limit) {
            Refusal::QueueFull
        } else {
            Refusal::Other
        }
    }
}

/// What Slurm took.
#[derive(Default)]
pub struct Submitted {
    /// The id of each array.
    pub arrays: Vec<String>,
    /// How many runs they hold.
    pub runs: usize,
    /// If the queue had no room for the rest: what `sbatch` said.
    pub queue_full: Option<String>,
}

/// How to hand runs to Slurm.
pub struct Submission<'a> {
    /// The `srex` that the nodes run.
    pub program: &'a Path,
    /// The value of `--device`.
    pub device: &'a str,
    /// The sweep's folder. Slurm's own logs go to `slurm/` in it.
    pub out: &'a Path,
    pub options: &'a [String],
    /// The most jobs of an array that may run at once.
    pub at_once: Option<usize>,
}

impl Submission<'_> {
    /// Submits the runs in order, in arrays that the site accepts, until all are in the queue or it has no more room.
    pub fn submit(&self, jobs: &[&Job]) -> Result<Submitted> {
        let mut submitted = Submitted::default();
        let mut size = if jobs.len() > 1 { array_size() } else { 1 };
        while submitted.runs < jobs.len() {
            size = size.min(jobs.len() - submitted.runs);
            let array = &jobs[submitted.runs..][..size];
            let endings: Vec<_> = array.iter().map(|job| job.last_attempt()).collect();
            let error = match self.submit_array(array) {
                Ok(id) => {
                    submitted.arrays.push(id);
                    submitted.runs += size;
                    continue;
                }
                Err(error) => error,
            };
            array.iter().zip(endings).for_each(|(job, ending)| job.restore_last_attempt(ending));
            // Slurm does not say how much room there is. Halving the array on each refusal fills it exactly.
            match (Refusal::of(&error.to_string()), size) {
                (Refusal::ArrayTooLarge | Refusal::QueueFull, 2..) => size = size.div_ceil(2),
                (Refusal::QueueFull, _) => return Ok(Submitted { queue_full: Some(error.to_string()), ..submitted }),
                _ if submitted.runs == 0 => return Err(error),
                _ => return Err(error.context(format!("after {} runs were submitted", submitted.runs))),
            }
        }
        Ok(submitted)
    }

    fn submit_array(&self, jobs: &[&Job]) -> Result<String> {
        let logs = absolute(self.out.join("slurm"))?;
        fs::create_dir_all(&logs).with_context(|| format!("cannot make {}", logs.display()))?;
        jobs.iter().try_for_each(|job| job.prepare())?;
        let script = self.script(jobs)?;
        let throttle = self.at_once.map(|count| format!("%{count}")).unwrap_or_default();
        let mut sbatch = Command::new("sbatch")
            .args(DEFAULTS)
            .arg(format!("--job-name=srex-{}", self.out.file_name().unwrap_or_default().display()))
            .arg(format!("--output={}", log_pattern(&logs.to_string_lossy())))
            .args(self.options)
            .args(["--parsable", &format!("--array=0-{}{throttle}", jobs.len() - 1)])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot run sbatch\nRun this on a node that has Slurm, or leave out --slurm")?;
        // If sbatch refuses an option it does not read the script, and its own message is the one to give.
        let written = sbatch.stdin.take().expect("its input is a pipe").write_all(&script);
        let answer = answer("sbatch", sbatch.wait_with_output()?)?;
        written?;
        // The answer is `ID` or `ID;CLUSTER`, below whatever a site's wrapper prints.
        let id =
            answer.trim().lines().last().and_then(|line| line.split(';').next()).context("sbatch gave no job id")?;
        for (index, job) in jobs.iter().enumerate() {
            job.record_slurm_job(&format!("{id}_{index}"))?;
        }
        Ok(id.to_owned())
    }

    fn script(&self, jobs: &[&Job]) -> Result<Vec<u8>> {
        let quote =
            |path: &Path| anyhow::Ok(shlex::bytes::try_quote(absolute(path)?.as_os_str().as_bytes())?.into_owned());
        let runs: Vec<Vec<u8>> = jobs.iter().map(|job| quote(&job.folder)).collect::<Result<_>>()?;
        let (program, device) = (quote(self.program)?, shlex::try_quote(self.device)?);
        let variables =
            [&b"srex="[..], &program, b"\ndevice=", device.as_bytes(), b"\nruns=(\n", &runs.join(&b'\n'), b"\n)\n"];
        let mut flags = b"case $SLURM_ARRAY_TASK_ID in\n".to_vec();
        for (task, job) in jobs.iter().enumerate() {
            let words = job.bonus_flags()?;
            if !words.is_empty() {
                let words = shlex::bytes::try_join(words.iter().map(|word| word.as_bytes()))?;
                flags.extend([format!("{task}) set -- ").as_bytes(), &words, b" ;;\n"].concat());
            }
        }
        Ok([b"#!/usr/bin/env bash\n", &variables.concat()[..], &flags, b"esac\n", SCRIPT.as_bytes()].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_count_of_gpus_above_zero_asks_for_one() {
        let asks = |option: &&str| asks_for_gpu(&["--time=10".to_owned(), option.to_string()]);
        assert!(["--gres=gpu", "--gres=tmp:9G,gpu:a100:2", "--gpus=1", "--gpus-per-task=v100:1"].iter().all(asks));
        assert!(!["--gres=gpu:0", "--gres=tmp:9G", "--gpus=0", "--partition=gpu"].iter().any(asks));
    }

    #[test]
    fn the_sites_array_size_is_the_lowest_of_its_limits() {
        let both = "MaxArraySize            = 500\nSchedulerParameters     = max_array_tasks=40,defer\n";
        assert_eq!(
            ["", "MaxArraySize = 100\n", "MaxArraySize = 40001", both].map(array_size_in),
            [1000, 100, 1000, 40]
        );
    }

    #[test]
    fn only_a_limit_on_the_number_of_jobs_means_a_full_queue() {
        let policy = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
        for (limit, expected) in [
            ("QOSMaxSubmitJobPerUserLimit", Refusal::QueueFull),
            ("AssocMaxSubmitJobLimit", Refusal::QueueFull),
            ("", Refusal::QueueFull),
            ("QOSMaxWallDurationPerJobLimit", Refusal::Other),
            ("QOSMinGRES", Refusal::Other),
        ] {
            assert_eq!(Refusal::of(&format!("sbatch: error: {limit}\nsbatch: error: {policy}")), expected, "{limit}");
        }
    }
}
