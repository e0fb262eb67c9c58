//! A setting that is a number, or is left to the game.

use serde::{Deserialize, Serialize};
use toml::Value;

/// The word that stands for no number.
pub(crate) const DEFAULT: &str = "default";

/// A number, or `None` for `"default"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct NumberOrDefault(pub Option<u32>);

impl From<NumberOrDefault> for Value {
    fn from(NumberOrDefault(number): NumberOrDefault) -> Value {
        number.map_or(DEFAULT.into(), Value::from)
    }
}

impl TryFrom<Value> for NumberOrDefault {
    type Error = String;

    fn try_from(value: Value) -> Result<NumberOrDefault, String> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let number = (text != DEFAULT).then(|| text.parse()).transpose();
        number.map(NumberOrDefault).map_err(|_| format!("{text:?} is neither a number such as 2 nor \"{DEFAULT}\""))
    }
}
