//! The player's pixel, for maps of where it goes.
//!
//! The search needs only a position that changes as the player moves. A map needs the true one, so this leaves out what
//! else has the player's colour, such as the score in Pong and the bricks in Breakout.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use srex_atari::{Env, Protocol, Rom, WIDTH};

use crate::player::{LEAST_PIXELS, MOST_PIXELS, Pixel, Player, Probe};

/// What has the player's colour but is this many pixels from all that a probe changed, in either direction, is not it.
const REACH: usize = 12;
/// What is left out is widened by so many columns and rows, since a score's digits change.
const MARGIN: [usize; 2] = [16, 3];

/// A colour with more pixels than this is a background.
const LARGEST_SPRITE: usize = 1500;

/// Finds the player by its sprite, or with none by the game's RAM.
pub struct PlayerLocator(Option<Sprite>);

/// What tells the player from the rest of a screen.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sprite {
    player: Player,
    /// For each pixel, whether something else of the player's colour is there.
    is_other: Vec<bool>,
    /// So few pixels of that colour are not the player: a quarter of what it usually has.
    least_area: usize,
}

/// Marks each pixel that is within so many columns and rows of one of these.
fn around(pixels: impl Iterator<Item = usize>, [columns, rows]: [usize; 2], count: usize) -> Vec<bool> {
    let mut marks = vec![false; count];
    for (x, y) in pixels.map(|at| (at % WIDTH, at / WIDTH)) {
        for row in marks.chunks_mut(WIDTH).take(y + rows + 1).skip(y.saturating_sub(rows)) {
            row[x.saturating_sub(columns)..WIDTH.min(x + columns + 1)].fill(true);
        }
    }
    marks
}

/// A player that the search misses: one whose colour is mostly a score's, as in Space Invaders, or that moves across the
/// joystick's axis, as in Pong. Only the pixels that a probe changed are followed, along either axis.
fn moved_sprite(probes: &[Probe]) -> Option<Player> {
    let (mut followed, mut largest) = ([[[0i32; 2]; 2]; 256], [0; 256]);
    for Probe { axis, back, forth } in probes {
        // On each screen and for each colour, the sums of the changed pixels' columns and rows, and their count.
        let (mut sums, mut areas) = ([[[0; 3]; 256]; 2], [0; 256]);
        back.iter().for_each(|&colour| areas[usize::from(colour)] += 1);
        for at in (0..back.len()).filter(|&at| back[at] != forth[at]) {
            for (sums, screen) in sums.iter_mut().zip([back, forth]) {
                let [x, y, count] = &mut sums[usize::from(screen[at])];
                (*x, *y, *count) = (*x + (at % WIDTH) as i32, *y + (at / WIDTH) as i32, *count + 1);
            }
        }
        for (colour, (from, to)) in sums[0].iter().zip(&sums[1]).enumerate() {
            largest[colour] = areas[colour].max(largest[colour]);
            for along in (0..2).filter(|_| from[2] > 0 && to[2] > 0) {
                followed[colour][*axis][along] +=
                    (to[along] / to[2] - from[along] / from[2]).clamp(-MOST_PIXELS, MOST_PIXELS);
            }
        }
    }
    let pixels =
        |&colour: &u8| followed[usize::from(colour)].as_flattened().iter().fold(0, |most, it| it.abs().max(most));
    let sprites = (0..=u8::MAX).filter(|&colour| largest[usize::from(colour)] <= LARGEST_SPRITE);
    sprites.max_by_key(pixels).filter(|colour| pixels(colour) >= LEAST_PIXELS).map(Player)
}

impl PlayerLocator {
    /// Tries the joystick as the search does, in the protocol's variant of the game. `None` if the player cannot be found.
    pub fn find(rom: &Rom, &Protocol { variant, core, .. }: &Protocol) -> Result<Option<PlayerLocator>> {
        let env = &mut Env::new(rom, &Protocol { variant, core, sticky: 0.0, ..Protocol::default() }, 0)?;
        if env.game().pixel(env.ram()).is_some() {
            return Ok(Some(PlayerLocator(None)));
        }
        Ok(Sprite::find(env)?.map(|sprite| PlayerLocator(Some(sprite))))
    }

    /// The player's pixel, unless it is hidden.
    pub fn locate(&self, env: &Env) -> Option<Pixel> {
        self.0.as_ref().map_or_else(|| env.game().pixel(env.ram()), |sprite| sprite.locate(env.palette_indices()))
    }
}

impl Sprite {
    /// Tries the joystick from the state of `env`, which has no sticky actions.
    pub fn find(env: &mut Env) -> Result<Option<Sprite>> {
        let probes = Probe::all(env, &mut 0)?;
        Ok(Player::of(&probes).or_else(|| moved_sprite(&probes)).map(|player| Sprite::new(player, &probes)))
    }

