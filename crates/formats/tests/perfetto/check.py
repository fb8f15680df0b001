"""Reads an exported trace by Perfetto's schema and its importer's rules, and prints it as JSON."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import (
    Trace,
    TracePacket,
    TrackEvent,
)

trace = Trace.FromString(Path(sys.argv[1]).read_bytes())
# A packet that is only an extension is for Weftline, and Perfetto passes over it.
for index in reversed(range(len(trace.packet))):
    unknown = [field.field_number for field in UnknownFieldSet(trace.packet[index])]
    if unknown and all(
        any(
            first <= number < end
            for first, end in TracePacket.DESCRIPTOR.extension_ranges
        )
        for number in unknown
    ):
        del trace.packet[index]
size = trace.ByteSize()
trace.DiscardUnknownFields()
assert trace.ByteSize() == size, "a field is not in the schema"
assert trace.packet[0].sequence_flags == TracePacket.SEQ_INCREMENTAL_STATE_CLEARED

tracks: dict[int, Any] = {}
interned: dict[str, dict[int, Any]] = defaultdict(dict)
events: list[tuple[int, Any]] = []
for packet in trace.packet:
    assert (
        packet.trusted_packet_sequence_id
        == trace.packet[0].trusted_packet_sequence_id
        != 0
    )
    for table, entries in packet.interned_data.ListFields():
        interned[table.name].update((entry.iid, entry) for entry in entries)
    if packet.HasField("track_descriptor"):
        track = packet.track_descriptor
        assert track.uuid not in tracks and track.parent_uuid in {0, *tracks}
        tracks[track.uuid] = track
    if packet.HasField("track_event"):
        event = packet.track_event
        assert packet.HasField("timestamp") and event.track_uuid in tracks
        assert event.name_iid in {0, *interned["event_names"]}
        assert all(iid in interned["event_categories"] for iid in event.category_iids)
        events.append((packet.timestamp, event))

tids = [track.thread.tid for track in tracks.values() if track.HasField("thread")]
pids = [track.process.pid for track in tracks.values() if track.HasField("process")]
assert len({0, *tids}) == len(tids) + 1 and len({0, *pids}) == len(pids) + 1


def place(uuid: int) -> list[object]:
    """The process's label and the thread's name."""
    thread = ""
    while not tracks[uuid].HasField("process"):
        thread = tracks[uuid].thread.thread_name
        uuid = tracks[uuid].parent_uuid
    return [tracks[uuid].process.process_labels[0], thread]


found: dict[str, list[object]] = {
    key: [] for key in ("spans", "instants", "flows", "values")
}
stacks: dict[int, list[list[object]]] = defaultdict(list)
flows: dict[int, list[object]] = {}
for time, event in sorted(events, key=lambda pair: pair[0]):
    where = place(event.track_uuid)
    if event.type == TrackEvent.TYPE_COUNTER:
        track = tracks[event.track_uuid]
        assert track.HasField("counter")
        found["values"].append(
            [where[0], track.name, time, round(event.double_counter_value)]
        )
        continue
    if event.type == TrackEvent.TYPE_SLICE_END:
        found["spans"].append([*stacks[event.track_uuid].pop(), time])
        continue
    names = interned["debug_annotation_names"]
    keys = sorted(
        names[annotation.name_iid].name for annotation in event.debug_annotations
    )
    row = [*where, interned["event_names"][event.name_iid].name, keys, time]
    if event.type == TrackEvent.TYPE_SLICE_BEGIN:
        stacks[event.track_uuid].append(row)
    elif event.flow_ids:
        assert event.flow_ids[0] not in flows
        flows[event.flow_ids[0]] = [*where, time]
    elif event.terminating_flow_ids:
        found["flows"].append([*flows.pop(event.terminating_flow_ids[0]), *where, time])
    else:
        found["instants"].append(row)
assert not flows and not any(stacks.values())
json.dump(found, sys.stdout)
