"""Makes a Minari dataset of traces, for offline RL. It needs `pip install "minari[hdf5]>=0.6" pillow safetensors`.

srex eval montezuma_revenge-explorer --trace traces/
python examples/minari_dataset.py traces montezuma/explorer-v0
"""

import argparse
from pathlib import Path

import minari
import numpy as np
from gymnasium.spaces import Box, Discrete
from minari.data_collector import EpisodeBuffer
from safetensors import safe_open
from safetensors.numpy import load_file


def episode(path: Path) -> EpisodeBuffer:
    trace = load_file(path)
    # Minari has T + 1 states for T steps.
    states = {
        name: np.append(trace[name], [trace[f"final_{name}"]], axis=0) for name in ("observation", "ram", "lives")
    }
    return EpisodeBuffer(
        observations=states.pop("observation"),
        actions=trace["action"],
        rewards=trace["reward"],
        terminations=trace["terminated"],
        truncations=trace["truncated"],
        infos=states,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("traces", type=Path, help="a folder of traces, or that of a search")
    parser.add_argument("dataset", help="its id in Minari, such as montezuma/explorer-v0")
    args = parser.parse_args()
    paths = sorted(args.traces.glob("*.safetensors"))
    if not paths:
        parser.error(f"{args.traces} has no traces. `srex eval AGENT --trace {args.traces}/` writes some.")

    with safe_open(paths[0], "numpy") as first:
        metadata = first.metadata()
    dataset = minari.create_dataset_from_buffers(
        args.dataset,
        [episode(path) for path in paths],
        observation_space=Box(0, 255, (84, 84), np.uint8),
        action_space=Discrete(18),
        algorithm_name=f"srex: {metadata['kind']}",
        description="\n".join(f"{key}: {value}" for key, value in sorted(metadata.items())),
        # JPEG, the default, would change the pixels.
        jpeg_encoding=False,
    )
    print(f"{args.dataset} has {dataset.total_episodes} episodes and {dataset.total_steps} steps")


if __name__ == "__main__":
    main()
