//! Starting and continuing a training run.

mod metrics_logger;
mod plan;
mod session;
mod stored;

pub use plan::RunPlan;
pub use session::Session;
