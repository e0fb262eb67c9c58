use crate::*;

fn resolve(configs: &[&str], sets: &[&str]) -> anyhow::Result<Config> {
    let owned = |texts: &[&str]| texts.iter().map(|text| text.to_string()).collect::<Vec<_>>();
    Config::resolve(&owned(configs), &owned(sets))
}

fn refusal(sets: &[&str]) -> String {
    format!("{:#}", resolve(&[], sets).unwrap_err())
}

#[test]
fn every_agent_combines_with_every_schedule_in_either_order() {
    for schedule in ["thesis", "fast", "smoke"] {
        for agent in built_in_of_kind(ConfigKind::Agent) {
            let config = resolve(&[&format!("{schedule}+{agent}")], &[]).unwrap();
            assert_eq!((config.agent(), &config.name), (Some(agent), &format!("{schedule}+{agent}")));
            assert_eq!(config.differences(&resolve(&[agent, schedule], &[]).unwrap()), [""; 0]);
            assert_eq!(Config::from_toml(&config.to_toml()).unwrap(), config);
        }
    }
    assert_eq!(resolve(&["mmc"], &[]).unwrap().name, "fast+mmc");
    assert_eq!(resolve(&[], &["bonus.beta=0.1"]).unwrap().agent(), None);
}

#[test]
fn both_schedules_replay_each_step_eight_times() {
    for (name, batch, rate) in [("thesis", 32, 2.5e-4), ("fast", 256, 7e-4)] {
        let learner = resolve(&[name], &[]).unwrap().learner;
        assert_eq!((learner.batch, learner.learning_rate), (batch, rate));
        assert_eq!(learner.batch as u64, 8 * learner.update_every_steps.0);
    }
}

#[test]
fn values_as_people_write_them() {
    let clean = Config::from_toml("[replay]\ncapacity = 2000000\n[bonus]\nbeta = 1.0\n").unwrap();
    for count in ["2e6", "2M", "\"2M\"", "2_000_000", "2000k # steps", "2.0M"] {
        let text = format!("replay.capacity = {count}\r\n\r\n[bonus]\r\n  beta=1\r\nkind = 'SR'\r\n");
        assert_eq!(Config::from_toml(&text).unwrap(), clean, "{count}");
    }
    assert_eq!(resolve(&[], &["replay.capacity = 2M", "bonus.beta=1", "bonus.kind=\"sr\""]).unwrap(), clean);
    for (period, seconds) in [("10m", 600), ("'1h30m'", 5400), ("2h", 7200), ("90", 90), ("1e3", 1000)] {
        let config = Config::from_toml(&format!("checkpoint.every_seconds = {period}")).unwrap();
        assert_eq!(config.checkpoint.every_seconds, seconds, "{period}");
    }
    let milestones = [Frames(1000), Frames(2_000_000)];
    assert_eq!(Config::from_toml("checkpoint.milestones = [1k, 2M]").unwrap().checkpoint.milestones, milestones);
    assert_eq!(resolve(&[], &["checkpoint.milestones=[1k, 2e6]"]).unwrap().checkpoint.milestones, milestones);
    assert_eq!(Config::from_toml("name = 'a = 1M' # b = 2M").unwrap().name, "a = 1M");
}

