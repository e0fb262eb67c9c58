//! The bytes of TensorBoard's events: protocol buffers, each in a record with checksums.

use crc::{CRC_32_ISCSI, Crc};

static CRC_32C: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

/// What an event says.
pub enum Event<'a> {
    /// The first event of a file.
    FileVersion,
    /// A start of the run, which makes a reader drop what it has from this step on.
    SessionStart,
    Scalar {
        tag: &'a str,
        value: f32,
    },
    Markdown {
        tag: &'a str,
        text: &'a str,
    },
    /// A PNG or a GIF file, with its width, height and channels.
    Image {
        tag: &'a str,
        shape: [usize; 3],
        file: &'a [u8],
    },
}

impl Event<'_> {
    /// The event as it lies in a file. `wall_time` is in seconds since 1970.
    pub fn record(&self, wall_time: f64, step: u64) -> Vec<u8> {
        let event = [double(1, wall_time), integer(2, step), self.field()].concat();
        let length = (event.len() as u64).to_le_bytes();
        [&length[..], &checksum(&length), &event, &checksum(&event)].concat()
    }

    /// The fields' numbers are those of TensorBoard's `Event`, `Summary` and `TensorProto` messages.
    fn field(&self) -> Vec<u8> {
        const START: u64 = 1;
        const STRING_DTYPE: u64 = 7;
        let summary = |tag: &str, value| nested(5, [nested(1, [bytes(1, tag.as_bytes()), value])]);
        match *self {
            Event::FileVersion => bytes(3, b"brain.Event:2"),
            Event::SessionStart => nested(7, [integer(1, START)]),
            Event::Scalar { tag, value } => summary(tag, float(2, value)),
            Event::Markdown { tag, text } => {
                let plugin = nested(9, [nested(1, [bytes(1, b"text")])]);
                let tensor = nested(8, [integer(1, STRING_DTYPE), bytes(8, text.as_bytes())]);
                summary(tag, [plugin, tensor].concat())
            }
            Event::Image { tag, shape, file } => {
                let [width, height, channels] = shape.map(|size| size as u64);
                summary(tag, nested(4, [integer(1, height), integer(2, width), integer(3, channels), bytes(4, file)]))
            }
        }
    }
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    CRC_32C.checksum(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

/// Seven bits to a byte, lowest first. The eighth says that more follow.
fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

// A field begins with its number, which is below 16 here, and three bits that say how its value is stored.

/// A zero is left out.
fn integer(number: u8, value: u64) -> Vec<u8> {
    if value == 0 { Vec::new() } else { [vec![number << 3], varint(value)].concat() }
}

fn double(number: u8, value: f64) -> Vec<u8> {
    [&[number << 3 | 1][..], &value.to_le_bytes()].concat()
}

fn bytes(number: u8, value: &[u8]) -> Vec<u8> {
    [&[number << 3 | 2][..], &varint(value.len() as u64), value].concat()
}

fn float(number: u8, value: f32) -> Vec<u8> {
    [&[number << 3 | 5][..], &value.to_le_bytes()].concat()
}

fn nested<const N: usize>(number: u8, fields: [Vec<u8>; N]) -> Vec<u8> {
    bytes(number, &fields.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_events_of_a_stored_run_are_written_again_as_they_were() {
        let run = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/run-1");
        let stored = std::fs::read(format!("{run}/events.out.tfevents.0000000001.srex")).unwrap();
        let config = std::fs::read_to_string(format!("{run}/config.toml")).unwrap();
        let text: String = config.split('\n').map(|line| format!("    {line}\n")).collect();
        let mut rest = &stored[..];
        for event in [Event::FileVersion, Event::SessionStart, Event::Markdown { tag: "config", text: &text }] {
            // The time follows the record's length, its checksum, and the field's number.
            let record = event.record(f64::from_le_bytes(rest[13..21].try_into().unwrap()), 0);
            assert_eq!(rest.split_off(..record.len()).unwrap(), record);
        }
    }
}
