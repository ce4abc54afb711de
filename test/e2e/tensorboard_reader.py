"""For each folder named on standard input, prints what TensorBoard now knows of it, as a line of JSON."""

import collections
import json
import sys

from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.plugins.hparams import api_pb2, metadata
from tensorboard.util.tensor_util import make_ndarray


def describe(runs, name):
    scalars = {
        tag: [[event.step, make_ndarray(event.tensor_proto).item()] for event in runs.Tensors(name, tag)]
        for tag in runs.PluginRunToTagToContent("scalars").get(name, {})
    }
    found = {"scalars": scalars}
    plugin = runs.PluginRunToTagToContent("hparams").get(name, {})
    if start := plugin.get(metadata.SESSION_START_INFO_TAG):
        values = metadata.parse_session_start_info_plugin_data(start).hparams
        found["hparams"] = {key: getattr(value, value.WhichOneof("kind")) for key, value in values.items()}
    if end := plugin.get(metadata.SESSION_END_INFO_TAG):
        found["status"] = api_pb2.Status.Name(metadata.parse_session_end_info_plugin_data(end).status)
    return found


folders = collections.defaultdict(EventMultiplexer)
for line in sys.stdin:
    runs = folders[line].AddRunsFromDirectory(line.rstrip("\n")).Reload()
    print(json.dumps({name: describe(runs, name) for name in runs.Runs()}), flush=True)