#[test]
fn mistakes_name_the_key_and_the_fix() {
    for (set, words) in [
        ("learner.learning_rat=1", "Did you mean learner.learning_rate?"),
        ("beta=1", "Did you mean bonus.beta?"),
        ("actor=1", "no setting is called \"actor\""),
        ("actor.envs", "KEY=VALUE"),
        ("actor.envs=0", "actor.envs is 0"),
        ("actor.envs=-1", "wrong value for actor.envs"),
        ("actor.envs=2.5", "wrong value for actor.envs"),
        ("env.frame_skip=1e12", "wrong value for env.frame_skip"),
        ("env.sticky=nan", "env.sticky is NaN"),
        ("env.sticky=0,25", "is not a number"),
        ("network.norm=l3", "expected one of `l2`, `l1`, `layer`, `none`"),
        ("bonus.kind=rdn", "must be one of: counts, cts, first-visits, none, pixelcnn, rnd, sr, sr-cells, sr-counts"),
        ("exploration.kind=greedy", "Did you mean epsilon_greedy?"),
        ("bonus.rnd.span_updates=5", "set bonus.kind=rnd"),
        ("bonus.rnd.span_update=5", "Did you mean bonus.rnd.span_updates?"),
        ("values.c51.atoms=5", "set values.kind=c51"),
        ("learner.sr_weight=0", "bonus.kind=none"),
        ("replay.capacity=100k", "Raise it to 461312"),
        ("learner.optimiser=sgd", "wrong value for learner.optimiser: unknown variant `sgd`"),
        ("network.encoder=impala", "no encoder is called \"impala\""),
        ("network.encoder=[]", "neither a name nor a list"),
        ("network.encoder=[{frames=2, side=42}", "wrong value for network.encoder"),
        ("network.encoder=[{frames=2, side=42}]", "1 to 16 convolutions"),
        ("network.encoder=[{channels=16, kernel=3, stride=1}]", "in its input: unknown field `channels`"),
        ("network.encoder=[{frames=2, side=64}, {channels=16, kernel=3, stride=1}]", "must be 84 or 42"),
        ("network.encoder=[{frames=2, side=42}, {channels=16, kernel=3, stride=0}]", "a stride from 1"),
        ("network.encoder=[{frames=2, side=42}, {channels=16, kernel=43, stride=2}]", "takes a side of 42 to 0"),
    ] {
        assert!(refusal(&[set]).contains(words), "{set}: {}", refusal(&[set]));
    }
    for far in ["learner.loss=c51", "env.grayscale=false"] {
        assert!(!refusal(&[far]).contains("Did you mean"), "{}", refusal(&[far]));
    }
    assert!(resolve(&["thesis+rnd", "sr-l1"], &[]).unwrap_err().to_string().contains("each choose an agent"));
    assert!(resolve(&["fast+mmx"], &[]).unwrap_err().to_string().contains("Did you mean mmc?"));
    assert!(Config::from_toml("format = 5\nnovel = 1").unwrap_err().to_string().contains("newer"));
    assert!(Config::from_toml("seed = 1\ngame = pong").unwrap_err().to_string().contains("line 2"));
}

#[test]
fn only_settings_that_affect_learning_are_differences() {
    let other = resolve(&[], &["frames=1M", "actor.threads=3", "checkpoint.keep=5", "bonus.beta=0.5", "seed=2"]);
    assert_eq!(Config::default().differences(&other.unwrap()), ["seed", "bonus.beta"]);
}

#[test]
fn epsilon_falls_linearly_then_stays_or_decays() {
    let actor = resolve(&[], &["actor.epsilon_steps=1000"]).unwrap().actor;
    assert_eq!([0, 500, 1000, 5000].map(|steps| actor.epsilon(Steps(steps))), [1.0, 0.55, 0.1, 0.1]);
    let actor = resolve(&[], &["actor.epsilon_steps=1000", "actor.decay_after_steps=2k"]).unwrap().actor;
    assert_eq!([500, 2000, 4000, 8000].map(|steps| actor.epsilon(Steps(steps))), [0.55, 0.1, 0.05, 0.025]);
}

#[test]
fn a_bonus_has_its_own_keys_only_while_it_is_chosen() {
    let own = |config: &Config| config.entries().into_iter().find(|(key, _)| key.starts_with("bonus.rnd.span"));
    let as_rnd = ["bonus.kind=rnd", "bonus.beta=0.5", "bonus.normalised=true", "learner.intrinsic_gamma=0.99"];
    let chosen = resolve(&["mmc"], &as_rnd).unwrap();
    assert_eq!(
        (own(&chosen), chosen.agent()),
        (Some(("bonus.rnd.span_updates".into(), 1_000_000.into())), Some("rnd"))
    );
    let changed = resolve(&["rnd"], &["bonus.rnd.span_updates=2k"]).unwrap();
    assert_eq!((chosen.differences(&changed), changed.agent()), (vec!["bonus.rnd.span_updates".to_owned()], None));
    assert_eq!(Config::from_toml(&changed.to_toml()).unwrap(), changed);
    let [other, mmc] = [("rnd", "bonus.kind=none"), ("mmc", "seed=0")].map(|(agent, set)| {
        resolve(&[agent], &[set, "bonus.beta=0", "bonus.normalised=false", "learner.intrinsic_gamma=0"]).unwrap()
    });
    assert_eq!((own(&other), other.differences(&mmc)), (None, vec![]));
    assert!(other.differences(&chosen).contains(&"bonus.rnd.span_updates".to_owned()));
}

