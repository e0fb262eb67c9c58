//! `options.safetensors`: each option's purpose, and the actions that it played. docs/options.md has the layout.

use std::collections::HashMap;
use std::io::{self, Write};
use std::iter::repeat_n;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use safetensors::{Dtype, SafeTensors};
use srex_atari::{Action, Game, Ram};
use srex_input::count_in;
use srex_options::{MAX_EPISODE_FRAMES, Start};
use srex_runs::{Column, write_columns};

use super::findings::Findings;

const FORMAT_KEY: &str = "srex_options_format";
const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 400_000_000;

/// What a replay needs of the file.
pub struct Saved {
    pub game: Game,
    pub frames_per_decision: u32,
    pub start: Start,
    pub best: usize,
    /// The number of the first option that was tried. Those before it played nothing.
    pub first: usize,
    pub options: Vec<Recording>,
}

/// What an option played, and the RAM that it ended with.
pub struct Recording {
    pub actions: Vec<Action>,
    pub ram: Ram,
}

/// Writes the options that were found, which were tried from `start`.
pub fn write(out: &mut dyn Write, findings: &Findings, start: &Start) -> io::Result<()> {
    // A row's place is its option's number, so the options below the first that was tried have rows with no actions.
    let (first, count) = (findings.first, findings.first + findings.evaluation.options.len());
    let vectors = &findings.purposes.vectors[..count];
    let runs = || findings.evaluation.options.iter().map(|tried| tried.longest());
    let purposes = vectors.concat();
    let ranking: Vec<i64> =
        findings.evaluation.groups.iter().flatten().map(|&option| (first + option) as i64).collect();
    let decisions: Vec<i64> = repeat_n(0, first).chain(runs().map(|run| run.actions.len() as i64)).collect();
    let actions: Vec<u8> = runs().flat_map(|run| &run.actions).map(|action| action.index()).collect();
    let ram: Vec<u8> = repeat_n(findings.start.ram, first).chain(runs().map(|run| run.end.ram)).flatten().collect();
    let start: Vec<u8> = start.0.iter().map(|action| action.index()).collect();
    let columns: [(&str, &[usize], Column); _] = [
        ("purposes", &[count, vectors[0].len()], Column::F32(&purposes)),
        ("ranking", &[ranking.len()], Column::I64(&ranking)),
        ("decisions", &[count], Column::I64(&decisions)),
        ("actions", &[actions.len()], Column::U8(&actions)),
        ("ram", &[count, size_of::<Ram>()], Column::U8(&ram)),
        ("start", &[start.len()], Column::U8(&start)),
    ];
    let metadata = [
        (FORMAT_KEY, FORMAT.to_string()),
        ("game", findings.game.to_string()),
        ("source", findings.source.name().to_owned()),
        ("seed", findings.plan.seed.to_string()),
        ("frames_per_decision", findings.frames_per_decision.to_string()),
        ("patience", findings.plan.rules.patience.to_string()),
    ];
    write_columns(out, &columns, &metadata.map(|(key, value)| (key.to_owned(), value)).into())
}

impl Saved {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = srex_input::read_bytes(path, "options file", MAX_BYTES)?;
        let foreign = |cause: &str| {
            anyhow!(
                "{} {cause}\nGive the options.safetensors that `srex options` wrote, or its folder.",
                path.display()
            )
        };
        let (_, header) =
            SafeTensors::read_metadata(&bytes).map_err(|_| foreign("is not an options file, or is cut short"))?;
        let metadata = header.metadata().clone().unwrap_or_default();
        let format = metadata.get(FORMAT_KEY).and_then(|format| format.parse::<u32>().ok());
        let format = format.ok_or_else(|| foreign("holds tensors, but no options"))?;
        if format > FORMAT {
            bail!(
                "{} has format {format}, and this srex reads up to {FORMAT}\nUpgrade srex to read it.",
                path.display()
            );
        }
        Self::decode(&bytes, &metadata).with_context(|| format!("the options file {} is damaged", path.display()))
    }

    fn decode(bytes: &[u8], metadata: &HashMap<String, String>) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes)?;
        let text = |key: &str| metadata.get(key).with_context(|| format!("it has no {key}"));
        let data = |name: &str, dtype: Dtype| {
            let tensor = file.tensor(name).ok().filter(|tensor| tensor.dtype() == dtype);
            tensor.map(|tensor| tensor.data()).with_context(|| format!("it has no {dtype:?} tensor called {name}"))
        };
        let numbers =
            |name| data(name, Dtype::I64).map(|data| data.as_chunks().0.iter().map(|&n| usize::from_le_bytes(n)));
        let actions = |name| -> Result<Vec<Action>> {
            data(name, Dtype::U8)?.iter().map(|&index| Action::try_from(index).map_err(anyhow::Error::msg)).collect()
        };

        let frames_per_decision =
            count_in::<u32>(1..=100)(text("frames_per_decision")?).context("frames_per_decision")?;
        let longest = MAX_EPISODE_FRAMES.div_ceil(frames_per_decision) as usize;
        let (played, rams) = (actions("actions")?, data("ram", Dtype::U8)?.as_chunks().0);
        let (mut options, mut rest) = (Vec::new(), &played[..]);
        for (decisions, &ram) in numbers("decisions")?.zip(rams) {
            let own = rest.split_off(..decisions).filter(|own| own.len() <= longest);
            options.push(Recording { actions: own.context("an option has a wrong length")?.to_vec(), ram });
        }
        ensure!(rest.is_empty() && options.len() == rams.len(), "its tensors disagree on the number of options");
        let start = Start(actions("start")?);
        ensure!(start.frames().nth(MAX_EPISODE_FRAMES as usize).is_none(), "its start state is too long");
        let best = numbers("ranking")?.next().filter(|&best| best < options.len()).context("it has no best option")?;
        let first = numbers("ranking")?.fold(best, usize::min);
        Ok(Self { game: Game::parse(text("game")?)?, frames_per_decision, start, best, first, options })
    }
}