    fn new(player @ Player(colour): Player, probes: &[Probe]) -> Sprite {
        let count = probes[0].back.len();
        let (mut apart, mut moved) = (vec![0; count], Vec::new());
        for Probe { back, forth, .. } in probes {
            let changed = (0..count).filter(|&at| (back[at] == colour) != (forth[at] == colour));
            let is_near = around(changed, [REACH; 2], count);
            if is_near.contains(&true) {
                moved.push(back);
                (0..count).filter(|&at| back[at] == colour && !is_near[at]).for_each(|at| apart[at] += 1);
            }
        }
        let is_other = around((0..count).filter(|&at| 4 * apart[at] > moved.len()), MARGIN, count);
        let sprite = Sprite { player, is_other, least_area: 0 };
        let mut areas = Vec::from_iter(moved.iter().map(|screen| sprite.pixels(screen).len()));
        areas.sort_unstable();
        Sprite { least_area: areas[areas.len() / 2] / 4, ..sprite }
    }

    /// Those on a screen of palette indices, row by row.
    fn pixels(&self, screen: &[u8]) -> Vec<Pixel> {
        let mut pixels = Vec::new();
        for (y, row) in self.player.rows(screen) {
            let own = (0..WIDTH).filter(|&x| row[x] == self.player.0 && !self.is_other[y * WIDTH + x]);
            pixels.extend(own.map(|x| [x as u8, y as u8]));
        }
        pixels
    }

    /// The median column and row, which a shot or a ball of the same colour does not move.
    pub fn locate(&self, screen: &[u8]) -> Option<Pixel> {
        let mut pixels = Some(self.pixels(screen)).filter(|pixels| pixels.len() > self.least_area)?;
        let middle = pixels.len() / 2;
        let [_, y] = pixels[middle];
        Some([pixels.select_nth_unstable(middle).1[0], y])
    }
}

#[cfg(test)]
mod tests {
    use srex_atari::{Action, Game};

    use super::*;

    fn start(game: &str) -> (Env, PlayerLocator) {
        let rom = Rom::find(Game::parse(game).unwrap(), &[]).unwrap();
        // The trial moves are the same under any protocol.
        let locator =
            PlayerLocator::find(&rom, &Protocol { frame_skip: 1, max_episode_frames: 1, ..Protocol::default() });
        (Env::new(&rom, &Protocol::default(), 0).unwrap(), locator.unwrap().unwrap())
    }

    /// Where the player is seen while an action is held.
    fn hold((env, locator): &mut (Env, PlayerLocator), action: Action, steps: usize) -> Vec<Pixel> {
        (0..steps).filter_map(|_| env.step(action).map(|_| locator.locate(env)).unwrap()).collect()
    }

    #[test]
    fn breakouts_paddle_is_told_from_the_bricks_and_the_ball_of_its_colour() {
        let game = &mut start("breakout");
        let [left, right] = [Action::LEFT, Action::RIGHT].map(|action| hold(game, action, 12));
        // The ball is served while the paddle is against the right wall, whose foot has that colour too.
        let served = hold(game, Action::FIRE, 12);
        assert!(left[left.len() - 1][0] < 20 && right[right.len() - 1][0] > 115, "{left:?}, {right:?}");
        assert!([left, right, served].concat().iter().all(|[_, y]| (189..193).contains(y)));
    }

    #[test]
    fn pongs_paddle_is_found_though_it_moves_across_the_joysticks_axis() {
        let game = &mut start("pong");
        let [[x, low], [_, high]] = [Action::LEFT, Action::RIGHT].map(|action| hold(game, action, 20).pop().unwrap());
        assert!((140..144).contains(&x) && low > 170 && high < 60, "{x}, {low}, {high}");
    }

    #[test]
    fn ventures_dot_is_where_the_ram_says() {
        let game = &mut start("venture");
        hold(game, Action::NOOP, 60);
        let ([x, y], before) = (hold(game, Action::UP, 3)[2].map(usize::from), game.0.snapshot());
        // The dot is drawn on every other frame, and it alone follows the joystick.
        let [stayed, moved] = [Action::NOOP, Action::LEFT].map(|action| {
            game.0.restore(&before).unwrap();
            Vec::from_iter((0..2).flat_map(|_| game.0.step(action).map(|_| game.0.palette_indices().to_vec()).unwrap()))
        });
        let changed = Vec::from_iter((0..stayed.len()).filter(|&at| stayed[at] != moved[at]));
        let is_near = |at: &usize| (at % WIDTH).abs_diff(x) < 8 && (at / WIDTH % 210).abs_diff(y) < 4;
        assert!(!changed.is_empty() && changed.iter().all(is_near), "{changed:?}, {x}, {y}");
    }
}