#[test]
fn every_key_has_a_kind_and_a_copy_of_a_built_in_file_is_a_config() {
    for name in built_in_names() {
        let config = resolve(&[name], &[]).unwrap();
        assert!(config.entries().iter().all(|(key, _)| ConfigKind::of_key(key).is_some()), "{name}");
        let file = format!("{}/../../configs/{name}.toml", env!("CARGO_MANIFEST_DIR"));
        assert_eq!(resolve(&[&file], &[]).unwrap().differences(&config), [""; 0], "{name}");
    }
    let base = resolve(&["base"], &[]).unwrap();
    assert_eq!((base.actor.envs, base.agent()), (1, Some("dqn")));
    assert!(
        Config::from_toml("kind = 'bonus'")
            .unwrap_err()
            .to_string()
            .contains("expected one of `recipe`, `size`, `schedule`")
    );
}

#[test]
fn only_returns_need_room_for_whole_episodes() {
    let small = ["replay.capacity=2000"];
    assert!(!resolve(&["dqn"], &small).unwrap().has_monte_carlo_returns());
    assert!(resolve(&["mmc"], &small).unwrap_err().to_string().contains("unfinished episodes"));
    assert!(resolve(&["dqn"], &["replay.capacity=1000"]).unwrap_err().to_string().contains("Raise it to 1280"));
}

#[test]
fn every_protocol_goes_with_every_schedule_and_agent_in_its_own_replay() {
    for schedule in built_in_of_kind(ConfigKind::Schedule) {
        let capacity = resolve(&[schedule], &[]).unwrap().replay.capacity;
        for agent in built_in_of_kind(ConfigKind::Agent) {
            for protocol in built_in_of_kind(ConfigKind::Protocol) {
                let Config { env, replay, .. } = resolve(&[schedule, agent, protocol], &[]).unwrap();
                assert_eq!((env.max_episode_frames, replay.capacity), (108_000, capacity));
            }
        }
    }
    let [mixed, alone] = ["mnih+ale-v5", "ale-v5"].map(|name| resolve(&[name], &[]).unwrap());
    assert_eq!((mixed.differences(&alone), &alone.name[..], alone.agent()), (vec![], "fast+ale-v5", Some("sr")));
}

#[test]
fn a_mode_is_a_number_or_the_default() {
    let four = resolve(&[], &["env.mode=4"]).unwrap();
    assert!(four.env.mode.0 == Some(4) && four.to_toml().contains("mode = 4\ndifficulty = \"default\""));
    assert_eq!(Config::from_toml(&four.to_toml()).unwrap(), four);
    assert_eq!(resolve(&[], &["env.mode=4", "env.mode=Default"]).unwrap(), Config::default());
    for wrong in ["env.mode=-1", "env.mode=hard", "env.difficulty=1.5"] {
        assert!(refusal(&[wrong]).contains("is neither a number"), "{}", refusal(&[wrong]));
    }
}

#[test]
fn order_matters_only_between_configs_of_one_kind() {
    use ConfigKind::*;
    let of_kinds = [Recipe, Size, Schedule, Agent, Values, Head, Exploration, Sampler, Protocol].map(built_in_of_kind);
    for (k, firsts) in of_kinds.iter().enumerate() {
        for (a, b) in firsts.clone().flat_map(|a| of_kinds[..k].iter().cloned().flatten().map(move |b| (a, b))) {
            // `cpu` is a size as well as a schedule.
            let is_two_sizes = a == "cpu" && built_in_of_kind(Size).any(|size| size == b);
            let [one, other] = [[a, b], [b, a]].map(|names| resolve(&names, &[]).unwrap());
            assert!(is_two_sizes || one.differences(&other).is_empty(), "{a} and {b}");
        }
    }
    let [cpu, halves] = ["cpu", "small+cpu-schedule"].map(|name| resolve(&[name], &[]).unwrap());
    assert_eq!((cpu.differences(&halves), cpu.network.features), (vec![], 256));
    assert_eq!(["cpu+no-sr", "cpu+mmc"].map(|name| resolve(&[name], &[]).unwrap().learner.auxiliary_batch), [16, 0]);
    assert_eq!(["cpu+smoke", "smoke+cpu"].map(|name| resolve(&[name], &[]).unwrap().actor.envs), [4, 64]);
}

