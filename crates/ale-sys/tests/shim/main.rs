//! The shim on cartridges and stored states that no game would give it. One program, since each costs a link.

mod assembly;
mod code_memory;
mod dpc;
mod machine;
mod processor;
mod random_cartridges;
mod stored_states;
mod video;
