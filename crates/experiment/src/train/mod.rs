//! Starting and continuing a training run.

mod metrics_logger;
mod pictures;
mod plan;
mod restore;
mod session;
mod source;
mod starts;
mod stored;

pub use plan::RunPlan;
pub(crate) use restore::CheckpointState;
pub use session::Session;
pub use source::Source;
pub use starts::FoundTrajectory;
