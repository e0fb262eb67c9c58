//! Purposes from pixels: training's network learns φ and ψ from random play, and T's rows are ψ(φ(s)).

mod learned;
mod play;
mod pretrainer;
mod sample;
mod settings;

pub use learned::{CELL, EigenvectorMaps, with_learned_options};
pub use pretrainer::{Losses, SrPretrainer};
pub use sample::{Prediction, Successors};
pub use settings::{config_of_weights, learning_config};
