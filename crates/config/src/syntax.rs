//! TOML as people write it: bare counts such as `1M`, and numbers of either type.

use anyhow::{Result, anyhow, bail};
use srex_input::{parse_count, parse_duration};
use toml::{Table, Value};

use crate::number_or_default::DEFAULT;

/// Dotted keys with their values.
pub(crate) type Entries = Vec<(String, Value)>;

/// Parses TOML in which a count or a duration may also stand unquoted, as in `frames = 100M`. It becomes a string.
pub fn parse_toml(text: &str) -> Result<Table> {
    let mut text = text.to_owned();
    loop {
        let error = match text.parse::<Table>() {
            Ok(table) => return Ok(table),
            Err(error) => error,
        };
        let inside = |c: char| c.is_ascii_alphanumeric() || "._".contains(c);
        let at = error.span().map_or(0, |span| span.start);
        let start = text[..at].trim_end_matches(inside).len();
        let end = text.len() - text[at..].trim_start_matches(inside).len();
        let word = &text[start..end];
        let is_value = text[..start].trim_end().ends_with(['=', '[', ',']);
        let is_amount = parse_count(word).is_ok() || parse_duration(word).is_ok();
        if !(is_value && is_amount && word.ends_with(|c: char| c.is_alphabetic())) {
            bail!("{}", error.to_string().trim_end());
        }
        text.replace_range(start..end, &format!("\"{word}\""));
    }
}

/// Like [`coerce`], but also for the keys whose present value does not show what they can be.
pub fn coerce_for_key(key: &str, value: Value, model: &Value) -> Result<Value> {
    match value {
        // Here `10m` is ten minutes, and not ten million.
        Value::String(text) if key.ends_with("_seconds") => {
            coerce(parse_duration(&text)?.as_secs_f64().ceil().into(), model)
        }
        Value::String(list) if key == "network.encoder" && list.starts_with('[') => Ok(list.parse()?),
        name_or_list if key == "network.encoder" => Ok(name_or_list),
        other => coerce(other, model),
    }
}

/// Converts `value` to the type of `model`, the key's present value.
pub fn coerce(value: Value, model: &Value) -> Result<Value> {
    let text = match &value {
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    Ok(match (model, value) {
        (Value::Array(_), Value::Array(items)) => {
            Value::Array(items.into_iter().map(|item| coerce(item, &Value::Integer(0))).collect::<Result<_>>()?)
        }
        (Value::Array(_), _) => {
            let items = text.trim_matches(['[', ']']).split(',').map(|item| item.trim_matches([' ', '"', '\'']));
            coerce(items.filter(|item| !item.is_empty()).collect::<Vec<_>>().into(), model)?
        }
        (Value::Integer(_), Value::Integer(count @ 0..)) => Value::Integer(count),
        (Value::Integer(_), _) if text.eq_ignore_ascii_case(DEFAULT) => DEFAULT.into(),
        (Value::Integer(_), _) => Value::Integer(
            parse_count(&text)?.try_into().map_err(|_| anyhow!("{text} is too large: the most is {}", i64::MAX))?,
        ),
        (Value::Float(_), Value::Float(number)) => Value::Float(number),
        (Value::Float(_), Value::Integer(number)) => Value::Float(number as f64),
        (Value::Float(_), _) => {
            Value::Float(text.parse().map_err(|_| anyhow!("{text:?} is not a number such as 0.25"))?)
        }
        (Value::Boolean(_), _) => {
            Value::Boolean(text.to_lowercase().parse().map_err(|_| anyhow!("{text:?} is neither true nor false"))?)
        }
        (_, Value::Array(_) | Value::Table(_)) => bail!("{text} is not a single word or text"),
        (_, Value::String(exact)) => Value::String(exact),
        _ => Value::String(text),
    })
}

/// The key of a `KEY=VALUE` setting.
pub fn key_of(set: &str) -> &str {
    set.split_once('=').map_or(set, |(key, _)| key).trim()
}

/// A table's values under their dotted keys, in order.
pub fn flatten(table: Table) -> Vec<(String, Value)> {
    let mut entries = Vec::new();
    for (key, value) in table {
        match value {
            Value::Table(inner) => {
                entries.extend(flatten(inner).into_iter().map(|(rest, v)| (format!("{key}.{rest}"), v)))
            }
            value => entries.push((key, value)),
        }
    }
    entries
}
