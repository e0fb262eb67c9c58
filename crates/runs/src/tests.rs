use std::fs;
use std::path::{Path, PathBuf};

use srex_spaces::PIXELS;

use crate::*;

const CAPACITY: u64 = 25;

fn arrays(value: f32) -> Arrays {
    Arrays::from([("w".to_owned(), (vec![1, 2], vec![value, 0.5]))])
}

fn contents(frames: u64) -> CheckpointContents<u64> {
    let weights =
        WeightsFile { arrays: arrays(frames as f32), config: "seed = 1\n".into(), frames, bonus: None, route: None };
    CheckpointContents {
        weights,
        optimiser: arrays(-1.0),
        state: frames,
        budget: 100,
        milestones: vec![],
        positions: vec![],
        rooms: vec![],
    }
}

/// Logs a row and a point, and stores a frame, for each number.
fn advance(recorder: &mut Recorder, numbers: std::ops::Range<u64>) {
    for number in numbers {
        recorder.episodes.append(EpisodeLog::COLUMNS.map(|_| (number + 1).to_string())).unwrap();
        recorder.tensorboard.scalar("x", number + 1, number as f64).unwrap();
        recorder.add_frames(vec![[number as u8; PIXELS].into()]).unwrap();
    }
}

/// A run with checkpoints at 10, 20, 30, 40 and 50, of which 2 are kept, that went on to 57.
fn run() -> tempfile::TempDir {
    let run = tempfile::tempdir().unwrap();
    let mut recorder =
        Recorder::start(Folder::create(run.path(), 100).unwrap(), None, 0, CAPACITY, 2, &mut |_| ()).unwrap();
    for end in [10, 20, 30, 40, 50] {
        advance(&mut recorder, end - 10..end);
        recorder.save(contents(end)).unwrap();
    }
    advance(&mut recorder, 50..57);
    recorder.wait().unwrap();
    run
}

fn open(run: &Path) -> anyhow::Result<(Folder, Checkpoint, Vec<String>)> {
    let (folder, mut reports) = (Folder::find(run)?.unwrap(), Vec::new());
    let checkpoint = Checkpoint::latest(run, &mut |report| reports.push(report.to_owned()))?.unwrap();
    Ok((folder, checkpoint, reports))
}

fn names(folder: PathBuf) -> Vec<String> {
    let mut names: Vec<_> = crate::disk::entries(&folder).unwrap().into_iter().map(|(name, _)| name).collect();
    names.sort();
    names
}

