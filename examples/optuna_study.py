"""Tunes an agent with Optuna, and prunes the trials that fall behind. `srex report runs/study` then compares them."""

import argparse

import optuna

import srex

parser = argparse.ArgumentParser(description=__doc__)
for flag, default in {"config": "cpu+sr-cells", "game": "venture", "frames": "2M", "out": "runs/study"}.items():
    parser.add_argument(f"--{flag}", default=default)
parser.add_argument("--trials", type=int, default=20)
args = parser.parse_args()


def objective(trial: optuna.Trial) -> float:
    def report(progress: srex.Progress) -> None:
        if progress.score is not None:
            trial.report(progress.score, progress.frames)
            if trial.should_prune():
                raise optuna.TrialPruned  # The run is saved, and srex.train raises this.

    rate = trial.suggest_float("learning_rate", 1e-4, 3e-3, log=True)
    beta = trial.suggest_float("beta", 1e-3, 1, log=True)
    run = srex.train(
        config=args.config, game=args.game, frames=args.frames, run_dir=f"{args.out}/trial-{trial.number}",
        set={"learner": {"learning_rate": rate}, "bonus": {"beta": beta}}, callback=report, quiet=True,
    )  # fmt: skip
    return float("nan") if run.score is None else run.score


pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0), pruner=pruner)
study.optimize(objective, n_trials=args.trials)
print(f"The best score is {study.best_value:.1f}, with {study.best_params}")
