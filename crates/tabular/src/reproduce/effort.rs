//! The settings that all the experiments share.

/// The seed, and how much of each experiment to run.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    pub seed: u64,
    /// A tenth of the runs, for a first look. Its verdicts are less sure.
    pub quick: bool,
}

impl Effort {
    pub(super) fn runs(self, full: usize) -> usize {
        if self.quick { full.div_ceil(10) } else { full }
    }
}