fn flip_a_bit(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_checkpoint_gives_back_what_went_in_and_old_ones_go() {
    let run = run();
    let (folder, checkpoint, reports) = open(run.path()).unwrap();
    assert_eq!((checkpoint.state::<u64>().unwrap(), reports.len()), (50, 0));
    assert_eq!((checkpoint.weights().unwrap(), checkpoint.optimiser().unwrap()), (contents(50).weights, arrays(-1.0)));
    assert_eq!(WeightsFile::read(run.path()).unwrap(), contents(50).weights);
    assert_eq!(folder.status().unwrap(), Status { frames: 50, budget: 100, finished: false, diverged: false });
    let mut frames = Vec::new();
    let mut take = |first, pixels: &[u8]| {
        frames.extend((first..).zip(pixels.chunks(PIXELS).map(|frame| frame[PIXELS - 1])));
        Ok(())
    };
    checkpoint.replay(&mut take).unwrap();
    assert_eq!(frames, (20..50).map(|number| (number, number as u8)).collect::<Vec<_>>());

    assert_eq!(names(run.path().join("checkpoints")), ["000004", "000005"]);
    assert_eq!(names(run.path().join("replay")), [10, 20, 30, 40, 50].map(|first| format!("{first:012}.zst")));
}

#[test]
fn damage_anywhere_in_a_checkpoint_is_reported_and_the_one_before_goes_on() {
    let files = ["manifest.json", "weights.safetensors", "optimiser.safetensors", "state.msgpack.zst"];
    for file in files.map(|name| format!("checkpoints/000005/{name}")) {
        let run = run();
        flip_a_bit(&run.path().join(&file));
        let (folder, checkpoint, reports) = open(run.path()).unwrap();
        assert!(checkpoint.frames() == 40 && reports.len() == 1 && reports[0].contains(&file), "{reports:?}");

        let mut recorder =
            Recorder::start(folder, Some(&checkpoint), checkpoint.frames(), CAPACITY, 2, &mut |_| ()).unwrap();
        advance(&mut recorder, 40..60);
        recorder.save(contents(60)).unwrap();
        drop(recorder);
        assert_eq!(open(run.path()).unwrap().1.frames(), 60);
        assert_eq!(names(run.path().join("checkpoints")), ["000004", "000005.damaged", "000006"]);
        let rows = fs::read_to_string(run.path().join("episodes.csv")).unwrap();
        assert!(rows.lines().skip(1).map(|row| row.split(',').next().unwrap().parse::<u64>().unwrap()).eq(1..=60));
    }
}

#[test]
fn a_damaged_file_of_the_replay_costs_its_own_frames_and_is_reported_once() {
    let run = run();
    flip_a_bit(&run.path().join("replay/000000000040.zst"));
    let (folder, checkpoint, reports) = open(run.path()).unwrap();
    assert!(checkpoint.frames() == 50 && reports.len() == 1 && reports[0].contains("10 frames"), "{reports:?}");
    let mut recorder = Recorder::start(folder, Some(&checkpoint), 50, CAPACITY, 2, &mut |_| ()).unwrap();
    advance(&mut recorder, 50..55);
    recorder.save(contents(55)).unwrap();
    drop(recorder);
    let ((_, checkpoint, reports), mut firsts) = (open(run.path()).unwrap(), Vec::new());
    checkpoint
        .replay(&mut |first, _| {
            firsts.push(first);
            Ok(())
        })
        .unwrap();
    assert!(reports.is_empty() && firsts.ends_with(&[30, 50]), "{reports:?} {firsts:?}");
    assert!(checkpoint.lost_frames().eq(std::iter::once(40..50)));
}

#[test]
fn with_every_checkpoint_damaged_nothing_is_touched() {
    let run = run();
    for number in [4, 5] {
        flip_a_bit(&run.path().join(format!("checkpoints/00000{number}/weights.safetensors")));
    }
    assert!(open(run.path()).err().unwrap().to_string().contains("every checkpoint"));
    assert_eq!(names(run.path().join("checkpoints")), ["000004", "000005"]);
}

#[test]
fn values_that_are_not_finite_never_replace_a_checkpoint() {
    let run = run();
    let (folder, checkpoint, _) = open(run.path()).unwrap();
    let mut recorder =
        Recorder::start(folder, Some(&checkpoint), checkpoint.frames(), CAPACITY, 1, &mut |_| ()).unwrap();
    recorder.save(CheckpointContents { optimiser: arrays(f32::NAN), ..contents(60) }).unwrap();
    assert!(recorder.wait().unwrap_err().to_string().contains("w is NaN or infinite"));
    drop(recorder);
    assert_eq!((open(run.path()).unwrap().1.frames(), WeightsFile::read(run.path()).unwrap().frames), (50, 50));
    assert_eq!(Status::read(run.path()).unwrap(), Some(Status { diverged: true, ..Status::new(50, 100) }));
}

#[test]
fn a_log_that_an_editor_replaces_or_overwrites_while_the_run_trains_loses_no_row() {
    let run = tempfile::tempdir().unwrap();
    let (folder, log) = (Folder::create(run.path(), 100).unwrap(), run.path().join("episodes.csv"));
    let mut recorder = Recorder::start(folder, None, 0, CAPACITY, 2, &mut |_| ()).unwrap();
    for end in [10, 20, 30] {
        replace_file(&log, |out| write!(out, "saved before {end}")).unwrap();
        if end == 30 {
            recorder.save(contents(20)).unwrap();
            fs::write(&log, "in place\n").unwrap();
        }
        advance(&mut recorder, end - 10..end);
        recorder.save(contents(end)).unwrap();
    }
    assert!(fs::read_to_string(run.path().join("episodes.backup-4.csv")).unwrap().starts_with("in place"));
    let rows = fs::read_to_string(&log).unwrap();
    assert!(rows.lines().skip(1).map(|row| row.split(',').next().unwrap().parse::<u64>().unwrap()).eq(1..=30));
    assert_eq!(fs::read_to_string(run.path().join("episodes.backup-2.csv")).unwrap(), "saved before 20");
}

#[test]
fn newer_formats_are_refused_and_not_taken_for_damage() {
    let newer = |error: anyhow::Error| assert!(error.to_string().contains("format 5, which is newer"), "{error}");
    let run = run();
    let path = run.path().join("checkpoints/000005/manifest.json");
    let content = serde_json::json!({ "format": 5 });
    let envelope = serde_json::json!({ "crc32": crc32fast::hash(content.to_string().as_bytes()), "content": content });
    fs::write(path, envelope.to_string()).unwrap();
    newer(open(run.path()).err().unwrap());

    fs::write(run.path().join("status.json"), r#"{"format": 5}"#).unwrap();
    newer(Folder::find(run.path()).err().unwrap());

    let (path, metadata) = (run.path().join(WEIGHTS), [("format_version".to_owned(), "5".to_owned())].into());
    replace_file(&path, |out| write_tensors(out, &[("w", &[1], TensorData::U8(&[0]))], &metadata)).unwrap();
    newer(WeightsFile::read(&path).unwrap_err());
}

#[test]
fn a_log_on_a_full_disk_is_an_error() {
    let run = tempfile::tempdir().unwrap();
    let folder = Folder::create(run.path(), 100).unwrap();
    std::os::unix::fs::symlink("/dev/full", run.path().join("episodes.csv")).unwrap();
    let mut recorder = Recorder::start(folder, None, 0, CAPACITY, 2, &mut |_| ()).unwrap();
    let appending = (0..10_000).try_for_each(|_| recorder.episodes.append(EpisodeLog::COLUMNS.map(str::to_owned)));
    for error in [appending.unwrap_err(), recorder.flush().unwrap_err(), recorder.save(contents(1)).unwrap_err()] {
        assert!(error.to_string().contains("episodes.csv") && error.to_string().contains("is full"), "{error}");
    }
}

#[test]
fn frames_that_leave_the_replay_between_checkpoints_leave_the_disk() {
    let run = tempfile::tempdir().unwrap();
    let mut recorder =
        Recorder::start(Folder::create(run.path(), 100).unwrap(), None, 0, CAPACITY, 2, &mut |_| ()).unwrap();
    (0..3 * 32).for_each(|_| recorder.add_frames(vec![[0; PIXELS].into(); 1024]).unwrap());
    drop(recorder);
    assert_eq!(names(run.path().join("replay")), ["000000065536.zst"]);
}
