"""Bulk explanations, the glossary, variants, highlights and the report, on a store with some planted comments."""

import csv
import json
import random
import shutil
from dataclasses import asdict

import pandas as pd
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import sync_playwright

import danvec
from danvec.cli import main
from danvec.jobs.report_page import render_report
from danvec.store.location import locate
from danvec.store.store import Store

DISGUISES = {"前.方.高.能": "respelling", "钱方高能": "homophone", "前方gao能": "homophone", "前高方能": "typo"}
FORMULA = "=前方 高能()"
QUERIES = ["awsl", "泪目", "AWSL", "🦑", "?", FORMULA]


@pytest.fixture(scope="module")
def planted(store, tmp_path_factory):
    """The sample's store, with a video of steady chatter in which only the reaction at 200 s is a highlight."""
    folder, chance = tmp_path_factory.mktemp("planted"), random.Random(0)
    shutil.copytree(store, folder / "store", ignore=shutil.ignore_patterns("work"))
    senders = map(str, range(1, 10_000))
    chatter = ["想吃", "真好听", "好甜", "舍不得", "tql", "好假", "草", "好萌", "要来了", "88", "神曲", "馋死"]
    rows = [(2.0 * n, chatter[n % len(chatter)], next(senders)) for n in range(350)]
    rows += [(30.0 * n, f"注意{text}了", next(senders)) for n, text in enumerate([*DISGUISES, "usb前方", "高能"], 1)]
    rows += [(10.0, FORMULA, next(senders))]
    sad, funny = (
        ["泪目", "看哭了", "好感动", "破防了", "呜呜呜", "好虐"],
        ["哈哈哈", "笑死我了", "xswl", "太好笑了", "笑出声"],
    )
    for start, count, texts, sender in [
        (202, 18, sad, None),
        (0, 60, [*funny, "来了", "前排"], None),
        (300, 200, ["笑死我了", "笑死我了!!"], None),
        (400, 60, ["抽我", "中奖", "红包来", "抽我抽我啊", "天选之人"], None),
        (500, 60, funny, "bot"),
        (600, 2, sad, None),
    ]:
        rows += [(start + chance.uniform(0, 5), texts[n % len(texts)], sender or next(senders)) for n in range(count)]
    pd.DataFrame(rows, columns=["offset_s", "text", "user"]).assign(video_id="planted").to_parquet(
        folder / "in.parquet"
    )
    main(["reindex", str(folder / "in.parquet"), "--store", str(folder / "store")])
    return str(folder / "store")


def sheet(path):
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def texts_of(explanation):
    return [neighbour["text"] for neighbour in explanation["neighbours"]], explanation["supported"]


def test_every_interface_gives_the_same_explanations(planted, tmp_path, capsys):
    explainer = danvec.load(planted)
    expected = [texts_of(asdict(explainer.explain(query, k=3))) for query in QUERIES]
    options = ["--store", planted, "-k", "3"]
    (tmp_path / "queries.txt").write_text(" \r\n\r\n".join(QUERIES), encoding="utf-16")
    main(["explain", "--file", str(tmp_path / "queries.txt"), "--json", *options])
    assert [texts_of(json.loads(line)) for line in capsys.readouterr().out.splitlines()] == expected

    pd.DataFrame({"id": range(7), "at": pd.to_datetime(range(7)), "my.text": [*QUERIES, None]}).to_parquet(
        tmp_path / "table.parquet"
    )
    bulk = ["bulk-explain", str(tmp_path / "table.parquet"), "--column", "my.text", "--output", str(tmp_path / "out")]
    main([*bulk, *options])
    *rows, textless = pq.read_table(tmp_path / "out").sort_by("id").to_pylist()
    assert [texts_of(row) for row in rows] == expected
    assert textless == {"id": 6, "at": 6, "my.text": None, "neighbours": None, "supported": None}
    assert "7 rows in = 6 out + 1 kept_without_text" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="holds files already"):
        main([*bulk, *options])


def test_a_sheet_of_queries_gives_a_sheet_with_no_formula(planted, tmp_path):
    (tmp_path / "in.csv").write_text(f"Title\n\nid;Text\n1;泪目\n2;{FORMULA}\n")
    for command in (["explain", "--file"], ["bulk-explain"]):
        main([*command, str(tmp_path / "in.csv"), "--store", planted, "--output", str(tmp_path / "out.csv")])
        rows = {row.get("query") or row["text"]: row for row in sheet(tmp_path / "out.csv")}
        assert rows.keys() == {"泪目", f"'{FORMULA}"}
        assert "好感动" in rows["泪目"]["neighbours"]


