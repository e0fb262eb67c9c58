//! Threads that run one job on each of a fixed set of items, round after round, with no allocation. The
//! emulators and the CPU's tensor operations each have such a [`WorkerPool`].
//!
//! ```
//! let mut pool = srex_workers::WorkerPool::new("counter", vec![1, 2, 3], 2, |count| Ok(*count += 10))?;
//! pool.start();
//! pool.finish()?;
//! assert_eq!(*pool.item(2), 13);
//! # anyhow::Ok(())
//! ```

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{mem, process};

use anyhow::{Context, Result, anyhow};
use crossbeam::sync::{Parker, Unparker};
use crossbeam::utils::CachePadded;

/// How long a thread stays awake for more work before it sleeps: about the cost of being woken.
const PATIENCE: Duration = Duration::from_micros(50);

/// Each thread that wakes up wakes this many others, so that the caller pays for few system calls.
const FAN_OUT: usize = 4;

/// The items, and the threads that work on them. The thread that calls [`WorkerPool::finish`] works too.
pub struct WorkerPool<T> {
    name: &'static str,
    shared: Arc<Shared<T>>,
    workers: Vec<JoinHandle<()>>,
    caller: Parker,
    /// The process that the workers are in.
    process: u32,
}

struct Shared<T> {
    job: fn(&mut T) -> Result<()>,
    slots: Vec<CachePadded<WorkItem<T>>>,
    round: CachePadded<AtomicU64>,
    unfinished: CachePadded<AtomicUsize>,
    dismissed: AtomicBool,
    /// The failure of the lowest item, so that it does not depend on timing.
    failure: Mutex<Option<(usize, anyhow::Error)>>,
    /// Wakes each thread. The caller is thread 0.
    threads: Vec<Unparker>,
}

struct WorkItem<T> {
    unclaimed: AtomicBool,
    item: Mutex<T>,
}

impl<T: Send + 'static> WorkerPool<T> {
    /// `name` is that of the threads, and of an item in an error. `threads` counts the caller.
    pub fn new(
        name: &'static str,
        items: Vec<T>,
        threads: usize,
        job: fn(&mut T) -> Result<()>,
    ) -> Result<WorkerPool<T>> {
        let mut parkers: Vec<_> = (0..threads.min(items.len() + 1)).map(|_| Parker::new()).collect();
        let slot = |item| CachePadded::new(WorkItem { unclaimed: AtomicBool::new(false), item: Mutex::new(item) });
        let shared = Arc::new(Shared {
            job,
            slots: items.into_iter().map(slot).collect(),
            round: CachePadded::default(),
            unfinished: CachePadded::default(),
            dismissed: AtomicBool::new(false),
            failure: Mutex::new(None),
            threads: parkers.iter().map(|parker| parker.unparker().clone()).collect(),
        });
        let mut workers =
            WorkerPool { name, shared, workers: Vec::new(), caller: parkers.remove(0), process: process::id() };
        for (thread, parker) in (1..).zip(parkers) {
            let shared = Arc::clone(&workers.shared);
            let worker = thread::Builder::new().name(name.into()).spawn(move || shared.serve(thread, &parker));
            workers.workers.push(worker.with_context(|| format!("cannot start the {name} threads"))?);
        }
        Ok(workers)
    }

    /// An item, between rounds.
    pub fn item(&self, index: usize) -> MutexGuard<'_, T> {
        lock(&self.shared.slots[index].item)
    }

    /// Starts a round, and returns at once.
    pub fn start(&mut self) {
        self.shared.unfinished.store(self.shared.slots.len(), Relaxed);
        self.shared.slots.iter().for_each(|slot| slot.unclaimed.store(true, Release));
        self.shared.round.fetch_add(1, Release);
        self.shared.wake_helpers_of(0);
    }

    /// Joins in the round until it is over. A job's error or panic is returned once every item has had its turn.
    pub fn finish(&mut self) -> Result<()> {
        self.shared.work((0..self.shared.slots.len()).rev());
        wait(&self.caller, || self.shared.unfinished.load(Acquire) == 0);
        lock(&self.shared.failure)
            .take()
            .map_or(Ok(()), |(index, error)| Err(error.context(format!("{} {index}", self.name))))
    }
}

