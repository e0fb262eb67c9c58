//! The CPU's threads, which share out the pieces of one operation.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use srex_workers::WorkerPool;

type Job<'a> = &'a (dyn Fn() + Sync);

/// The caller and its helpers. The caller starts at once and never waits for a helper to wake, since an operation may
/// take less time than that.
pub(crate) struct Threads {
    pool: RefCell<WorkerPool<Option<Job<'static>>>>,
    helpers: usize,
}

fn help(job: &mut Option<Job>) -> Result<()> {
    thread_local!(static PREPARED: Cell<bool> = const { Cell::new(false) });
    if !PREPARED.replace(true) {
        tch::set_num_threads(1);
    }
    job.take().into_iter().for_each(|job| job());
    Ok(())
}

impl Threads {
    /// `count` includes the caller.
    pub fn new(count: usize) -> Result<Threads> {
        let helpers = count - 1;
        Ok(Threads { pool: RefCell::new(WorkerPool::new("compute", vec![None; helpers], count, help)?), helpers })
    }

    /// Does `work` on each item. The results keep the items' order, and a panic goes on in the caller.
    pub fn map<T: Send, R: Send>(&self, items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
        let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
        let next = AtomicUsize::new(0);
        let drain = || {
            while let Some(slot) = slots.get(next.fetch_add(1, Ordering::Relaxed)) {
                let (item, result) = &mut *slot.lock().expect("panics are caught");
                *result = item.take().map(|item| panic::catch_unwind(AssertUnwindSafe(|| work(item))));
            }
        };
        let mut pool = self.pool.borrow_mut();
        // SAFETY: `finish` returns only when every copy of this has been taken and has ended, and `drain` never panics.
        let job = unsafe { std::mem::transmute::<Job, Job<'static>>(&drain) };
        (0..self.helpers).for_each(|helper| *pool.item(helper) = Some(job));
        pool.start();
        drain();
        pool.finish().expect("helping cannot fail");
        let results = slots.into_iter().filter_map(|slot| slot.into_inner().expect("panics are caught").1);
        results.map(|result| result.unwrap_or_else(|payload| panic::resume_unwind(payload))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_a_panic_its_payload() {
        let threads = Threads::new(3).unwrap();
        for count in 0..200 {
            assert_eq!(threads.map((0..count).collect(), |k| 2 * k), Vec::from_iter((0..2 * count).step_by(2)));
        }
        let broken = || threads.map((0..9).collect(), |k: u32| if k == 7 { panic::panic_any(k) } else { k });
        assert_eq!(panic::catch_unwind(AssertUnwindSafe(broken)).unwrap_err().downcast_ref(), Some(&7u32));
        assert_eq!(threads.map(vec![1, 2], |k| k + 1), [2, 3]);
    }
}
