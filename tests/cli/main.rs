//! End-to-end tests of the `srex` binary. They are one program, since each program costs a link.

mod browser;
mod completions;
mod continuation;
mod emulator;
mod evaluating;
mod faults;
mod forks;
mod gpu;
mod harness;
mod inspecting;
mod layout;
mod manual;
mod options;
mod protocols;
mod report;
mod search;
mod setup;
mod starting;
mod starts;
mod storage;
mod sweep;
mod tabular;
mod train;
mod training;
mod watching;

#[test]
fn an_unknown_command_is_wrong_usage() {
    let outcome = harness::run(harness::srex().arg("trian"));
    assert_eq!(outcome.status, Some(2));
    assert!(outcome.stdout.is_empty() && outcome.stderr.contains("trian"), "{outcome:?}");
}
