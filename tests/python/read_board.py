"""Prints, as JSON, what the real TensorBoard reads in each folder given."""

import hashlib
import json
import sys
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader


def read(folder):
    board = EventAccumulator(folder, size_guidance={"scalars": 0, "images": 0, "tensors": 0}).Reload()
    tags = board.Tags()
    scalars = {tag: [[point.step, point.value] for point in board.Scalars(tag)] for tag in tags["scalars"]}
    images = {
        tag: [
            [it.step, it.width, it.height, hashlib.sha1(it.encoded_image_string).hexdigest()]
            for it in board.Images(tag)
        ]
        for tag in tags["images"]
    }
    texts = {tag: board.Tensors(tag)[0].tensor_proto.string_val[0].decode() for tag in tags["tensors"]}
    # A reader that purges nothing must see each point once too.
    events = (event for path in Path(folder).glob("events.*") for event in LegacyEventFileLoader(str(path)).Load())
    stored = sum(value.HasField("simple_value") for event in events for value in event.summary.value)
    assert stored == sum(map(len, scalars.values()))
    return {"scalars": scalars, "images": images, "texts": texts}


print(json.dumps([read(folder) for folder in sys.argv[1:]]))