#[test]
fn a_stored_config_is_complete_and_an_old_one_keeps_its_meaning() {
    let text = Config::default().to_toml().replace("tau = 0.1\n", "");
    assert!(Config::from_toml(&text).unwrap_err().to_string().contains("it lacks learner.tau"));

    let old = "format = 1\nname = 'cpu+ale-v5'\nreplay.wait = 'always'\nnetwork.sr_relu = false\nlearner.batch = 128";
    let old = Config::from_toml(old).unwrap();
    assert_eq!((old.format, old.learner.tau, old.actor.envs, old.auxiliary_batch()), (FORMAT, 0.1, 128, None));
    let [same, other] = ["cpu+ale-v5", "cpu+mnih"].map(|name| resolve(&[name], &[]).unwrap().continuing(&old, &[]));
    assert_eq!(
        [same, other].map(|it| (it.auxiliary_batch(), it.learner.bootstrap_at_cap)),
        [(None, false), (Some(16), true)]
    );

    assert!(refusal(&["network.sr_relu=true"]).contains("no setting is called"));
}

#[test]
fn a_run_of_format_2_keeps_the_distillation_that_it_began_with() {
    let as_then = [
        "learner.intrinsic_gamma=0",
        "bonus.beta=0.025",
        "bonus.normalised=false",
        "bonus.rnd.span_updates=1000",
        "bonus.rnd.size=published",
    ];
    let meant = resolve(&["cpu+rnd"], &as_then).unwrap();
    let added = [
        "best_",
        "reward_transform",
        "normalised",
        "size",
        "decoder_features",
        "kind = \"scalar",
        "trajectory",
        "search_",
        "share",
        "decay_after",
        "withhold_detours",
        "advantage_learning",
    ];
    let text = meant.to_toml().replace("format = 4", "format = 2");
    let lines = Vec::from_iter(text.lines().filter(|line| !added.iter().any(|key| line.starts_with(key))));
    let stored = Config::from_toml(&lines.join("\n")).unwrap();
    assert_eq!(stored, meant);
    assert_eq!(resolve(&["cpu+rnd"], &[]).unwrap().continuing(&stored, &[]), meant);
    let text =
        meant.to_toml().replace("format = 4", "format = 3").replace("size = ", "learns_from = 'replay'\nsize = ");
    assert_eq!(Config::from_toml(&text).unwrap(), meant);
}

#[test]
fn a_recipe_is_whole_gives_way_to_any_other_config_and_leaves_a_run_as_it_began() {
    let [explorer, swapped] = ["explorer", "explorer+rnd"].map(|name| resolve(&[name], &[]).unwrap());
    assert_eq!((&explorer.name[..], explorer.encoder()), ("explorer", EncoderShape::named("small", 32).unwrap()));
    assert_eq!((&swapped.bonus.kind[..], swapped.bonus.beta, &swapped.replay), ("rnd", 0.5, &explorer.replay));

    let earlier = resolve(&["explorer"], &["bonus.kind=counts", "learner.gamma=0.5", "seed=4", "frames=7"]).unwrap();
    assert_eq!(earlier.differences(&explorer.clone().continuing(&earlier, &[])), ["seed"]);
    let sets = [format!("learner.gamma={}", explorer.learner.gamma)];
    let asked = explorer.clone().continuing(&earlier, &sets);
    assert_eq!(
        (earlier.differences(&asked), asked.frames),
        (vec!["seed".into(), "learner.gamma".into()], explorer.frames)
    );
    assert!(refusal(&["replay.best_frames=500k"]).contains("has room for 124744"));
}

#[test]
fn every_recipe_goes_with_every_size_and_schedule_and_its_step_size_falls_at_the_same_frames() {
    for (recipe, size) in built_in_of_kind(ConfigKind::Recipe).flat_map(|it| [(it, "small"), (it, "full")]) {
        let falls_at = |it: &Config| it.learner.decay_after_updates * it.learner.update_every_steps.0;
        let alone = resolve(&[recipe], &[]).unwrap();
        // The other schedules' own step sizes are RMSProp's, and too large for Adam.
        let highest = resolve(&[recipe, "cpu"], &[]).unwrap().learner.learning_rate;
        for schedule in built_in_of_kind(ConfigKind::Schedule) {
            let config = resolve(&[recipe, size, schedule], &[]).unwrap();
            assert!(config.learner.learning_rate <= highest, "{}", config.name);
            assert!(schedule == "smoke" || falls_at(&config).abs_diff(falls_at(&alone)) < 100_000, "{}", config.name);
            assert_eq!(config.learner.precision == Precision::Float32, config.encoder().input.is_halved());
        }
    }
}

