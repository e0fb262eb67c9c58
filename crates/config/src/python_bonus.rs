//! The keys of a bonus that is written in Python, under `bonus.python`. It has no file in `configs/`.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toml::{Table, Value};

use crate::settings::Config;
use crate::syntax::key_of;

/// The `bonus.kind` of a run whose only bonus is written in Python. No built-in config names it.
pub const PYTHON_BONUS: &str = "python";
/// The key that says which bonus that is.
pub const PYTHON_CODE: &str = "bonus.python.code";
/// The key of its weight, if it is added to a built-in one.
pub const PYTHON_ADDED: &str = "bonus.python.added";
/// What the keys of its own settings begin with. They may have any names and values.
pub(crate) const ARGS: &str = "bonus.python.args.";
/// Its other keys with their defaults, as two built-in configs: those that affect learning, and those that do not.
pub(crate) const DECLARED: [&str; 2] =
    ["kind = 'agent'\n[bonus.python]\ncode = ''\nadded = 0.0", "kind = 'run'\nbonus.python.name = ''"];

#[derive(Debug, Deserialize)]
pub struct PythonBonus {
    /// `module:Class` if srex makes it, and otherwise the name of its function or class.
    pub code: String,
    /// Above 0, it is multiplied by this and added to the built-in bonus.
    pub added: f64,
    /// What reports call it, if not `code`.
    pub name: String,
    #[serde(default)]
    pub args: Table,
}

impl PythonBonus {
    /// Whether `code` is `module:Class`, so that srex can make the bonus itself.
    pub fn is_importable(&self) -> bool {
        let is_name = |part: &str| !part.is_empty() && part.chars().all(|it| it.is_alphanumeric() || "_.".contains(it));
        self.code.split_once(':').is_some_and(|(module, name)| is_name(module) && is_name(name))
    }
}

/// The value of one of its own settings as that is typed: a number, true or false, a list, or else text.
pub(crate) fn typed_argument(text: &str) -> Value {
    let plain = text.parse().ok().filter(|value: &Value| !value.is_datetime() && !value.is_table());
    let loose = || text.to_lowercase().parse().ok().map(Value::Boolean).or(text.parse().ok().map(Value::Float));
    plain.or_else(loose).unwrap_or_else(|| text.into())
}

/// Settings as the JSON that Python reads. That has `Infinity` and `NaN`, where standard JSON would have `null`.
pub fn python_json(settings: &impl Serialize) -> String {
    match Value::try_from(settings).expect("settings fit TOML") {
        Value::Float(number) if !number.is_finite() => number.to_string().replace("inf", "Infinity"),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(python_json)).join(",")),
        Value::Table(table) => {
            let entries = table.iter().map(|(key, value)| format!("{}:{}", json!(key), python_json(value)));
            format!("{{{}}}", Vec::from_iter(entries).join(","))
        }
        Value::Datetime(time) => json!(time.to_string()).to_string(),
        plain => json!(plain).to_string(),
    }
}

/// Whether the table `bonus.python` is of a bonus that is added to a built-in one.
pub(crate) fn is_added(table: &Value) -> bool {
    table.get("added").and_then(Value::as_float).is_some_and(|weight| weight != 0.0)
}

impl Config {
    /// The bonus in Python, if the run has one.
    pub fn python_bonus(&self) -> Option<PythonBonus> {
        self.bonus.own.get(PYTHON_BONUS)?.clone().try_into().ok()
    }

    /// This config, ready for `sets`. If those name another bonus in Python, it loses the name and the settings of its own.
    pub fn before_other_bonus(mut self, sets: &[String]) -> Config {
        let code = sets.iter().rfind(|set| key_of(set) == PYTHON_CODE).and_then(|set| set.split_once('='));
        if let Some((own, (_, code))) = self.python_bonus().zip(code)
            && !(own.code.is_empty() || own.code == code.trim())
            && let Some(table) = self.bonus.own[PYTHON_BONUS].as_table_mut()
        {
            table.remove("args");
            table["name"] = "".into();
        }
        self
    }

    pub(crate) fn check_python_bonus(&self) -> Result<()> {
        let Some(PythonBonus { added, .. }) = self.python_bonus().filter(|it| it.added != 0.0) else { return Ok(()) };
        let kind = &self.bonus.kind;
        ensure!(added > 0.0 && added.is_finite(), "bonus.python.added is {added}, but it must be a weight above 0");
        ensure!(
            kind != "none" && kind != PYTHON_BONUS,
            "bonus.python.added is {added}, but bonus.kind is {kind:?}, so there is no built-in bonus to add to\n\
             Leave it out, or choose an agent that has one."
        );
        Ok(())
    }
}
