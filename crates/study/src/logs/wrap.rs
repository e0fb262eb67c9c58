//! Telling a score that has wrapped around. A game's counter has six digits at most, and where it passes 999,999 the
//! emulator may report the fall to zero as a reward of nearly −1,000,000.

/// The games that take points away, or in which a loss may count as negative.
const SUBTRACTING: &str = "adventure backgammon basic_math blackjack boxing casino darkchambers double_dunk earthworld \
    entombed et fishing_derby hangman human_cannonball ice_hockey journey_escape miniature_golf othello pitfall \
    pitfall2 pong private_eye skiing space_war surround tennis tic_tac_toe_3d video_checkers video_chess video_cube \
    word_zapper unknown";

/// A bound below every score that real play can give in a game.
pub fn lowest_score(game: &str) -> f64 {
    if SUBTRACTING.split(' ').any(|id| id == game) { -100_000.0 } else { 0.0 }
}
