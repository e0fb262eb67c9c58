//! Many runs at once: sweeps that plan them, and reports that set their scores beside the published ones. The crate
//! knows a run only by the files in its folder, and knows neither the emulator nor libtorch.
//!
//! A [`sweep::SweepFile`] expands into [`sweep::Job`]s, one for each run. A [`logs::LoggedRun`] is what one run has
//! logged, and a [`report::Report`] compares many of them.
//!
//! ```
//! use srex_study::logs::ReadOptions;
//! use srex_study::report::Report;
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("config.toml"), "name = 'mine'\ngame = 'pong'\nframes = 2000")?;
//! std::fs::write(folder.path().join("episodes.csv"), "episode,frames,score\n1,900,-21\n2,2000,-18\n")?;
//!
//! let report = Report::read(&[folder.path().to_owned()], &ReadOptions::default())?;
//! assert!(report.to_text().contains("-19.5"));
//! # anyhow::Ok(())
//! ```

pub mod games;
pub mod logs;
pub mod report;
pub mod sweep;
