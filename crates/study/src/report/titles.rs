//! What a paper calls an agent. `_e` and `^MMC` are a subscript and a superscript, which some formats typeset.

use srex_config::{Config, ConfigChange, ConfigKind, built_in_names, built_in_of_kind, is_recipe};

use super::published::THESIS_AGENT;

/// Each built-in agent's title, and what tells it from another of that title.
const AGENTS: [(&str, &str, &str); 15] = [
    ("sr", "DQN_e^MMC+SR", ""),
    ("sr-l1", "DQN_e^MMC+SR", "L1"),
    ("text", "DQN_e^MMC+SR", "as in the text"),
    ("no-recons", "DQN_e^MMC+SR", "no reconstruction"),
    ("sr-cells", "DQN_e^MMC+SR-cells", ""),
    ("mmc", "DQN_e^MMC", ""),
    ("mmc-l1", "DQN_e^MMC", "L1"),
    ("no-sr", "DQN_e^MMC", "with reconstruction"),
    ("dqn", "DQN", ""),
    ("rnd", "DQN_e^MMC+RND", ""),
    ("counts", "DQN_e^MMC+counts", ""),
    ("sr-counts", "DQN_e^MMC+SR-counts", ""),
    ("first-visits", "DQN_e^MMC+first-visits", ""),
    ("cts", "DQN_e^MMC+CTS", ""),
    ("pixelcnn", "DQN_e^MMC+PixelCNN", ""),
];

/// The title of an agent of the thesis's tables.
pub fn published_title(agent: &str) -> String {
    match agent {
        "rnd" => "RND".to_owned(),
        // These were published with the network of Mnih et al., and `_e` stands for the thesis's.
        "cts" | "pixelcnn" => with_details(agent, []).replace("_e", ""),
        _ => with_details(agent, []),
    }
}

/// Whether a config's name is made of built-in names, and is not the user's own.
pub fn is_built_in(name: &str) -> bool {
    name.split('+').all(|part| built_in_names().any(|known| known == part))
}

/// The title of a config whose `label` is built-in names and then settings, such as `cpu+mmc learner.batch=8`: that of
/// its agent, and in parentheses whatever else was chosen and how its learning differs from that agent's. `exact` is
/// [`Config::agent`]. There is none for a recipe, for a name of the user's own, or if settings have replaced the bonus
/// to make an agent that has no title.
pub fn title(label: &str, config: &Config, exact: Option<&str>) -> Option<String> {
    let mut words = label.split(' ');
    let (name, settings) = (words.next()?, Vec::from_iter(words));
    if !is_built_in(name) || name.split('+').any(is_recipe) || !settings.iter().all(|word| word.contains('=')) {
        return None;
    }
    let is_agent = |part: &&str| built_in_of_kind(ConfigKind::Agent).any(|agent| agent == *part);
    let agent = exact.or(name.split('+').find(is_agent)).unwrap_or(THESIS_AGENT);
    let [plain, named] = [agent, name].map(|name| Config::resolve(&[name.to_owned()], &[]).ok());
    let (plain, by_hand) = (plain.filter(|plain| plain.bonus.kind == config.bonus.kind)?, named?.differences(config));
    let chosen = name.split('+').filter(|part| !is_agent(part) && *part != Config::default().name);
    let mut details: Vec<String> = chosen.chain(settings).map(str::to_owned).collect();
    for ConfigChange { key, new, .. } in plain.changes(config).into_iter().filter(|it| config.has_effect(&it.key)) {
        let Some(value) = new.map(|value| value.to_string().replace('"', "")) else { continue };
        let setting = format!("{key}={value}");
        details.push(match (key.as_str(), value.as_str()) {
            // The label marks a run that has a search, and each seed may have its own.
            ("starts.trajectory" | "starts.search_frames", _) => continue,
            _ if details.contains(&setting) => continue,
            ("network.dueling", "true") => "dueling".to_owned(),
            ("learner.n_step", steps) => format!("{steps}-step"),
            ("learner.optimiser", "adam") => "Adam".to_owned(),
            ("learner.clip_rewards", "false") => "unclipped rewards".to_owned(),
            _ if ConfigKind::shapes_agent(&key) && by_hand.contains(&key) => setting,
            _ => continue,
        });
    }
    Some(with_details(agent, details))
}

fn with_details(agent: &str, details: impl IntoIterator<Item = String>) -> String {
    let (_, title, own) = AGENTS.into_iter().find(|(name, ..)| *name == agent).unwrap_or((agent, agent, ""));
    let details: Vec<String> = [own.to_owned()].into_iter().chain(details).filter(|it| !it.is_empty()).collect();
    if details.is_empty() { title.to_owned() } else { format!("{title} ({})", details.join(", ")) }
}