#[test]
fn every_recipe_goes_with_every_agent_and_general_keeps_its_target() {
    for agent in built_in_of_kind(ConfigKind::Agent) {
        for recipe in built_in_of_kind(ConfigKind::Recipe) {
            let [first, last] = [[recipe, agent], [agent, recipe]].map(|names| resolve(&names, &[]).unwrap());
            assert_eq!(first.differences(&last), [""; 0], "{}", first.name);
        }
        let [alone, general] = [vec![agent], vec!["general", agent, "fast"]].map(|it| resolve(&it, &[]).unwrap());
        assert_eq!((general.lambda(), &general.bonus.kind), (Some(0.88), &alone.bonus.kind), "{agent}");
        assert_eq!(general.learner.tau, if agent == "mmc" { 0.1 } else { 0.0 }, "{agent}");
    }
}

#[test]
fn a_named_encoder_is_a_list_and_a_list_survives_storing() {
    let list =
        "[{frames = 2, side = 42}, {channels = 16, kernel = 6, stride = 3}, {channels = 32, kernel = 3, stride = 2}]";
    let listed = resolve(&["cpu+mmc"], &[&format!("network.encoder={list}")]).unwrap();
    assert_eq!(listed.encoder(), resolve(&["cpu"], &[]).unwrap().encoder());
    assert_eq!(Vec::from_iter(listed.encoder().outputs()), [13 * 13 * 16, 6 * 6 * 32]);
    assert_eq!(Config::from_toml(&listed.to_toml()).unwrap(), listed);
    assert_eq!(
        Config::from_toml(&format!("network.encoder = {list}")).unwrap().network.encoder,
        listed.network.encoder
    );
    assert!(!listed.has_effect("network.channels"));
}

#[test]
fn a_key_of_a_part_resets_that_part_in_a_fork() {
    let config = resolve(&["sr-cells"], &[]).unwrap();
    assert_eq!(config.resets("bonus.sr-cells.gamma"), config.resets("bonus.kind"));
    assert!(config.resets("bonus.beta").is_empty() && !config.resets("bonus.python.code").contains(&Reset::Bonus));
    let of_rules = |key: &&String| key.starts_with("env.") && Config::affects_learning(key);
    let keys = Vec::from_iter(config.entries().into_iter().map(|(key, _)| key));
    assert!(keys.iter().filter(of_rules).all(|key| config.resets(key) == [Reset::Episodes, Reset::Records]));
}

#[test]
fn rainbow_has_dopamines_settings_and_its_small_form_keeps_the_loss_and_the_sampler() {
    let dopamine = "network.encoder=nature network.channels=64 network.features=512 values.kind=c51 learner.n_step=3 \
        sampler.kind=prioritised learner.batch=32 learner.update_every_steps=4 learner.target_every_steps=8000 \
        actor.warmup_steps=20k actor.epsilon_end=0.01 actor.epsilon_steps=250k learner.optimiser=adam \
        learner.learning_rate=0.0000625 learner.adam_epsilon=0.00015 replay.capacity=1M actor.envs=16";
    let by_hand = resolve(&["base+ale-v5"], &Vec::from_iter(dopamine.split_whitespace())).unwrap();
    assert_eq!(resolve(&["rainbow"], &[]).unwrap().differences(&by_hand), [""; 0]);
    let [small, dqn] =
        ["rainbow+cpu", "thesis+cpu+c51+prioritised+ale-v5+mmc"].map(|name| resolve(&[name], &[]).unwrap());
    assert_eq!(small.differences(&dqn), ["actor.epsilon_end", "learner.tau"]);
}

#[test]
fn every_form_and_target_goes_with_every_agent_and_two_of_one_term_are_refused() {
    for agent in built_in_of_kind(ConfigKind::Agent).chain(built_in_of_kind(ConfigKind::Recipe)) {
        let config = resolve(&[agent, "munchausen+hl-gauss"], &["learner.lambda=0.65"]).unwrap();
        assert_eq!((&config.values.kind[..], config.learner.munchausen), ("hl-gauss", 0.9));
        assert_eq!(Config::from_toml(&config.to_toml()).unwrap(), config);
    }
    assert!(refusal(&["learner.munchausen=0.9", "learner.advantage_learning=0.5"]).contains("Set one of them to 0"));
    let is_in_vain = |agent, set: &str| {
        resolve(&[agent], &["learner.lambda=0.5", set]).unwrap().refuse_unused(&[set.to_owned()]).is_err()
    };
    let sets =
        ["learner.n_step=5", "learner.double_q=true", "learner.double_q=false", "learner.munchausen_policy=online"];
    assert_eq!(sets.map(|set| is_in_vain("mmc", set)), [true, true, false, true]);
    assert_eq!(sets.map(|set| is_in_vain("rnd", set)), [false, false, false, true]);
}
