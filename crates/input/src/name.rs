//! Suggestions for misspelt names.

/// The most letters that a misspelling may have wrong. A short name may have only a third of its letters wrong.
const MAX_EDITS: usize = 3;
/// A name of at least this many letters is taken for a shortened or a lengthened form of another.
const MIN_PART: usize = 4;

/// "Did you mean X? " for the candidate most like `name`, to begin a line with. Nothing if none is close.
///
/// Of a dotted key, such as `learner.batch`, the last part decides whether it is close. In another section it must be
/// the same.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let typed = letters(name);
    let rank = |candidate: &&str| {
        let known = letters(candidate);
        (last_part(&known) != last_part(&typed), strsim::damerau_levenshtein(&typed, &known))
    };
    let close = candidates.into_iter().filter(|candidate| {
        let known = letters(candidate);
        let sections = typed.split_once('.').zip(known.split_once('.'));
        let is_elsewhere = sections.is_some_and(|((typed, _), (known, _))| typed != known && !is_close(typed, known));
        last_part(&known) == last_part(&typed) || !is_elsewhere && is_close(last_part(&typed), last_part(&known))
    });
    close.min_by_key(rank).map(|best| format!("Did you mean {best}? ")).unwrap_or_default()
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn is_close(typed: &str, known: &str) -> bool {
    let length = typed.chars().count();
    let is_shortened = length >= MIN_PART && (known.starts_with(typed) || known.ends_with(typed));
    let is_lengthened = known.len() >= MIN_PART.max(length / 2) && typed.starts_with(known);
    let edits = (length.min(known.len()) / 3).min(MAX_EDITS);
    is_shortened || is_lengthened || strsim::damerau_levenshtein(typed, known) <= edits
}

#[cfg(test)]
mod tests {
    const NAMES: [&str; 10] = [
        "pong",
        "freeway",
        "frostbite",
        "miniature_golf",
        "sr",
        "seed",
        "env.core",
        "env.frame_skip",
        "learner.batch",
        "learner.learning_rate",
    ];

    #[test]
    fn a_slip_gets_the_name_that_was_meant() {
        for (typed, meant) in [
            ("Freway", "freeway"),
            ("pnog", "pong"),
            ("frost", "frostbite"),
            ("seeds", "seed"),
            ("env.seed", "seed"),
            ("env.frameskip", "env.frame_skip"),
            ("env.skip", "env.frame_skip"),
            ("learner.batch_size", "learner.batch"),
            ("lerner.batchh", "learner.batch"),
            ("learnig_rate", "learner.learning_rate"),
        ] {
            assert_eq!(super::did_you_mean(typed, NAMES), format!("Did you mean {meant}? "), "{typed}");
        }
    }

    #[test]
    fn another_word_gets_none() {
        let keys = ["env.colour", "env.mode", "learner.adam", "learner.skip", "env.batches"];
        for typed in ["", "123", "MiniGrid", "CartPole", "doom", "sac", "ppo"].into_iter().chain(keys) {
            assert_eq!(super::did_you_mean(typed, NAMES), "", "{typed}");
        }
    }
}
