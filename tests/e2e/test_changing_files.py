"""Whatever happens to the files, and wherever they lie, a board shows what a fresh TensorBoard would."""

import pytest

from harness.bare import BareTensorBoard
from harness.runs import events, padding, put, write_everything
from harness.system import wait_for

FILE = "events.out.tfevents.1"


class Folder:
    """Changes files as a sync tool does, by renaming a copy over them."""

    def __init__(self, path):
        self.path = path
        self.uri = str(path)

    def put(self, key, content):
        put(self.path / key, content)

    def put_all(self, contents):
        for key, content in contents.items():
            self.put(key, content)

    def delete(self, key):
        (self.path / key).unlink()


@pytest.fixture(params=["local", "s3", "gcs"])
def place(request, make_cluster):
    bucket = None if request.param == "local" else request.getfixturevalue(request.param)
    cluster = make_cluster(stores=[bucket.config] if bucket else [])
    cluster.add_agent()
    chosen = bucket or Folder(cluster.logs)
    chosen.cluster = cluster
    return chosen


def fresh_charts(folder, contents):
    Folder(folder).put_all(contents)
    with BareTensorBoard(folder) as bare:
        return bare.loaded().charts()


def test_every_kind_of_change(place):
    long = events([1, 2]) + padding(20000) + events([3], 2)
    # Each run has its files' contents at the start and after each of two changes.
    stories = {
        f"grown/{FILE}": [long, long + events([4], 3), long + events([4, 5], 3)],
        f"rewritten/{FILE}": [events([1, 2]), events([8, 9]), events([7, 7, 7], tag="other")],
        f"middle/{FILE}": [padding(9000) + events([value]) + padding(9000) for value in (1, 2, 3)],
        f"truncated/{FILE}": [long, events([1]), b""],
        f"deleted/{FILE}": [events([1]), None, events([2])],
        f"torn/{FILE}": [events([1, 2])[:-5], events([1, 2, 3])[:-30], events([1, 2, 3])],
        f"zeros/{FILE}": [events([1]) + bytes(len(events([2], 1))), events([1, 2]), events([1, 2])],
        f"writers/{FILE}": [events([1]), events([1, 2]), events([1, 2, 3])],
        f"writers/{FILE}.b": [events([5], tag="b"), events([5, 6], tag="b"), None],
        f"late/{FILE}": [None, events([1, 2]), events([1, 2])],
        f"late/{FILE}.next": [events([3, 4], 2)] * 3,
        f"checkpoints/deep/{FILE}": [None, None, events([1])],
    }
    before = {}
    for stage in range(3):
        contents = {key: story[stage] for key, story in stories.items() if story[stage] is not None}
        expected = fresh_charts(place.cluster.folder / f"stage{stage}", contents)
        place.put_all({key: content for key, content in contents.items() if before.get(key) != content})
        for key in before.keys() - contents.keys():
            place.delete(key)
        before = contents
        if stage == 0:
            board = place.cluster.api.launch(place.uri)
            assert board.charts() == expected
        wait_for(lambda board=board, expected=expected: board.charts() == expected)
    board.source_says("ok")
    assert len(board.allocations()) == 1


def test_a_record_with_a_wrong_checksum_is_left_out_until_it_is_mended(place):
    flipped = bytearray(events([1, 2, 3]))
    flipped[len(events([1, 2])) - 5] ^= 1
    place.put(FILE, bytes(flipped))
    board = place.cluster.api.launch(place.uri)
    assert board.scalars(".") == [1, 3]
    assert board.source_says("error", "damaged at byte")["skipped"] == 1
    place.put(FILE, bytes(flipped) + events([4], 3))
    wait_for(lambda: board.scalars(".") == [1, 3, 4])
    place.put(FILE, events([1, 2, 3, 4]))
    wait_for(lambda: board.scalars(".") == [1, 2, 3, 4])
    assert board.source_says("ok")["skipped"] == 0


def test_a_longer_file_that_differs_only_in_the_middle(place):
    def content(middle, length):
        return padding(9000) + events([middle]) + padding(9000) + events(range(length), 1)

    place.put(FILE, content(7, 1))
    board = place.cluster.api.launch(place.uri)
    assert board.scalars(".") == [7, 0]
    place.put(FILE, content(8, 2))
    wait_for(lambda: board.scalars(".") == [8, 0, 1])
    if isinstance(place, Folder):
        with (place.path / FILE).open("r+b") as file:
            file.write(content(9, 3))
        wait_for(lambda: board.scalars(".") == [9, 0, 1, 2], timeout=90)


def test_any_name_and_over_a_page_of_small_files(place):
    names = [
        "a b+c",
        "100%25",
        "what?#x",
        "größe/日本語",
        "[x]{y}*",
        "back\\slash",
        "tab\there",
        "\u2409\u201b\uff0f",
        "-rf",
        "line\nbreak",
        "a:b,c",
    ]
    place.put_all(
        {f"{name}/{FILE} {name.replace('/', '')}": events([index]) for index, name in enumerate(names)}
    )
    place.put_all({f"many/{FILE}.{step:04}": events([step], step) for step in range(1200)})
    board = place.cluster.api.launch(place.uri, tensorboard_args=["--samples_per_plugin=scalars=2000"])
    assert board.source_says("ok", timeout=90)["files"] == 1200 + len(names)
    wait_for(lambda: board.scalars("many") == list(range(1200)))
    assert [board.scalars(name) for name in names] == [[index] for index in range(len(names))]
    place.put(f"many/{FILE}.1200", events([1200], 1200))
    place.put(f"new/run/{FILE}", events([1]))
    wait_for(lambda: len(board.scalars("many")) == 1201 and board.scalars("new/run") == [1])


def test_plugin_files_come_along_and_checkpoints_stay(place):
    written = place.cluster.folder / "written"
    write_everything(written / "run")
    contents = {
        str(path.relative_to(written)): path.read_bytes() for path in written.rglob("*") if path.is_file()
    }
    contents["run/plugins/profile/1/host.xplane.pb"] = b"trace"
    place.put_all({**contents, "run/model.ckpt": b"weights", "run/00000/default/other.tsv": b"1"})
    board = place.cluster.api.launch(place.uri).running()
    [tree] = place.cluster.folder.glob("state-a/allocations/*/logs")
    assert {
        str(path.relative_to(tree)): path.read_bytes() for path in tree.rglob("*") if path.is_file()
    } == contents
    assert board.view("data/plugin/projector/metadata?run=run&name=default:00000").text.startswith("word0")
    for plugin in ("images", "histograms", "text"):
        assert "run" in board.view(f"data/plugin/{plugin}/tags").json()
