//! The sampler of the episodes with the highest scores, which keeps them in the replay.

use anyhow::Result;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_bonus::Checkpointed;
use srex_config::Config;
use srex_learner::Metrics;
use srex_replay::{BestEpisodes, Replay, Row, Sample};

use super::interface::Sampler;

struct Best {
    episodes: BestEpisodes,
    most_frames: usize,
}

pub fn build(config: &Config) -> Option<Box<dyn Sampler>> {
    let most_frames = config.replay.best_frames as usize;
    (most_frames > 0).then(|| Box::new(Best { episodes: BestEpisodes::default(), most_frames }) as _)
}

impl Sampler for Best {
    fn sample(&mut self, replay: &Replay, rng: &mut Xoshiro256PlusPlus, count: usize) -> Option<Vec<Sample>> {
        Some(self.episodes.sample(replay, rng, count)).filter(|samples| samples.len() == count)
    }

    fn keep(&mut self, replay: &mut Replay, coming: usize) -> Vec<Row> {
        self.episodes.keep(replay, self.most_frames, coming)
    }

    fn log(&self, metrics: &mut Metrics) {
        self.episodes.scores().for_each(|score| metrics.record("replay/best_score", score));
    }
}

impl Checkpointed for Best {
    fn save(&self) -> Result<Vec<u8>> {
        self.episodes.save()
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.episodes.restore(bytes)
    }
}