def test_variants_are_found_inside_comments_with_their_kind_count_and_place(planted, tmp_path):
    main(["variants", "前方高能", "🦑", "--store", planted, "--output", str(tmp_path / "out.parquet")])
    rows = {row["variant"]: row for row in pq.read_table(tmp_path / "out.parquet").to_pylist()}
    assert "seed" not in danvec.load(planted).variants(["aw"])["kind"].to_pylist()
    assert next(iter(rows.values()))["kind"] == "seed"
    for variant, kind in DISGUISES.items():
        assert (rows[variant]["kind"], rows[variant]["count"], rows[variant]["example"]) == (
            kind,
            1,
            f"注意{variant}了",
        )
        assert rows[variant]["seen_at"][0]["video_id"] == "planted"
    assert any(row["kind"] == "paraphrase" and "弹幕护体" in variant for variant, row in rows.items())
    assert not any("usb" in row["example"] and row["kind"] != "paraphrase" for row in rows.values())


def test_only_the_reaction_is_a_highlight(planted, tmp_path):
    main(["highlights", "--store", planted, "--video", "planted", "--output", str(tmp_path / "out.csv")])
    (highlight,) = sheet(tmp_path / "out.csv")
    assert 199 <= float(highlight["start_s"]) <= 202 < float(highlight["end_s"]) <= 208
    assert set(highlight["comments"].split(" | ")) < {"泪目", "看哭了", "好感动", "破防了", "呜呜呜", "好虐"}
    with pytest.raises(SystemExit, match="holds no video nope"):
        main(["highlights", "--store", planted, "--video", "nope"])


def test_a_glossary_entry_is_explained_in_other_words_and_shown_in_use(planted):
    entries = danvec.load(planted).glossary(limit=30).to_pylist()
    assert len(entries) == 30
    assert [entry["score"] for entry in entries] == sorted((entry["score"] for entry in entries), reverse=True)
    assert all(len(entry["explanation"]) == 5 and entry["expression"] not in entry["explanation"] for entry in entries)
    assert all(entry["expression"].lower() in use.lower() for entry in entries for use in entry["examples"])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
def test_the_report_shows_markup_as_text_and_asks_for_nothing(planted, tmp_path):
    markup = '</script><img src=x onerror="document.title=1"><a href="http://127.0.0.1:1">弹幕</a>'
    releases = Store(locate(planted)).releases
    exhibits = (releases.parts / releases.current().exhibits).read_record()
    timeline = exhibits["timelines"][0]
    timeline["video_id"] = exhibits["explained"][0]["posted"] = timeline["highlights"][0]["comments"][0]["posted"] = (
        markup
    )
    for point in exhibits["map"]:
        point["posted"] = "<b>弹幕</b><br>&amp;"
    (report := tmp_path / "report.html").write_text(render_report(releases.current(), exhibits))

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(report.as_uri())
        page.locator(".point").first.hover(force=True)
        assert page.locator(".hovertext").text_content().startswith("<b>弹幕</b><br>&amp;")
        assert page.locator("td", has_text=markup).count() == 2
        assert page.locator("img, a[href*='127']").count() == 0
        assert page.locator(".js-plotly-plot").count() == 3 + len(exhibits["timelines"])
        assert {"TF-IDF", "ingest", "reindex"} <= set(page.locator("th, td").all_text_contents())
        assert (page.title(), requests, errors) == ("danvec release report", [report.as_uri()], [])


@pytest.mark.parametrize("command", ["explain --file", "variants --file", "bulk-explain", "encode"])
def test_no_command_writes_over_its_input(command, store, tmp_path):
    (table := tmp_path / ("texts.npy" if command == "encode" else "texts.csv")).write_text("text\nawsl\n")
    (link := tmp_path / "link.csv").symlink_to(table)
    with pytest.raises(SystemExit, match="would overwrite the input"):
        main([*command.split(), str(link), "--store", str(store), "--output", str(table)])
    assert table.read_text() == "text\nawsl\n"