/// A setting's value with three significant digits, or two beyond the nines of a number such as 0.99712. Anything but a
/// fraction stays as it is.
pub fn rounded_setting(value: &str) -> String {
    let Some(number) = value.parse::<f64>().ok().filter(|number| number.fract().abs() > 0.0) else {
        return value.into();
    };
    let nines = value.strip_prefix("0.").map_or(0, |digits| digits.len() - digits.trim_start_matches('9').len());
    let whole = value.trim_start_matches('-').find('.').unwrap_or(0);
    let rounded: f64 =
        format!("{number:.*e}", (nines + 1).max(2).max(whole.max(1) - 1)).parse().expect("it is a number");
    if rounded == number { value.to_owned() } else { rounded.to_string() }
}

/// A title or a label in which the value of each `KEY=VALUE` is rounded.
pub fn with_rounded_settings(text: &str) -> String {
    let round = |word: &str| {
        let Some((key, rest)) = word.split_once('=') else { return word.to_owned() };
        let value = rest.trim_end_matches([',', ')', ' ']);
        format!("{key}={}{}", rounded_setting(value), &rest[value.len()..])
    };
    text.split_inclusive(' ').map(round).collect()
}

/// Replaces the scripts in titles with a format's own markup. `sub` and `sup` are `_e` and `^MMC` as it has escaped them.
pub fn typeset(text: &str, [sub, sup]: [&str; 2], both: &str, upper: &str) -> String {
    text.replace(&format!("DQN{sub}{sup}"), &format!("DQN{both}")).replace(&format!("DQN{sup}"), &format!("DQN{upper}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_names_the_agent_that_ran_and_whatever_else_was_chosen() {
        for (label, sets, expected) in [
            ("explorer", "", None),
            ("fast", "", Some("DQN_e^MMC+SR")),
            ("thesis+mmc-l1", "", Some("DQN_e^MMC (L1, thesis)")),
            ("fast+dqn", "", Some("DQN")),
            ("cpu+dqn", "", Some("DQN (cpu, dueling, 3-step, Adam)")),
            ("cpu+dqn learner.n_step=5", "learner.n_step=5", Some("DQN (cpu, learner.n_step=5, dueling, Adam)")),
            ("fast+dqn", "learner.optimiser=adam", Some("DQN (Adam)")),
            ("fast+dqn", "learner.clip_rewards=false", Some("DQN (unclipped rewards)")),
            ("fast+dqn", "starts.share=0.5", Some("DQN")),
            ("fast+dqn+c51", "", Some("DQN (c51)")),
            ("fast+mmc+hl-gauss+munchausen", "", Some("DQN_e^MMC (hl-gauss, munchausen)")),
            ("cpu+mmc", "learner.lambda=0.65", Some("DQN_e^MMC (cpu, dueling, learner.lambda=0.65, Adam)")),
            ("fast+cts", "", Some("DQN_e^MMC+CTS")),
            ("cpu+sr-cells", "", Some("DQN_e^MMC+SR-cells (cpu, dueling, 3-step, Adam)")),
            ("fast+rnd learner.batch=8", "learner.batch=8", Some("DQN_e^MMC+RND (learner.batch=8)")),
            ("fast bonus.beta=0.5", "bonus.beta=0.5", Some("DQN_e^MMC+SR (bonus.beta=0.5)")),
            ("fast", "network.channels=8", Some("DQN_e^MMC+SR (network.channels=8)")),
            ("fast", "learner.recons_weight=0", Some("DQN_e^MMC+SR (no reconstruction)")),
            ("fast", "bonus.kind=rnd", None),
            ("fast and loose", "", None),
        ] {
            let (name, sets) = (label.split(' ').next().unwrap(), sets.split_terminator(' ').map(str::to_owned));
            let config = Config::resolve(&[name.to_owned()], &Vec::from_iter(sets)).unwrap();
            assert_eq!(title(label, &config, config.agent()).as_deref(), expected, "{label}");
        }
        assert_eq!(title("mine", &Config::default(), None), None);
        assert_eq!(["cts", "rnd", "sr"].map(published_title), ["DQN^MMC+CTS", "RND", "DQN_e^MMC+SR"]);
    }

    #[test]
    fn a_setting_keeps_the_digits_that_matter() {
        let exact = "a (b=0.000312649, c=0.99962811, d=0.9, e=123456, f=1234.56, g=1.0, h=adam, i=nan, j=-0.51234)";
        let rounded = "a (b=0.000313, c=0.99963, d=0.9, e=123456, f=1235, g=1.0, h=adam, i=nan, j=-0.512)";
        assert_eq!(with_rounded_settings(exact), rounded);
    }

    #[test]
    fn every_built_in_agent_has_a_title() {
        for agent in built_in_of_kind(ConfigKind::Agent) {
            assert!(AGENTS.iter().any(|(name, ..)| *name == agent), "{agent}");
        }
    }
}