impl<T> WorkerPool<T> {
    /// Whether this is the copy that a forked process has, which is without its workers.
    pub fn is_inherited(&self) -> bool {
        self.process != process::id()
    }
}

impl<T> Shared<T> {
    /// A worker's life. It always begins a round at the same item, so that items tend to stay in one core's cache.
    fn serve(&self, thread: usize, parker: &Parker) {
        let items = self.slots.len();
        let home = (thread - 1) * items / (self.threads.len() - 1);
        let mut seen = 0;
        loop {
            wait(parker, || self.round.load(Acquire) != seen);
            seen = self.round.load(Acquire);
            if self.dismissed.load(Relaxed) {
                return;
            }
            self.wake_helpers_of(thread);
            self.work((home..items).chain(0..home));
        }
    }

    fn wake_helpers_of(&self, thread: usize) {
        self.threads.iter().skip(thread * FAN_OUT + 1).take(FAN_OUT).for_each(Unparker::unpark);
    }

    /// Runs the job on each of these items that no other thread has claimed.
    fn work(&self, indices: impl Iterator<Item = usize>) {
        for index in indices {
            let slot = &self.slots[index];
            if !(slot.unclaimed.load(Relaxed) && slot.unclaimed.swap(false, Acquire)) {
                continue;
            }
            let result = panic::catch_unwind(AssertUnwindSafe(|| (self.job)(&mut lock(&slot.item))));
            if let Err(error) = result.unwrap_or_else(|payload| Err(panic_error(payload))) {
                let mut failure = lock(&self.failure);
                if failure.as_ref().is_none_or(|(lowest, _)| index < *lowest) {
                    *failure = Some((index, error));
                }
            }
            if self.unfinished.fetch_sub(1, AcqRel) == 1 {
                self.threads[0].unpark();
            }
        }
    }
}

impl<T> Drop for WorkerPool<T> {
    fn drop(&mut self) {
        if self.is_inherited() {
            return mem::forget(mem::take(&mut self.workers));
        }
        self.shared.dismissed.store(true, Relaxed);
        self.shared.round.fetch_add(1, Release);
        self.shared.threads.iter().for_each(Unparker::unpark);
        for worker in self.workers.drain(..) {
            // A job's panic is caught where it happens, so a worker has nothing to report.
            let _ = worker.join();
        }
    }
}

/// Waits for `ready`, awake at first and then asleep. Whoever makes it true unparks the thread afterwards.
fn wait(parker: &Parker, ready: impl Fn() -> bool) {
    let start = Instant::now();
    while !ready() {
        if start.elapsed() < PATIENCE { thread::yield_now() } else { parker.park() }
    }
}

/// A panic has been reported as an error by the time its lock is taken again.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread's panic as an error.
pub fn panic_error(payload: Box<dyn Any + Send>) -> anyhow::Error {
    let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    anyhow!("its thread panicked: {}", message.unwrap_or("no message"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(item: &mut u32) -> Result<()> {
        *item += 1;
        Ok(())
    }

    #[test]
    fn every_item_runs_once_a_round() {
        for threads in [1, 2, 7, 40] {
            let mut workers = WorkerPool::new("emulator", vec![0; 23], threads, count).unwrap();
            for round in 1..=300 {
                workers.start();
                workers.finish().unwrap();
                assert!((0..23).all(|index| *workers.item(index) == round));
            }
            workers.start();
        }
    }

    #[test]
    fn a_workers_panic_is_an_error_and_no_hang() {
        fn job(item: &mut u32) -> Result<()> {
            assert_eq!(thread::current().name(), Some("emulator"));
            if *item > 1 { panic!("item {item} broke") } else { Ok(()) }
        }
        let mut workers = WorkerPool::new("emulator", vec![0, 1, 2, 3], 3, job).unwrap();
        for _ in 0..2 {
            workers.start();
            // The workers need no help from the caller.
            while workers.shared.unfinished.load(Acquire) > 0 {
                thread::sleep(Duration::from_millis(1));
            }
            assert_eq!(format!("{:#}", workers.finish().unwrap_err()), "emulator 2: its thread panicked: item 2 broke");
        }
    }
}
